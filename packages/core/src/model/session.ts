import * as z from "zod";
import { failureSchema } from "./errors.ts";
import { promptPartSchema } from "./item.ts";
import { extrasSchema } from "./json.ts";
import { agentOptionsSchema } from "./options.ts";
import { requestSchema } from "./request.ts";
import { type Thread, threadSchema } from "./thread.ts";

/** Everything that some agents can do and others can't. */
export const CAPABILITIES = [
  // Options of a session.
  "model",
  "mode",
  "instructions",
  "mcpServers",
  "resume",
  "fork",
  "settings",
  "reasoning",
  "literalPrompts",
  "tools",
  // What an app can ask of a session.
  "images",
  "steer",
  "interrupt",
  "updatedInput",
  "denyMessage",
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
  "cost",
] as const;
/** One entry of {@link CAPABILITIES}. */
export type Capability = (typeof CAPABILITIES)[number];

/** The kinds of call that a policy can see. `tool` is every other tool, MCP servers' too, and `subagent` a child's calls. */
export const CALL_KINDS = ["command", "read", "write", "fetch", "tool", "subagent"] as const;
/** One entry of {@link CALL_KINDS}. */
export type CallKind = (typeof CALL_KINDS)[number];

const totalsSchema = z.object({
  inputTokens: z.number(),
  outputTokens: z.number(),
  /** By the app's `prices`, or else as the agent counts. Absent where neither tells. */
  usd: z.number().optional(),
  /** How long the session has not been idle. */
  ms: z.number(),
  toolCalls: z.number(),
});
/** What a session has spent, with its subagents, its rewound turns and its earlier runs. */
export type Totals = z.infer<typeof totalsSchema>;

const limit = z.number().positive().optional();
export const budgetSchema = z.strictObject({ tokens: limit, usd: limit, ms: limit, toolCalls: limit });
/** Limits on a session's {@link Totals}. `tokens` counts input and output. */
export type Budget = z.infer<typeof budgetSchema>;

const chosenSchema = z.object({
  ...agentOptionsSchema.omit({ mcpServers: true, resume: true, fork: true }).shape,
  /** The values of `configOptions` other than `model` and `mode`. */
  options: z.record(z.string(), z.union([z.string(), z.boolean()])).optional(),
});
export type Chosen = z.infer<typeof chosenSchema>;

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

/** What the runtime adds to a session's info. No adapter reports these. */
export const runtimeInfoSchema = z.object({
  totals: totalsSchema.optional(),
  /** The limits that `totals` is held to. */
  budget: budgetSchema.optional(),
  /** The settings that a stored session is reopened or forked with, unless the caller names others. */
  chosen: chosenSchema.optional(),
  /** The last change of agent, or of conversation with the same one. The root's first `turns` came before it. */
  handOver: z.object({ from: z.string(), turns: z.number() }).optional(),
  /** The app chose `title`, so the agent's doesn't replace it. */
  renamed: z.boolean().optional(),
  /** It was closed only to free its agent's process, so a server reopens it for the next prompt. */
  asleep: z.boolean().optional(),
  /** Whom the session belongs to, in the app's own terms. */
  user: z.string().optional(),
  /** The app's own labels, which a store's list can filter by. */
  metadata: z.record(z.string(), z.string()).optional(),
});

export const sessionInfoSchema = z.object({
  /** The adapter's name. */
  agent: z.string(),
  agentVersion: z.string().optional(),
  /** The agent's own id for this conversation. */
  agentSessionId: z.string().optional(),
  /** Pass it as `resume` to continue this conversation in a new session. Opaque. */
  resumeToken: z.string().optional(),
  cwd: z.string(),
  /** Empty once the agent has cleared it. */
  title: z.string().optional(),
  capabilities: z.array(z.string() as z.ZodType<Capability, Capability>),
  /** The kinds of call that the agent shows a policy, every one of them and before it runs. */
  policyKinds: z.array(z.string() as z.ZodType<CallKind, CallKind>).optional(),
  /** Whether the agent can call its model. Absent where it doesn't tell. */
  auth: z
    .object({
      loggedIn: z.boolean(),
      /** Such as an API key or a subscription, in the agent's own word. */
      method: z.string().optional(),
      /** What a person does to log in. */
      hint: z.string().optional(),
    })
    .optional(),
  configOptions: z.array(configOptionSchema),
  slashCommands: z.array(slashCommandSchema),
  mcpServers: z.array(z.object({ name: z.string(), status: z.string() })).optional(),
  /** The cost so far as the agent counts it, subagents included. */
  costUsd: z.number().optional(),
  /** How full the model's context is, in tokens. This is not spending. */
  context: z.object({ used: z.number(), size: z.number().optional() }).optional(),
  rateLimits: z
    .array(
      z.object({
        name: z.string(),
        usedPercent: z.number().optional(),
        resetsAt: z.number().optional(),
        /** The limit is reached, and the provider refuses calls. */
        reached: z.boolean().optional(),
      }),
    )
    .optional(),
  extras: extrasSchema.optional(),
  ...runtimeInfoSchema.shape,
});
/** What is known of a session apart from its threads. */
export type SessionInfo = z.infer<typeof sessionInfoSchema>;

export const queuedPromptSchema = z.object({
  id: z.string(),
  parts: z.array(promptPartSchema),
  /** A steer that the agent already holds, so it can't be withdrawn. */
  held: z.boolean().optional(),
});
/** A prompt that no turn has taken yet. Its user item will have the same id. */
export type QueuedPrompt = z.infer<typeof queuedPromptSchema>;

const unsentPromptSchema = z.object({ id: z.string(), parts: z.array(promptPartSchema), error: failureSchema });
/** A prompt that no turn took, and why. It stays until the app prompts with its id again, or withdraws it. */
export type UnsentPrompt = z.infer<typeof unsentPromptSchema>;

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
  /** Absent when there is none. */
  unsent: z.array(unsentPromptSchema).optional(),
  /** The latest hundred. Every one is an event too. */
  diagnostics: z.array(diagnosticSchema),
});
/** A whole session at one moment, as plain JSON. */
export type Snapshot = Omit<z.infer<typeof snapshotSchema>, "threads"> & { threads: Thread[] };
