import { spawnSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { agentsFolder } from "@turnwise/testkit";

/** Puts a Node of at least this version beside the agents, unless the running one will do. */
export function installNode(version: string, dir = agentsFolder()): void {
  const prefix = join(dir, "node");
  const works = (node: string): boolean => {
    const { status, stdout } = spawnSync(node, ["-p", "process.versions.node"], { encoding: "utf8" });
    return status === 0 && stdout.trim().localeCompare(version, "en", { numeric: true }) >= 0;
  };
  if ([process.execPath, join(prefix, "bin", "node"), join(prefix, "node.exe")].some(works)) return;
  console.error(`Installing Node 24 from conda-forge into ${prefix}`);
  if (existsSync(prefix)) rmSync(prefix, { recursive: true });
  const args = ["create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge", "nodejs=24"];
  const { error, status } = spawnSync("micromamba", args, { stdio: ["ignore", "ignore", "inherit"] });
  if (error || status !== 0) {
    throw new Error(`micromamba could not install Node (${error?.message ?? status}). Run this on Node 24 instead.`);
  }
}
