import type { SessionEvent } from "../model/event.ts";
import type { Snapshot, UnsentPrompt } from "../model/session.ts";
import { type Claim, checkAgent, claimNew } from "./claim.ts";
import { readEvents } from "./follow.ts";
import { GroupCommit } from "./group-commit.ts";
import { newHead, notFound } from "./head.ts";
import { readPage } from "./page.ts";
import { closingEvents, readHead, recoverIfOwnerDied, whileReopened } from "./recovery.ts";
import type { Store } from "./store.ts";
import { readView } from "./view.ts";

const LEFT_BEHIND = { code: "aborted", message: "The prompt stayed with the session that this one was forked from." };

/** The original's queued and unsent prompts stay its own to send. */
function leftBehindBy({ queue, unsent = [] }: Snapshot): UnsentPrompt[] {
  return [...unsent, ...queue].map(({ id, parts }) => ({ id, parts, error: LEFT_BEHIND }));
}

/** Ends what the original is in the middle of, and drops the prompts that are left behind. */
function endingEvents(snapshot: Snapshot, at: number): SessionEvent[] {
  const dropped = leftBehindBy(snapshot).map(({ id, error }) => ({
    type: "prompt.dequeued" as const,
    promptId: id,
    error,
  }));
  if (snapshot.status === "closed") return dropped.length > 0 ? whileReopened(snapshot, at, dropped) : [];
  const events = [...dropped, ...closingEvents({ ...snapshot, queue: [] }, at)];
  return events.map((event, index) => ({ ...event, seq: snapshot.seq + 1 + index, at }));
}

/** Makes a closed copy of a session as far as it goes at this moment. */
export async function claimFork(
  store: Store,
  id: string,
  original: string,
  agent: string | undefined,
): Promise<Claim & { leftBehind: UnsentPrompt[] }> {
  const { driver } = store;
  const found = await recoverIfOwnerDied(driver, await readHead(driver, original));
  if (!found) throw notFound(original);
  checkAgent(found.head, agent);
  const { summary } = found.head;
  const head = newHead(id, summary.agent);
  head.summary.forkedFrom = original;
  const claim = await claimNew(store, head);
  const copy = new GroupCommit(claim);
  copy.copying = true;
  try {
    if (await claim.writer.copyFrom(summary)) await copy.commitHead();
    else {
      for await (const event of readEvents(driver, summary, 0)) {
        copy.append(event);
        const congestion = copy.congestion();
        if (congestion) await congestion;
      }
      await copy.flush();
    }
    const { snapshot } = await readView(driver, id, (view) => readPage(view, 0));
    for (const event of endingEvents(snapshot, head.summary.updatedAt)) copy.append(event);
    await copy.flush();
    return { ...claim, leftBehind: leftBehindBy(snapshot) };
  } catch (error) {
    await copy.close();
    throw error;
  }
}
