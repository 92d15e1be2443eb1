/** The payloads of a rollout's rows, as far as they are read. */
import { isRecord, type Row, wire } from "@turnwise/core/adapter";
import * as z from "zod";
import type { Tokens } from "../wire.ts";

const text = z.string();
const maybeText = text.nullish();
const maybeNumber = z.number().nullish();
const anything = z.unknown().optional();

const header = z.object({
  id: text,
  cwd: text,
  cli_version: maybeText,
  source: anything,
  parent_thread_id: maybeText,
  forked_from_id: maybeText,
  history_mode: maybeText,
  /** The file whose first rows come before this one's, after a fork or a rewind. */
  history_base: z.object({ thread_id: text, end_ordinal_exclusive: z.number() }).nullish(),
  /** A child's rows before this one are copies of its parent's. */
  subagent_history_start_ordinal: maybeNumber,
});
export type Header = z.infer<typeof header>;

export function headerOf(row: Row): Header | undefined {
  return row.type === "session_meta" ? header.safeParse(row.payload).data : undefined;
}

export function isChild({ parent_thread_id, source }: Header): boolean {
  return Boolean(parent_thread_id) || (isRecord(source) && "subagent" in source);
}

const tokens = z.object({
  total_tokens: z.number(),
  input_tokens: z.number(),
  output_tokens: z.number(),
  cached_input_tokens: z.number().optional(),
  cache_write_input_tokens: z.number().optional(),
  reasoning_output_tokens: z.number().optional(),
});

export function tokensOf(row: z.infer<typeof tokens>): Tokens {
  return {
    totalTokens: row.total_tokens,
    inputTokens: row.input_tokens,
    outputTokens: row.output_tokens,
    cachedInputTokens: row.cached_input_tokens,
    cacheWriteInputTokens: row.cache_write_input_tokens,
    reasoningOutputTokens: row.reasoning_output_tokens,
  };
}

export const readTokenCount = wire(
  z.object({
    info: z
      .object({ total_token_usage: tokens, last_token_usage: tokens, model_context_window: maybeNumber })
      .nullish(),
  }),
);
export const readUsageRecord = wire(
  z.object({ thread_id: maybeText, response_id: maybeText, model: maybeText, usage: tokens }),
);
export const readTurnEnd = wire(
  z.object({ turn_id: maybeText, error: z.object({ message: text, codex_error_info: anything }).nullish() }),
);
export const readMessage = wire(z.object({ message: text, phase: maybeText, images: z.array(text).nullish() }));
export const readCall = wire(
  z.object({ call_id: text, name: text, namespace: maybeText, arguments: maybeText, input: maybeText }),
);
export const readOutput = wire(z.object({ call_id: text, output: anything }));
export const readCompleted = wire(z.object({ turn_id: maybeText, item: z.object({ type: text, id: text }) }));
export const readArgv = wire(z.array(text));
export const readChangeMap = wire(
  z.record(text, z.object({ type: text, content: maybeText, unified_diff: maybeText, move_path: maybeText })),
);
