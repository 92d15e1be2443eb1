import { TurnwiseError } from "../model/errors.ts";
import { runningElsewhere } from "./claim.ts";
import type { StoreDriver } from "./driver.ts";
import { readPage } from "./page.ts";
import { readHead, recoverIfOwnerDied, whileReopened } from "./recovery.ts";
import type { SessionSummary } from "./store.ts";
import { readView } from "./view.ts";
import { Batch, Writer } from "./writer.ts";

const MAX_TITLE_LENGTH = 1000;

/** The title goes into the log like any other change. It is one commit, so it needs no lease. */
export async function rename(driver: StoreDriver, id: string, title: string): Promise<SessionSummary> {
  if (typeof title !== "string" || title.length > MAX_TITLE_LENGTH) {
    throw new TurnwiseError("invalid_argument", `A title is a string of up to ${MAX_TITLE_LENGTH} characters.`);
  }
  for (;;) {
    await recoverIfOwnerDied(driver, await readHead(driver, id));
    const { writer, snapshot } = await readView(driver, id, async (view) => {
      if (view.head.lease !== undefined) throw runningElsewhere(view.head);
      return { writer: await Writer.after(driver, view), snapshot: (await readPage(view, 0)).snapshot };
    });
    const events = whileReopened(snapshot, Date.now(), [{ type: "session.updated", patch: { title, renamed: true } }]);
    if (await writer.commit(new Batch(events))) return writer.head.summary;
  }
}
