import type { Snapshot } from "../model/session.ts";
import { type Claim, claimNew, claimStored } from "./claim.ts";
import { claimFork } from "./fork.ts";
import { GroupCommit } from "./group-commit.ts";
import { newHead } from "./head.ts";
import type { Journal, JournalRequest, JournalSink } from "./journal.ts";
import { readSnapshot } from "./page.ts";
import type { Store } from "./store.ts";
import { readView } from "./view.ts";

/** Makes this process the one owner of a new, reopened or forked session. */
export async function openJournal(
  store: Store,
  { id, agent, reopen, fork, handOver }: JournalRequest,
  sink: JournalSink,
): Promise<Journal> {
  const expectedAgent = handOver ? undefined : agent;
  let claim: Claim & Pick<Journal, "leftBehind">;
  if (reopen === undefined) claim = await claimNew(store, newHead(id, agent));
  else if (fork) claim = await claimFork(store, id, reopen, expectedAgent);
  else claim = await claimStored(store, reopen, expectedAgent);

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
  return {
    previous,
    borrowed: head.borrowedToken !== undefined,
    leftBehind: claim.leftBehind,
    append(event) {
      // Not before: a run that fails to begin leaves the session as it was.
      head.importing = head.sources = undefined;
      if (event.type === "turns.rewound") head.rewoundAt = event.at;
      log.append(event);
    },
    congestion: () => log.congestion(),
    close: () => log.close(),
  };
}
