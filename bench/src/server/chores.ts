/** What else a store is asked to do while sessions stream. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Store } from "@turnwise/core/store";
import { conversation, TYPICAL } from "../stores/sessions.ts";
import { fork, record } from "../stores/setup.ts";

const SESSIONS = 200;
const PAUSE_MS = 300;
/** About 100,000 events. */
const LONG = { ...TYPICAL, turns: 200 };

/** Fills the store, and gives the way to search it, fork a long session and delete the fork, in turn, while `busy`. */
export async function prepareChores(store: Store): Promise<(busy: () => boolean) => Promise<void>> {
  await record(store, "long", conversation(0, LONG));
  for (let seed = 1; seed <= SESSIONS; seed++) {
    await record(store, `old-${seed}`, conversation(seed, { ...TYPICAL, deltaLength: 1000 }));
  }
  const chores = [
    () => store.list({ search: "session wombat" }),
    () => fork(store, "long", "fork"),
    () => store.delete("fork"),
  ];
  return async (busy) => {
    while (busy()) {
      for (const chore of chores) await Promise.all([chore(), sleep(PAUSE_MS)]);
    }
  };
}
