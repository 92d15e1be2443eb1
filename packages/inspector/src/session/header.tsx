import type { SessionEvent, SessionState } from "@turnwise/core";
import { useRequests, useSelector, useSession } from "@turnwise/react";
import { type ReactNode, useEffect, useState } from "react";
import { useServer } from "../shell/server.ts";
import { DrawerButton } from "../shell/sidebar.tsx";
import { baseName, excerpt, formatCost, formatCount } from "../ui/format.ts";
import { useRemote, useViewedSession } from "./context.ts";
import { Details } from "./details.tsx";
import { useUsage } from "./usage.ts";

function firstPrompt(state: SessionState): string | undefined {
  const first = state.thread()?.turns[0]?.items[0];
  return first?.kind === "user" ? first.text : undefined;
}

const isPrompt = (event: SessionEvent): boolean => event.type === "item.started" && event.item.kind === "user";

/** The agent's title, or else the first prompt, which only the server knows while earlier pages are not loaded. */
function useTitle(): string {
  const session = useViewedSession();
  const { client } = useServer();
  const { title } = useSession(session).info;
  const loaded = useSelector(session, firstPrompt, isPrompt);
  const hasEarlier = useRemote((remote) => remote.hasEarlier);
  const [listed, setListed] = useState<string>();
  useEffect(() => {
    client.get(session.id).then(
      (summary) => setListed(summary.title ?? summary.preview),
      () => {}, // The session list shows what is wrong with the server.
    );
  }, [client, session]);
  return excerpt(title || listed || (!hasEarlier && loaded) || "Untitled session");
}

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
  const title = useTitle();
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
