// Installs the pinned agents that the live tests run, and the types that the ledgers read: tsx e2e/install.ts [NAME...]
import { spawnSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { agentsFolder, installAgent, PINNED_AGENTS, type PinnedAgentName, resolveAgent } from "@turnwise/testkit";
import { installDeclarations } from "./ledger/published.ts";

function installNode(version: string): void {
  const prefix = join(agentsFolder(), "node");
  const works = (node: string): boolean => {
    const { status, stdout } = spawnSync(node, ["-p", "process.versions.node"], { encoding: "utf8" });
    return status === 0 && stdout.trim().localeCompare(version, "en", { numeric: true }) >= 0;
  };
  if ([process.execPath, join(prefix, "bin", "node"), join(prefix, "node.exe")].some(works)) return;
  console.log(`Installing Node 24 from conda-forge into ${prefix}`);
  if (existsSync(prefix)) rmSync(prefix, { recursive: true });
  const args = ["create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge", "nodejs=24"];
  const { error, status } = spawnSync("micromamba", args, { stdio: "inherit" });
  if (error || status !== 0) {
    throw new Error(`micromamba could not install Node (${error?.message ?? status}). Run this on Node 24 instead.`);
  }
}

const names = (process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PINNED_AGENTS)) as PinnedAgentName[];
try {
  installDeclarations();
  for (const name of names) {
    await installAgent(name, { onProgress: console.log });
    const { node } = PINNED_AGENTS[name];
    if (node) installNode(node);
    const { command, version } = resolveAgent(name);
    console.log(`${name} ${version}: ${command}`);
  }
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
