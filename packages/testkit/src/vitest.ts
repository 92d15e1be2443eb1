export { type ConformanceSuiteOptions, conformance } from "./conformance/suite.ts";
export { type AgentLimits, type LiveOptions, SCENARIO_NAMES, type ScenarioName } from "./live/options.ts";
export { liveScenarios } from "./live/suite.ts";
