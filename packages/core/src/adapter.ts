export type {
  Adapter,
  ConnectContext,
  Connection,
  Decoder,
  DecoderContext,
  Launch,
  SessionContext,
  ToolDefinition,
} from "./contract/adapter.ts";
export type { Command, CommandOf, Response } from "./contract/command.ts";
export type { Fact, FactOf } from "./contract/fact.ts";
export type { Frame, LineFrame, Signal } from "./contract/frame.ts";
export type { Environment, Exit, ForwardedPort, Host, HostProcess, ProcessSpec } from "./contract/host.ts";
export type { ImportContext, Importer, Row, TranscriptIdentity } from "./contract/importer.ts";
export { promptContent } from "./contract/prompt.ts";
export { parseLine, wire } from "./contract/wire.ts";
export { type DiffHunk, diffOfHunks, diffOfTexts } from "./kit/diff.ts";
export { contentOfForm, questionsOfForm } from "./kit/form.ts";
export { fieldsOf, integerOf, isRecord, listOf, numberOf, parseJson, stringOf } from "./model/json.ts";
