export { claudeCodeSetup } from "./agents/claude-code.ts";
export { type InstallOptions, installAgent } from "./agents/install.ts";
export {
  type AgentsFolder,
  agentsFolder,
  PINNED_AGENTS,
  type PinnedAgent,
  type PinnedAgentName,
  type ResolvedAgent,
  resolveAgent,
} from "./agents/pinned.ts";
export { type Rig, type RigOptions, startRig } from "./agents/rig.ts";
export { createSandbox, type Sandbox } from "./agents/sandbox.ts";
export type { AgentSetup, AgentTools, Arrangement, PreparedAgent, SetupContext } from "./agents/setup.ts";
export {
  type CheckName,
  type ConformanceFailure,
  type ConformanceOptions,
  checkConformance,
} from "./conformance/checks.ts";
export {
  checkEvents,
  createEventChecker,
  type EventChecker,
  type EventCheckOptions,
  type Violation,
} from "./conformance/events.ts";
export { type Fixture, loadRecordings } from "./conformance/fixtures.ts";
export { compareTruth, type ThreadTruth, type Truth } from "./conformance/truth.ts";
export type { FakeAgentOptions, FakeCommand, FakeResult, FakeTurn, FakeWork } from "./fake/api.ts";
export { fakeAgent } from "./fake/fake-agent.ts";
export {
  type Gate,
  gate,
  type ModelMessage,
  type ModelRequest,
  type Reply,
  type Step,
  type ToolCall,
} from "./model/script.ts";
export { type ScriptedModel, type ScriptedModelOptions, startScriptedModel } from "./model/server.ts";
export { type PlayOptions, playRecording, recordedPrompts } from "./player/play.ts";
