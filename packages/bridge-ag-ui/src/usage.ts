import type { TokenUsage } from "@ag-ui/core";
import type { Snapshot, Turn } from "@turnwise/core";

const COUNTS = [
  ["inputTokens", "inputTokens"],
  ["outputTokens", "outputTokens"],
  ["reasoningTokens", "reasoningTokens"],
  ["cacheReadTokens", "cachedInputTokens"],
  ["cacheWriteTokens", "cacheWriteInputTokens"],
] as const;

function turnsOf({ threads }: Snapshot): Turn[] {
  return threads.flatMap(({ turns }) => turns);
}

/** What the agent and its subagents reported between two moments, by model. */
export function usageBetween(before: Snapshot, after: Snapshot): TokenUsage[] {
  const counted = new Map(turnsOf(before).map(({ id, usage }) => [id, usage]));
  const totals = new Map<string | undefined, TokenUsage>();
  for (const { id, model, usage } of turnsOf(after)) {
    const earlier = counted.get(id);
    if (!usage || COUNTS.every(([ours]) => usage[ours] === earlier?.[ours])) continue;
    const total = totals.get(model) ?? { model };
    totals.set(model, total);
    for (const [ours, theirs] of COUNTS) {
      const count = usage[ours];
      if (count !== undefined) total[theirs] = (total[theirs] ?? 0) + Math.max(0, count - (earlier?.[ours] ?? 0));
    }
    total.totalTokens = (total.inputTokens ?? 0) + (total.outputTokens ?? 0);
  }
  return [...totals.values()];
}
