import type { Link } from "./link.ts";

type TextKind = "assistant" | "reasoning";

interface Message {
  id: string;
  kind: TextKind;
  messageId: string | undefined;
  /** Its turn has ended it. */
  over: boolean;
}

/** An item's place in its turn. One that is kept for a call has no item until the call's kind is known. */
export interface Place {
  id?: string;
  previous?: Place;
  /** Where the item goes, if others have been reported since the place was kept. */
  after?: string;
}

/** The root's or one subagent's side of the conversation. The wire never ends a message, so this finds the ends. */
export class Thread {
  /** The id of the subagent item. The root has none. */
  readonly name: string | undefined;
  /** The ACP session that carries the thread, if it is a child session. */
  readonly sessionId: string | undefined;
  /** A child's whole last message, which is its report unless it sends another. Of the root's, only the last chunk. */
  lastText = "";
  /** Counts the thread's turns, so that an id which the agent uses again in a later one is told apart. */
  turn = 0;
  /** How many items the current turn has. */
  items = 0;
  /** Counts the messages that the model has begun. */
  messages = 0;
  /** The thread that started this one, once that is known. */
  parent: Thread | undefined;
  /** The subagent works in the background, so a cancel of its parent does not concern it. */
  detached = false;
  /** The subagent's last run has ended. */
  idle = false;
  readonly #link: Link;
  #named: Map<string, string> | undefined;
  #open: Message | undefined;
  #last: Place | undefined;

  constructor(link: Link, name?: string, sessionId?: string) {
    this.#link = link;
    this.name = name;
    this.sessionId = sessionId;
  }

  /** Gives the id for a new item. Unless its place was kept, it ends the open message and follows that. */
  newItem(kept?: Place): string {
    const place = kept ?? this.keepPlace();
    let { previous } = place;
    while (previous && previous.id === undefined) previous = previous.previous;
    place.after = place === this.#last ? undefined : previous?.id;
    place.previous = undefined;
    place.id = this.#link.newId();
    return place.id;
  }

  /** Ends the open message, and keeps the place after it. */
  keepPlace(): Place {
    this.endMessage();
    this.items += 1;
    this.#last = { id: undefined, previous: this.#last, after: undefined };
    return this.#last;
  }

  /** A prompt has joined the turn. */
  prompted(id: string): void {
    this.endMessage();
    this.#last = { id };
  }

  /** The item that the agent calls `key`, which is new the first time. */
  itemNamed(key: string): string {
    this.#named ??= new Map();
    const id = this.#named.get(key) ?? this.newItem();
    this.#named.set(key, id);
    return id;
  }

  nextTurn(): void {
    this.endMessage();
    this.#last = undefined;
    this.turn += 1;
    this.items = 0;
    this.lastText = "";
  }

  /** More of a message. */
  append(kind: TextKind, messageId: string | undefined, delta: string): void {
    let open = this.#open;
    if (open === undefined || open.kind !== kind || open.messageId !== messageId) {
      if (delta === "") return;
      open = this.#start(kind, messageId);
    }
    if (kind === "assistant") this.lastText = this.name === undefined ? delta : this.lastText + delta;
    this.#link.report({ type: "text", id: open.id, thread: this.name, kind, delta });
  }

  /** A whole message, which replaces whatever was sent under its id. Chunks may follow. */
  replace(kind: TextKind, messageId: string, text: string): void {
    const id = this.#named?.get(`${kind} ${messageId}`) ?? (text && this.#start(kind, messageId).id);
    if (!id) return;
    if (kind === "assistant" && id === this.#open?.id) this.lastText = text;
    this.#link.report({ type: "item", id, thread: this.name, kind, text });
  }

  endMessage(): void {
    if (this.#open === undefined) return;
    if (!this.#open.over) this.#link.report({ type: "item.end", id: this.#open.id, status: "completed" });
    this.#open = undefined;
  }

  supersedeMessage(): void {
    const open = this.#open;
    if (open) this.#link.report({ type: "item", id: open.id, kind: open.kind, superseded: true });
    this.endMessage();
  }

  /** A call has ended, so what the model says next is a new message. With ids, the agent says that itself. */
  endUnnamedMessage(): void {
    if (this.#open?.messageId === undefined) this.endMessage();
  }

  /** Leaves the open message to the end of its turn, which knows the status. Chunks that name it still join it. */
  abandonMessage(): void {
    if (this.#open?.messageId === undefined) this.#open = undefined;
    else this.#open.over = true;
  }

  #start(kind: TextKind, messageId: string | undefined): Message {
    const id = this.newItem();
    this.messages += 1;
    if (kind === "assistant") this.lastText = "";
    if (messageId !== undefined && this.#link.version === 2) {
      this.#named ??= new Map();
      this.#named.set(`${kind} ${messageId}`, id);
    }
    this.#open = { id, kind, messageId, over: false };
    return this.#open;
  }
}

/** Values by the agent's id for them, which is unique only within one thread. */
export class ByThread<Value> {
  readonly #threads = new Map<Thread, Map<string, Value>>();

  get(thread: Thread, id: string): Value | undefined {
    return this.#threads.get(thread)?.get(id);
  }

  set(thread: Thread, id: string, value: Value): Value {
    const values = this.#threads.get(thread);
    if (values) values.set(id, value);
    else this.#threads.set(thread, new Map([[id, value]]));
    return value;
  }
}
