/**
 * Runs one live session's machine. Everything that touches the machine is a job, and jobs run one at a time to their
 * end, so a subscriber can call the session from inside an event.
 */
import { randomUUID } from "node:crypto";
import type { Adapter, Connection } from "../contract/adapter.ts";
import type { Command } from "../contract/command.ts";
import type { FactOf } from "../contract/fact.ts";
import type { Frame, Signal } from "../contract/frame.ts";
import type { Host } from "../contract/host.ts";
import { Tails } from "../host/tails.ts";
import { Machine } from "../machine/machine.ts";
import type { MachineOptions } from "../machine/parts.ts";
import { Pipeline } from "../machine/pipeline.ts";
import { errorOf, type Failure, failureOf, messageOf } from "../model/errors.ts";
import type { AgentOptions } from "../model/options.ts";
import type { Recorder } from "../node/recorder.ts";

const CLOSED: Failure = { code: "session_closed", message: "The session is closed." };

export interface DriverOptions extends Omit<MachineOptions, "effects" | "nonce"> {
  adapter: Adapter;
  connection: Connection;
  host: Host;
  options: AgentOptions;
  recorder: Recorder | undefined;
  /** The frame time. */
  now(): number;
  /** Called once the agent is gone, for what else the session holds. */
  release(): Promise<void>;
}

export class Driver {
  readonly machine: Machine;
  readonly pipeline: Pipeline;
  /** Resolves when the session has closed and the agent is gone. */
  readonly done: Promise<void>;
  ready = false;
  /** Whether work was under way when the session began to close. */
  wasBusy = false;
  /** Runs as a job of its own whenever the others are done, and says whether it did anything. */
  afterJobs: () => boolean = () => false;
  onReady: () => void = () => {};

  readonly #tails: Tails;
  readonly #jobs: (() => void)[] = [];
  readonly #outbox: string[] = [];
  readonly #replies = new Map<string, (reply: Omit<FactOf<"reply">, "type" | "id">) => void>();
  #working = false;
  #closing = false;
  #failure: Failure | undefined;
  #timer: NodeJS.Timeout | undefined;
  #timerAt = Number.POSITIVE_INFINITY;
  #finish: (() => void) | undefined;

  constructor(private readonly context: DriverOptions) {
    const { adapter, connection, host, options } = context;
    const folders = connection.folders ?? [];
    this.#tails = new Tails(host, folders, (signal) => this.receive(signal));
    this.machine = new Machine({
      ...context,
      nonce: randomUUID().slice(0, 8),
      sink: {
        item: (id) => context.sink.item(id),
        apply: (event) => {
          if (event.type === "session.closed") this.#failure = event.error;
          context.sink.apply(event);
        },
      },
      effects: {
        watch: (path) => this.#tails.watch(path),
        drain: (path) => this.#tails.drain(path),
        refuse: (request, option) => {
          this.run(() => this.pipeline.encode({ type: "answer", id: randomUUID(), request, option })).catch(() => {});
        },
      },
    });
    this.pipeline = new Pipeline(adapter, this.machine, {
      options,
      folders,
      write: (line) => this.#outbox.push(line),
      serve: (request) => void this.#serve(request),
      ready: () => {
        this.ready = true;
        this.onReady();
      },
      reply: (fact) => this.#replies.get(fact.id)?.(fact),
    });
    this.done = new Promise<void>((resolve) => {
      this.#finish = resolve;
    }).then(() => this.#shutDown());
  }

  get closing(): boolean {
    return this.#closing || this.machine.closed;
  }

  /** Why a call can't be made any more. */
  get failure(): Failure {
    return this.#failure ?? CLOSED;
  }

  receive(signal: Signal): void {
    if (this.machine.closed) return;
    if (signal.ch === "exit") void this.#exit(signal);
    else this.#enqueue(() => this.#push(signal));
  }

  /** Runs `job` as one step of the machine. Rejects with what it throws, or if the session has closed. */
  run<Result>(job: () => Result): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#enqueue(() => {
        if (this.closing) return reject(errorOf({ ...CLOSED, message: this.#closedMessage() }));
        try {
          this.step(() => resolve(job()));
        } catch (error) {
          reject(errorOf(failureOf(error, "adapter_error")));
        }
      });
    });
  }

  /** One step of the machine, from inside a job. */
  step(job: () => void): void {
    this.machine.begin(this.context.now());
    try {
      job();
    } finally {
      this.machine.end();
    }
  }

  /** Sends the command that `make` gives, and waits for the agent's reply. Long calls are normal, so none times out. */
  async call(make: (id: string) => Command): Promise<unknown> {
    const id = randomUUID();
    const reply = new Promise<{ error?: Failure; value?: unknown }>((resolve) => this.#replies.set(id, resolve));
    try {
      await this.run(() => this.pipeline.encode(make(id)));
      const { error, value } = await reply;
      if (error) throw errorOf(error);
      return value;
    } finally {
      this.#replies.delete(id);
    }
  }

  /** Lets `afterJobs` look again. */
  wake(): void {
    this.#enqueue(() => {});
  }

  /** Closes the session because it can't go on. */
  fail(error: Failure): void {
    this.wasBusy = true;
    this.#enqueue(() => this.step(() => this.machine.close(error)));
  }

  /** The session ends before the agent does, so that the agent's account of being killed changes nothing. */
  close(): Promise<void> {
    void this.#exit({ ch: "exit", code: null, signal: null, requested: true });
    return this.done;
  }

  #closedMessage(): string {
    return this.#failure ? `${CLOSED.message} ${this.#failure.message}` : CLOSED.message;
  }

  async #exit(signal: Signal): Promise<void> {
    if (this.closing) return;
    this.#closing = true;
    this.wasBusy = !this.machine.idle || !this.ready;
    await this.#tails.finish();
    this.#enqueue(() => this.#push(signal));
  }

  #push(signal: Signal): void {
    if (this.machine.closed) return;
    const frame = { t: this.context.now(), ...signal } as Frame;
    const reason = this.context.recorder?.write(frame);
    if (reason) this.step(() => this.machine.apply({ type: "diagnostic", code: "recording_failed", message: reason }));
    this.pipeline.push(frame);
  }

  #write(line: string): void {
    if (this.closing) return;
    try {
      this.context.connection.write(line);
      this.#push({ ch: "in", line });
    } catch (error) {
      this.fail({ code: "agent_exited", message: `Can't write to the agent: ${messageOf(error)}` });
    }
  }

  async #serve(request: unknown): Promise<void> {
    try {
      const lines = (await this.context.connection.serve?.(request)) ?? [];
      this.#enqueue(() => this.#outbox.push(...lines));
    } catch (error) {
      const reason = `The ${this.context.adapter.name} adapter failed to serve a request: ${messageOf(error)}`;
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
        else more = !this.closing && this.afterJobs();
      }
    } finally {
      this.#working = false;
    }
    if (this.machine.deadline !== this.#timerAt) this.#setTimer(this.machine.deadline);
    if (this.machine.closed) this.#finish?.();
  }

  #setTimer(at: number): void {
    clearTimeout(this.#timer);
    this.#timerAt = at;
    if (at === Number.POSITIVE_INFINITY) return;
    this.#timer = setTimeout(() => {
      this.#timerAt = Number.NaN;
      this.#enqueue(() => this.step(() => {}));
    }, at - this.context.now());
  }

  async #shutDown(): Promise<void> {
    for (const settle of this.#replies.values()) settle({ error: this.failure });
    this.context.recorder?.close();
    await Promise.allSettled([this.#tails.finish(), (async () => this.context.connection.close())()]);
    await this.context.release();
  }
}
