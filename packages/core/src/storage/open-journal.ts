import type { Snapshot } from "../model/session.ts";
import { type Claim, checkAgent, claimNew, claimStored } from "./claim.ts";
import { readEvents } from "./follow.ts";
import { GroupCommit } from "./group-commit.ts";
import { newHead, notFound } from "./head.ts";
import type { Journal, JournalRequest, JournalSink } from "./journal.ts";
import { readPage, readSnapshot } from "./page.ts";
import { closingEvents, readHead, recoverIfOwnerDied } from "./recovery.ts";
import type { Store } from "./store.ts";
import { readView } from "./view.ts";

/** Makes this process the one owner of a new, reopened or forked session. */
export async function openJournal(
  store: Store,
  { id, agent, reopen, fork }: JournalRequest,
  sink: JournalSink,
): Promise<Journal> {
  let claim: Claim;
  if (reopen === undefined) claim = await claimNew(store, newHead(id, agent));
  else claim = await (fork ? claimFork(store, id, agent, reopen) : claimStored(store, reopen, agent));

  const { head } = claim.writer;
  const log = new GroupCommit(claim, sink);
  let previous: Snapshot | undefined;
  try {
    if (reopen !== undefined) previous = await readView(store.driver, head.summary.id, readSnapshot);
  } catch (error) {
    await log.close();
    throw error;
  }
  if (fork) head.borrowedToken = previous?.info.resumeToken;
  head.importing = head.sources = undefined;
  return {
    previous,
    borrowed: head.borrowedToken !== undefined,
    append(event) {
      if (event.type === "turns.rewound") head.rewoundAt = event.at;
      log.append(event);
    },
    congestion: () => log.congestion(),
    close: () => log.close(),
  };
}

/** Copies a log as far as it goes now. If the original still runs, what it is in the middle of ends in the copy. */
async function claimFork(store: Store, id: string, agent: string, original: string): Promise<Claim> {
  const { driver } = store;
  const found = await recoverIfOwnerDied(driver, await readHead(driver, original));
  if (!found) throw notFound(original);
  checkAgent(found.head, agent);
  const head = newHead(id, agent);
  head.summary.forkedFrom = original;
  const claim = await claimNew(store, head);
  const copy = new GroupCommit(claim);
  copy.copying = true;
  try {
    for await (const event of readEvents(driver, found.head.summary, 0)) {
      copy.append(event);
      const congestion = copy.congestion();
      if (congestion) await congestion;
    }
    await copy.flush();
    const { snapshot } = await readView(driver, id, (view) => readPage(view, 0));
    for (const event of closingEvents(snapshot, head.summary.updatedAt)) copy.append(event);
    await copy.flush();
    return claim;
  } catch (error) {
    await copy.close();
    throw error;
  }
}
