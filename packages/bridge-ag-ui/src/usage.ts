import type { TokenUsage } from "@ag-ui/core";
import type { Snapshot, Usage } from "@turnwise/core";

const COUNTS = [
  ["inputTokens", "inputTokens"],
  ["outputTokens", "outputTokens"],
  ["reasoningTokens", "reasoningTokens"],
  ["cacheReadTokens", "cachedInputTokens"],
  ["cacheWriteTokens", "cacheWriteInputTokens"],
] as const;

/** What each turn spent on each model, with a key for that pair. */
function spendingOf({ threads }: Snapshot): { key: string; model: string | undefined; usage: Usage | undefined }[] {
  return threads
    .flatMap(({ turns }) => turns)
    .flatMap(({ id, model, usage, usageByModel }) => {
      const shares = usageByModel ? Object.entries(usageByModel) : [[model, usage] as const];
      return shares.map(([name, share]) => ({ key: name === model ? id : `${id} ${name}`, model: name, usage: share }));
    });
}

/** What the agent and its subagents reported between two moments, by model. */
export function usageBetween(before: Snapshot, after: Snapshot): TokenUsage[] {
  const counted = new Map(spendingOf(before).map(({ key, usage }) => [key, usage]));
  const totals = new Map<string | undefined, TokenUsage>();
  for (const { key, model, usage } of spendingOf(after)) {
    const earlier = counted.get(key);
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
