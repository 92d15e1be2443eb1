import type { Failure, Usage } from "@turnwise/core";
import { type TurnOutline, useItem, useRequests, useThread } from "@turnwise/react";
import type { ReactNode } from "react";
import { useViewedSession } from "../session/context.ts";
import { formatCost, formatCount } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { StatusWord } from "../ui/status.tsx";
import { Problem } from "../ui/use-action.tsx";
import { Elapsed } from "./parts.tsx";
import { TurnChanges } from "./turn-changes.tsx";

export function TurnStart({ turn }: { turn: TurnOutline }): ReactNode {
  return (
    <div className="row turn-start" data-origin={turn.origin}>
      {turn.origin === "agent" && (
        <>
          <Icon name="wake" /> The agent went on by itself
        </>
      )}
    </div>
  );
}

interface EndProps {
  threadId: string;
  turn: TurnOutline;
}

function Progress({ threadId, turn }: EndProps): ReactNode {
  const session = useViewedSession();
  const owner = useItem(session, useThread(session, threadId)?.parentItemId);
  const waits = useRequests(session).some((request) => request.threadId === threadId && !request.nonBlocking);
  const latest = useItem(session, turn.itemIds.at(-1));
  const retries =
    latest?.kind === "notice" && latest.level === "warning" && /retry/i.test(`${latest.code} ${latest.text}`);
  if (session.readOnly) return <span className="tag">The recording stops here</span>;
  if (owner?.untracked) return <StatusWord status="untracked" />;
  return (
    <>
      <span className="working" data-tone={waits || retries ? "wait" : undefined}>
        {waits ? "Waiting for you" : retries ? "Retrying" : "Working"}
      </span>
      <Elapsed of={turn} />
    </>
  );
}

/** What a person can do about a failure, by its kind or else its code. */
const ADVICE = new Map([
  ["auth_required", "The agent is not logged in. Log in from a terminal, then close this session and resume it."],
  ["rate_limited", "The provider's rate limit is reached. Wait a little, or continue with another agent."],
  ["usage_limit", "The account's allowance is used up. Continue with another agent, or wait until it is renewed."],
  ["context_full", "The conversation no longer fits the model. Compact it, or start a new session."],
  ["overloaded", "The provider is overloaded. Try again in a moment."],
]);

function TurnFailure({ error: { code, kind = "", message } }: { error: Failure }): ReactNode {
  const { readOnly } = useViewedSession();
  const advice = readOnly ? undefined : (ADVICE.get(kind) ?? ADVICE.get(code));
  return <Problem message={advice ? `${advice}\n${message}` : message} />;
}

function describeUsage({ inputTokens, outputTokens }: Usage): string {
  return `${formatCount(inputTokens)} in · ${formatCount(outputTokens)} out`;
}

export function TurnEnd({ threadId, turn }: EndProps): ReactNode {
  const { status, usage } = turn;
  return (
    <div className="row turn-end" data-status={status}>
      {turn.error && <TurnFailure error={turn.error} />}
      {turn.changes && <TurnChanges turnId={turn.id} changes={turn.changes} />}
      <div className="turn-facts">
        {status === "running" ? <Progress threadId={threadId} turn={turn} /> : <StatusWord status={status} />}
        {status !== "running" && turn.itemIds.length === 0 && (
          <span>{turn.origin === "parent" ? "No steps were reported" : "Nothing was produced"}</span>
        )}
        {status !== "running" && <Elapsed of={turn} />}
        {usage && <span>{describeUsage(usage)}</span>}
        {usage?.costUsd !== undefined && <span>{formatCost(usage.costUsd)}</span>}
        {turn.agent && <span>{turn.agent}</span>}
        {Object.entries(turn.usageByModel ?? {}).map(([model, spent]) => (
          <span key={model}>
            {model}: {describeUsage(spent)}
          </span>
        ))}
        {turn.model && !turn.usageByModel && <span className="wide-only">{turn.model}</span>}
      </div>
    </div>
  );
}
