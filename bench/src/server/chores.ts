/** What else a store is asked to do while sessions stream. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Store } from "@turnwise/core/store";
import { conversation, TYPICAL } from "../stores/sessions.ts";
import { fork, record } from "../stores/setup.ts";

const PAUSE_MS = 300;

/** Fills the store, and gives the way to search it, fork a long session and delete the fork, in turn, while `busy`. */
export async function prepareChores(store: Store, sessions: number): Promise<(busy: () => boolean) => Promise<void>> {
  // For 200 sessions, about 100,000 events.
  await record(store, "long", conversation(0, { ...TYPICAL, turns: sessions }));
  for (let seed = 1; seed <= sessions; seed++) {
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
