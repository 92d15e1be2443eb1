import { claudeAcp, type PresetOptions } from "@turnwise/adapter-acp";
import { type AgentSetup, claudeCodeSetup } from "@turnwise/testkit";

/** claude-agent-acp on the scripted model. It brings its own Claude Code, which is set up as the plain one is. */
export function claudeAcpSetup(options: PresetOptions = {}): AgentSetup {
  const inner = claudeCodeSetup(({ command }) => claudeAcp({ command, ...options }));
  return { ...inner, name: `claude-acp v${options.protocolVersion ?? 1}`, pinned: "claude-acp" };
}
