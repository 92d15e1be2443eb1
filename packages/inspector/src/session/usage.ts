import type { SessionEvent, SessionState, Usage } from "@turnwise/core";
import { useSelector } from "@turnwise/react";
import { useViewedSession } from "./context.ts";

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

export function useUsage(): Usage | undefined {
  return useSelector(useViewedSession(), totalUsage, changesUsage);
}
