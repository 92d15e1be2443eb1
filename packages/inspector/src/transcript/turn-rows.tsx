import type { TurnOutline } from "@turnwise/react";
import type { ReactNode } from "react";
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

export function TurnEnd({ turn }: { turn: TurnOutline }): ReactNode {
  const { status, usage } = turn;
  return (
    <div className="row turn-end" data-status={status}>
      <Problem message={turn.error?.message} />
      <div className="turn-facts">
        {status === "running" ? <span className="working">Working</span> : <StatusWord status={status} />}
        {status !== "running" && turn.itemIds.length === 0 && <span>Nothing was produced</span>}
        <Elapsed of={turn} />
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
