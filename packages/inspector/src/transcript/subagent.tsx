import type { Item, ItemOf } from "@turnwise/core";
import { useItem, useRequests, useThread } from "@turnwise/react";
import type { ReactNode } from "react";
import { useViewedSession } from "../session/context.ts";
import { hrefOf } from "../shell/route.ts";
import { Markdown, previewOf } from "../text/markdown.tsx";
import { excerpt } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { StatusMark, StatusWord, shownStatus, WaitsTag } from "../ui/status.tsx";
import { Elapsed, Fold, StopButton } from "./parts.tsx";

/** A report of one line of this length fits on the card, on a phone too. */
const SHORT_REPORT = 80;

function describe(item: Item): string {
  switch (item.kind) {
    case "command":
      return `$ ${item.command}`;
    case "fileChange":
      return item.changes.map((change) => change.path).join(", ");
    case "tool":
      return item.title ?? item.name;
    case "subagent":
      return item.description;
    default:
      return previewOf(("text" in item && item.text) || "");
  }
}

/** The latest step of a thread. */
export function Activity({ threadId }: { threadId: string }): ReactNode {
  const session = useViewedSession();
  const latest = useItem(session, useThread(session, threadId)?.turns.at(-1)?.itemIds.at(-1));
  const waits = useRequests(session).some((request) => request.threadId === threadId);
  return (
    <p className="subagent-note" data-kind={latest?.kind}>
      {waits && <WaitsTag />}
      {(latest && excerpt(describe(latest))) || "Starting"}
    </p>
  );
}

/** A subagent in its parent's transcript: the way into its thread, and its report once there is one. */
export function Subagent({ item }: { item: ItemOf<"subagent"> }): ReactNode {
  const session = useViewedSession();
  const status = shownStatus(item);
  const report = status === "running" ? "" : (item.summary?.trim() ?? "");
  return (
    <>
      <div className="card subagent">
        <div className="card-head">
          <StatusMark status={status} />
          <a className="card-title" href={hrefOf({ session: session.id, thread: item.threadId })}>
            {item.description || "Subagent"}
          </a>
          <span className="card-facts">
            {item.agentType && <span className="wide-only">{item.agentType}</span>}
            {item.background && (
              <span className="tag" data-tone="child">
                background
              </span>
            )}
            <StatusWord status={status} />
            <Elapsed of={item} />
            <StopButton item={item} label={item.description} />
            <Icon name="chevron" />
          </span>
        </div>
        {status === "running" ? (
          <Activity threadId={item.threadId} />
        ) : (
          report && <p className="subagent-note">{previewOf(report, 400)}</p>
        )}
      </div>
      {(report.length > SHORT_REPORT || report.includes("\n")) && (
        <Fold id={item.id} mark={<StatusMark status="completed" done="branch" />} head="Whole report">
          <Markdown text={report} />
        </Fold>
      )}
    </>
  );
}
