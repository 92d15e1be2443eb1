/** Where `run` and `resume` put the agent: `--ssh`, `--container` and `--sandbox`. */
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { TurnwiseError } from "@turnwise/core";
import type { Host, SessionOptions } from "@turnwise/core/node";
import type { SessionSummary } from "@turnwise/core/store";
import type { HostFlags, SessionFlags } from "./flags.ts";

/**
 * A session's metadata holds its host's flag under this key. It is only compared and shown: a store that others write
 * to must not decide which command runs here.
 */
const KEY = "turnwise.host";
const ALWAYS_HIDDEN = ["~/.ssh", "~/.gnupg"];
/** The variables that move an agent's own folder. */
const FOLDER_VARIABLES: Record<string, string> = {
  claude: "CLAUDE_CONFIG_DIR",
  codex: "CODEX_HOME",
  omp: "PI_CODING_AGENT_DIR",
  pi: "PI_CODING_AGENT_DIR",
};
const XDG_FOLDERS = {
  XDG_CONFIG_HOME: ".config",
  XDG_DATA_HOME: ".local/share",
  XDG_STATE_HOME: ".local/state",
  XDG_CACHE_HOME: ".cache",
};

function flagOf({ ssh, container, sandbox }: HostFlags): string | undefined {
  if (ssh !== undefined) return `--ssh ${ssh}`;
  if (container !== undefined) return `--container ${container}`;
  return sandbox ? "--sandbox" : undefined;
}

/** The host's flag with which a stored session last ran. */
export function storedHostFlag({ metadata }: Pick<SessionSummary, "metadata">): string | undefined {
  return metadata?.[KEY];
}

function check(flags: HostFlags, stored?: SessionSummary): void {
  const { ssh, container, sandbox, local } = flags;
  const far = ssh ?? container;
  const needs: [given: unknown, flag: string, met: unknown, needed: string][] = [
    [flags.hostArg, "--host-arg", far, "--ssh or --container"],
    [flags.passEnv, "--pass-env", far, "--ssh or --container"],
    [flags.engine, "--engine", container, "--container"],
    [flags.writable, "--writable", sandbox, "--sandbox"],
    [flags.hide, "--hide", sandbox, "--sandbox"],
    [flags.allowHost, "--allow-host", sandbox, "--sandbox"],
  ];
  for (const [given, flag, met, needed] of needs) {
    if (given !== undefined && met === undefined)
      throw new TurnwiseError("invalid_argument", `${flag} needs ${needed}.`);
  }
  const before = stored && storedHostFlag(stored);
  if (before === undefined || local || flagOf(flags) !== undefined) return;
  throw new TurnwiseError("invalid_argument", `This session ran with ${before}. Give that again, or --local.`);
}

/** Where an agent keeps its login, settings and transcripts. Its main folder is made if this is its first run. */
async function agentFolders(agent: string): Promise<string[]> {
  const name = agent.replace(/-acp$/, "");
  if (!(await isKnown(agent))) return [];
  const home = homedir();
  const moved = process.env[FOLDER_VARIABLES[name] ?? ""];
  const xdg = Object.entries(XDG_FOLDERS).map(([variable, usual]) =>
    join(process.env[variable] || join(home, usual), name),
  );
  const own = ["opencode", "goose"].includes(name) ? xdg : [join(home, `.${name}`), ...(moved ? [moved] : [])];
  await Promise.all(own.map((folder) => mkdir(folder, { recursive: true, mode: 0o700 })));
  return [...own, ...[...xdg, join(home, `.${name}.json`)].filter((path) => existsSync(path))];
}

/** A third party's adapter chooses its own name, which could be that of any folder. */
async function isKnown(agent: string): Promise<boolean> {
  if (Object.hasOwn(FOLDER_VARIABLES, agent)) return true;
  const { knownAgents } = await import("./agents/catalog.ts");
  return (await knownAgents()).some(({ name }) => name === agent);
}

async function openHost(flags: HostFlags, agent: string, cwd = "."): Promise<Host> {
  const { containerHost, sandboxHost, sshHost } = await import("@turnwise/hosts");
  const { ssh, container, engine, hostArg: args, writable = [], hide = [], allowHost: network } = flags;
  if (ssh !== undefined) return sshHost({ destination: ssh, args });
  if (container !== undefined) return containerHost({ container, engine, args });
  return sandboxHost({
    writable: [resolve(cwd), ...(await agentFolders(agent)), ...writable],
    hidden: [...ALWAYS_HIDDEN, ...hide],
    network,
  });
}

function variablesNamed(names: string[]): Record<string, string> {
  const entries = names.map((name) => {
    const value = process.env[name];
    if (value !== undefined) return [name, value];
    // What follows an equals sign may be a secret.
    const shown = name.replace(/=.*/s, "=...");
    throw new TurnwiseError("invalid_argument", `--pass-env takes the name of a variable that is set, not ${shown}.`);
  });
  return Object.fromEntries(entries);
}

/** `stored` is the session that is continued. The host needs no closing, since the command exits with its session. */
export async function hostOptions(
  agent: string,
  flags: SessionFlags,
  stored?: SessionSummary,
): Promise<SessionOptions> {
  check(flags, stored);
  const flag = flagOf(flags);
  const { [KEY]: before, ...metadata } = stored?.metadata ?? {};
  if (flag === undefined) return before === undefined ? {} : { metadata };
  const env = variablesNamed(flags.passEnv ?? []);
  const host = await openHost(flags, agent, flags.cwd ?? stored?.cwd);
  return { host, env, metadata: { ...metadata, [KEY]: flag } };
}
