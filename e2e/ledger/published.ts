/** The packages that are installed beside the agents only for their types. None of their code is run. */
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { agentsFolder } from "@turnwise/testkit";

/** The Agent SDK's release is the one that was made with the pinned Claude Code. Its types need the second package. */
export const DECLARATIONS: Record<string, string> = {
  "@anthropic-ai/claude-agent-sdk": "0.3.358",
  "@anthropic-ai/sdk": "1.25.0",
  "@agentclientprotocol/sdk": "2.12.1",
};

/** A file of a package that is installed for `agent`, or for `"declarations"`: `PACKAGE/PATH`. */
export function installedFile(agent: string, path: string): string {
  return join(agentsFolder(), agent, "node_modules", path);
}

/** Installs the packages in `dir/declarations`, unless they are there already. */
export function installDeclarations(dependencies = DECLARATIONS, dir = agentsFolder()): void {
  const cwd = join(dir, "declarations");
  const manifest = JSON.stringify({ dependencies });
  const done = join(cwd, "installed.json");
  if (existsSync(done) && readFileSync(done, "utf8") === manifest) return;
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(cwd, "package.json"), manifest);
  // The optional packages are a second copy of Claude Code.
  const flags = ["--prefix=.", "--omit=optional", "--legacy-peer-deps", "--ignore-scripts", "--no-audit", "--no-fund"];
  execFileSync("npm", ["install", ...flags, "--loglevel=error"], { cwd, shell: process.platform === "win32" });
  writeFileSync(done, manifest);
}
