import type { Usage } from "@turnwise/core";
import type { FactOf } from "@turnwise/core/adapter";
import type { Tokens, WireUsage } from "../wire.ts";

/** What one model call spent. */
export type Spending = Pick<FactOf<"usage">, "id" | "usage" | "model">;

/** The passes of a message that its own counts leave out. */
const BILLED_APART = new Set<unknown>(["advisor_message", "compaction"]);

/** Claude counts cached input apart. All zeros are what it says when it doesn't know. */
export function usageOf(wire: Tokens | null | undefined): Usage | undefined {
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

/** What an advisor, or a compaction on the server, spent within a message. */
export function sideCallsOf(message: string, wire: WireUsage, model: string | undefined): Spending[] {
  return (wire.iterations ?? []).flatMap((pass, index) => {
    const usage = BILLED_APART.has(pass.type) ? usageOf(pass) : undefined;
    return usage ? [{ id: `${message}:pass${index}`, usage, model: pass.model ?? model }] : [];
  });
}

/** How full the context is after a message. One with several passes sums them, though each read the same context. */
export function contextAfter(wire: WireUsage): number | undefined {
  const usage = usageOf(wire.iterations?.findLast(({ type }) => !BILLED_APART.has(type))) ?? usageOf(wire);
  return usage && usage.inputTokens + usage.outputTokens;
}

/** `a` plus `b`, or with a `sign` of -1, `a` less `b` and never below 0. */
export function combine(a: Usage | undefined, b: Usage, sign = 1): Usage {
  const sum: Usage = { inputTokens: 0, outputTokens: 0, ...a };
  for (const count of Object.keys(b) as (keyof Usage)[]) {
    sum[count] = Math.max(0, (sum[count] ?? 0) + sign * (b[count] ?? 0));
  }
  return sum;
}
