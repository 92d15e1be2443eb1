/** The CPU that open, idle sessions cost their owner and their followers, which have a store each in this process. */
import { setTimeout as sleep } from "node:timers/promises";
import { openJournal, type Store } from "@turnwise/core/store";
import type { Row } from "../measure.ts";
import { conversation, TYPICAL } from "../stores/sessions.ts";
import { type Kind, onEachStore, withStore } from "../stores/setup.ts";

const SESSIONS = 100;
/** V8 shrinks each heap once, some seconds after the work has stopped. That is no cost of waiting. */
const QUIET_MS = 20_000;

/** Resolves once the follower has caught up. It goes on until its store closes. */
async function openAndFollow(owner: Store, follower: Store, id: string): Promise<void> {
  const journal = await openJournal(owner, { id, agent: "claude" }, { committed() {}, failed: console.error });
  const [opened] = conversation(0, TYPICAL);
  if (opened) journal.append(opened);
  const events = follower.follow(id)[Symbol.asyncIterator]();
  await events.next();
  void events.next();
}

async function measure(kind: Kind, seconds: number): Promise<Row[]> {
  const place = await kind.create();
  const percent = await withStore(kind, place, (owner) =>
    withStore(kind, place, async (follower) => {
      for (let n = 0; n < SESSIONS; n++) await openAndFollow(owner, follower, `session-${n}`);
      await sleep(QUIET_MS);
      const before = process.cpuUsage();
      await sleep(seconds * 1000);
      const { user, system } = process.cpuUsage(before);
      return (user + system) / 1e4 / seconds;
    }),
  );
  const work = `${SESSIONS} idle sessions, each followed, ${kind.name}`;
  return [{ work, result: `${percent.toFixed(2)}% of a core`, target: "< 1%", met: percent < 1 }];
}

export default function storeIdle(args: string[]): Promise<Row[]> {
  return onEachStore(args, (kind) => measure(kind, args.includes("small") ? 8 : 30));
}
