import * as z from "zod";
import { failureSchema } from "./errors.ts";
import { itemSchema } from "./item.ts";

export const usageSchema = z.object({
  /** All input, cached tokens included. */
  inputTokens: z.number(),
  /** All output, reasoning included. */
  outputTokens: z.number(),
  cacheReadTokens: z.number().optional(),
  cacheWriteTokens: z.number().optional(),
  reasoningTokens: z.number().optional(),
  costUsd: z.number().optional(),
});
/** What a turn spent, without its children. What the agent doesn't report is absent, not 0. */
export type Usage = z.infer<typeof usageSchema>;

export const turnEndSchema = z.enum(["completed", "interrupted", "failed"]);
export type TurnEnd = z.infer<typeof turnEndSchema>;

export const turnDetailSchema = z.object({
  usage: usageSchema.optional(),
  error: failureSchema.optional(),
  /** Why the turn ended, in the agent's own word. */
  stopReason: z.string().optional(),
  model: z.string().optional(),
  /** The agent's own name for this point of the conversation, which its adapter needs to rewind to it. Opaque. */
  checkpoint: z.string().optional(),
});
export type TurnDetail = z.infer<typeof turnDetailSchema>;

/** Checks a {@link Turn}. */
export const turnSchema = z.object({
  id: z.string(),
  /** A prompt, the agent's own doing, or a subagent's run. */
  origin: z.enum(["user", "agent", "parent"]),
  status: z.enum(["running", ...turnEndSchema.options]),
  startedAt: z.number(),
  endedAt: z.number().optional(),
  ...turnDetailSchema.shape,
  items: z.array(itemSchema),
});
/** One stretch of an agent's work. */
export type Turn = z.infer<typeof turnSchema>;

export const threadSchema = z.object({
  id: z.string(),
  /** The subagent item that owns this thread. The root has none. */
  parentItemId: z.string().optional(),
  turns: z.array(turnSchema),
});
/** The conversation of the agent, or of one subagent. */
export type Thread = z.infer<typeof threadSchema>;

/** The id of every session's first thread. */
export const ROOT_THREAD = "root";
