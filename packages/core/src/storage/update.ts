import { TurnwiseError } from "../model/errors.ts";
import type { Unstamped } from "../model/event.ts";
import type { Snapshot } from "../model/session.ts";
import { runningElsewhere } from "./claim.ts";
import type { StoreDriver } from "./driver.ts";
import { readPage } from "./page.ts";
import { readHead, recoverIfOwnerDied, whileReopened } from "./recovery.ts";
import type { SessionChanges, SessionSummary } from "./store.ts";
import { readView } from "./view.ts";
import { Batch, Writer } from "./writer.ts";

const MAX_TITLE_LENGTH = 1000;

function eventsOf({ title, withdraw, asleep }: SessionChanges, { info, unsent = [] }: Snapshot): Unstamped[] {
  const events: Unstamped[] = [];
  if (title !== undefined) events.push({ type: "session.updated", patch: { title, renamed: true } });
  if (asleep === false && info.asleep) events.push({ type: "session.updated", patch: { asleep } });
  if (withdraw === undefined) return events;
  if (!unsent.some(({ id }) => id === withdraw)) {
    throw new TurnwiseError("not_found", `The session has no unsent prompt ${JSON.stringify(withdraw)}.`);
  }
  const error = { code: "aborted", message: "The prompt was withdrawn." };
  return [...events, { type: "prompt.dequeued", promptId: withdraw, error }];
}

/** The changes go into the log like any others. They are one commit, so they need no lease. */
export async function update(driver: StoreDriver, id: string, changes: SessionChanges): Promise<SessionSummary> {
  const { title = "" } = changes;
  if (typeof title !== "string" || title.length > MAX_TITLE_LENGTH) {
    throw new TurnwiseError("invalid_argument", `A title is a string of up to ${MAX_TITLE_LENGTH} characters.`);
  }
  for (;;) {
    await recoverIfOwnerDied(driver, await readHead(driver, id));
    const { writer, snapshot } = await readView(driver, id, async (view) => {
      if (view.head.lease !== undefined) throw runningElsewhere(view.head);
      return { writer: await Writer.after(driver, view), snapshot: (await readPage(view, 0)).snapshot };
    });
    const events = eventsOf(changes, snapshot);
    if (events.length === 0) return writer.head.summary;
    if (await writer.commit(new Batch(whileReopened(snapshot, Date.now(), events)))) return writer.head.summary;
  }
}
