import { parseJson } from "@turnwise/core/adapter";
import { itemId, type Place, type Report } from "./report.ts";
import type { Params } from "./rpc.ts";
import type { Thread } from "./thread.ts";
import { readDelta } from "./wire.ts";

/** The text, whose JSON is yet to be checked, and the end of the line. */
const REST = /("[^"\\]*(?:\\.[^"\\]*){0,99}")\}(?:,"emittedAtMs":(?:0|[1-9]\d*))?\}$/y;

/**
 * The deltas of messages, which are most of the traffic. One is nearly always for the same message as the last, and
 * its line then differs only in the text, so only that is parsed.
 */
export class MessageStream {
  #last: { turnId: string; own: string; id: string; place: Place; head: string } | undefined;
  readonly #report: Report;

  constructor(report: Report) {
    this.#report = report;
  }

  /** Reports a line that continues the last message in the usual form. Any other must be parsed whole. */
  continues(line: string): boolean {
    const head = this.#last?.head;
    if (head === undefined || line.slice(0, head.length) !== head) return false;
    REST.lastIndex = head.length;
    const literal = REST.exec(line)?.[1];
    const delta = literal === undefined ? undefined : parseJson(literal);
    if (typeof delta !== "string") return false;
    this.#show(delta);
    return true;
  }

  delta(thread: Thread, params: Params): void {
    const { threadId, turnId, itemId: own, delta } = readDelta(params);
    if (delta === "") return;
    if (own !== this.#last?.own || turnId !== this.#last.turnId) {
      const empty = { method: "item/agentMessage/delta", params: { threadId, turnId, itemId: own, delta: "" } };
      const head = JSON.stringify(empty).slice(0, -'""}}'.length);
      this.#last = { turnId, own, id: itemId(turnId, own), place: thread.place(turnId), head };
    }
    this.#show(delta);
  }

  #show(delta: string): void {
    if (!this.#last) return;
    const { id, place } = this.#last;
    this.#report({ type: "text", kind: "assistant", id, thread: place.thread, turn: place.turn, delta });
  }
}
