/**
 * Runs one live session. Every frame from the agent and every action of the app is a job, and jobs run one at a time,
 * in order, to their end. So nothing races, and a subscriber can call the session from inside an event.
 */
import type { Adapter, Connection, Decoder, SessionContext } from "../contract/adapter.ts";
import type { Fact } from "../contract/fact.ts";
import type { Frame, Signal } from "../contract/frame.ts";
import type { Controls } from "../machine/controls.ts";
import type { FileFollower } from "../machine/feeds.ts";
import { Machine } from "../machine/machine.ts";
import type { MachineOptions } from "../machine/parts.ts";
import { Pipeline } from "../machine/pipeline.ts";
import { errorOf, type Failure, failureOf, messageOf } from "../model/errors.ts";
import type { SessionEvent } from "../model/event.ts";
import type { AgentOptions } from "../model/options.ts";
import type { SessionState } from "../state/state.ts";
import { Later } from "./async.ts";
import { Progress } from "./progress.ts";

const CLOSED: Failure = { code: "session_closed", message: "The session is closed." };
/** How long an adapter has to bring its agent to a stop before the agent is ended. */
const CLOSE_MS = 3000;

export interface EngineOptions extends Omit<MachineOptions, "effects" | "nonce"> {
  adapter: Adapter;
  connection: Connection;
  options: AgentOptions;
  context: SessionContext;
  /** What subscribers see. */
  state: SessionState;
  /** `finish` reads every file to its end, and stops. */
  files: FileFollower & { finish(): Promise<void> };
  recorder?: { write(frame: Frame): string | undefined; hide(secret: string): void; close(): void };
  /** The frame time. */
  now(): number;
  /** Called once the agent is gone, for what else the session holds. */
  release(): Promise<void>;
}

/** A part of the session that the engine tells what happens. All of these are called inside a job. */
export interface Observer {
  /** Each event but a delta, before it is committed. The machine is in mid-step, so act on it with `later`. */
  event?(event: SessionEvent): void;
  /** Each fact but text, before the machine. It gives the fact to pass on, if any. */
  fact?(fact: Fact): Fact | undefined;
  /** The running turn was just interrupted. */
  interrupted?(): void;
  /** No job is left. It says whether it did anything, and is then called again. */
  jobsDone?(): boolean;
}

export class Engine {
  readonly machine: Machine;
  readonly controls: Controls;
  readonly pipeline: Pipeline;
  readonly decoder: Decoder;
  readonly progress: Progress;
  /** Resolves when the session has closed and the agent is gone. */
  readonly done: Promise<void>;
  /** Whether work was under way when the agent was ended. */
  wasBusy = false;

  readonly #observers: Observer[] = [];
  readonly #jobs: (() => void)[] = [];
  readonly #outbox: string[] = [];
  readonly #timers = new Set<ReturnType<typeof setTimeout>>();
  readonly #closing = new AbortController();
  readonly #ready = new Later<void>();
  readonly #closed = new Later<void>();
  /** `stopping` is the adapter's turn to stop its agent, and `exiting` the last read of the agent's files. */
  #phase: "opening" | "open" | "stopping" | "exiting" = "opening";
  #working = false;
  #failure: Failure | undefined;
  #wakeAt = Number.POSITIVE_INFINITY;
  #cancelWake: (() => void) | undefined;

  constructor(readonly options: EngineOptions) {
    const { adapter, connection, sink, files } = options;
    this.machine = new Machine({
      ...options,
      nonce: crypto.randomUUID().slice(0, 8),
      sink: {
        item: (id) => sink.item(id),
        apply: (event) => {
          if (event.type === "session.closed") this.#failure = event.error;
          if (event.type !== "item.delta") for (const observer of this.#observers) observer.event?.(event);
          sink.apply(event);
        },
      },
      effects: {
        watch: (path) => files.watch(path),
        drain: (path) => files.drain(path),
        refuse: (request, option) =>
          this.later(() => this.decoder.encode({ type: "answer", id: crypto.randomUUID(), request, option })),
      },
    });
    this.controls = this.machine.controls;
    this.progress = new Progress(options.state, this.machine);
    this.pipeline = new Pipeline(adapter, this.machine, {
      context: {
        ...options.context,
        options: options.options,
        folders: connection.folders ?? [],
        write: (line) => this.#outbox.push(line),
        serve: (request) => void this.#serve(request),
      },
      intercept: (fact) => this.#intercept(fact),
    });
    this.decoder = this.pipeline.decoder;
    this.done = this.#closed.promise.then(() => this.#shutDown());
  }

  /** Whether the session has begun to close. It takes no more commands then. */
  get closing(): boolean {
    return this.#closing.signal.aborted || this.machine.closed;
  }

  /** Aborts when the session begins to close. */
  get signal(): AbortSignal {
    return this.#closing.signal;
  }

  /** Why a call can't be made any more. */
  get failure(): Failure {
    return this.#failure ?? CLOSED;
  }

  observe(observer: Observer): void {
    this.#observers.push(observer);
  }

  /** Begins the handshake, and says whether the agent became ready. `early` is what it has said already. */
  async start(early: Signal[]): Promise<boolean> {
    const started = this.run(() => this.decoder.encode({ type: "start", id: crypto.randomUUID() }));
    for (const signal of early) this.receive(signal);
    await started;
    return Promise.race([this.#ready.promise.then(() => true), this.done.then(() => false)]);
  }

  receive(signal: Signal): void {
    if (this.machine.closed) return;
    if (signal.ch !== "exit") this.#enqueue(() => this.#push(signal));
    else void this.#exit(this.#phase === "stopping" ? undefined : signal);
  }

  /** Runs `job` as one step of the machine. Rejects with what it throws, or if the session is closing. */
  run<Result>(job: () => Result): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#enqueue(() => {
        const cause = this.#failure ? ` ${this.#failure.message}` : "";
        if (this.closing) return reject(errorOf({ ...CLOSED, message: CLOSED.message + cause }));
        try {
          this.step(() => resolve(job()));
        } catch (error) {
          reject(errorOf(failureOf(error, "adapter_error")));
        }
      });
    });
  }

  /** Like `run`, for a job that nobody waits for. What it throws becomes a diagnostic. */
  later(job: () => void): void {
    this.#enqueue(() => {
      if (!this.closing) this.#stepOrDiagnose(job);
    });
  }

  /** Like `later`, after `ms`. Gives the way to cancel it. */
  after(ms: number, job: () => void): () => void {
    return this.#setTimer(ms, () => this.later(job));
  }

  /** One step of the machine, from inside a job. */
  step(job: () => void): void {
    this.machine.begin(this.options.now());
    try {
      job();
    } finally {
      this.machine.end();
    }
  }

  /** Lets the observers look again. */
  wake(): void {
    this.#enqueue(() => {});
  }

  /** From inside a job: has the agent stop this turn, if it is still the running one. */
  interrupt(turnId: string): void {
    const { machine } = this;
    if (machine.turn?.id !== turnId) return;
    if (!machine.turn.ending) {
      this.decoder.encode({ type: "interrupt", id: crypto.randomUUID() });
      // The adapter says so too, from the line that it wrote. This bounds the wait even if it doesn't.
      machine.apply({ type: "cancel" });
    }
    for (const observer of this.#observers) observer.interrupted?.();
  }

  /** Closes the session because it can't go on. */
  fail(error: Failure): void {
    this.wasBusy = true;
    this.#enqueue(() => this.step(() => this.machine.close(error)));
  }

  /** The session ends before the agent does, so that the agent's account of being killed changes nothing. */
  close(): Promise<void> {
    this.#enqueue(() => {
      if (this.closing) return;
      if (this.#phase !== "open" || !this.decoder.close) return void this.#exit();
      this.#phase = "stopping";
      this.#closing.abort(errorOf(CLOSED));
      this.#setTimer(CLOSE_MS, () => void this.#exit());
      this.#stepOrDiagnose(() => {
        this.machine.apply({ type: "cancel" });
        this.decoder.close?.();
      });
    });
    return this.done;
  }

  #intercept(reported: Fact): Fact | undefined {
    if (reported.type === "ready" && this.#phase === "opening" && !this.machine.closed) {
      this.#phase = "open";
      this.#ready.resolve();
    } else if (reported.type === "closed" && this.#phase === "stopping") this.#enqueue(() => void this.#exit());
    let fact: Fact | undefined = reported;
    for (const observer of this.#observers) if (fact && observer.fact) fact = observer.fact(fact);
    return fact;
  }

  /** With no `signal`, the app asked for it. */
  async #exit(signal: Signal = { ch: "exit", code: null, signal: null, requested: true }): Promise<void> {
    if (this.#phase === "exiting" || this.machine.closed) return;
    this.wasBusy = this.#phase === "opening" || !this.machine.idle;
    this.#phase = "exiting";
    this.#closing.abort(errorOf(CLOSED));
    await this.options.files.finish();
    this.#enqueue(() => this.#push(signal));
  }

  #stepOrDiagnose(job: () => void): void {
    this.step(() => {
      try {
        job();
      } catch (error) {
        const message = `The ${this.options.adapter.name} adapter threw: ${messageOf(error)}`;
        this.machine.apply({ type: "diagnostic", code: "adapter_error", message });
      }
    });
  }

  #push(signal: Signal): void {
    if (this.machine.closed) return;
    const frame = { t: this.options.now(), ...signal } as Frame;
    const reason = this.options.recorder?.write(frame);
    if (reason) this.step(() => this.machine.apply({ type: "diagnostic", code: "recording_failed", message: reason }));
    this.pipeline.push(frame);
  }

  #write(line: string): void {
    if (this.#phase === "exiting" || this.machine.closed) return;
    const failed = (error: unknown): void => {
      if (!this.closing) this.fail({ code: "agent_exited", message: `Can't write to the agent: ${messageOf(error)}` });
    };
    try {
      const written: unknown = this.options.connection.write(line);
      if (written instanceof Promise) written.catch(failed);
    } catch (error) {
      failed(error);
      return;
    }
    this.#push({ ch: "in", line });
  }

  async #serve(request: unknown): Promise<void> {
    try {
      const lines = (await this.options.connection.serve?.(request)) ?? [];
      this.#enqueue(() => this.#outbox.push(...lines));
    } catch (error) {
      const reason = `The ${this.options.adapter.name} adapter failed to serve a request: ${messageOf(error)}`;
      this.receive({ ch: "skip", code: "adapter_error", reason });
    }
  }

  #enqueue(job: () => void): void {
    this.#jobs.push(job);
    if (this.#working) return;
    this.#working = true;
    try {
      for (let more = true; more; ) {
        // What a job wrote comes back as frames before the next job can look at the machine.
        const line = this.#outbox.shift();
        const next = line === undefined ? this.#jobs.shift() : () => this.#write(line);
        if (next) next();
        else more = !this.closing && this.#observers.some(jobsDone);
      }
    } finally {
      this.#working = false;
    }
    if (this.machine.deadline !== this.#wakeAt) this.#wakeMachineAt(this.machine.deadline);
    if (this.machine.closed) this.#closed.resolve();
  }

  #wakeMachineAt(at: number): void {
    this.#cancelWake?.();
    this.#wakeAt = at;
    if (at === Number.POSITIVE_INFINITY) return;
    this.#cancelWake = this.#setTimer(at - this.options.now(), () => {
      this.#wakeAt = Number.NaN;
      this.#enqueue(() => this.step(() => {}));
    });
  }

  #setTimer(ms: number, action: () => void): () => void {
    if (this.machine.closed) return () => {};
    const cancel = (): void => {
      clearTimeout(timer);
      this.#timers.delete(timer);
    };
    const timer = setTimeout(
      () => {
        cancel();
        action();
      },
      Math.min(ms, 2 ** 31 - 1),
    );
    this.#timers.add(timer);
    return cancel;
  }

  async #shutDown(): Promise<void> {
    const { recorder, files, connection, release } = this.options;
    this.#closing.abort(errorOf(this.failure));
    for (const timer of this.#timers) clearTimeout(timer);
    recorder?.close();
    await Promise.allSettled([files.finish(), (async () => connection.close())()]);
    await release();
  }
}

function jobsDone(observer: Observer): boolean {
  return observer.jobsDone?.() === true;
}
