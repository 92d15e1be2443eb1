/** What a request may start: an agent, a directory and a mode from the operator's lists, and nothing else. */
import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { type Adapter, TurnwiseError } from "@turnwise/core";
import { localHost, resolveInside, type SessionOptions } from "@turnwise/core/node";
import { quote } from "../errors.ts";
import type { ServerAgent, Settings } from "../options.ts";
import type { Choices } from "../schemas.ts";

export function agentNamed({ agents }: Settings, name: string): ServerAgent {
  const agent = agents.get(name);
  if (agent) return agent;
  const names = [...agents.keys()].join(", ") || "none";
  throw new TurnwiseError("forbidden", `The agent ${quote(name)} is not one of this server's, which are: ${names}.`);
}

/** A session is stored under the operator's name for its agent, so that it resumes with the same options. */
export function withName(adapter: Adapter, name: string): Adapter {
  const { contract, protocol, options, capabilities } = adapter;
  return {
    contract,
    name,
    protocol,
    options,
    capabilities,
    connect: (context) => adapter.connect(context),
    createDecoder: (context) => adapter.createDecoder(context),
  };
}

export function checkMode({ modes }: ServerAgent, mode: string | boolean): void {
  if (!modes || modes.some((each) => each === mode)) return;
  const allowed = modes.join(", ") || "none";
  throw new TurnwiseError(
    "forbidden",
    `The mode ${quote(String(mode))} is not one that this server allows: ${allowed}.`,
  );
}

export async function optionsFor(
  settings: Settings,
  agent: ServerAgent,
  { cwd, model, mode, instructions }: Choices & { cwd?: string },
): Promise<SessionOptions> {
  if (mode !== undefined) checkMode(agent, mode);
  const given = agent.options ?? {};
  return {
    ...given,
    cwd: await directoryFor(settings, agent, cwd),
    model: model ?? given.model,
    mode: mode ?? given.mode,
    instructions: [given.instructions, instructions].filter(Boolean).join("\n\n") || undefined,
  };
}

/** The agent gets the resolved path, so the links that were checked are not followed a second time. */
async function directoryFor({ directories }: Settings, agent: ServerAgent, asked = "."): Promise<string> {
  const host = agent.options?.host ?? localHost;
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
