import { type Failure, LIMITS, type SessionEvent, type SessionState, TurnwiseError } from "@turnwise/core";

/** A remote session's events until it closes for good or is detached. A sleep doesn't end them. */
export function iterateEvents(
  state: SessionState,
  detached: AbortSignal,
  reason: () => Failure | undefined,
): AsyncIterator<SessionEvent> {
  const isOver = (): boolean => state.status === "closed" && !state.info.asleep;
  let buffered: SessionEvent[] = [];
  let read = 0;
  let ended = false;
  let failure: Failure | undefined;
  const waiting: (() => void)[] = [];

  function end(error?: Failure): void {
    if (ended) return;
    ended = true;
    failure = error;
    unsubscribe();
    detached.removeEventListener("abort", cutOff);
    for (const wake of waiting.splice(0)) wake();
  }
  const cutOff = (): void => end(reason());
  const unsubscribe = state.subscribe((event) => {
    if (buffered.length - read >= LIMITS.bufferedEvents) {
      return end({ code: "limit_exceeded", message: `The reader fell ${LIMITS.bufferedEvents} events behind.` });
    }
    buffered.push(event);
    waiting.shift()?.();
    if (isOver()) end();
  });
  detached.addEventListener("abort", cutOff);
  if (isOver()) end();
  else if (detached.aborted) cutOff();

  return {
    async next() {
      while (read === buffered.length && !ended) await new Promise<void>((resolve) => waiting.push(resolve));
      const value = buffered[read];
      if (!value && failure) throw new TurnwiseError(failure.code, failure.message);
      if (!value) return { done: true, value: undefined };
      if (++read * 2 > buffered.length) [buffered, read] = [buffered.slice(read), 0];
      return { done: false, value };
    },
    async return() {
      end();
      [buffered, read, failure] = [[], 0, undefined];
      return { done: true, value: undefined };
    },
  };
}
