/** A session's budget, and the provider's rate limits. */
import type { Budget, SessionInfo } from "@turnwise/core";
import { useSession } from "@turnwise/react";
import type { ReactNode } from "react";
import { formatCost, formatCount, formatDuration, formatTime } from "../ui/format.ts";
import { Failed, useAction } from "../ui/use-action.tsx";
import { useStanding, useViewedSession } from "./context.ts";

/** How much of a limit is used. */
export interface Share {
  /** From 0, and 1 or more once it is reached. */
  used: number;
  text: string;
}

const UNITS: Record<keyof Budget, { format(amount: number): string; noun: string }> = {
  tokens: { format: formatCount, noun: " tokens" },
  usd: { format: formatCost, noun: "" },
  ms: { format: formatDuration, noun: "" },
  toolCalls: { format: formatCount, noun: " tool calls" },
};

const fullestFirst = (a: Share, b: Share): number => b.used - a.used;

export function budgetShares({ budget = {}, totals }: SessionInfo): (Share & { name: keyof Budget; spent: number })[] {
  const all = { ...totals, tokens: totals && totals.inputTokens + totals.outputTokens };
  return (Object.entries(budget) as [keyof Budget, number][])
    .map(([name, limit]) => {
      const { format, noun } = UNITS[name];
      const spent = all[name] ?? 0;
      return { name, spent, used: spent / limit, text: `${format(spent)} of ${format(limit)}${noun}` };
    })
    .sort(fullestFirst);
}

/** Those that have not been reset since the agent told of them. */
export function rateShares({ rateLimits = [] }: SessionInfo): (Share & { detail: string })[] {
  return rateLimits
    .filter(({ usedPercent, reached }) => reached || usedPercent !== undefined)
    .filter(({ resetsAt }) => resetsAt === undefined || resetsAt > Date.now())
    .map(({ name, usedPercent = 100, reached, resetsAt }) => {
      const text = reached ? "reached" : `${Math.round(usedPercent)}%`;
      const reset = resetsAt === undefined ? "" : `, resets ${formatTime(resetsAt)}`;
      return { used: reached ? 1 : usedPercent / 100, text, detail: `${name.replaceAll("_", " ")}: ${text}${reset}` };
    })
    .sort(fullestFirst);
}

/** Says what keeps the agent from working: a spent budget, a rate limit or a missing login. */
export function Obstacles(): ReactNode {
  const session = useViewedSession();
  const { info, idle } = useSession(session);
  const standing = useStanding();
  const action = useAction();
  if (standing !== "ready" && standing !== "stopped") return null;
  const spent = budgetShares(info).filter(({ used }) => used >= 1);
  const reached = rateShares(info).find(({ used }) => used >= 1);
  const raise = async (): Promise<void> => {
    const more = spent.map(({ name, spent: amount }) => [name, amount + (info.budget?.[name] ?? 0)]);
    await session.close();
    await session.resume({ budget: { ...info.budget, ...Object.fromEntries(more) } });
  };
  return (
    <>
      {spent.length > 0 && idle && (
        <div className="callout" data-tone="wait" role="status">
          <span>The budget is spent: {spent.map(({ text }) => text).join(", ")}.</span>
          <button type="button" className="small" disabled={action.busy} onClick={() => action.run(raise)}>
            Allow as much again
          </button>
        </div>
      )}
      {reached && (
        <p className="callout" data-tone="wait" role="status">
          Rate limit, {reached.detail}.
        </p>
      )}
      {info.auth?.loggedIn === false && (
        <p className="callout" data-tone="wait" role="status">
          The agent is not logged in. {info.auth.hint}
        </p>
      )}
      <Failed action={action} />
    </>
  );
}
