import { TurnwiseError } from "@turnwise/core";
import type { Conversation } from "../conversation/conversation.ts";
import type { Child } from "../conversation/subagents.ts";

/** Orders the extension to stop the job or subagent of this name, for the app's command `id`. */
type Order = (id: string, name: string, done: () => void) => void;

/** The app's `stop` commands. A subagent has its item before OMP has started it, so one may have to wait for that. */
export class Stops {
  readonly #conversation: Conversation;
  readonly #order: Order;
  readonly #waiting = new Map<string, { child: Child; ordered: boolean }>();

  constructor(conversation: Conversation, order: Order) {
    this.#conversation = conversation;
    this.#order = order;
  }

  stop(id: string, item: string): void {
    const { jobs, subagents, report } = this.#conversation;
    const job = jobs.ofItem(item);
    const child = subagents.ofItem(item);
    if (job !== undefined) this.#order(id, job, () => report({ type: "reply", id }));
    else if (child) this.#waiting.set(id, { child, ordered: false });
    else throw new TurnwiseError("not_found", "the agent runs no such subagent or background command");
    this.advance();
  }

  /** Gives each order that can be given by now, and replies for each subagent that has ended. */
  advance(): void {
    if (this.#waiting.size === 0) return;
    for (const [id, stop] of this.#waiting) {
      const { name, state, background } = stop.child;
      if (state === "ended") {
        this.#waiting.delete(id);
        this.#conversation.report({ type: "reply", id });
      } else if (!stop.ordered && name !== undefined && (state === "started" || background)) {
        stop.ordered = true;
        this.#order(id, name, () => {});
      }
    }
  }
}
