import type { Adapter } from "@turnwise/core";
import type { AgentFlags } from "../flags.ts";
import { agentNamed } from "./catalog.ts";
import { loadAdapter } from "./third-party.ts";

/** The adapter that the flags name. */
export function adapterOf({ agent = "claude", adapter, command, rest }: AgentFlags): Promise<Adapter> {
  const program = { ...(command !== undefined && { command }), ...(rest.length > 0 && { args: rest }) };
  return adapter === undefined ? agentNamed(agent, program) : loadAdapter(adapter, program);
}
