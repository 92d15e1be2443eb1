import type { Adapter } from "@turnwise/core";
import type { AgentFlags, HostFlags } from "../flags.ts";
import { agentNamed } from "./catalog.ts";
import { loadAdapter } from "./third-party.ts";

/** Codex's own sandbox makes files in /tmp, which is read-only in ours. */
const CODEX_IN_SANDBOX = ["-c", "sandbox_workspace_write.exclude_slash_tmp=true"];

/** The adapter that the flags name. */
export function adapterOf(flags: AgentFlags & HostFlags): Promise<Adapter> {
  const { agent = "claude", adapter, command, rest, sandbox } = flags;
  const args = sandbox && agent === "codex" && adapter === undefined ? [...CODEX_IN_SANDBOX, ...rest] : rest;
  const program = { ...(command !== undefined && { command }), ...(args.length > 0 && { args }) };
  return adapter === undefined ? agentNamed(agent, program) : loadAdapter(adapter, program);
}
