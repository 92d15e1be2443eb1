/** `turnwise keeper`, which only the command itself starts. */

import { localHost } from "@turnwise/core/node";
import type { KeeperAgent, KeeperSetup } from "@turnwise/keeper";
import { runKeeper } from "@turnwise/keeper/process";
import { trackChanges } from "@turnwise/workspace";
import { adapterOf } from "../agents/chosen.ts";
import type { SessionFlags } from "../flags.ts";
import { hostOptions } from "../host.ts";
import { approvalsBy, type KeeperData, keepersFolder } from "../keeper.ts";
import { sessionOptions } from "../session-options.ts";
import { openStore } from "../store.ts";

async function agentOfRun(flags: SessionFlags): Promise<KeeperAgent> {
  const adapter = await adapterOf(flags);
  // An agent that could reach the socket could answer its own approvals.
  const confined = flags.sandbox ? { ...flags, hide: [...(flags.hide ?? []), keepersFolder()] } : flags;
  const options = { ...(await sessionOptions(adapter, flags)), ...(await hostOptions(adapter.name, confined)) };
  return { adapter, options: { ...options, onApproval: approvalsBy(flags) } };
}

const setup: KeeperSetup = async ({ agent, data }) => {
  const { store, run, adapters = {} } = data as KeeperData;
  const agents: Record<string, KeeperAgent> = {};
  if (agent !== undefined) {
    const adapter = Object.hasOwn(adapters, agent) ? adapters[agent] : undefined;
    agents[agent] = run ? await agentOfRun(run) : { adapter: await adapterOf({ agent, adapter, rest: [] }) };
  }
  return {
    store: await openStore({ store }),
    agents,
    onSession: (session) => run?.track && trackChanges(session, run.sandbox ? { host: localHost } : {}),
  };
};

export function keeper(): Promise<never> {
  return runKeeper(setup);
}
