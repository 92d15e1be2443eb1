import { openSqliteStore } from "@turnwise/store-sqlite";
import type { AgentSetup } from "@turnwise/testkit";
import { type LiveOptions, liveScenarios, SCENARIO_NAMES, type ScenarioName } from "@turnwise/testkit/vitest";

/** A command, an approval and a cancel. */
export const BASICS: ScenarioName[] = ["shell", "approvals", "interrupt-command"];

/**
 * The live scenarios for one ACP agent. Each starts the agent anew, and all of them for all agents take most of an
 * hour. So each agent runs its `share`, unless `TURNWISE_LIVE=all`.
 */
export function acpScenarios(setup: AgentSetup, share: ScenarioName[], options: LiveOptions): void {
  const others = process.env.TURNWISE_LIVE === "all" ? [] : SCENARIO_NAMES.filter((name) => !share.includes(name));
  const skip = {
    ...Object.fromEntries(others.map((name) => [name, "Runs with TURNWISE_LIVE=all"])),
    ...options.limits?.skip,
  };
  liveScenarios(setup, { openStore: openSqliteStore, ...options, limits: { ...options.limits, skip } });
}
