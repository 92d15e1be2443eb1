/** The lines between the fake agent and its decoder. They are a real protocol, so a session can be recorded. */
import { promptPartSchema } from "@turnwise/core";
import * as z from "zod";

const id = z.string();
const text = z.string();
const thread = id.optional();
const count = z.number().optional();
const failure = z.object({ code: text, message: text });

const callSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("command"), command: text, background: z.boolean().optional() }),
  z.object({ kind: z.literal("write"), path: text, isNew: z.boolean(), diff: text }),
  z.object({ kind: z.literal("read"), path: text }),
  z.object({ kind: z.literal("fetch"), url: text }),
  /** `input` is JSON. */
  z.object({ kind: z.literal("tool"), name: text, input: text }),
  z.object({ kind: z.literal("ask"), question: text }),
  z.object({ kind: z.literal("subagent"), description: text, background: z.boolean() }),
]);
export type Call = z.infer<typeof callSchema>;

export const agentLineSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("ready"), conversation: id, loggedIn: z.boolean() }),
  z.object({ type: z.literal("fatal"), error: failure }),
  z.object({ type: z.literal("settings"), model: text, mode: text }),
  z.object({ type: z.literal("begin"), turn: id, model: text }),
  z.object({ type: z.literal("took"), prompt: id }),
  z.object({
    type: z.literal("end"),
    turn: id,
    status: z.enum(["completed", "interrupted", "failed"]),
    error: failure.optional(),
  }),
  z.object({ type: z.literal("text"), id, thread, kind: z.enum(["assistant", "reasoning"]), delta: text }),
  z.object({
    type: z.literal("usage"),
    id,
    thread,
    usage: z.object({
      inputTokens: z.number(),
      outputTokens: z.number(),
      cacheReadTokens: count,
      cacheWriteTokens: count,
      reasoningTokens: count,
      costUsd: count,
    }),
  }),
  z.object({ type: z.literal("call"), id, thread, call: callSchema }),
  /** The agent waits for the policy's verdict on this call, or for the app's tool. */
  z.object({ type: z.enum(["check", "run"]), id }),
  z.object({ type: z.literal("approve"), id, title: text }),
  z.object({ type: z.literal("question"), id, text, choices: z.array(text), multiple: z.boolean() }),
  z.object({
    type: z.literal("done"),
    id,
    status: z.enum(["completed", "failed", "declined", "interrupted"]),
    output: text.optional(),
    exitCode: z.number().int().optional(),
  }),
  z.object({ type: z.literal("compacted"), id }),
  z.object({ type: z.literal("rewound"), turn: id }),
  z.object({ type: z.literal("reply"), id, error: failure.optional() }),
]);
export type AgentLine = z.infer<typeof agentLineSchema>;

const answerSchema = z.object({
  type: z.literal("answer"),
  /** The call that waits. */
  id,
  /** `verdict` is the policy's and `result` a tool's. */
  from: z.enum(["person", "verdict", "result"]),
  ok: z.boolean(),
  text: text.optional(),
  answers: z.array(text).optional(),
});
export type AnswerLine = z.infer<typeof answerSchema>;

export const hostLineSchema = z.discriminatedUnion("type", [
  z.object({ type: z.enum(["start", "interrupt", "compact"]), id }),
  z.object({
    type: z.enum(["prompt", "steer"]),
    id,
    parts: z.array(promptPartSchema),
    schema: z.record(text, z.unknown()).optional(),
    context: text.optional(),
  }),
  answerSchema,
  z.object({ type: z.literal("setOption"), id, option: text, value: z.union([text, z.boolean()]) }),
  z.object({ type: z.literal("stop"), id, item: id }),
  z.object({ type: z.literal("rewind"), id, turn: id }),
]);
export type HostLine = z.infer<typeof hostLineSchema>;

/** In `auto`, the agent asks for no approval. */
export const MODES = ["default", "auto"];
export const MODELS = ["fake", "fake-mini"];
