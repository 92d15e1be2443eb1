import { resolve } from "node:path";
import type { Adapter, Connection, SessionContext } from "../contract/adapter.ts";
import type { Signal } from "../contract/frame.ts";
import type { Environment, Host } from "../contract/host.ts";
import { localHost } from "../host/local-host.ts";
import { Tails } from "../host/tails.ts";
import { serveTools } from "../kit/tool-server.ts";
import { checkAdapter, initialInfo } from "../machine/pipeline.ts";
import { errorOf, type Failure, failureOf, messageOf, TurnwiseError } from "../model/errors.ts";
import type { AgentOptions } from "../model/options.ts";
import type { Snapshot } from "../model/session.ts";
import { untilAborted } from "../session/async.ts";
import { APP_SERVER, ToolSet } from "../session/control/tool-set.ts";
import { Engine } from "../session/engine.ts";
import { attachHandlers } from "../session/handlers.ts";
import { LiveSession } from "../session/live-session.ts";
import { createRuntime, type Runtime } from "../session/runtime.ts";
import { type Delivery, openDelivery } from "./delivery.ts";
import type { LocalSession } from "./local-session.ts";
import { agentOptionsOf, checkOptions, type SessionOptions } from "./options.ts";
import type { Recorder } from "./recorder.ts";
import { checkRequirements } from "./requirements.ts";
import { Resources } from "./resources.ts";
import { type Start, startOf } from "./start.ts";

const HANDSHAKE_MS = 60_000;
const ABORTED: Failure = { code: "aborted", message: "Opening the session was aborted." };

/**
 * Starts an agent, and resolves when it is ready for a prompt. If it can't get that far, this rejects with a
 * `TurnwiseError` that names the cause, and leaves no process behind.
 */
export function openSession(adapter: Adapter, options: SessionOptions = {}): Promise<LocalSession> {
  return open(adapter, options, false);
}

export async function open(adapter: Adapter, options: SessionOptions, probing: boolean): Promise<LocalSession> {
  checkAdapter(adapter);
  checkOptions(options);
  const offer = { ...initialInfo(adapter, ""), policyKinds: [...(adapter.policyKinds ?? [])] };
  checkRequirements(offer, agentOptionsOf(options), options);
  if (options.signal?.aborted) throw errorOf(ABORTED);
  const opening = new Opening(adapter, options, probing);
  try {
    return await opening.open();
  } catch (error) {
    await opening.abandon(failureOf(error, "agent_error"));
    if (error instanceof TurnwiseError) throw error;
    throw new TurnwiseError("agent_error", `Can't connect to ${adapter.name}: ${messageOf(error)}`, { cause: error });
  } finally {
    opening.stopWaiting();
  }
}

/** A session on its way to being ready, with all that must be let go if it never is. */
class Opening {
  readonly #id: string;
  readonly #host: Host;
  readonly #env: Environment;
  readonly #tools: ToolSet | undefined;
  readonly #startedAt = Date.now();
  readonly #origin = performance.now();
  readonly #resources = new Resources();
  /** What the agent said before there was an engine to hear it. */
  readonly #early: Signal[] = [];
  #delivery: Delivery | undefined;
  #recorder: Recorder | undefined;
  #runtime: Runtime | undefined;
  stopWaiting: () => void = () => {};

  constructor(
    private readonly adapter: Adapter,
    private readonly options: SessionOptions,
    private readonly probing: boolean,
  ) {
    const { id, fork, reopen, host = localHost, env, replaceEnv, tools = {} } = options;
    this.#id = id ?? (fork ? undefined : reopen) ?? crypto.randomUUID();
    this.#host = host;
    this.#env = { ...(replaceEnv ? {} : host.env), ...env };
    this.#tools = Object.keys(tools).length > 0 ? new ToolSet(tools) : undefined;
  }

  async open(): Promise<LocalSession> {
    const { adapter, options } = this;
    const names = { id: this.#id, agent: adapter.name };
    const { delivery, previous } = await openDelivery(options, names, () => this.#runtime?.engine);
    this.#delivery = delivery;
    const givenUp = this.#givenUp();
    const cwd = await untilAborted(givenUp, () => this.#workingDirectory(options.cwd ?? previous?.info.cwd));
    const start = startOf(adapter, options, cwd, { ...delivery, previous });
    checkRequirements(start.info, start.agentOptions, options);
    if (options.record !== undefined) this.#recorder = await this.#openRecorder(options.record, start.agentOptions);
    if (options.onEvent) delivery.state.subscribe(options.onEvent);

    const context = this.#sessionContext(start);
    const agentOptions = await untilAborted(givenUp, () => this.#withToolServer(start, context));
    const connection = await untilAborted(givenUp, () => this.#connect(cwd, agentOptions, context, delivery));
    const runtime = this.#createRuntime({ ...start, agentOptions }, context, connection, delivery, previous);
    const session = new LiveSession(this.#id, runtime, { host: this.#host, env: this.#env, store: options.store });
    const { engine } = runtime;
    attachHandlers(session, options, {
      onError: options.onListenerError ?? console.error,
      fail: (error) => engine.fail(error),
    });

    await untilAborted(givenUp, () => this.#handshake(engine));
    checkRequirements(engine.machine.info, start.agentOptions, options);
    if (options.handOver) await this.#confirmHandOver(engine, delivery, start, previous);
    const setOption = (id: string, value: string | boolean): Promise<void> => session.setOption(id, value);
    if (options.store) await untilAborted(givenUp, () => runtime.chosen.restore(start.chosen, setOption));
    await untilAborted(givenUp, () => Promise.race([engine.progress.delivered(), engine.done]));
    if (engine.failure.code === "store_error") throw errorOf(engine.failure);
    if (options.signal && !engine.closing) {
      options.signal.addEventListener("abort", () => void engine.close(), { signal: engine.signal });
    }
    return session;
  }

  async abandon(failure: Failure): Promise<void> {
    if (!this.#runtime) {
      this.#recorder?.close();
      return this.#release();
    }
    this.#runtime.engine.fail(failure);
    return this.#runtime.engine.done;
  }

  async #release(): Promise<void> {
    await this.#resources.release();
    await this.#runtime?.hooks.afterClose();
    await this.#delivery?.close();
  }

  /** Aborts when the app gives up or the handshake has taken too long. */
  #givenUp(): AbortSignal {
    const { signal, handshakeTimeoutMs = HANDSHAKE_MS } = this.options;
    const controller = new AbortController();
    const abort = (): void => controller.abort(errorOf(ABORTED));
    const timer = setTimeout(() => {
      const message = `${this.adapter.name} did not finish its handshake within ${handshakeTimeoutMs / 1000} s.`;
      controller.abort(new TurnwiseError("timeout", this.#runtime?.engine.pipeline.withStderr(message) ?? message));
    }, handshakeTimeoutMs);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    this.stopWaiting = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    };
    return controller.signal;
  }

  async #workingDirectory(given: string | undefined): Promise<string> {
    const path = this.#host === localHost ? resolve(given ?? "") : (given ?? this.#host.cwd ?? process.cwd());
    const real = await this.#host.realpath(`${path}/.`);
    if (real !== undefined) return real;
    throw new TurnwiseError("invalid_argument", `The working directory ${path} does not exist.`);
  }

  async #openRecorder(path: string, options: AgentOptions): Promise<Recorder> {
    // The patterns of secrets would be a third of the time that it takes to import this entry.
    const { Recorder } = await import("./recorder.ts");
    const homes = [this.#env, this.#host.env].flatMap((env) => env.HOME ?? env.USERPROFILE ?? []);
    return new Recorder(path, this.#env, options, homes);
  }

  #sessionContext({ resumed, handOverText }: Start): SessionContext {
    const tools = this.#tools?.definitions;
    return {
      ...(tools &&
        (this.adapter.native?.includes("tools") ? { tools } : { suppliedTools: tools.map(({ name }) => name) })),
      ...(this.options.policy && { policy: true }),
      ...(this.probing && { probing: true }),
      ...(handOverText !== undefined && { handOver: true }),
      ...(resumed && { previous: resumed }),
    };
  }

  /** An agent with no way of its own gets the app's tools as an MCP server. */
  async #withToolServer({ agentOptions, info }: Start, { suppliedTools }: SessionContext): Promise<AgentOptions> {
    if (!suppliedTools || !this.#tools) return agentOptions;
    const place = { cwd: info.cwd, env: this.#env };
    const served = await serveTools(this.#host, place, this.#tools.definitions, async (name, input, { signal }) => {
      if (!this.#runtime?.toolCalls) throw new Error("The session is not ready.");
      return this.#runtime.toolCalls.call(name, input, signal);
    });
    await this.#resources.add(served);
    return { ...agentOptions, mcpServers: { ...agentOptions.mcpServers, [APP_SERVER]: served.server } };
  }

  async #connect(
    cwd: string,
    options: AgentOptions,
    context: SessionContext,
    { congestion }: Delivery,
  ): Promise<Connection> {
    const resources = this.#resources;
    const receive = (signal: Signal): void => {
      if (this.#runtime) this.#runtime.engine.receive(signal);
      else this.#early.push(signal);
    };
    const shared = { cwd, env: this.#env, host: this.#host, receive };
    const wasBusy = (): boolean => this.#runtime?.engine.wasBusy ?? true;
    const connection = await this.adapter.connect({
      ...context,
      ...shared,
      options,
      signal: resources.signal,
      spawn: (launch) => {
        this.#recorder?.hideEnvironment(launch.env ?? {});
        return resources.spawn({ ...shared, congestion, wasBusy }, launch);
      },
    });
    const close = await resources.add(connection);
    const { argv, pid, folders } = connection;
    return {
      argv,
      pid,
      folders,
      close,
      write: (line) => connection.write(line),
      serve: connection.serve?.bind(connection),
    };
  }

  #createRuntime(
    start: Start,
    context: SessionContext,
    connection: Connection,
    delivery: Delivery,
    previous?: Snapshot,
  ): Runtime {
    const { adapter, options } = this;
    const { info, agentOptions, handOverText } = start;
    const { protocol, name: agent } = adapter;
    const host = this.#host;
    const startedAt = this.#startedAt;
    const { argv, folders = [] } = connection;
    this.#recorder?.write({ recording: 1, protocol, agent, argv, cwd: info.cwd, options: adapter.options, startedAt });
    const engine: Engine = new Engine({
      adapter,
      connection,
      context,
      info,
      previous,
      leftBehind: delivery.leftBehind,
      startedAt,
      options: agentOptions,
      handOver: options.handOver,
      maxOutputBytes: options.maxOutputBytes,
      state: delivery.state,
      sink: delivery.sink,
      files: new Tails(host, folders, (signal) => engine.receive(signal)),
      recorder: this.#recorder,
      now: () => Math.round(performance.now() - this.#origin),
      release: () => this.#release(),
    });
    const { commandTimeoutMs, policy, policyTimeoutMs, budget, prices, onListenerError = console.error } = options;
    this.#runtime = createRuntime(engine, {
      ...{ commandTimeoutMs, policy, policyTimeoutMs, budget, prices, handOverText },
      sessionId: this.#id,
      tools: this.#tools,
      realpath: host === localHost ? undefined : (path) => host.realpath(path),
      onError: onListenerError,
    });
    return this.#runtime;
  }

  async #handshake(engine: Engine): Promise<void> {
    if (await engine.start(this.#early.splice(0))) return;
    if (engine.failure.code !== "session_closed") throw errorOf(engine.failure);
    const message = `${this.adapter.name} exited with code 0 before its handshake.`;
    throw new TurnwiseError("agent_exited", engine.pipeline.withStderr(message));
  }

  async #confirmHandOver(engine: Engine, delivery: Delivery, { account }: Start, previous?: Snapshot): Promise<void> {
    const { auth } = engine.machine.info;
    if (auth?.loggedIn === false) {
      throw new TurnwiseError("auth_required", `${this.adapter.name} is not logged in. ${auth.hint ?? ""}`.trim());
    }
    await engine.run(() => {
      for (const { id, agent } of previous?.threads[0]?.turns ?? []) {
        if (agent === undefined) engine.controls.annotateTurn(id, { agent: previous?.info.agent });
      }
      if (account) engine.controls.addNotice({ level: "info", code: "hand_over", text: account });
      delivery.confirm();
    });
  }
}
