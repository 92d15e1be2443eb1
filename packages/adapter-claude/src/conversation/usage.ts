import type { Usage } from "@turnwise/core";
import type { WireUsage } from "../wire.ts";

/** Claude counts cached input apart. All zeros are what it says when it doesn't know. */
export function usageOf(wire: WireUsage | null | undefined): Usage | undefined {
  if (!wire) return undefined;
  const { cache_read_input_tokens: read, cache_creation_input_tokens: written } = wire;
  const inputTokens = (wire.input_tokens ?? 0) + (read ?? 0) + (written ?? 0);
  const usage: Usage = { inputTokens, outputTokens: wire.output_tokens ?? 0 };
  if (inputTokens + usage.outputTokens === 0) return undefined;
  if (typeof read === "number") usage.cacheReadTokens = read;
  if (typeof written === "number") usage.cacheWriteTokens = written;
  const reasoning = wire.output_tokens_details?.thinking_tokens;
  if (reasoning) usage.reasoningTokens = reasoning;
  return usage;
}
