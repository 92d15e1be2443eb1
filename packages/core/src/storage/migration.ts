/** What the stores' migrations have in common. */
import { TurnwiseError } from "../model/errors.ts";
import type { Compactor } from "./compactor.ts";
import type { StoreDriver } from "./driver.ts";
import { parseHead } from "./head.ts";
import type { SessionSummary, StoreOptions } from "./store.ts";

const NAMED_SESSIONS = 5;

/**
 * For a driver that is about to migrate: rejects with `conflict` if a live process runs one of the sessions whose `data`
 * this is. That process is of an earlier version, and would lose its session.
 */
export async function checkNoneRunning(
  place: string,
  data: string[],
  isLeased: StoreDriver["isLeased"],
): Promise<void> {
  const running: SessionSummary[] = [];
  for (const each of data) {
    const { lease, summary } = parseHead({ data: each });
    if (lease !== undefined && (await isLeased(lease))) running.push(summary);
  }
  if (running.length === 0) return;
  const names = running.slice(0, NAMED_SESSIONS).map(({ id, owner }) => `${JSON.stringify(id)} in ${owner?.name}`);
  if (running.length > NAMED_SESSIONS) names.push(`and ${running.length - NAMED_SESSIONS} more`);
  throw new TurnwiseError(
    "conflict",
    `The store at ${place} must be upgraded, but an earlier version of turnwise is running sessions in it: ${names.join(", ")}. ` +
      "Close them with that version, or stop those processes, and then try again. Nothing was changed.",
  );
}

/**
 * For a driver that has migrated its schema: compacts the sessions of the earlier format, and calls `finish` for each.
 * The store is whole before this, so a failure such as a full disk only leaves the rest for the next opening.
 */
export async function compactMigrated(
  compactor: Compactor,
  sessions: [id: string, events: number][],
  finish: (id: string) => Promise<unknown>,
  onMigrate: StoreOptions["onMigrate"],
): Promise<void> {
  if (sessions.length === 0) return;
  const total = sessions.reduce((sum, [, events]) => sum + events, 0);
  let done = 0;
  const report = (events: number): void => {
    done = Math.min(done + events, total);
    if (done < total) onMigrate?.({ done, total });
  };
  report(0);
  try {
    for (const [id] of sessions) {
      await compactor.compact(id, report);
      await finish(id);
    }
  } catch (error) {
    if (!(error instanceof TurnwiseError && error.code === "store_error")) throw error;
  }
  onMigrate?.({ done: total, total });
}
