/** What a request may start: an agent, a directory and a mode from the operator's lists, and nothing else. */
import { stat } from "node:fs/promises";
import { isAbsolute, resolve } from "node:path";
import { type Adapter, type Budget, type SessionInfo, TurnwiseError } from "@turnwise/core";
import { type Host, localHost, resolveInside, type SessionOptions } from "@turnwise/core/node";
import type { User } from "../access.ts";
import { quote } from "../errors.ts";
import type { KeptAgent, ServerAgentOptions, SessionContext, Settings } from "../options.ts";
import { type Choices, INSTRUCTIONS_LABEL, type SessionSummary, withoutOwnLabels } from "../schemas.ts";

const NOBODY: User = { id: "" };

/** One start of an agent. */
export interface Launch {
  /** The name that the session is stored under. */
  name: string;
  agent: KeptAgent;
  user: User | undefined;
  choices: Choices;
  cwd?: string;
  metadata?: Record<string, string>;
  /** The session that it continues. */
  stored?: SessionInfo;
}

export function agentNamed({ agents }: Settings, name: string): KeptAgent {
  const agent = agents.get(name);
  if (agent) return agent;
  const names = [...agents.keys()].join(", ") || "none";
  throw new TurnwiseError("forbidden", `The agent ${quote(name)} is not one of this server's, which are: ${names}.`);
}

/** An import stores a session under its adapter's name, which the operator may have called something else. */
export function findAgent({ agents }: Settings, session: SessionSummary): KeptAgent | undefined {
  const mayBeImported = session.importedFrom !== undefined || session.forkedFrom !== undefined;
  const sameAdapter = ({ adapter }: KeptAgent): boolean => mayBeImported && adapter?.name === session.agent;
  return agents.get(session.agent) ?? [...agents.values()].find(sameAdapter);
}

/** A session is stored under the operator's name for its agent, so that it resumes with the same options. */
export function adapterOf({ adapter }: KeptAgent, name: string): Adapter {
  if (!adapter) throw new TurnwiseError("unsupported", `This server has no adapter for the agent ${quote(name)}.`);
  const { contract, protocol, options, capabilities, native, policyKinds } = adapter;
  return {
    ...{ contract, name, protocol, options, capabilities, native, policyKinds },
    connect: (context) => adapter.connect(context),
    createDecoder: (context) => adapter.createDecoder(context),
  };
}

export function checkMode({ modes }: KeptAgent, mode: string | boolean): void {
  if (!modes || modes.some((each) => each === mode)) return;
  const allowed = modes.join(", ") || "none";
  throw new TurnwiseError(
    "forbidden",
    `The mode ${quote(String(mode))} is not one that this server allows: ${allowed}.`,
  );
}

export function contextOf(user: User | undefined, metadata: Record<string, string> | undefined): SessionContext {
  return { user: user ?? NOBODY, metadata: withoutOwnLabels(metadata) ?? {} };
}

export async function operatorOptions(
  { options = {} }: KeptAgent,
  context: SessionContext,
): Promise<ServerAgentOptions> {
  return typeof options === "function" ? options(context) : options;
}

export async function directoriesOf({ directories }: Settings, user: User | undefined): Promise<string[]> {
  const paths = typeof directories === "function" ? await directories(user ?? NOBODY) : directories;
  return paths.map((path) => (isAbsolute(path) ? path : resolve(path)));
}

/** The request's choices come first, then what the session had, then the operator's defaults. */
export async function optionsFor(settings: Settings, launch: Launch): Promise<SessionOptions> {
  const { agent, choices, stored, user } = launch;
  if (choices.mode !== undefined) checkMode(agent, choices.mode);
  const labels = { ...stored?.metadata, ...launch.metadata };
  const given = await operatorOptions(agent, contextOf(user, labels));
  const same = stored?.agent === launch.name ? stored : undefined;
  if (choices.instructions !== undefined) labels[INSTRUCTIONS_LABEL] = `${choices.instructions.length}`;
  const metadata = { ...labels, ...given.metadata };
  return {
    ...given,
    cwd: await directoryFor(await directoriesOf(settings, user), given.host, launch.cwd),
    model: choices.model ?? same?.chosen?.model ?? given.model,
    mode: choices.mode ?? modeFor(agent, given, same),
    instructions: instructionsFor(given, launch),
    reasoning: choices.reasoning ?? same?.chosen?.reasoning ?? given.reasoning,
    literalPrompts: choices.literalPrompts ?? (stored?.chosen?.literalPrompts || given.literalPrompts),
    settings: settingsFor(given, launch),
    budget: tighter(given.budget, choices.budget ?? stored?.budget),
    metadata: Object.keys(metadata).length > 0 ? metadata : undefined,
  };
}

/** A stored mode may be one that the operator doesn't allow, as in a session imported from a terminal. */
function modeFor({ modes }: KeptAgent, given: ServerAgentOptions, stored: SessionInfo | undefined): string | undefined {
  const last = stored?.chosen ? stored.chosen.mode : stored?.configOptions.find(({ id }) => id === "mode")?.value;
  if (modes && typeof last === "string" && !modes.includes(last)) return given.mode ?? modes[0];
  return stored?.chosen?.mode ?? given.mode;
}

/** The operator's as they are today, followed by the client's. With neither named, the stored ones are restored. */
function instructionsFor(given: ServerAgentOptions, { choices, stored }: Launch): string | undefined {
  const length = Number(stored?.metadata?.[INSTRUCTIONS_LABEL]);
  const earlier = given.instructions && length > 0 ? stored?.chosen?.instructions?.slice(-length) : undefined;
  return [given.instructions, choices.instructions ?? earlier].filter(Boolean).join("\n\n") || undefined;
}

/** The agent's settings may hold the operator's hooks and deny rules, which a client must not shed. */
function settingsFor(given: ServerAgentOptions, { agent, choices, stored }: Launch): SessionOptions["settings"] {
  if (given.settings === "none") return "none";
  if (given.settings === undefined && !agent.modes) return choices.settings ?? stored?.chosen?.settings;
  if (choices.settings) throw new TurnwiseError("forbidden", "This server always runs this agent with its settings.");
  return given.settings;
}

function tighter(operator: Budget = {}, asked: Budget = {}): Budget | undefined {
  const budget: Budget = {};
  for (const name of ["tokens", "usd", "ms", "toolCalls"] as const) {
    const limit = Math.min(operator[name] ?? Number.POSITIVE_INFINITY, asked[name] ?? Number.POSITIVE_INFINITY);
    if (Number.isFinite(limit)) budget[name] = limit;
  }
  return Object.keys(budget).length > 0 ? budget : undefined;
}

/** The agent gets the resolved path, so the links that were checked are not followed a second time. */
export async function directoryFor(directories: string[], host: Host = localHost, asked = "."): Promise<string> {
  const [first] = directories;
  // Another host's paths are not this machine's to resolve.
  const path = host === localHost ? resolve(first ?? "", asked) : asked === "." ? first : asked;
  const real = path === undefined ? undefined : await resolveInside(host, path, directories).catch(() => undefined);
  if (real === undefined) {
    throw new TurnwiseError("forbidden", `The path ${quote(asked)} is outside this server's directories.`);
  }
  const found =
    host === localHost ? (await stat(real).catch(() => undefined))?.isDirectory() : await host.realpath(real);
  if (!found) throw new TurnwiseError("invalid_argument", `The path ${quote(asked)} is not a directory.`);
  return real;
}
