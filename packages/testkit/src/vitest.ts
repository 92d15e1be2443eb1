export { type ConformanceSuiteOptions, conformance } from "./conformance/suite.ts";
export type { AgentLimits, LiveOptions, ScenarioName } from "./live/options.ts";
export { liveScenarios } from "./live/suite.ts";
