import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import type { Adapter, ConnectContext, Connection } from "../contract/adapter.ts";
import type { Signal } from "../contract/frame.ts";
import type { Environment, Host } from "../contract/host.ts";
import { localHost } from "../host/local-host.ts";
import { connectProcess } from "../host/process-connection.ts";
import { checkAdapter, initialInfo } from "../machine/pipeline.ts";
import { errorOf, type Failure, failureOf, TurnwiseError } from "../model/errors.ts";
import type { AgentOptions } from "../model/options.ts";
import { createRedactor } from "../recording/redact.ts";
import { Driver } from "../session/driver.ts";
import { attachHandlers } from "../session/handlers.ts";
import { LiveSession, type LocalSession } from "../session/live-session.ts";
import { type Delivery, openDelivery } from "./delivery.ts";
import { agentOptionsOf, checkOptions, need, type SessionOptions } from "./options.ts";
import { Recorder } from "./recorder.ts";

const HANDSHAKE_MS = 60_000;

/**
 * Starts an agent, and resolves when it is ready for a prompt. If it can't get that far, this rejects with a
 * `TurnwiseError` that names the cause, and leaves no process behind.
 */
export async function openSession(adapter: Adapter, options: SessionOptions = {}): Promise<LocalSession> {
  checkAdapter(adapter);
  checkOptions(options);
  for (const key of Object.keys(agentOptionsOf(options))) need(adapter.name, adapter.capabilities, key);
  if (options.signal?.aborted) throw errorOf(ABORTED);
  const opening = new Opening(adapter, options);
  try {
    return await opening.open();
  } catch (error) {
    await opening.abandon(failureOf(error, "agent_error"));
    throw error instanceof TurnwiseError
      ? error
      : new TurnwiseError("agent_error", opening.describe(error), { cause: error });
  } finally {
    opening.stopWaiting();
  }
}

const ABORTED: Failure = { code: "aborted", message: "Opening the session was aborted." };

/** A session on its way to being ready, with all that must be let go if it never is. */
class Opening {
  readonly #host: Host;
  readonly #env: Environment;
  readonly #startedAt = Date.now();
  readonly #origin = performance.now();
  /** What the agent said before there was a driver to hear it. */
  readonly #early: Signal[] = [];
  #delivery: Delivery | undefined;
  #recorder: Recorder | undefined;
  #connecting: Promise<Connection> | undefined;
  #driver: Driver | undefined;
  stopWaiting: () => void = () => {};

  constructor(
    private readonly adapter: Adapter,
    private readonly options: SessionOptions,
  ) {
    this.#host = options.host ?? localHost;
    this.#env = { ...(options.replaceEnv ? {} : this.#host.env), ...options.env };
  }

  async open(): Promise<LocalSession> {
    const { adapter, options } = this;
    const id = options.id ?? (options.fork ? undefined : options.reopen) ?? randomUUID();
    const delivery = await openDelivery(options, { id, agent: adapter.name }, () => this.#driver);
    this.#delivery = delivery;
    const { state, sink, previous } = delivery;
    const cwd = await this.#workingDirectory(options.cwd ?? previous?.info.cwd);
    const agentOptions = this.#agentOptions(delivery);
    if (options.record !== undefined) this.#recorder = this.#openRecorder(options.record, agentOptions);
    if (options.onEvent) state.subscribe(options.onEvent);

    const givenUp = this.#givenUp();
    this.#connecting = (async () => adapter.connect(this.#connectContext(cwd, agentOptions, delivery)))();
    const connection = await Promise.race([this.#connecting, givenUp]);
    const { protocol, name: agent } = adapter;
    const startedAt = this.#startedAt;
    this.#recorder?.write({
      recording: 1,
      protocol,
      agent,
      argv: connection.argv,
      cwd,
      options: adapter.options,
      startedAt,
    });

    const close = (): void => void this.#driver?.close();
    const driver = new Driver({
      adapter,
      connection,
      sink,
      previous,
      startedAt,
      host: this.#host,
      info: initialInfo(adapter, cwd),
      options: agentOptions,
      maxOutputBytes: options.maxOutputBytes,
      recorder: this.#recorder,
      now: () => Math.round(performance.now() - this.#origin),
      release: () => {
        options.signal?.removeEventListener("abort", close);
        return delivery.close();
      },
    });
    this.#driver = driver;
    const session = new LiveSession(id, connection.pid, state, driver);
    attachHandlers(session, options);

    await Promise.race([this.#handshake(driver), givenUp]);
    for (const key of Object.keys(agentOptions)) need(agent, driver.machine.info.capabilities, key);
    await Promise.race([session.delivered(), driver.done, givenUp]);
    if (driver.failure.code === "store_error") throw errorOf(driver.failure);
    if (!driver.closing) options.signal?.addEventListener("abort", close, { once: true });
    return session;
  }

  describe(error: unknown): string {
    return `Can't connect to ${this.adapter.name}: ${failureOf(error, "agent_error").message}`;
  }

  async abandon(failure: Failure): Promise<void> {
    if (this.#driver) {
      this.#driver.fail(failure);
      return this.#driver.done;
    }
    // A connection that is still being made is closed when it comes.
    this.#connecting?.then((connection) => connection.close()).catch(() => {});
    this.#recorder?.close();
    await this.#delivery?.close();
  }

  async #workingDirectory(given: string | undefined): Promise<string> {
    const path = this.#host === localHost ? resolve(given ?? "") : (given ?? process.cwd());
    const real = await this.#host.realpath(`${path}/.`);
    if (real === undefined)
      throw new TurnwiseError("invalid_argument", `The working directory ${path} does not exist.`);
    return real;
  }

  #agentOptions({ previous, borrowed }: Delivery): AgentOptions {
    if (!previous) return agentOptionsOf(this.options);
    const resume = previous.info.resumeToken;
    const hasHistory = (previous.threads[0]?.turns.length ?? 0) > 0;
    if (resume === undefined && hasHistory) {
      const message = "The agent gave no way to resume this session, so its context is lost. Start a new session.";
      throw new TurnwiseError("resume_failed", message);
    }
    // Some agents save nothing before the first turn, and there is no context to lose then.
    const resuming = hasHistory ? { resume, fork: borrowed } : { resume: undefined, fork: undefined };
    const options = agentOptionsOf({ ...this.options, ...resuming });
    for (const key of Object.keys(options)) need(this.adapter.name, this.adapter.capabilities, key);
    return options;
  }

  #openRecorder(path: string, options: AgentOptions): Recorder {
    const homes = [this.#env, this.#host.env].flatMap((env) => env.HOME ?? env.USERPROFILE ?? []);
    return new Recorder(path, createRedactor(this.#env, options, homes));
  }

  #connectContext(cwd: string, options: AgentOptions, { congestion }: Delivery): ConnectContext {
    const receive = (signal: Signal): void => {
      if (this.#driver) this.#driver.receive(signal);
      else this.#early.push(signal);
    };
    const shared = { cwd, env: this.#env, host: this.#host, receive };
    const wasBusy = (): boolean => this.#driver?.wasBusy ?? true;
    return { ...shared, options, spawn: (launch) => connectProcess({ ...shared, congestion, wasBusy }, launch) };
  }

  /** Rejects when the app aborts or the handshake has taken too long. */
  #givenUp(): Promise<never> {
    const { signal, handshakeTimeoutMs = HANDSHAKE_MS } = this.options;
    return new Promise((_, reject) => {
      const abort = (): void => reject(errorOf(ABORTED));
      const timer = setTimeout(() => {
        const message = `${this.adapter.name} did not finish its handshake within ${handshakeTimeoutMs / 1000} s.`;
        reject(new TurnwiseError("timeout", this.#driver?.pipeline.withStderr(message) ?? message));
      }, handshakeTimeoutMs);
      if (signal?.aborted) abort();
      signal?.addEventListener("abort", abort);
      this.stopWaiting = () => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", abort);
      };
    });
  }

  async #handshake(driver: Driver): Promise<void> {
    const ready = new Promise<void>((resolve) => {
      driver.onReady = resolve;
    });
    const started = driver.run(() => driver.pipeline.encode({ type: "start", id: randomUUID() }));
    for (const signal of this.#early.splice(0)) driver.receive(signal);
    await started;
    await Promise.race([ready, driver.done]);
    if (driver.ready) return;
    if (driver.failure.code !== "session_closed") throw errorOf(driver.failure);
    const message = `${this.adapter.name} exited with code 0 before its handshake.`;
    throw new TurnwiseError("agent_exited", driver.pipeline.withStderr(message));
  }
}
