import { CAPABILITIES } from "@turnwise/core";
import type { AgentSetup } from "@turnwise/testkit";
import { type LiveOptions, liveScenarios, type ScenarioName } from "@turnwise/testkit/vitest";

const ALL: ScenarioName[] = [
  ...CAPABILITIES,
  ...(["text", "shell", "edit", "model-error", "close", "kill"] as const),
  ...(["interrupt-command", "background-subagent", "stop-command"] as const),
];
const ALWAYS: ScenarioName[] = ["shell", "approvals", "interrupt-command"];

/**
 * The live scenarios for one ACP agent. Each starts the agent anew, and all of them for all agents take a quarter of an
 * hour. So each agent runs a command, an approval, a cancel and its `share` of the rest, unless `TURNWISE_LIVE=all`.
 */
export function acpScenarios(setup: AgentSetup, share: ScenarioName[], options: LiveOptions): void {
  const chosen = process.env.TURNWISE_LIVE === "all" ? ALL : [...ALWAYS, ...share];
  const others = ALL.filter((name) => !chosen.includes(name)).map((name) => [name, "Runs with TURNWISE_LIVE=all"]);
  const skip = { ...Object.fromEntries(others), ...options.limits?.skip };
  liveScenarios(setup, { ...options, limits: { ...options.limits, skip } });
}
