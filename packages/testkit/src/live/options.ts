import { CAPABILITIES } from "@turnwise/core";
import type { Store } from "@turnwise/core/store";
import type { AgentsFolder } from "../agents/pinned.ts";
import type { RigOptions } from "../agents/rig.ts";

/** The name of every live scenario, in the order in which they run. */
export const SCENARIO_NAMES = [
  "text",
  "shell",
  "edit",
  "model-error",
  "close",
  "kill",
  ...CAPABILITIES,
  "interrupt-command",
  "background-subagent",
  "stop-command",
  "subagent-tools",
  "output",
  "policy",
  "policy-always-allow",
  "budget-tokens",
  "budget-usd",
  "budget-calls",
  "budget-time",
  "probe",
  "probe-logged-out",
  "reopen",
  "defaults",
] as const;

/** The name of one live scenario. */
export type ScenarioName = (typeof SCENARIO_NAMES)[number];

/** Where an agent is known to fall short. Each value is the reason, which the test report shows. */
export interface AgentLimits {
  /** Exit codes are `null`, so a command that fails may be `completed`. */
  noExitCodes?: string;
  /** The model's reasoning is not passed on. */
  noReasoning?: string;
  /** A model's error comes as an ordinary message, in a turn that completes. */
  modelErrorAsText?: string;
  /** A subagent has an item, but its own work and report may be missing. */
  hiddenSubagents?: string;
  /** Tokens are reported only when a turn ends, so a budget can't stop it halfway. */
  lateUsage?: string;
  /** Scenarios that the agent can't pass. */
  skip?: Partial<Record<ScenarioName, string>>;
}

/** What the live scenarios need to know of an agent, beyond its set-up. */
export interface LiveOptions extends AgentsFolder, Pick<RigOptions, "host"> {
  /** The scenarios to add. The default is all. */
  only?: readonly ScenarioName[];
  /** A model other than the set-up's default. The `model` scenario needs it. */
  model?: string;
  /** That model's name in a request, if it differs. */
  modelOnWire?: string;
  /** A mode other than the set-up's default. The `mode` scenario needs it. */
  mode?: string;
  /** What the `setOption` scenario changes. The default is the model. */
  option?: { id: string; value: string | boolean };
  /** Opens a store that may keep a file at `path`, such as `openSqliteStore`. The `reopen` scenario needs it. */
  openStore?(options: { path: string }): Promise<Store>;
  limits?: AgentLimits;
}
