import type { SessionSummary } from "@turnwise/client";
import type { SessionEvent, SessionState } from "@turnwise/core";
import { useRequests, useSelector, useSession } from "@turnwise/react";
import { type ReactNode, useEffect, useState } from "react";
import { usePageTitle } from "../board/waiting.tsx";
import { DrawerButton } from "../shell/drawer-button.tsx";
import { hrefOf } from "../shell/route.ts";
import { useServer } from "../shell/server.ts";
import { baseName, formatCost, formatCount, titleOf } from "../ui/format.ts";
import { useRemote, useStanding, useViewedSession } from "./context.ts";
import { Details } from "./details.tsx";
import { budgetShares, rateShares, type Share } from "./limits.tsx";
import { useUsage } from "./usage.ts";

function firstPrompt(state: SessionState): string | undefined {
  const first = state.thread()?.turns[0]?.items.find((item) => item.kind === "user");
  return first?.text;
}

const isPrompt = (event: SessionEvent): boolean => event.type === "item.started" && event.item.kind === "user";

/** What only the server's list knows: where a fork came from, and the first prompt while its page is not loaded. */
function useSummary(): SessionSummary | undefined {
  const { id } = useViewedSession();
  const { client } = useServer();
  const [summary, setSummary] = useState<SessionSummary>();
  useEffect(() => {
    // The session list shows what is wrong with the server.
    client.get(id).then(setSummary, () => {});
  }, [client, id]);
  return summary;
}

function Meter({ name, share }: { name: string; share: Share | undefined }): ReactNode {
  if (!share) return null;
  return (
    <div>
      <dt>{name}</dt>
      <dd>
        {Number.isFinite(share.used) && <meter aria-label={name} value={share.used} high={0.8} />}
        {share.text}
      </dd>
    </div>
  );
}

function Meters(): ReactNode {
  const { info } = useSession(useViewedSession());
  const { usage, costUsd, partial } = useUsage();
  const { used, size } = info.context ?? {};
  const more = partial ? "+" : "";
  const filled = [used, size || undefined].flatMap((count) => (count === undefined ? [] : formatCount(count)));
  return (
    <dl className="meters wide-only">
      {usage && (
        <div title={partial ? "In the turns that are loaded" : "Subagents included"}>
          <dt>Tokens</dt>
          <dd>
            {formatCount(usage.inputTokens)}
            {more} in · {formatCount(usage.outputTokens)}
            {more} out
          </dd>
        </div>
      )}
      {costUsd !== undefined && (
        <div>
          <dt>Cost</dt>
          <dd>
            {formatCost(costUsd)}
            {info.costUsd === undefined && more}
          </dd>
        </div>
      )}
      {used !== undefined && <Meter name="Context" share={{ used: used / (size ?? 0), text: filled.join(" of ") }} />}
      <Meter name="Budget" share={budgetShares(info)[0]} />
      <Meter name="Rate limit" share={rateShares(info)[0]} />
    </dl>
  );
}

export function StateWord({ state }: { state: string }): ReactNode {
  return (
    <span className="state" data-state={state} role="status">
      {state === "waiting" ? "waits for you" : state}
    </span>
  );
}

export function Header(): ReactNode {
  const session = useViewedSession();
  const { status, idle, info } = useSession(session);
  const standing = useStanding();
  const waiting = useRequests(session).length > 0;
  const summary = useSummary();
  const loaded = useSelector(session, firstPrompt, isPrompt);
  const hasEarlier = useRemote((remote) => remote.hasEarlier);
  const named = session.readOnly ? summary?.title : (info.title ?? summary?.title);
  const title = titleOf({ title: named, preview: (!hasEarlier && loaded) || summary?.preview });
  const live = status === "closed" ? "asleep" : waiting ? "waiting" : idle ? "idle" : "working";
  const state = standing === "ready" ? live : standing === "stopped" || standing === "ended" ? "closed" : standing;
  usePageTitle(title);

  return (
    <header className="header">
      <DrawerButton />
      <div className="header-name">
        <h1>{title}</h1>
        <p>
          <StateWord state={state} />
          <span title={info.cwd}>
            {info.agent} · {baseName(info.cwd)}
          </span>
          {summary?.forkedFrom !== undefined && (
            <>
              {" · "}
              <a href={hrefOf({ session: summary.forkedFrom })}>forked from its original</a>
            </>
          )}
        </p>
      </div>
      <Meters />
      <Details title={title} />
    </header>
  );
}
