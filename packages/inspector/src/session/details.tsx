import type { Diagnostic, SessionEvent, SessionState } from "@turnwise/core";
import { useSelector, useSession } from "@turnwise/react";
import { type ReactNode, useRef, useState } from "react";
import { formatCost, formatDuration, plural } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { Actions } from "./actions.tsx";
import { useViewedSession } from "./context.ts";
import { budgetShares, rateShares } from "./limits.tsx";
import { useUsage } from "./usage.ts";

const diagnosticsOf = (state: SessionState): Diagnostic[] => state.snapshot().diagnostics;
const isDiagnostic = (event: SessionEvent): boolean => event.type === "diagnostic";

function Facts(): ReactNode {
  const session = useViewedSession();
  const { info } = useSession(session);
  const { usage, costUsd, partial } = useUsage();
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
    ["Cost", costUsd === undefined ? undefined : formatCost(costUsd)],
    ["Context", [count(info.context?.used), count(info.context?.size)].filter(Boolean).join(" of ")],
    ["MCP servers", info.mcpServers?.map(({ name, status }) => `${name} (${status})`).join(", ")],
    ["Tool calls", count(info.totals?.toolCalls || undefined)],
    ["Time at work", info.totals?.ms ? formatDuration(info.totals.ms) : undefined],
    [
      "Budget",
      budgetShares(info)
        .map(({ text }) => text)
        .join("\n"),
    ],
    [
      "Rate limits",
      rateShares(info)
        .map(({ detail }) => detail)
        .join("\n"),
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
              <dd className="plain">{value}</dd>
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

export function Details({ title }: { title: string }): ReactNode {
  const popover = useRef<HTMLDivElement>(null);
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" className="quiet square" popoverTarget="details" aria-label="Details and actions">
        <Icon name="more" />
      </button>
      <div
        ref={popover}
        id="details"
        className="details"
        popover="auto"
        onToggle={({ currentTarget }) => setOpen(currentTarget.matches(":popover-open"))}
      >
        {open && <Facts />}
        {open && <Actions title={title} onDone={() => popover.current?.hidePopover()} />}
      </div>
    </>
  );
}
