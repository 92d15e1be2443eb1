/** A promise with its two ways to settle. */
export class Later<Value> {
  resolve: (value: Value) => void = () => {};
  reject: (error: unknown) => void = () => {};
  readonly promise = new Promise<Value>((resolve, reject) => {
    this.resolve = resolve;
    this.reject = reject;
  });

  constructor() {
    // Avoids an unhandled rejection before the caller awaits.
    this.promise.catch(() => {});
  }
}

/** Runs the app's code, and rejects with the signal's reason as soon as that aborts, whether or not the code stops. */
export function untilAborted<Value>(signal: AbortSignal, task: () => Value | Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort, { once: true });
    (async () => task())()
      .then(resolve, reject)
      .finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Like `untilAborted`, with a signal of the task's own that also aborts after `ms`, with the error from `late`. */
export async function withDeadline<Value>(
  { ms, late, signal }: { ms: number; late(): Error; signal?: AbortSignal },
  task: (signal: AbortSignal) => Value | Promise<Value>,
): Promise<Value> {
  signal?.throwIfAborted();
  const own = new AbortController();
  const abort = (): void => own.abort(signal?.reason);
  const timer = setTimeout(() => own.abort(late()), ms);
  signal?.addEventListener("abort", abort, { once: true });
  try {
    return await untilAborted(own.signal, () => task(own.signal));
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}
