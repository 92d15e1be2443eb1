import { DeltaLines } from "@turnwise/core/kit";
import { itemId, type Place, type Report } from "./report.ts";
import type { Params } from "./rpc.ts";
import type { Thread } from "./thread.ts";
import { readDelta } from "./wire.ts";

const TEXT_PATH = ["params", "delta"];

interface Message extends Place {
  readonly id: string;
}

/** The deltas of messages, which are most of the traffic. */
export class MessageStream {
  readonly #lines = new DeltaLines<Message>({ varying: ["emittedAtMs"] });
  /** The message of the latest delta that was parsed whole. */
  #parsed: Message | undefined;
  /** The threads with a message that has not ended. */
  readonly #streaming = new Set<Thread>();
  readonly #report: Report;

  constructor(report: Report) {
    this.#report = report;
  }

  /** Reports a line that differs from an earlier delta only in its text. Any other must be parsed whole. */
  continues(line: string): boolean {
    const known = this.#lines.read(line);
    if (known) this.#show(known.value, known.text);
    else this.#parsed = undefined;
    return known !== undefined;
  }

  delta(thread: Thread, params: Params): void {
    const { turnId, itemId: own, delta } = readDelta(params);
    if (delta === "") return;
    const place = thread.place(turnId);
    this.#streaming.add(thread);
    this.#parsed = { id: itemId(turnId, own), thread: place.thread, turn: place.turn };
    this.#show(this.#parsed, delta);
  }

  /** Call it with the line of a message's delta, once that has been handled. */
  learn(line: string): void {
    if (this.#parsed) this.#lines.learn(line, TEXT_PATH, this.#parsed);
  }

  /** The thread's message is over. With none left, other lines need no comparing. */
  ended(thread: Thread): void {
    if (this.#streaming.delete(thread) && this.#streaming.size === 0) this.#lines.forget();
  }

  #show({ id, thread, turn }: Message, delta: string): void {
    this.#report({ type: "text", kind: "assistant", id, thread, turn, delta });
  }
}
