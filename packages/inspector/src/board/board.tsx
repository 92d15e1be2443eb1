import type { ListView, SessionSummary } from "@turnwise/client";
import { ROOT_THREAD } from "@turnwise/core";
import { memo, type ReactNode } from "react";
import { useViewing, ViewedContext } from "../session/context.ts";
import { StateWord } from "../session/header.tsx";
import { Requests } from "../session/requests.tsx";
import { DrawerButton } from "../shell/drawer-button.tsx";
import { hrefOf } from "../shell/route.ts";
import { Activity } from "../transcript/subagent.tsx";
import { messageOf } from "../ui/errors.ts";
import { baseName, formatCost, formatCount, plural, titleOf } from "../ui/format.ts";
import { ignoreSecondClick, Problem } from "../ui/use-action.tsx";
import { usePageTitle, waitsForPerson } from "./waiting.tsx";

/** Enough for the latest step. A page also holds whatever still runs, and so the subject of each request. */
const PAGE_SIZE = 5;

const Card = memo(function Card({ summary }: { summary: SessionSummary }): ReactNode {
  const { id, agent, cwd, totals } = summary;
  const { viewed, error } = useViewing(id, PAGE_SIZE);
  const facts = [
    agent,
    baseName(cwd),
    totals && totals.inputTokens > 0 && `${formatCount(totals.inputTokens + totals.outputTokens)} tokens`,
    totals?.usd && formatCost(totals.usd),
  ];
  return (
    <li className="board-card" data-waits={waitsForPerson(summary) || undefined}>
      <h2>
        <a href={hrefOf({ session: id })}>{titleOf(summary)}</a>
      </h2>
      <p className="board-facts">
        <StateWord state={waitsForPerson(summary) ? "waiting" : summary.idle ? "idle" : "working"} />
        {facts.filter(Boolean).join(" · ")}
      </p>
      <Problem message={error && messageOf(error)} />
      {viewed && (
        <ViewedContext value={viewed}>
          {!waitsForPerson(summary) && summary.turns > 0 && <Activity threadId={ROOT_THREAD} />}
          <Requests />
        </ViewedContext>
      )}
    </li>
  );
});

/** Every session whose agent runs. They keep their order, so that none moves away from under the pointer. */
export function Board({ list }: { list: ListView & { loadMore(): void } }): ReactNode {
  const sessions = list.sessions.filter(({ readOnly }) => !readOnly).sort((a, b) => a.createdAt - b.createdAt);
  const waiting = sessions.filter(waitsForPerson).length;
  usePageTitle("Board");
  return (
    <>
      <header className="header">
        <DrawerButton />
        <div className="header-name">
          <h1>Board</h1>
          <p>
            {plural(sessions.length, "live session")}
            {waiting > 0 && `, ${waiting} waiting for you`}
          </p>
        </div>
      </header>
      <div className="board" onClickCapture={ignoreSecondClick}>
        <ul aria-label="Live sessions">
          {sessions.map((summary) => (
            <Card key={summary.id} summary={summary} />
          ))}
        </ul>
        {list.loaded && sessions.length === 0 && <p className="hint">No agent is running.</p>}
        {list.hasMore && (
          <button type="button" className="reveal" onClick={list.loadMore}>
            Show more
          </button>
        )}
      </div>
    </>
  );
}
