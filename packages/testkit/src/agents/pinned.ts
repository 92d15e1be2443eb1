import { existsSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { TurnwiseError } from "@turnwise/core";

/** One release of an agent, as npm has it. */
export interface PinnedAgent {
  /** Versions by package. The agent's own package comes first. */
  packages: Record<string, string>;
  /** The name of its command. */
  bin: string;
  /** By package, the native binary that its install script puts in place of a stub. */
  binaries?: Record<string, string>;
  /** It runs without its install scripts, which may write to the user's home, so they are not run. */
  ignoreScripts?: boolean;
  /** The lowest version of Node that it runs on, where that is above 20. */
  node?: string;
}

const TABLE = {
  claude: {
    packages: { "@anthropic-ai/claude-code": "2.1.358" },
    bin: "claude",
    binaries: { "@anthropic-ai/claude-code": "bin/claude.exe" },
  },
  omp: {
    packages: { "@oh-my-pi/pi-coding-agent": "18.2.3", bun: "1.5.0" },
    bin: "omp",
    binaries: { bun: "bin/bun.exe" },
  },
  pi: { packages: { "@earendil-works/pi-coding-agent": "1.10.0" }, bin: "pi", node: "22.19" },
  codex: { packages: { "@openai/codex": "0.177.3" }, bin: "codex" },
  gemini: { packages: { "@google/gemini-cli": "0.72.0" }, bin: "gemini" },
  opencode: { packages: { "opencode-ai": "1.19.5" }, bin: "opencode", binaries: { "opencode-ai": "bin/opencode.exe" } },
  "claude-acp": {
    packages: { "@agentclientprotocol/claude-agent-acp": "0.101.0" },
    bin: "claude-agent-acp",
    node: "22",
  },
  "codex-acp": { packages: { "@agentclientprotocol/codex-acp": "2.13.0" }, bin: "codex-acp" },
  qwen: { packages: { "@qwen-code/qwen-code": "0.24.4" }, bin: "qwen", node: "22", ignoreScripts: true },
  copilot: { packages: { "@github/copilot": "1.0.102" }, bin: "copilot", node: "22", ignoreScripts: true },
  cline: { packages: { cline: "3.0.76" }, bin: "cline", node: "22", ignoreScripts: true },
  kimi: { packages: { "@moonshot-ai/kimi-code": "2.1.0" }, bin: "kimi", node: "22.19", ignoreScripts: true },
  grok: { packages: { "@xai-official/grok": "1.0.41" }, bin: "grok", ignoreScripts: true },
};

/** A key of {@link PINNED_AGENTS}. */
export type PinnedAgentName = keyof typeof TABLE;
/** The releases of real agents that turnwise is tested against. */
export const PINNED_AGENTS: Readonly<Record<PinnedAgentName, PinnedAgent>> = TABLE;

/** Where pinned agents are kept. */
export interface AgentsFolder {
  /**
   * Each agent is in `dir/NAME`. The default is `$TURNWISE_AGENTS_DIR`, else `.agents` in a clone of turnwise, else
   * `~/.cache/turnwise/agents`.
   */
  dir?: string;
}

/** An installed agent, ready to start. */
export interface ResolvedAgent {
  /** The absolute path of its executable. */
  command: string;
  version: string;
  /** The interpreters that must be on its PATH, by name. `createSandbox` takes them. */
  runtimes: Record<string, string>;
}

/** No stub is this large, and no native binary this small. */
const STUB_BYTES = 1024 * 1024;

/** The folder that holds the pinned agents. */
export function agentsFolder({ dir = process.env.TURNWISE_AGENTS_DIR }: AgentsFolder = {}): string {
  if (dir) return resolve(dir);
  for (let folder = fileURLToPath(import.meta.url); folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, "packages/testkit/src/agents/pinned.ts"))) return join(folder, ".agents");
  }
  return join(homedir(), ".cache", "turnwise", "agents");
}

export function pinnedAgent(name: PinnedAgentName): PinnedAgent {
  if (Object.hasOwn(PINNED_AGENTS, name)) return PINNED_AGENTS[name];
  const names = Object.keys(PINNED_AGENTS).join(", ");
  throw new TurnwiseError("invalid_argument", `No agent is pinned as ${JSON.stringify(name)}. Choose from ${names}.`);
}

function commandIn(folder: string, { bin }: PinnedAgent): string {
  return join(folder, "node_modules", ".bin", process.platform === "win32" ? `${bin}.cmd` : bin);
}

function versionIn(folder: string): unknown {
  try {
    return JSON.parse(readFileSync(join(folder, "package.json"), "utf8")).version;
  } catch {
    return undefined;
  }
}

/** What keeps the install in `folder` from being whole, if anything. It never runs the agent. */
export function faultOfInstall(folder: string, agent: PinnedAgent): string | undefined {
  const modules = join(folder, "node_modules");
  // npm writes this file once every package is in place.
  if (!existsSync(join(modules, ".package-lock.json"))) return "npm has not finished there";
  for (const [name, version] of Object.entries(agent.packages)) {
    if (versionIn(join(modules, name)) !== version) return `${name} is not at ${version}`;
  }
  for (const [name, path] of Object.entries(agent.binaries ?? {})) {
    const size = statSync(join(modules, name, path), { throwIfNoEntry: false })?.size ?? 0;
    if (size < STUB_BYTES) return `the install script of ${name} has not put its binary in place`;
  }
  return existsSync(commandIn(folder, agent)) ? undefined : `its command ${agent.bin} is missing`;
}

/** The Node for an agent: the running one if that is new enough, else the one in `dir/node`, if it is there. */
function nodeFor(name: PinnedAgentName, options: AgentsFolder = {}): string | undefined {
  const { node = "20" } = pinnedAgent(name);
  if (process.versions.node.localeCompare(node, "en", { numeric: true }) >= 0) return process.execPath;
  const kept = join(agentsFolder(options), "node", process.platform === "win32" ? "node.exe" : "bin/node");
  return existsSync(kept) ? kept : undefined;
}

/** Finds a pinned agent in its own folder, never on the PATH. Throws `agent_not_found` if it can't run from there. */
export function resolveAgent(name: PinnedAgentName, options: AgentsFolder = {}): ResolvedAgent {
  const agent = pinnedAgent(name);
  const folder = join(agentsFolder(options), name);
  const fault = faultOfInstall(folder, agent);
  if (fault) {
    const how = `Install it with installAgent("${name}"), or in a clone with: tsx e2e/install.ts ${name}`;
    throw new TurnwiseError("agent_not_found", `The pinned ${name} is not installed in ${folder}: ${fault}. ${how}`);
  }
  const node = nodeFor(name, options);
  if (!node) {
    const how = `Run on one, or install one in ${join(dirname(folder), "node")}.`;
    throw new TurnwiseError("agent_not_found", `The pinned ${name} needs Node ${agent.node} or later. ${how}`);
  }
  const bun = agent.binaries?.bun;
  return {
    command: commandIn(folder, agent),
    version: Object.values(agent.packages)[0] ?? "",
    runtimes: { node, ...(bun && { bun: join(folder, "node_modules", "bun", bun) }) },
  };
}
