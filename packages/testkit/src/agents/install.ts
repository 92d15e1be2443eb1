import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, readdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { TurnwiseError } from "@turnwise/core";
import {
  type AgentsFolder,
  agentsFolder,
  faultOfInstall,
  type PinnedAgent,
  type PinnedAgentName,
  pinnedAgent,
} from "./pinned.ts";

const STAGING = ".installing-";
const ABANDONED_MS = 24 * 60 * 60 * 1000;
const PROGRESS_MS = 5000;

/** Options of {@link installAgent}. */
export interface InstallOptions extends AgentsFolder {
  /** Gets a line for a person at the start, every few seconds, and at the end. Not called if there is nothing to do. */
  onProgress?: (message: string) => void;
  signal?: AbortSignal;
}

/**
 * Installs a pinned agent with npm, unless it is there already. It is built beside its folder and then moved in, so an
 * install that is cut short, or two at once, never leave half an agent.
 */
export async function installAgent(name: PinnedAgentName, options: InstallOptions = {}): Promise<void> {
  const agent = pinnedAgent(name);
  const dir = agentsFolder(options);
  const folder = join(dir, name);
  if (!faultOfInstall(folder, agent)) return;

  await mkdir(dir, { recursive: true });
  await removeAbandoned(dir);
  const staging = await mkdtemp(join(dir, STAGING));
  const what = Object.entries(agent.packages)
    .map(([id, version]) => `${id}@${version}`)
    .join(" and ");
  const started = Date.now();
  const elapsed = (): string => `${Math.round((Date.now() - started) / 1000)} s`;
  const ticker = setInterval(() => options.onProgress?.(`Still installing ${name} (${elapsed()})`), PROGRESS_MS);
  try {
    options.onProgress?.(`Installing ${what} into ${folder}`);
    const fresh = join(staging, "new");
    const allowScripts = Object.fromEntries(Object.keys(agent.binaries ?? {}).map((id) => [id, true]));
    await mkdir(fresh);
    await writeFile(join(fresh, "package.json"), JSON.stringify({ dependencies: agent.packages, allowScripts }));
    const fault = (await npmInstall(fresh, agent, options.signal)) ?? faultOfInstall(fresh, agent);
    if (options.signal?.aborted) throw new TurnwiseError("aborted", `The install of ${name} was aborted.`);
    if (fault) throw new TurnwiseError("agent_not_found", `Could not install ${what}: ${fault}`);
    if (faultOfInstall(folder, agent)) {
      await rename(folder, join(staging, "old")).catch(() => {});
      await rename(fresh, folder).catch((error) => {
        // Another install may have moved its own in just now.
        if (faultOfInstall(folder, agent)) throw error;
      });
    }
    options.onProgress?.(`Installed ${name} in ${elapsed()}`);
  } finally {
    clearInterval(ticker);
    await rm(staging, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Gives why it failed, if it did. */
async function npmInstall(
  cwd: string,
  agent: PinnedAgent,
  signal: AbortSignal | undefined,
): Promise<string | undefined> {
  // An agent may need a newer Node than the one that installs it, and gets its binary from an optional dependency.
  const flags = ["--prefix=.", "--no-audit", "--no-fund", "--engine-strict=false", "--include=optional"];
  if (agent.ignoreScripts) flags.push("--ignore-scripts");
  const npm = spawn("npm", ["install", ...flags, "--loglevel=error"], {
    cwd,
    signal,
    stdio: ["ignore", "ignore", "pipe"],
    // There npm is a batch file. Every argument is a constant.
    shell: process.platform === "win32",
  });
  try {
    const [stderr, [code]] = await Promise.all([text(npm.stderr), once(npm, "close")]);
    return code === 0 ? undefined : `npm failed.\n${stderr.trim().slice(-2000)}`;
  } catch (error) {
    return `npm did not run: ${String(error)}`;
  }
}

async function removeAbandoned(dir: string): Promise<void> {
  for (const entry of await readdir(dir)) {
    if (!entry.startsWith(STAGING)) continue;
    const info = await stat(join(dir, entry)).catch(() => undefined);
    if (info && Date.now() - info.mtimeMs > ABANDONED_MS) await rm(join(dir, entry), { recursive: true, force: true });
  }
}
