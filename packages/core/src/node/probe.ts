import type { Adapter } from "../contract/adapter.ts";
import { type Failure, failureOf } from "../model/errors.ts";
import { stringOf } from "../model/json.ts";
import type { ConfigOption, SessionInfo } from "../model/session.ts";
import { open } from "./open-session.ts";
import type { SessionOptions } from "./options.ts";

/** Options of {@link probe}, which mean what they mean for a session. */
export type ProbeOptions = Pick<
  SessionOptions,
  "cwd" | "env" | "replaceEnv" | "host" | "signal" | "settings" | "handshakeTimeoutMs"
>;

/** What an agent is and offers on one machine. */
export interface Probe extends Pick<SessionInfo, "capabilities"> {
  installed: boolean;
  version?: string;
  /** `loggedIn` is absent where the agent doesn't tell. */
  auth: Partial<NonNullable<SessionInfo["auth"]>>;
  /** The values that the `model` and `mode` options take. */
  models: NonNullable<ConfigOption["choices"]>;
  modes: NonNullable<ConfigOption["choices"]>;
  /** What a session gets if it names none. */
  defaults: { model?: string; mode?: string };
  policyKinds: NonNullable<SessionInfo["policyKinds"]>;
  /** Why no session could be opened. The lists may then be empty. */
  error?: Failure;
}

/** Starts an agent only to ask about it. No model is called and nothing is stored. */
export async function probe(adapter: Adapter, options: ProbeOptions = {}): Promise<Probe> {
  const { cwd, env, replaceEnv, host, signal, settings, handshakeTimeoutMs } = options;
  let info: Partial<SessionInfo> = {};
  let error: Failure | undefined;
  const onEvent: SessionOptions["onEvent"] = (event) => {
    if (event.type === "session.opened") info = event.info;
    if (event.type === "session.updated") info = { ...info, ...event.patch };
  };
  try {
    const given = { cwd, env, replaceEnv, host, signal, settings, handshakeTimeoutMs, onEvent };
    await (await open(adapter, given, true)).close();
  } catch (thrown) {
    error = failureOf(thrown, "agent_error");
    if (["invalid_argument", "unsupported", "aborted"].includes(error.code)) throw thrown;
  }
  const [model, mode] = ["model", "mode"].map((name) => info.configOptions?.find(({ id }) => id === name));
  const loggedOut = error?.code === "auth_required" && { hint: error.message, ...info.auth, loggedIn: false };
  return {
    installed: error?.code !== "agent_not_found",
    version: info.agentVersion,
    auth: loggedOut || (info.auth ?? {}),
    models: model?.choices ?? [],
    modes: mode?.choices ?? [],
    defaults: { model: stringOf(model?.value), mode: stringOf(mode?.value) },
    capabilities: info.capabilities ?? [...adapter.capabilities],
    policyKinds: info.policyKinds ?? [...(adapter.policyKinds ?? [])],
    ...(error && { error }),
  };
}
