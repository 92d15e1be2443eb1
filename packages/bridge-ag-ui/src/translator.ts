import { type Event, EventType, type Interrupt, type Message } from "@ag-ui/core";
import type { EventOf, Item, ItemOf, SessionEvent, SessionState } from "@turnwise/core";
import {
  ACTIVITY_TYPES,
  activityOf,
  type Call,
  isCall,
  isLive,
  metadataOf,
  type Owner,
  ownerOf,
  resultOf,
  showsOutput,
  toAgUiMessages,
  toolCallOf,
} from "./messages.ts";

type Text = ItemOf<"user" | "assistant" | "reasoning">;

/** What the client knows of an item. */
interface Sent {
  owner: Owner;
  /** The kind of its message, while that is open. */
  open?: Text["kind"];
  /** Its call's name and arguments. */
  call?: string;
  /** Its live output has an activity message. */
  shown?: boolean;
}

/** Turns a session's events into those between the start and the end of one AG-UI run. */
export class Translator {
  /** Items whose output has grown, or changed after their end, since it was last sent. It can only be sent whole. */
  readonly #grown = new Set<string>();
  #events: Event[] = [];
  /** The deltas that the reader has yet to take, by item. They grow meanwhile. */
  readonly #unread = new Map<string, { delta: string }>();
  readonly #items = new Map<string, Sent>();
  /** The subagent of each child thread. */
  readonly #parents = new Map<string, string>();
  /** The open run of each subagent. */
  readonly #runs = new Map<string, string>();
  readonly #announced = new Set<string | undefined>();
  /** The prompts that the client has from the snapshot. */
  #prompts = new Set<string>();
  /** Something has changed that only a snapshot can tell. */
  #stale = false;

  constructor(private readonly state: SessionState) {}

  /** Something waits for `flush`. */
  get isBehind(): boolean {
    return this.#stale || this.#grown.size > 0;
  }

  /** The events since the last call. */
  take(): Event[] {
    const events = this.#events;
    this.#events = [];
    if (this.#unread.size > 0) this.#unread.clear();
    return events;
  }

  push(event: Event): void {
    this.#events.push(event);
  }

  /** Sends the whole conversation, and opens what is running. `prompt` is one that the state may not show yet. */
  catchUp(prompt?: Message): void {
    this.#closeTexts();
    this.#snapshot(prompt);
    this.#stale = false;
    this.#grown.clear();
    for (const { id: threadId, parentItemId, turns } of this.state.snapshot().threads) {
      if (parentItemId !== undefined) this.#parents.set(threadId, parentItemId);
      for (const { id: turnId, status, items } of turns) {
        if (status === "running") this.#startSubagent(threadId, turnId);
        for (const item of items) {
          const sent: Sent = { owner: ownerOf(threadId, turnId), shown: showsOutput(item) };
          this.#items.set(item.id, sent);
          if (item.kind === "subagent" && item.status !== "running") this.#endSubagent(item);
          if (item.status !== "running") continue;
          if (isText(item) && item.kind !== "user" && !item.superseded) this.#openText(item, sent);
          else if (isCall(item)) sent.call = signatureOf(item);
        }
      }
    }
  }

  hear(event: SessionEvent): void {
    switch (event.type) {
      case "item.delta":
        this.#delta(event);
        break;
      case "item.started":
        this.#start(event);
        break;
      case "item.updated":
        if (event.patch.output !== undefined && !event.patch.status) this.#grown.add(event.itemId);
        else this.#update(event.itemId, event.patch.text !== undefined || event.patch.status === "running");
        break;
      case "item.ended":
        this.#update(event.itemId, false);
        break;
      case "thread.added":
        this.#parents.set(event.threadId, event.parentItemId);
        break;
      case "turn.started":
        this.#startSubagent(event.threadId, event.turnId);
        break;
      case "turns.rewound":
        this.#stale = true;
        break;
    }
  }

  /** Sends what can only be sent whole. */
  flush(): void {
    if (this.#stale) this.catchUp();
    for (const id of this.#grown) {
      const [item, sent] = [this.state.item(id), this.#items.get(id)];
      if (!item || !sent || !isCall(item)) continue;
      sent.shown ||= showsOutput(item);
      this.#sendCall(item, sent);
    }
    this.#grown.clear();
  }

  /** The run of a subagent that a request of this thread comes from. */
  ownerOfThread(threadId: string): Owner {
    const parentId = this.#parents.get(threadId);
    const subagentRunId = parentId === undefined ? undefined : this.#runs.get(parentId);
    return subagentRunId === undefined ? {} : { subagentRunId };
  }

  /** Closes all that is open. A subagent that still runs is suspended, and the next run takes it up. */
  close(interrupts: Interrupt[]): void {
    this.flush();
    this.#closeTexts();
    for (const subagentRunId of [...this.#runs.values()].reverse()) {
      const interruptIds = interrupts.filter((each) => each.subagentRunId === subagentRunId).map(({ id }) => id);
      this.push({ type: EventType.SUBAGENT_FINISHED, subagentRunId, outcome: { type: "suspended", interruptIds } });
    }
  }

  #snapshot(prompt?: Message): void {
    const messages = toAgUiMessages({ state: this.state });
    if (prompt && !messages.some(({ id }) => id === prompt.id)) messages.push(prompt);
    this.#prompts = new Set(messages.flatMap(({ id, role }) => (role === "user" ? [id] : [])));
    // Without this, the client would keep the activity messages of turns that are gone.
    const metadata = { "@ag-ui/client": { authoritativeActivityTypes: ACTIVITY_TYPES } };
    this.push({ type: EventType.MESSAGES_SNAPSHOT, messages, metadata });
  }

  #start({ threadId, turnId, item }: EventOf<"item.started">): void {
    const sent: Sent = { owner: ownerOf(threadId, turnId) };
    this.#items.set(item.id, sent);
    if (!isText(item)) {
      this.#update(item.id, false);
      if (showsOutput(item)) this.#grown.add(item.id);
    } else if (!this.#prompts.has(item.id)) {
      this.#openText(item, sent);
      this.#append(item.id, sent, item.text);
      this.#stale ||= item.kind === "user" && item.attachments !== undefined;
    }
  }

  #delta({ itemId, field, text, drop }: EventOf<"item.delta">): void {
    const sent = this.#items.get(itemId);
    if (field !== "text") this.#grown.add(itemId);
    else if (sent?.open && !drop) this.#append(itemId, sent, text);
    else this.#update(itemId, true);
  }

  /** `undone` means that the change takes back something that was sent. */
  #update(id: string, undone: boolean): void {
    const [item, sent] = [this.state.item(id), this.#items.get(id)];
    if (!item || !sent) return;
    if (isText(item)) {
      this.#stale ||= undone || item.superseded === true || (!sent.open && item.kind !== "user");
      if (!isLive(item)) this.#closeText(id, sent, item);
    } else if (isCall(item)) {
      this.#stale ||= undone;
      if (!isLive(item)) this.#grown.delete(id);
      if (item.kind === "subagent" && item.status !== "running") this.#endSubagent(item);
      this.#sendCall(item, sent);
    } else if (ACTIVITY_TYPES.includes(activityOf(item).activityType)) this.#sendActivity(item, sent);
  }

  #openText(item: Text, sent: Sent): void {
    const shared = { messageId: item.id, ...sent.owner };
    sent.open = item.kind;
    if (item.kind === "reasoning") {
      this.push({ type: EventType.REASONING_START, ...shared });
      this.push({ type: EventType.REASONING_MESSAGE_START, role: item.kind, ...shared });
    } else this.push({ type: EventType.TEXT_MESSAGE_START, role: item.kind, ...shared });
  }

  #append(messageId: string, sent: Sent, delta: string): void {
    const unread = this.#unread.get(messageId);
    if (unread) unread.delta += delta;
    else if (delta !== "") {
      const type = sent.open === "reasoning" ? EventType.REASONING_MESSAGE_CONTENT : EventType.TEXT_MESSAGE_CONTENT;
      const event = { type, messageId, delta, ...sent.owner } as Event & { delta: string };
      this.#unread.set(messageId, event);
      this.push(event);
    }
  }

  #closeText(messageId: string, sent: Sent, item?: Item): void {
    const shared = { messageId, ...sent.owner };
    const status = item && item.kind !== "user" && { metadata: metadataOf(item) };
    if (sent.open === "reasoning") {
      this.push({ type: EventType.REASONING_MESSAGE_END, ...shared, ...status });
      this.push({ type: EventType.REASONING_END, ...shared });
    } else if (sent.open) this.push({ type: EventType.TEXT_MESSAGE_END, ...shared, ...status });
    sent.open = undefined;
    this.#unread.delete(messageId);
  }

  #closeTexts(): void {
    for (const [id, sent] of this.#items) if (sent.open) this.#closeText(id, sent, this.state.item(id));
  }

  #sendCall(call: Call, sent: Sent): void {
    const { id: toolCallId, function: wanted } = toolCallOf(call);
    const { owner } = sent;
    const signature = wanted.name + wanted.arguments;
    // A call that starts again replaces its arguments.
    if (sent.call !== signature) {
      sent.call = signature;
      this.push({ type: EventType.TOOL_CALL_START, toolCallId, toolCallName: wanted.name, ...owner });
      this.push({ type: EventType.TOOL_CALL_ARGS, toolCallId, delta: wanted.arguments, ...owner });
      this.push({ type: EventType.TOOL_CALL_END, toolCallId, ...owner });
    }
    if (sent.shown) this.#sendActivity(call, sent);
    if (isLive(call)) return;
    const { id: messageId, content, metadata } = resultOf(call);
    this.push({ type: EventType.TOOL_CALL_RESULT, messageId, toolCallId, role: "tool", content, metadata, ...owner });
  }

  #sendActivity(item: Item, { owner }: Sent): void {
    const { id: messageId, activityType, content } = activityOf(item);
    this.push({ type: EventType.ACTIVITY_SNAPSHOT, messageId, activityType, content, ...owner });
  }

  #startSubagent(threadId: string, subagentRunId: string): void {
    const parentId = this.#parents.get(threadId);
    const item = parentId === undefined ? undefined : this.state.item(parentId);
    if (item?.kind !== "subagent" || this.#announced.has(subagentRunId)) return;
    const parentSubagentRunId = this.#items.get(item.id)?.owner.subagentRunId;
    // A restored state may have skipped the end of its last run.
    this.#endSubagent({ ...item, status: "completed" });
    this.#announced.add(subagentRunId);
    this.#runs.set(item.id, subagentRunId);
    this.push({
      type: EventType.SUBAGENT_STARTED,
      subagentRunId,
      name: item.agentType ?? item.kind,
      description: item.description,
      parentToolCallId: item.id,
      // The protocol can't name a parent that ended in an earlier run.
      ...(this.#announced.has(parentSubagentRunId) && { parentSubagentRunId }),
    });
  }

  #endSubagent({ id, status, summary, error }: ItemOf<"subagent">): void {
    const subagentRunId = this.#runs.get(id);
    if (subagentRunId === undefined) return;
    this.#runs.delete(id);
    this.push(
      status === "completed"
        ? { type: EventType.SUBAGENT_FINISHED, subagentRunId, outcome: { type: "success" }, result: summary }
        : { type: EventType.SUBAGENT_ERROR, subagentRunId, code: status, message: error ?? status },
    );
  }
}

function isText(item: Item): item is Text {
  return item.kind === "assistant" || item.kind === "reasoning" || item.kind === "user";
}

function signatureOf(call: Call): string {
  const { name, arguments: text } = toolCallOf(call).function;
  return name + text;
}
