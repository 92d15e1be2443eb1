import { type Failure, TurnwiseError } from "../model/errors.ts";
import type { EventOf, SessionEvent } from "../model/event.ts";
import type { Item } from "../model/item.ts";
import type { Request } from "../model/request.ts";
import type { Diagnostic, QueuedPrompt, SessionInfo, Snapshot, UnsentPrompt } from "../model/session.ts";
import { ROOT_THREAD, type Thread, type Turn } from "../model/thread.ts";
import { EventIterator } from "./event-iterator.ts";
import { Listeners } from "./listeners.ts";
import { ItemNode, ThreadNode, TurnNode } from "./nodes.ts";
import { PromptLists } from "./prompt-lists.ts";

const KEPT_DIAGNOSTICS = 100;

/** Hears an event just after the state has taken it in. */
export type Listener = (event: SessionEvent) => unknown;

/** How a {@link SessionState} starts. */
export interface StateOptions {
  /** Start from here, and take events from its `seq` on. It may hold only part of each thread. */
  snapshot?: Snapshot;
  /** Gets what a listener throws. The default is `console.error`. */
  onListenerError?: (error: unknown) => void;
}

/**
 * A session, folded from its events alone. An event costs the same however long the session is. What the getters
 * return is immutable, and keeps its identity until it changes.
 */
export class SessionState {
  #seq = 0;
  #status: Snapshot["status"] = "open";
  #idle = true;
  #error: Failure | undefined;
  #info: SessionInfo = { agent: "", cwd: "", capabilities: [], configOptions: [], slashCommands: [] };
  #diagnostics: Diagnostic[] = [];
  readonly #threads = new Map([[ROOT_THREAD, new ThreadNode(ROOT_THREAD, undefined)]]);
  readonly #turns = new Map<string, TurnNode>();
  readonly #items = new Map<string, ItemNode>();
  readonly #requests = new Map<string, Request>();
  readonly #prompts = new PromptLists();
  #requestList: Request[] | undefined;
  #snapshot: Snapshot | undefined;
  readonly #onListenerError: (error: unknown) => void;
  readonly #listeners: Listeners<SessionEvent>;
  readonly #restoreListeners: Listeners<void>;
  readonly #listenersById = new Map<string, Listeners<SessionEvent>>();

  constructor({ snapshot, onListenerError = console.error }: StateOptions = {}) {
    this.#onListenerError = onListenerError;
    this.#listeners = new Listeners(onListenerError);
    this.#restoreListeners = new Listeners(onListenerError);
    if (snapshot) this.#restore(snapshot);
  }

  /** The last event taken in, or 0. */
  get seq(): number {
    return this.#seq;
  }

  get status(): Snapshot["status"] {
    return this.#status;
  }

  /** Nothing runs and nothing is due. */
  get idle(): boolean {
    return this.#idle;
  }

  /** Why the session closed, unless the app asked for it. */
  get error(): Failure | undefined {
    return this.#error;
  }

  get info(): SessionInfo {
    return this.#info;
  }

  /** The approvals and questions that wait. */
  get requests(): Request[] {
    this.#requestList ??= [...this.#requests.values()];
    return this.#requestList;
  }

  /** The prompts that no turn has taken yet. */
  get queue(): QueuedPrompt[] {
    return this.#prompts.queue;
  }

  /** The prompts that no turn took, until the app sends or withdraws them. */
  get unsent(): UnsentPrompt[] {
    return this.#prompts.unsent;
  }

  thread(id: string = ROOT_THREAD): Thread | undefined {
    return this.#threads.get(id)?.view();
  }

  turn(id: string): Turn | undefined {
    return this.#turns.get(id)?.view();
  }

  item(id: string): Item | undefined {
    return this.#items.get(id)?.view();
  }

  snapshot(): Snapshot {
    this.#snapshot ??= {
      status: this.#status,
      seq: this.#seq,
      idle: this.#idle,
      ...(this.#error && { error: this.#error }),
      info: this.#info,
      threads: Array.from(this.#threads.values(), (thread) => thread.view()),
      requests: this.requests,
      queue: this.queue,
      ...(this.unsent.length > 0 && { unsent: this.unsent }),
      diagnostics: this.#diagnostics,
    };
    return this.#snapshot;
  }

  /** Calls `listener` with each later event, and returns the way to stop. A listener that throws harms no one else. */
  subscribe(listener: Listener): () => void {
    return this.#listeners.add(listener);
  }

  /** Like `subscribe`, for the events about one item, or about one thread and everything in it. */
  subscribeTo(kind: "item" | "thread", id: string, listener: Listener): () => void {
    const key = `${kind} ${id}`;
    const listeners = this.#listenersById.get(key) ?? new Listeners<SessionEvent>(this.#onListenerError);
    this.#listenersById.set(key, listeners);
    const remove = listeners.add(listener);
    return () => {
      remove();
      if (listeners.size === 0 && this.#listenersById.get(key) === listeners) this.#listenersById.delete(key);
    };
  }

  /** The events from now until the session closes. A reader that falls too far behind gets `limit_exceeded`. */
  events(): AsyncIterableIterator<SessionEvent> {
    return new EventIterator(this.#status === "closed" ? undefined : (listener) => this.subscribe(listener));
  }

  /** Replaces all content, as when earlier history has been loaded. Listeners stay. */
  restore(snapshot: Snapshot): void {
    for (const map of [this.#threads, this.#turns, this.#items, this.#requests]) map.clear();
    this.#requestList = this.#snapshot = undefined;
    this.#restore(snapshot);
    this.#restoreListeners.emit();
  }

  /** Calls `listener` after each `restore`, which no event announces, and returns the way to stop. */
  onRestore(listener: () => unknown): () => void {
    return this.#restoreListeners.add(listener);
  }

  /** Takes in the next event. One already seen is ignored, and a gap throws. */
  apply(event: SessionEvent): void {
    const { seq } = event;
    if (seq !== this.#seq + 1) {
      if (seq <= this.#seq) return;
      throw new TurnwiseError("invalid_argument", `Event ${seq} can't follow event ${this.#seq}.`);
    }
    this.#seq = seq;
    this.#snapshot = undefined;
    this.#fold(event);
    this.#listeners.emit(event);
    if (this.#listenersById.size === 0) return;
    if ("itemId" in event) this.#listenersById.get(`item ${event.itemId}`)?.emit(event);
    if ("threadId" in event) this.#listenersById.get(`thread ${event.threadId}`)?.emit(event);
  }

  #fold(event: SessionEvent): void {
    switch (event.type) {
      case "item.delta":
        this.#items.get(event.itemId)?.append(event.field, event.text, event.drop);
        break;
      case "item.started":
        this.#addItem(this.#turns.get(event.turnId), event.item, event.before);
        break;
      case "item.updated":
        this.#items.get(event.itemId)?.patch(event.patch);
        break;
      case "item.ended":
        this.#items.get(event.itemId)?.patch({ status: event.status, endedAt: event.at });
        break;
      case "turn.started":
        this.#addTurn(event.threadId, {
          id: event.turnId,
          origin: event.origin,
          status: "running",
          startedAt: event.at,
        });
        break;
      case "turn.updated":
        this.#patchTurn(event.turnId, event.patch);
        break;
      case "turn.ended":
        this.#patchTurn(event.turnId, { status: event.status, endedAt: event.at });
        break;
      case "turns.rewound":
        this.#rewind(event);
        break;
      case "thread.added":
        this.#threads.set(event.threadId, new ThreadNode(event.threadId, event.parentItemId));
        break;
      case "request.opened":
      case "request.updated":
        this.#requests.set(event.request.id, event.request);
        this.#requestList = undefined;
        break;
      case "request.closed":
        this.#requests.delete(event.requestId);
        this.#requestList = undefined;
        break;
      case "prompt.queued":
      case "prompt.held":
      case "prompt.dequeued":
        this.#prompts.apply(event);
        break;
      case "session.opened":
        this.#status = "open";
        this.#error = undefined;
        this.#info = event.handOver ? event.info : { ...this.#info, ...event.info };
        break;
      case "session.updated":
        this.#info = { ...this.#info, ...event.patch };
        break;
      case "session.activity":
        this.#idle = event.idle;
        break;
      case "session.closed":
        this.#status = "closed";
        this.#error = event.error;
        break;
      case "diagnostic":
        this.#diagnostics = [...this.#diagnostics.slice(1 - KEPT_DIAGNOSTICS), event.diagnostic];
        break;
    }
  }

  #addTurn(threadId: string, fields: Omit<Turn, "items">): TurnNode | undefined {
    const thread = this.#threads.get(threadId);
    if (!thread) return undefined;
    const turn = new TurnNode(thread, fields);
    this.#turns.set(fields.id, turn);
    thread.turns.push(turn);
    thread.touch();
    return turn;
  }

  #patchTurn(id: string, fields: Partial<Turn>): void {
    const turn = this.#turns.get(id);
    if (!turn) return;
    Object.assign(turn.fields, fields);
    turn.touch();
  }

  #addItem(turn: TurnNode | undefined, item: Item, before?: string): void {
    if (!turn) return;
    const node = new ItemNode(turn, item);
    const next = before === undefined ? undefined : this.#items.get(before);
    const index = next ? turn.items.lastIndexOf(next) : -1;
    if (index < 0) turn.items.push(node);
    else turn.items.splice(index, 0, node);
    this.#items.set(item.id, node);
    turn.touch();
  }

  #rewind({ threadId, turnIds }: EventOf<"turns.rewound">): void {
    const thread = this.#threads.get(threadId);
    if (!thread) return;
    const gone = new Set(turnIds);
    const first = thread.turns.findIndex((turn) => gone.has(turn.fields.id));
    if (first >= 0) this.#forget(thread.turns.splice(first));
    thread.touch();
  }

  #forget(turns: TurnNode[]): void {
    for (const turn of turns) {
      this.#turns.delete(turn.fields.id);
      for (const item of turn.view().items) {
        this.#items.delete(item.id);
        if (item.kind !== "subagent") continue;
        this.#forget(this.#threads.get(item.threadId)?.turns ?? []);
        this.#threads.delete(item.threadId);
      }
    }
  }

  #restore(snapshot: Snapshot): void {
    this.#seq = snapshot.seq;
    this.#status = snapshot.status;
    this.#idle = snapshot.idle;
    this.#error = snapshot.error;
    this.#info = snapshot.info;
    this.#diagnostics = snapshot.diagnostics;
    for (const request of snapshot.requests) this.#requests.set(request.id, request);
    this.#prompts.restore(snapshot);
    for (const { id, parentItemId, turns } of snapshot.threads) {
      this.#threads.set(id, new ThreadNode(id, parentItemId));
      for (const { items, ...fields } of turns) {
        const turn = this.#addTurn(id, fields);
        for (const item of items) this.#addItem(turn, item);
      }
    }
  }
}
