import * as z from "zod";
import { failureSchema } from "./errors.ts";
import { type Item, itemSchema } from "./item.ts";
import { opaqueSchema } from "./json.ts";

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
  /** `usage` by the model that spent it, advisors and compactions included, where more than one did. */
  usageByModel: z.record(z.string(), usageSchema).optional(),
  error: failureSchema.optional(),
  /** Why the turn ended, in the agent's own word. */
  stopReason: z.string().optional(),
  model: z.string().optional(),
  /** The agent's own name for this point of the conversation, which its adapter needs to rewind to it. Opaque. */
  checkpoint: z.string().optional(),
});
export type TurnDetail = z.infer<typeof turnDetailSchema>;

/** What the runtime adds to a turn. No adapter reports these. */
export const turnNotesSchema = z.object({
  /** The checked answer to a prompt that had an `output` schema. */
  output: opaqueSchema.optional(),
  /** Each time that the agent was asked again for a valid answer, which to the agent is a turn of its own. */
  retries: z.array(z.object({ checkpoint: z.string().optional() })).optional(),
  /** The agent that ran the turn, in a session that has had more than one. */
  agent: z.string().optional(),
  /** What changed on disk, where that is tracked. */
  changes: z
    .object({
      files: z.number(),
      linesAdded: z.number(),
      linesRemoved: z.number(),
      /** The files that were too large to track. */
      skipped: z.array(z.string()).optional(),
      /** The changes have been taken back. */
      undone: z.boolean().optional(),
    })
    .optional(),
});
export type TurnNotes = z.infer<typeof turnNotesSchema>;

/** Checks a {@link Turn}. */
export const turnSchema = z.object({
  id: z.string(),
  /** A prompt, the agent's own doing, or a subagent's run. */
  origin: z.enum(["user", "agent", "parent"]),
  status: z.enum(["running", ...turnEndSchema.options]),
  startedAt: z.number(),
  endedAt: z.number().optional(),
  ...turnDetailSchema.shape,
  ...turnNotesSchema.shape,
  items: z.array(itemSchema),
});
/** One stretch of an agent's work. */
export type Turn = z.infer<typeof turnSchema> & {
  /** The last answer among `items`, or `""`. It is read from them, and so is not in the turn's JSON. */
  readonly text?: string;
};

/** The text of the last message that is an answer, or else of the last progress note. */
export function lastAnswer(items: readonly Item[]): string {
  const messages = items.filter((item) => item.kind === "assistant").filter((item) => !item.superseded);
  return (messages.findLast((item) => !item.progress) ?? messages.at(-1))?.text ?? "";
}

const TEXT = {
  configurable: true,
  get(this: Turn): string {
    return lastAnswer(this.items);
  },
};

/** Gives a turn its `text`. */
export function withText(turn: Turn): Turn {
  return Object.defineProperty(turn, "text", TEXT);
}

export const threadSchema = z.object({
  id: z.string(),
  /** The subagent item that owns this thread. The root has none. */
  parentItemId: z.string().optional(),
  turns: z.array(turnSchema),
});
/** The conversation of the agent, or of one subagent. */
export type Thread = Omit<z.infer<typeof threadSchema>, "turns"> & { turns: Turn[] };

/** The id of every session's first thread. */
export const ROOT_THREAD = "root";

/** The counts of a {@link Usage}. */
export const USAGE_COUNTS = Object.keys(usageSchema.shape) as (keyof Usage)[];

export function sumUsage(all: readonly (Usage | undefined)[]): Usage {
  const sum: Usage = { inputTokens: 0, outputTokens: 0 };
  for (const usage of all) {
    if (!usage) continue;
    // Spelled out, since a loop over the names takes several times as long.
    sum.inputTokens += usage.inputTokens;
    sum.outputTokens += usage.outputTokens;
    if (usage.cacheReadTokens !== undefined) sum.cacheReadTokens = (sum.cacheReadTokens ?? 0) + usage.cacheReadTokens;
    if (usage.cacheWriteTokens !== undefined)
      sum.cacheWriteTokens = (sum.cacheWriteTokens ?? 0) + usage.cacheWriteTokens;
    if (usage.reasoningTokens !== undefined) sum.reasoningTokens = (sum.reasoningTokens ?? 0) + usage.reasoningTokens;
    if (usage.costUsd !== undefined) sum.costUsd = (sum.costUsd ?? 0) + usage.costUsd;
  }
  return sum;
}

/** The turns as the agent knows them, to which each retry is a turn of its own. */
export function withRetriesApart(turns: readonly Turn[]): Turn[] {
  return turns.flatMap((turn) => [
    turn,
    ...(turn.retries ?? []).map(({ checkpoint }) => ({ ...turn, checkpoint, items: [] })),
  ]);
}
