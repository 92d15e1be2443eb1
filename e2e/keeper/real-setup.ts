/** A setup module with a real agent, whose sandbox and scripted model the test has made. */
import { claude } from "@turnwise/adapter-claude";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { claudeCodeSetup, resolveAgent } from "@turnwise/testkit";
import { setup as codex } from "../agents/codex.ts";
import { setup as gemini } from "../agents/gemini.ts";
import { setup as omp } from "../agents/omp.ts";

export const SETUPS = { claude: claudeCodeSetup(claude), codex, omp, gemini };

export default async ({ agent, data: { store, modelUrl, sandbox } }) => {
  const agents = {};
  if (agent) {
    const { command } = resolveAgent(agent);
    const written = { ...sandbox, write: async () => "" };
    const { adapter } = await SETUPS[agent].prepare({ command, modelUrl, sandbox: written, approvals: true });
    agents[agent] = { adapter };
  }
  return { store: await openSqliteStore({ path: store }), agents };
};
