import { type Event, EventType, type Interrupt, type Message, PROTOCOL_VERSION } from "@ag-ui/core";
import { type Failure, type SessionSource, type SessionState, type Snapshot, TurnwiseError } from "@turnwise/core";
import { interruptOf } from "./interrupts.ts";
import { Translator } from "./translator.ts";
import { usageBetween } from "./usage.ts";

/** Live output and corrections can only be sent whole, so they are sent this often at most. */
const FLUSH_MS = 100;

/** Options of {@link toAgUiEvents}. */
export interface RunOptions {
  threadId: string;
  runId: string;
  /**
   * How long a request is left to the session's own handlers before it ends the run as an interrupt. The default is 50.
   * With `Infinity` it never does.
   */
  askAfterMs?: number;
  /** `closed` keeps the run going while the session is idle, for late news and later turns. The default is `idle`. */
  until?: "idle" | "closed";
}

/** What was done to the session for this run. */
interface Actions {
  /** The session before any of it. */
  before: Snapshot;
  /** The requests that were answered. A remote state may not show that yet. */
  answered?: Set<string>;
  prompt?: { message: Message; ended: Promise<unknown> };
}

export function runStarted({ threadId, runId }: RunOptions): Event {
  return { type: EventType.RUN_STARTED, threadId, runId, protocolVersion: PROTOCOL_VERSION };
}

export function failureOf(error: Error): Failure {
  return { code: error instanceof TurnwiseError ? error.code : "internal_error", message: error.message };
}

/** Decides when a run ends, and how. It does so when the reader asks, so it sees a crash together with its cause. */
class Run implements UnderlyingDefaultSource<Event> {
  readonly #translator: Translator;
  readonly #stops: (() => void)[];
  #timers: { flush?: ReturnType<typeof setTimeout>; ask?: ReturnType<typeof setTimeout> } = {};
  #mayInterrupt = false;
  #awaitsPrompt: boolean;
  #refusal: Failure | undefined;
  #resolve: (() => void) | undefined;

  constructor(
    private readonly state: SessionState,
    private readonly options: RunOptions,
    private readonly actions: Actions,
  ) {
    const { prompt } = actions;
    const translator = new Translator(state);
    const catchUp = (): void => {
      translator.catchUp(prompt?.message);
      this.#holdRequests();
      this.#wake();
    };
    this.#translator = translator;
    translator.push(runStarted(options));
    catchUp();
    this.#stops = [
      state.onRestore(catchUp),
      state.subscribe((event) => {
        translator.hear(event);
        if (event.type === "request.opened") this.#holdRequests();
        if (translator.isBehind) this.#timers.flush ??= setTimeout(() => this.#flush(), FLUSH_MS);
        this.#wake();
      }),
    ];
    this.#awaitsPrompt = prompt !== undefined;
    void prompt?.ended
      .catch((error) => {
        this.#refusal = failureOf(error);
      })
      .then(() => {
        this.#awaitsPrompt = false;
        this.#wake();
      });
  }

  async pull(controller: ReadableStreamDefaultController<Event>): Promise<void> {
    while (this.#stops.length > 0) {
      const ending = this.#ending();
      const events = this.#translator.take();
      for (const event of events) controller.enqueue(event);
      if (ending) {
        controller.enqueue(ending);
        controller.close();
        this.cancel();
      } else if (events.length > 0) return;
      else {
        await new Promise<void>((resolve) => {
          this.#resolve = resolve;
        });
      }
    }
  }

  cancel(): void {
    for (const stop of this.#stops.splice(0)) stop();
    for (const timer of Object.values(this.#timers)) clearTimeout(timer);
  }

  #wake(): void {
    this.#resolve?.();
    this.#resolve = undefined;
  }

  /** While the reader is behind, this waits, so that copies don't pile up. */
  #flush(): void {
    this.#timers.flush = this.#resolve ? undefined : setTimeout(() => this.#flush(), FLUSH_MS);
    if (this.#resolve) this.#translator.flush();
    this.#wake();
  }

  #holdRequests(): void {
    const { askAfterMs = 50 } = this.options;
    const release = (): void => {
      this.#mayInterrupt = true;
      this.#wake();
    };
    clearTimeout(this.#timers.ask);
    this.#mayInterrupt = askAfterMs <= 0;
    if (askAfterMs > 0 && Number.isFinite(askAfterMs)) this.#timers.ask = setTimeout(release, askAfterMs);
  }

  #interrupts(): Interrupt[] {
    const requests = this.#mayInterrupt && !this.#refusal ? this.state.requests : [];
    return requests
      .filter(({ id }) => !this.actions.answered?.has(id))
      .map((request) => ({ ...interruptOf(this.state, request), ...this.#translator.ownerOfThread(request.threadId) }));
  }

  /** If the run is over, closes what is open and gives the last event. */
  #ending(): Event | undefined {
    const { state } = this;
    const { threadId, runId, until } = this.options;
    const interrupts = this.#interrupts();
    // The event that ends idleness comes just after those of the work that began.
    const isIdle = until !== "closed" && state.idle && state.thread()?.turns.at(-1)?.status !== "running";
    const isOver = !this.#awaitsPrompt && (state.status === "closed" || isIdle);
    if (!isOver && interrupts.length === 0 && !this.#refusal) return undefined;

    this.#translator.close(interrupts);
    const spent = usageBetween(this.actions.before, state.snapshot());
    const usage = spent.length > 0 && { usage: spent };
    const finished = { type: EventType.RUN_FINISHED as const, threadId, runId, ...usage };
    if (interrupts.length > 0) return { ...finished, outcome: { type: "interrupt", interrupts } };
    const turn = state.thread()?.turns.at(-1);
    const failed = turn?.status === "failed" && (turn.error ?? { code: "agent_error", message: "The turn failed." });
    const failure = this.#refusal ?? (failed || state.error);
    if (failure) {
      const { code, message, ...cause } = failure;
      const metadata = Object.keys(cause).length > 0 && { metadata: { turnwise: cause } };
      return { type: EventType.RUN_ERROR, code, message, ...metadata, ...usage };
    }
    return { ...finished, outcome: { type: turn?.status === "interrupted" ? "cancelled" : "success" } };
  }
}

export function streamRun(state: SessionState, options: RunOptions, actions: Actions): ReadableStream<Event> {
  return new ReadableStream(new Run(state, options, actions), { highWaterMark: 0 });
}

/**
 * One AG-UI run that only watches: a snapshot of the messages so far, then what happens until the session is idle or a
 * request waits. Cancelling the stream leaves the session as it is.
 */
export function toAgUiEvents({ state }: SessionSource, options: RunOptions): ReadableStream<Event> {
  return streamRun(state, options, { before: state.snapshot() });
}
