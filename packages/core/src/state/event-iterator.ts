import { TurnwiseError } from "../model/errors.ts";
import type { SessionEvent } from "../model/event.ts";
import { LIMITS } from "../model/limits.ts";

/** Events for `for await`. It subscribes when it is made, so nothing is missed before the first `next`. */
export class EventIterator implements AsyncIterableIterator<SessionEvent> {
  #incoming: SessionEvent[] = [];
  /** Reversed, so that taking the next one is a `pop`. */
  #outgoing: SessionEvent[] = [];
  #readers: (() => void)[] = [];
  #unsubscribe: (() => void) | undefined;
  #overflowed = false;

  constructor(subscribe: ((listener: (event: SessionEvent) => void) => () => void) | undefined) {
    this.#unsubscribe = subscribe?.((event) => {
      this.#overflowed = this.#incoming.length + this.#outgoing.length >= LIMITS.bufferedEvents;
      if (!this.#overflowed) this.#incoming.push(event);
      if (this.#overflowed || event.type === "session.closed") this.#stop();
      else this.#wake();
    });
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  async next(): Promise<IteratorResult<SessionEvent>> {
    for (;;) {
      if (this.#outgoing.length === 0) this.#outgoing = this.#incoming.splice(0).reverse();
      const value = this.#outgoing.pop();
      if (value) return { done: false, value };
      if (this.#overflowed) {
        throw new TurnwiseError("limit_exceeded", `The reader fell over ${LIMITS.bufferedEvents} events behind.`);
      }
      if (!this.#unsubscribe) return { done: true, value: undefined };
      await new Promise<void>((resolve) => this.#readers.push(resolve));
    }
  }

  async return(): Promise<IteratorResult<SessionEvent>> {
    this.#incoming = [];
    this.#outgoing = [];
    this.#overflowed = false;
    this.#stop();
    return { done: true, value: undefined };
  }

  #stop(): void {
    this.#unsubscribe?.();
    this.#unsubscribe = undefined;
    this.#wake();
  }

  #wake(): void {
    if (this.#readers.length > 0) for (const wake of this.#readers.splice(0)) wake();
  }
}
