export type { Adapter } from "./contract/adapter.ts";
export type { AgentSession } from "./contract/command.ts";
export type { Frame } from "./contract/frame.ts";
export type { Policy, PolicyCall, Verdict } from "./contract/policy.ts";
export {
  type CompiledSchema,
  compileSchema,
  type OutputOf,
  type Schema,
  type SchemaResult,
  type StandardSchema,
} from "./contract/schema.ts";
export type { Tool, ToolContext } from "./contract/tool.ts";
export { type ErrorCode, type Failure, TurnwiseError } from "./model/errors.ts";
export { type EventOf, eventSchema, type SessionEvent } from "./model/event.ts";
export {
  type Citation,
  type FileChange,
  type ImagePart,
  type Item,
  type ItemOf,
  type ItemPatch,
  type ItemSchema,
  type ItemStatus,
  itemSchema,
  type PlanStep,
  type PromptPart,
  promptPartSchema,
} from "./model/item.ts";
export type { JsonSchema } from "./model/json.ts";
export { LIMITS } from "./model/limits.ts";
export type { AgentOptions, McpServer } from "./model/options.ts";
export { type Answer, answerSchema, type Question, type Request, type RequestOption } from "./model/request.ts";
export {
  type Budget,
  CALL_KINDS,
  CAPABILITIES,
  type CallKind,
  type Capability,
  type ConfigOption,
  type Diagnostic,
  type QueuedPrompt,
  type SessionInfo,
  type SlashCommand,
  type Snapshot,
  snapshotSchema,
  type Totals,
  type UnsentPrompt,
} from "./model/session.ts";
export { ROOT_THREAD, type Thread, type Turn, turnSchema, type Usage } from "./model/thread.ts";
export { parseRecording, type Recording, type RecordingHeader } from "./recording/format.ts";
export { createPlayer, type Player, type ReplayOptions, replay } from "./recording/replay.ts";
export type { InterruptOptions, Prompt, PromptOptions, Session, SessionSource, TypedTurn } from "./session/api.ts";
export { type Listener, SessionState, type StateOptions } from "./state/state.ts";
