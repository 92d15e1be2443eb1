import type { Item, ItemStatus } from "@turnwise/core";
import type { ReactNode } from "react";
import { Icon, type IconName } from "./icon.tsx";

/** An item's status. Running work whose end will never be reported is `untracked`, and an untold result `unknown`. */
export type Shown = ItemStatus | "untracked" | "unknown";

export function shownStatus({
  status,
  untracked,
  resultUnknown,
}: Pick<Item, "status" | "untracked" | "resultUnknown">): Shown {
  if (status === "completed" && resultUnknown) return "unknown";
  return status === "running" && untracked ? "untracked" : status;
}

const ICONS: Record<Exclude<Shown, "running">, IconName> = {
  completed: "check",
  failed: "close",
  declined: "declined",
  interrupted: "stop",
  untracked: "circle",
  unknown: "question",
};

const WORDS: Partial<Record<Shown, string>> = { untracked: "end not reported", unknown: "Result unknown" };

/** A spinner while something runs, and a mark for how it ended. `done` replaces the tick of plain success. */
export function StatusMark({ status, done }: { status: Shown; done?: IconName }): ReactNode {
  return (
    <span className="mark" data-status={status} role="img" aria-label={status}>
      {status === "running" ? (
        <span className="spinner" />
      ) : (
        <Icon name={(status === "completed" && done) || ICONS[status]} />
      )}
    </span>
  );
}

/** A word for every status that a spinner or a tick doesn't explain. */
export function StatusWord({ status }: { status: Shown }): ReactNode {
  if (status === "running" || status === "completed") return null;
  return (
    <span className="tag" data-tone={status === "failed" ? "bad" : undefined}>
      {WORDS[status] ?? status}
    </span>
  );
}

export function WaitsTag(): ReactNode {
  return (
    <span className="tag" data-tone="wait">
      waits for you
    </span>
  );
}
