/** A session on disk has messages and no turns. These tell where the root's turns, and a child's runs, begin and end. */
import { fieldsOf, stringOf } from "@turnwise/core/adapter";
import { entryCheckpoint } from "../checkpoint.ts";
import type { Conversation } from "../conversation/conversation.ts";
import type { Child } from "../conversation/subagents.ts";
import { type InputMessage, imagesOf, textOf } from "../wire.ts";

/** What an entry is to the turns. `wake` is a message with which the agent starts work by itself. */
export type Cause = "prompt" | "steer" | "wake" | "reply" | "result" | "aside";

/** Follows one file. */
export interface Boundaries {
  /** Ends the turn that such an entry can't belong to. Called while the time is still the previous entry's. */
  before(cause: Cause): void;
  /** Opens a turn for the entry, if it needs one. */
  enter(id: string, cause: Cause): void;
  /** Reports a user message. */
  user(id: string, message: InputMessage, entryId: string | undefined): void;
  /** The file has ended. What is left running gets interrupted. */
  finish(): void;
}

export class RootBoundaries implements Boundaries {
  readonly #conversation: Conversation;
  #turn: { id: string; byUser: boolean } | undefined;
  #checkpointed = false;
  #last: Cause | undefined;

  constructor(conversation: Conversation) {
    this.#conversation = conversation;
  }

  before(cause: Cause): void {
    const { dialect, root } = this.#conversation;
    // pi doesn't mark a steer, but nothing else comes straight after the results of a message's calls.
    const unmarked = dialect === "pi" && this.#last === "result" && root.calls.waiting().length === 0;
    const stopped = root.ending !== undefined && root.ending.status !== "completed";
    if (cause === "prompt" ? !unmarked : cause === "steer" ? stopped : cause === "wake" && this.#answered())
      this.#end();
  }

  enter(id: string, cause: Cause): void {
    // What comes between turns joins the last, and a turn is ended only when the next begins.
    if (cause !== "aside") this.#last = cause;
    if (this.#turn) return;
    this.#turn = { id, byUser: cause === "prompt" || cause === "steer" || cause === "aside" };
    this.#checkpointed = !this.#turn.byUser;
    this.#conversation.report({ type: "turn.start", id, origin: this.#turn.byUser ? "user" : "agent" });
  }

  user(id: string, message: InputMessage, entryId: string | undefined): void {
    const { report } = this.#conversation;
    // A skill's message holds the whole skill. What the person typed is in its details.
    const text = stringOf(fieldsOf(message.details).prompt) ?? textOf(message.content);
    report({ type: "prompt.sent", id, text, attachments: imagesOf(message.content) });
    report({ type: "prompt.taken", id });
    if (!this.#checkpointed && entryId !== undefined) report({ type: "turn", checkpoint: entryCheckpoint(entryId) });
    this.#checkpointed = true;
  }

  finish(): void {
    if (this.#answered()) this.#end();
  }

  /** Whether the model had the last word, or was never asked. */
  #answered(): boolean {
    const { calls } = this.#conversation.root;
    return this.#last === undefined || (this.#last === "reply" && calls.waiting().length === 0);
  }

  #end(): void {
    if (!this.#turn) return;
    const ending = this.#conversation.root.takeEnding();
    if (!this.#answered() && ending.status === "completed") ending.status = "interrupted";
    this.#conversation.report({ type: "turn.end", id: this.#turn.id, ...ending });
    this.#turn = undefined;
  }
}

export class ChildBoundaries implements Boundaries {
  readonly #conversation: Conversation;
  readonly #child: Child;

  constructor(conversation: Conversation, child: Child) {
    this.#conversation = conversation;
    this.#child = child;
  }

  before(cause: Cause): void {
    if (this.#begins(cause) && this.#child.yielded) this.#conversation.subagents.end(this.#child, "completed");
  }

  enter(_id: string, cause: Cause): void {
    if (this.#begins(cause) && this.#child.state === "ended") this.#conversation.subagents.start(this.#child);
  }

  user(id: string, message: InputMessage): void {
    this.#child.thread.user(id, message);
  }

  /** A first run that has not yielded is left to the parent's file, which knows how it ended. */
  finish(): void {
    const { yielded, runs, thread } = this.#child;
    const stopped = thread.calls.waiting().length > 0 ? "interrupted" : (thread.ending?.status ?? "interrupted");
    if (yielded || runs > 1) this.#conversation.subagents.end(this.#child, yielded ? "completed" : stopped);
  }

  #begins(cause: Cause): boolean {
    return cause === "prompt" || cause === "steer" || cause === "wake";
  }
}
