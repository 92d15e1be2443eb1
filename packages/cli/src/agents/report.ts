/** What is known of one agent on this machine. */
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Probe, probe } from "@turnwise/core/node";
import { PINNED_AGENTS } from "@turnwise/testkit";
import type { KnownAgent } from "./catalog.ts";
import { pathOf, versionOf } from "./installed.ts";

const PROBE_MS = 30_000;

export interface AgentReport extends Partial<Probe>, Pick<KnownAgent, "name" | "title" | "install"> {
  installed: boolean;
  path?: string;
  /** The version that turnwise is tested with. */
  tested?: string;
  newerThanTested?: boolean;
}

/** The agent starts in an empty folder, so that no repository's hooks or servers run. */
async function probeApart(agent: KnownAgent, signal: AbortSignal): Promise<Probe> {
  const cwd = await mkdtemp(join(tmpdir(), "turnwise-probe-"));
  try {
    return await probe(await agent.create({}), { cwd, signal, handshakeTimeoutMs: PROBE_MS });
  } finally {
    await rm(cwd, { recursive: true, force: true, maxRetries: 3 });
  }
}

function isNewer(version: string, than: string): boolean {
  // A prerelease of the tested version comes before it.
  return version.replace(/[-+].*/, "").localeCompare(than, "en", { numeric: true }) > 0;
}

export async function reportOn(agent: KnownAgent, probing: boolean, signal: AbortSignal): Promise<AgentReport> {
  const { name, title, command, install } = agent;
  const [tested] = Object.values(Object.values(PINNED_AGENTS).find(({ bin }) => bin === command)?.packages ?? {});
  const path = await pathOf(command);
  if (path === undefined) return { name, title, installed: false, install, tested };
  const found = probing ? await probeApart(agent, signal) : undefined;
  const version = found?.version ?? (await versionOf(path));
  const newerThanTested = version !== undefined && tested !== undefined && isNewer(version, tested);
  return { name, title, ...found, installed: true, path, version, install, tested, newerThanTested };
}
