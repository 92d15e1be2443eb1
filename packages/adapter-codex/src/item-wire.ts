/** The fields of each type of item. */
import { wire } from "@turnwise/core/adapter";
import * as z from "zod";
import { inputSchema } from "./wire.ts";

const text = z.string();
const maybeText = text.nullish();
const anything = z.unknown().optional();

export const readUserMessage = wire(z.object({ clientId: maybeText, content: inputSchema }));
const memoryCitation = z.object({ entries: z.array(z.object({ path: text, note: maybeText })) }).nullish();
export const readAgentMessage = wire(z.object({ text, phase: maybeText, questions: anything, memoryCitation }));
export const readAsyncQuestions = wire(z.array(z.object({ title: text, options: z.array(text).nullish() })));
export const readText = wire(z.object({ text }));
export const readReasoning = wire(z.object({ summary: z.array(text).nullish(), content: z.array(text).nullish() }));

const command = z.object({
  command: text,
  cwd: maybeText,
  status: text,
  source: maybeText,
  processId: maybeText,
  aggregatedOutput: maybeText,
  exitCode: z.number().int().nullish(),
  durationMs: z.number().nullish(),
});
export type WireCommand = z.infer<typeof command>;
export const readCommand = wire(command);

const change = z.object({ path: text, kind: z.object({ type: text, move_path: maybeText }), diff: text });
export type WireChange = z.infer<typeof change>;
export const readChanges = wire(z.object({ changes: z.array(change), status: maybeText }));

export const readMcpCall = wire(
  z.object({
    server: text,
    tool: text,
    status: text,
    arguments: anything,
    result: z.object({ content: anything, structuredContent: anything }).nullish(),
    error: z.object({ message: text }).nullish(),
  }),
);
export const readDynamicCall = wire(
  z.object({ tool: text, status: text, arguments: anything, contentItems: anything, success: z.boolean().nullish() }),
);
export const readCallOutput = wire(z.object({ name: text, output: anything }));
export const readCollabCall = wire(
  z.object({
    tool: text,
    status: text,
    receiverThreadIds: z.array(text),
    prompt: maybeText,
    model: maybeText,
    agentsStates: z.record(text, z.unknown()).nullish(),
  }),
);
export const readAgentState = wire(z.object({ status: text, message: maybeText }));
export const readActivity = wire(z.object({ kind: text, agentThreadId: text, agentPath: text, model: maybeText }));
export const readSearch = wire(z.object({ query: maybeText, action: anything, results: anything }));
export const readPath = wire(z.object({ path: text }));
export const readSleep = wire(z.object({ durationMs: z.number() }));
export const readImageGeneration = wire(
  z.object({ status: text, revisedPrompt: maybeText, savedPath: maybeText, result: maybeText, failure: anything }),
);
export const readReview = wire(z.object({ review: text }));
export const readHookPrompt = wire(z.object({ fragments: z.array(z.object({ text })) }));
