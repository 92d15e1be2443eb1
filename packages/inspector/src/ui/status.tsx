import type { ItemStatus } from "@turnwise/core";
import type { ReactNode } from "react";
import { Icon, type IconName } from "./icon.tsx";

/** An item's status, except that running work whose end will never be reported is `untracked`. */
export type Shown = ItemStatus | "untracked";

export function shownStatus({ status, untracked }: { status: ItemStatus; untracked?: boolean }): Shown {
  return status === "running" && untracked ? "untracked" : status;
}

const ICONS: Record<Exclude<Shown, "running">, IconName> = {
  completed: "check",
  failed: "close",
  declined: "declined",
  interrupted: "stop",
  untracked: "circle",
};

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
      {status === "untracked" ? "end not reported" : status}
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
