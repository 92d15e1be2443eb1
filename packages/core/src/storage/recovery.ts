import type { Failure } from "../model/errors.ts";
import type { SessionEvent, Unstamped } from "../model/event.ts";
import type { Snapshot } from "../model/session.ts";
import type { StoreDriver } from "./driver.ts";
import { type Head, isSessionId, parseHead } from "./head.ts";
import { readPage } from "./page.ts";
import { View } from "./view.ts";
import { Batch, Writer } from "./writer.ts";

/** The events that end all that `snapshot` shows as running or waiting, children first, and then the session. */
export function closingEvents(snapshot: Snapshot, at: number, error?: Failure): SessionEvent[] {
  if (snapshot.status === "closed") return [];
  const message = `The session closed before a turn took this prompt. ${error?.message ?? ""}`.trim();
  const refusal = { code: "session_closed", message };
  const events: Unstamped[] = [];
  for (const { id } of snapshot.requests) events.push({ type: "request.closed", requestId: id, outcome: "cancelled" });
  for (const { id } of snapshot.queue)
    events.push({ type: "prompt.dequeued", promptId: id, error: refusal, unsent: true });
  for (const { id: threadId, turns } of snapshot.threads.toReversed()) {
    for (const turn of turns) {
      const ending = { threadId, turnId: turn.id, status: "interrupted" as const };
      for (const { id, status } of turn.items) {
        if (status === "running") events.push({ type: "item.ended", ...ending, itemId: id });
      }
      if (turn.status === "running") events.push({ type: "turn.ended", ...ending });
    }
  }
  if (!snapshot.idle) events.push({ type: "session.activity", idle: true });
  events.push({ type: "session.closed", ...(error && { error }) });
  return events.map((event, index) => ({ ...event, seq: snapshot.seq + 1 + index, at }));
}

/** `events` as a run of their own, which leaves a closed session closed for the same reason. */
export function whileReopened({ seq, info, error }: Snapshot, at: number, events: Unstamped[]): SessionEvent[] {
  const run: Unstamped[] = [
    { type: "session.opened", info },
    ...events,
    { type: "session.closed", ...(error && { error }) },
  ];
  return run.map((event, index) => ({ ...event, seq: seq + 1 + index, at }));
}

export function clearOwner(head: Head): void {
  head.lease = undefined;
  head.summary.owner = undefined;
}

export interface Found {
  head: Head;
  revision: string;
}

export async function readHead(driver: StoreDriver, id: string): Promise<Found | undefined> {
  if (!isSessionId(id)) return undefined;
  return driver.read(id, async ({ session }) => ({ head: parseHead(session), revision: session.revision }));
}

/** Ends what the holder of `lease` left running. Of several that try at once, one writes, and the fence stops the rest. */
async function recover(driver: StoreDriver, id: string, lease: string): Promise<void> {
  const left = await driver.read(id, async (reader) => {
    const view = new View(reader);
    if (view.head.lease !== lease) return undefined;
    return { writer: await Writer.after(driver, view), snapshot: (await readPage(view, 0)).snapshot };
  });
  if (!left) return;
  const { writer, snapshot } = left;
  if (writer.head.draft) return void (await writer.remove());
  const { owner, updatedAt } = writer.head.summary;
  const message = `The process that ran this session (${owner?.name}) stopped without closing it.`;
  clearOwner(writer.head);
  // The time of the last event is nearer the truth than now, which may be days later.
  await writer.commit(new Batch(closingEvents(snapshot, updatedAt, { code: "owner_lost", message })));
}

/** The session once it either has a live owner or none. `undefined` if it is gone. */
export async function recoverIfOwnerDied(driver: StoreDriver, known: Found | undefined): Promise<Found | undefined> {
  let found = known;
  while (found?.head.lease !== undefined && !(await driver.isLeased(found.head.lease))) {
    const { id } = found.head.summary;
    await recover(driver, id, found.head.lease);
    found = await readHead(driver, id);
  }
  return found;
}

/**
 * Like `recoverIfOwnerDied`, for a reader. What is stored must stay readable when nothing can be written, as on a full disk: the
 * session then stays `open`, with no owner, until a later read can recover it.
 */
export async function recoverToRead(driver: StoreDriver, known: Found | undefined): Promise<Found | undefined> {
  try {
    return await recoverIfOwnerDied(driver, known);
  } catch {
    const found = known && (await readHead(driver, known.head.summary.id));
    if (found?.head.lease !== undefined && !(await driver.isLeased(found.head.lease))) clearOwner(found.head);
    return found;
  }
}
