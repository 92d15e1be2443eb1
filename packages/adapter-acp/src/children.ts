import { TurnwiseError } from "@turnwise/core";
import { fieldsOf } from "@turnwise/core/adapter";
import { reportOf } from "./calls/delegation.ts";
import { textOfBlock } from "./content.ts";
import { failureOfRpc } from "./failure.ts";
import type { Link } from "./link.ts";
import { Thread } from "./thread.ts";
import { usageOf } from "./usage.ts";
import type { SessionMessage, State, SubagentUpdate } from "./wire.ts";

/** A subagent that is an ACP session of its own. */
class Child {
  readonly id: string;
  readonly thread: Thread;
  cancellable = false;
  /** The agent has said that the child runs. It may call a child idle before that. */
  begun = false;
  titled = false;
  /** The messages to the child that it has not begun on, by id. */
  readonly inbox = new Map<string, string>();

  constructor(link: Link, sessionId: string) {
    this.id = link.newId();
    this.thread = new Thread(link, this.id, sessionId);
  }

  get run(): string {
    return `${this.id}/${this.thread.turn}`;
  }
}

/** Child sessions: version 2's subagents, and version 1's under the `subagents` capability. */
export class Children {
  readonly #link: Link;
  readonly #onStoppable: () => void;
  #anyStoppable = false;
  readonly #bySession = new Map<string, Child>();
  readonly #byItem = new Map<string, Child>();
  /** The message between sessions that is being sent in chunks. */
  #streaming: { session: Thread; message: SessionMessage; text: string } | undefined;

  constructor(link: Link, onStoppable: () => void) {
    this.#link = link;
    this.#onStoppable = onStoppable;
  }

  get(sessionId: unknown): Child | undefined {
    return typeof sessionId === "string" ? this.#bySession.get(sessionId) : undefined;
  }

  ofItem(id: string): Child | undefined {
    return this.#byItem.get(id);
  }

  /** What is reported of a child before its parent announces it waits in the machine. */
  add(sessionId: string): Child {
    const child = new Child(this.#link, sessionId);
    this.#bySession.set(sessionId, child);
    this.#byItem.set(child.id, child);
    return child;
  }

  update(parent: Thread, { sessionId, title, description, capabilities }: SubagentUpdate): void {
    for (let ancestor: Thread | undefined = parent; ancestor; ancestor = ancestor.parent) {
      if (sessionId === (ancestor.sessionId ?? this.#link.sessionId))
        throw new TurnwiseError("malformed_message", "a session can't be its own subagent");
    }
    const child = this.get(sessionId) ?? this.add(sessionId);
    const announced = child.thread.parent === undefined;
    if (announced) {
      parent.newItem();
      child.thread.parent = parent;
    }
    if (announced || title || description) {
      // Beside a title, a description of one word is the kind of agent.
      const agentType = title && description && !/\s/.test(description) ? description : undefined;
      const label = title || (child.titled ? undefined : description) || undefined;
      child.titled ||= label !== undefined;
      const run = announced ? child.run : undefined;
      this.#link.report({
        type: "item",
        id: child.id,
        thread: parent.name,
        kind: "subagent",
        description: label,
        agentType,
        run,
      });
    }
    if (capabilities !== undefined) child.cancellable = Boolean(fieldsOf(capabilities).cancel);
    if (child.cancellable && !this.#anyStoppable) this.#onStoppable();
    this.#anyStoppable ||= child.cancellable;
  }

  /** A child's state comes from its parent, from the child, or from both. */
  stateChanged(child: Child, { state, stopReason, usage, error }: State): void {
    const { id, thread } = child;
    if (state === "running" || state === "requires_action") {
      if (thread.idle) this.#rerun(child);
      child.begun = true;
    } else if (state === "idle" && (stopReason || child.begun)) {
      const failure = stopReason === "error" ? failureOfRpc(error) : undefined;
      const detail = { usage: usageOf(usage), stopReason: stopReason ?? undefined, error: failure };
      this.#link.report({ type: "turn", thread: id, ...detail });
      if (thread.idle) return;
      thread.idle = true;
      thread.abandonMessage();
      if (thread.detached && thread.parent?.name === undefined) this.#link.backgroundEnded();
      const status = stopReason === "cancelled" ? "interrupted" : failure ? "failed" : "completed";
      const summary = (status === "completed" && thread.lastText) || undefined;
      this.#link.report({
        type: "item",
        id,
        kind: "subagent",
        summary,
        status,
        error: failure?.message,
        run: child.run,
      });
    }
  }

  listed(sessionId: unknown): void {
    const child = this.get(sessionId);
    if (!child?.thread.parent || child.thread.detached) return;
    child.thread.detached = true;
    this.#link.report({ type: "item", id: child.id, kind: "subagent", background: true });
  }

  /** A message from one session to another, which both may show: a child's task, or its report. */
  message(session: Thread, update: SessionMessage, chunk: boolean): void {
    const earlier =
      this.#streaming?.session === session && this.#streaming.message.messageId === update.messageId
        ? this.#streaming
        : undefined;
    const message = { ...earlier?.message, ...update };
    const blocks = chunk ? [update.content] : Array.isArray(update.content) ? update.content : undefined;
    const texts = blocks?.map(textOfBlock);
    const text = chunk ? (earlier?.text ?? "") + texts?.join("") : texts && reportOf(texts);
    this.#streaming = { session, message, text: text ?? earlier?.text ?? "" };
    if (!text) return;
    const sender = this.get(message.senderSessionId);
    const recipient = this.get(message.recipientSessionId);
    if (sender?.thread.parent === session && recipient?.thread.parent !== session) {
      this.#link.report({ type: "item", id: sender.id, kind: "subagent", summary: text });
    } else if (recipient?.thread.parent) {
      if (!recipient.titled)
        this.#link.report({ type: "item", id: recipient.id, kind: "subagent", description: text.split("\n", 1)[0] });
      recipient.titled ||= !chunk;
      if (session !== recipient.thread) return;
      recipient.inbox.set(message.messageId, text);
      if (!recipient.thread.idle) this.#deliver(recipient);
    }
  }

  /** A task that comes as a user message on the child's own session. */
  prompted(session: Thread, messageId: string, blocks: readonly unknown[], whole: boolean): void {
    const recipientSessionId = session.sessionId;
    this.message(session, { messageId, recipientSessionId, content: whole ? blocks : blocks[0] }, !whole);
  }

  #rerun(child: Child): void {
    child.thread.nextTurn();
    child.thread.idle = false;
    this.#link.report({ type: "rerun", id: child.id, run: child.run });
    this.#deliver(child);
  }

  #deliver({ id: thread, thread: own, inbox }: Child): void {
    for (const [messageId, text] of inbox) {
      const id = own.itemNamed(`message ${messageId}`);
      this.#link.report({ type: "item", id, thread, kind: "user", text, status: "completed" });
    }
    inbox.clear();
  }
}
