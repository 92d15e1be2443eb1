import { type TurnOutline, useItem, useRequests, useThread } from "@turnwise/react";
import type { ReactNode } from "react";
import { useViewedSession } from "../session/context.ts";
import { formatCost, formatCount } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { StatusWord } from "../ui/status.tsx";
import { Problem } from "../ui/use-action.tsx";
import { Elapsed } from "./parts.tsx";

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
  const waits = useRequests(session).some((request) => request.threadId === threadId);
  if (owner?.untracked) return <StatusWord status="untracked" />;
  return (
    <>
      <span className="working" data-tone={waits ? "wait" : undefined}>
        {waits ? "Waiting for you" : "Working"}
      </span>
      <Elapsed of={turn} />
    </>
  );
}

export function TurnEnd({ threadId, turn }: EndProps): ReactNode {
  const { status, usage } = turn;
  return (
    <div className="row turn-end" data-status={status}>
      <Problem message={turn.error?.message} />
      <div className="turn-facts">
        {status === "running" ? <Progress threadId={threadId} turn={turn} /> : <StatusWord status={status} />}
        {status !== "running" && turn.itemIds.length === 0 && (
          <span>{turn.origin === "parent" ? "No steps were reported" : "Nothing was produced"}</span>
        )}
        {status !== "running" && <Elapsed of={turn} />}
        {usage && (
          <span>
            {formatCount(usage.inputTokens)} in · {formatCount(usage.outputTokens)} out
          </span>
        )}
        {usage?.costUsd !== undefined && <span>{formatCost(usage.costUsd)}</span>}
        {turn.model && <span className="wide-only">{turn.model}</span>}
      </div>
    </div>
  );
}
