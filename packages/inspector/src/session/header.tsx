import type { SessionEvent, SessionState } from "@turnwise/core";
import { useRequests, useSelector, useSession } from "@turnwise/react";
import { type ReactNode, useEffect } from "react";
import { DrawerButton } from "../shell/sidebar.tsx";
import { baseName, excerpt, formatCost, formatCount } from "../ui/format.ts";
import { useRemote, useViewedSession } from "./context.ts";
import { Details } from "./details.tsx";
import { useUsage } from "./usage.ts";

function titleOf(state: SessionState): string {
  const first = state.thread()?.turns[0]?.items[0];
  return state.info.title || (first?.kind === "user" && excerpt(first.text)) || "Untitled session";
}

const changesTitle = (event: SessionEvent): boolean =>
  event.type === "item.started" ? event.item.kind === "user" : event.type === "session.updated";

function Meters(): ReactNode {
  const session = useViewedSession();
  const { context, costUsd } = useSession(session).info;
  const usage = useUsage();
  const partial = useRemote((remote) => remote.hasEarlier) ? "+" : "";
  const cost = costUsd ?? usage?.costUsd;
  return (
    <dl className="meters wide-only">
      {usage && (
        <div title={partial ? "In the turns that are loaded" : "Subagents included"}>
          <dt>Tokens</dt>
          <dd>
            {formatCount(usage.inputTokens)}
            {partial} in · {formatCount(usage.outputTokens)}
            {partial} out
          </dd>
        </div>
      )}
      {cost !== undefined && (
        <div>
          <dt>Cost</dt>
          <dd>
            {formatCost(cost)}
            {costUsd === undefined && partial}
          </dd>
        </div>
      )}
      {context && (
        <div>
          <dt>Context</dt>
          <dd>
            {context.size ? <meter value={context.used} max={context.size} high={context.size * 0.8} /> : null}
            {formatCount(context.used)}
            {context.size ? ` of ${formatCount(context.size)}` : null}
          </dd>
        </div>
      )}
    </dl>
  );
}

export function Header(): ReactNode {
  const session = useViewedSession();
  const { status, idle, info } = useSession(session);
  const waiting = useRequests(session).length > 0;
  const title = useSelector(session, titleOf, changesTitle);
  const live = waiting ? "waiting" : idle ? "idle" : "working";
  const state = session.readOnly ? "recording" : status === "closed" ? "closed" : live;

  useEffect(() => {
    document.title = `${state === "waiting" ? "● " : ""}${title} · turnwise`;
    return () => {
      document.title = "turnwise";
    };
  }, [title, state]);

  return (
    <header className="header">
      <DrawerButton />
      <div className="header-name">
        <h1>{title}</h1>
        <p>
          <span className="state" data-state={state} role="status">
            {state === "waiting" ? "waits for you" : state}
          </span>
          <span title={info.cwd}>
            {info.agent} · {baseName(info.cwd)}
          </span>
        </p>
      </div>
      <Meters />
      <Details />
    </header>
  );
}
