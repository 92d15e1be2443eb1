// Installs the pinned agents that the live tests run, and the types that the ledgers read: tsx e2e/install.ts [NAME...]
import { installAgent, PINNED_AGENTS, type PinnedAgentName, resolveAgent } from "@turnwise/testkit";
import { installNode } from "./install-node.ts";
import { installDeclarations } from "./ledger/published.ts";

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
