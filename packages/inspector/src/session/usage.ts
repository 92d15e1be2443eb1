import type { SessionEvent, SessionState, Usage } from "@turnwise/core";
import { useSelector, useSession } from "@turnwise/react";
import { useRemote, useViewedSession } from "./context.ts";

/** The sum over every thread. What no turn reports stays absent. */
function totalUsage(state: SessionState): Usage | undefined {
  let total: Usage | undefined;
  for (const { turns } of state.snapshot().threads) {
    for (const { usage } of turns) {
      if (!usage) continue;
      total ??= { inputTokens: 0, outputTokens: 0 };
      for (const [key, count] of Object.entries(usage) as [keyof Usage, number][]) {
        total[key] = (total[key] ?? 0) + count;
      }
    }
  }
  return total;
}

const changesUsage = (event: SessionEvent): boolean => event.type === "turn.updated" && "usage" in event.patch;

/** What the session has spent. One with no totals, such as an import, has only the sum of the turns that are loaded. */
export function useUsage(): { usage?: Usage; costUsd?: number; partial: boolean } {
  const session = useViewedSession();
  const { totals, costUsd } = useSession(session).info;
  const summed = useSelector(session, totalUsage, changesUsage);
  const hasEarlier = useRemote((remote) => remote.hasEarlier);
  const cost = totals?.usd ?? costUsd ?? summed?.costUsd;
  if (!totals?.inputTokens) return { usage: summed, costUsd: cost, partial: hasEarlier };
  const { inputTokens, outputTokens } = totals;
  return { usage: { ...(!hasEarlier && summed), inputTokens, outputTokens }, costUsd: cost, partial: false };
}
