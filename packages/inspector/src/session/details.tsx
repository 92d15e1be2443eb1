import type { Diagnostic, SessionEvent, SessionState } from "@turnwise/core";
import { useSelector, useSession } from "@turnwise/react";
import { type ReactNode, useState } from "react";
import { navigate } from "../shell/route.ts";
import { useServer } from "../shell/server.ts";
import { formatCost, plural } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { Problem, useAction } from "../ui/use-action.tsx";
import { useRemote, useViewedSession } from "./context.ts";
import { useUsage } from "./usage.ts";

const diagnosticsOf = (state: SessionState): Diagnostic[] => state.snapshot().diagnostics;
const isDiagnostic = (event: SessionEvent): boolean => event.type === "diagnostic";

function Facts(): ReactNode {
  const session = useViewedSession();
  const { info } = useSession(session);
  const usage = useUsage();
  const partial = useRemote((remote) => remote.hasEarlier);
  const diagnostics = useSelector(session, diagnosticsOf, isDiagnostic);
  const count = (value: number | undefined): string | undefined => value?.toLocaleString("en");
  const facts: [string, string | undefined][] = [
    ["Agent", `${info.agent} ${info.agentVersion ?? ""}`],
    ["Folder", info.cwd],
    ["Session", session.id],
    ["Agent's id", info.agentSessionId],
    ["Input tokens", count(usage?.inputTokens)],
    ["Read from cache", count(usage?.cacheReadTokens)],
    ["Output tokens", count(usage?.outputTokens)],
    ["Reasoning", count(usage?.reasoningTokens)],
    ["Cost", info.costUsd === undefined ? undefined : formatCost(info.costUsd)],
    ["Context", [count(info.context?.used), count(info.context?.size)].filter(Boolean).join(" of ")],
    ["MCP servers", info.mcpServers?.map(({ name, status }) => `${name} (${status})`).join(", ")],
    [
      "Rate limits",
      info.rateLimits
        ?.flatMap(({ name, usedPercent }) => (usedPercent === undefined ? [] : `${name} ${Math.round(usedPercent)}%`))
        .join(", "),
    ],
  ];
  return (
    <>
      <dl className="facts">
        {facts
          .filter(([, value]) => value)
          .map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
      </dl>
      {usage && partial && <p className="hint">Tokens are summed over the turns that are loaded.</p>}
      {diagnostics.length > 0 && (
        <details>
          <summary>{plural(diagnostics.length, "diagnostic")}</summary>
          <pre className="output">{diagnostics.map(({ code, message }) => `${code}: ${message}`).join("\n")}</pre>
        </details>
      )}
    </>
  );
}

function Actions(): ReactNode {
  const session = useViewedSession();
  const { client, refresh } = useServer();
  const { status, idle, info } = useSession(session);
  const { busy, error, run } = useAction();
  const live = status === "open" && !session.readOnly;
  const button = (label: string, work: () => Promise<unknown>): ReactNode => (
    <button type="button" className="small" disabled={busy} onClick={() => run(() => work().then(refresh))}>
      {label}
    </button>
  );
  const fork = async (): Promise<void> => navigate({ session: (await client.fork(session.id)).id });
  const remove = async (): Promise<void> => {
    if (!session.readOnly && !confirm("Delete this session and its history?")) return;
    await client.delete(session.id);
    navigate({});
  };
  return (
    <>
      <div className="actions">
        {live && idle && info.capabilities.includes("compact") && button("Compact", () => session.compact())}
        {!session.readOnly && info.resumeToken && info.capabilities.includes("fork") && button("Fork", fork)}
        {live && button("Close session", () => session.close())}
        {button(session.readOnly ? "Remove from the list" : "Delete", remove)}
      </div>
      <Problem message={error} />
    </>
  );
}

export function Details(): ReactNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" className="quiet square" popoverTarget="details" aria-label="Details and actions">
        <Icon name="more" />
      </button>
      <div
        id="details"
        className="details"
        popover="auto"
        onToggle={({ currentTarget }) => setOpen(currentTarget.matches(":popover-open"))}
      >
        {open && <Facts />}
        {open && <Actions />}
      </div>
    </>
  );
}
