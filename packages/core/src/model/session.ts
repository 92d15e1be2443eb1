import * as z from "zod";
import { failureSchema } from "./errors.ts";
import { promptPartSchema } from "./item.ts";
import { extrasSchema } from "./json.ts";
import { requestSchema } from "./request.ts";
import { threadSchema } from "./thread.ts";

/** Everything that some agents can do and others can't. */
export const CAPABILITIES = [
  // Options of a session.
  "model",
  "mode",
  "instructions",
  "mcpServers",
  "resume",
  "fork",
  // What an app can ask of a session.
  "images",
  "steer",
  "interrupt",
  "updatedInput",
  "setOption",
  "stop",
  "compact",
  "rewind",
  "listSessions",
  // What the agent reports.
  "approvals",
  "questions",
  "subagents",
  "usage",
] as const;
/** One entry of {@link CAPABILITIES}. */
export type Capability = (typeof CAPABILITIES)[number];

const configOptionSchema = z.object({
  /** `model` and `mode` mean the same for every agent. Other ids are the agent's own. */
  id: z.string(),
  label: z.string(),
  description: z.string().optional(),
  value: z.union([z.string(), z.boolean()]).optional(),
  /** The values that the agent lists. It may accept others. */
  choices: z.array(z.object({ value: z.string(), label: z.string(), description: z.string().optional() })).optional(),
});
/** A setting that `setOption` changes. */
export type ConfigOption = z.infer<typeof configOptionSchema>;

const slashCommandSchema = z.object({
  /** Without the slash. */
  name: z.string(),
  description: z.string().optional(),
  argumentHint: z.string().optional(),
});
/** A command that the agent runs when a prompt starts with `/name`. */
export type SlashCommand = z.infer<typeof slashCommandSchema>;

export const sessionInfoSchema = z.object({
  /** The adapter's name. */
  agent: z.string(),
  agentVersion: z.string().optional(),
  /** The agent's own id for this conversation. */
  agentSessionId: z.string().optional(),
  /** Pass it as `resume` to continue this conversation in a new session. Opaque. */
  resumeToken: z.string().optional(),
  cwd: z.string(),
  title: z.string().optional(),
  capabilities: z.array(z.string() as z.ZodType<Capability, Capability>),
  configOptions: z.array(configOptionSchema),
  slashCommands: z.array(slashCommandSchema),
  mcpServers: z.array(z.object({ name: z.string(), status: z.string() })).optional(),
  /** The cost so far as the agent counts it, subagents included. */
  costUsd: z.number().optional(),
  /** How full the model's context is, in tokens. This is not spending. */
  context: z.object({ used: z.number(), size: z.number().optional() }).optional(),
  rateLimits: z
    .array(z.object({ name: z.string(), usedPercent: z.number().optional(), resetsAt: z.number().optional() }))
    .optional(),
  extras: extrasSchema.optional(),
});
/** What is known of a session apart from its threads. */
export type SessionInfo = z.infer<typeof sessionInfoSchema>;

export const queuedPromptSchema = z.object({ id: z.string(), parts: z.array(promptPartSchema) });
/** A prompt that no turn has taken yet. Its user item will have the same id. */
export type QueuedPrompt = z.infer<typeof queuedPromptSchema>;

export const diagnosticSchema = z.object({
  /** Such as `invalid_json`, `unknown_message`, `malformed_message`, `adapter_error` or `limit_exceeded`. */
  code: z.string(),
  message: z.string(),
  /** The number of the frame that caused it, from 1. */
  frame: z.number().optional(),
  /** That frame's line. The message says so if it was cut. */
  line: z.string().optional(),
});
/** Something that turnwise could not make sense of. The session goes on. */
export type Diagnostic = z.infer<typeof diagnosticSchema>;

/** Checks a {@link Snapshot}. */
export const snapshotSchema = z.object({
  status: z.enum(["open", "closed"]),
  /** The last event that this snapshot includes. */
  seq: z.number(),
  /** Nothing runs and nothing is due. */
  idle: z.boolean(),
  /** Why the session closed, unless the app asked for it. */
  error: failureSchema.optional(),
  info: sessionInfoSchema,
  /** The root comes first, and each child after its parent. */
  threads: z.array(threadSchema),
  /** The requests that still wait. */
  requests: z.array(requestSchema),
  queue: z.array(queuedPromptSchema),
  /** The latest hundred. Every one is an event too. */
  diagnostics: z.array(diagnosticSchema),
});
/** A whole session at one moment, as plain JSON. */
export type Snapshot = z.infer<typeof snapshotSchema>;
