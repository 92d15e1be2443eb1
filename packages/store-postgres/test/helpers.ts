import { openJournal } from "@turnwise/core/store";
import { randomEvents } from "@turnwise/testkit/stores";
import pg from "pg";
import { onTestFinished, vi } from "vitest";
import { openPostgresStore } from "../src/index.ts";

export async function sql(url, text) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query({ text, rowMode: "array" }).finally(() => client.end())).rows;
}

export async function open(options) {
  const store = await openPostgresStore(options);
  onTestFinished(() => store.close());
  return store;
}

/** A running session. `emit` resolves when its events are committed, or the session has failed. */
export async function own(store) {
  const [events, owner] = [randomEvents(1), { seen: [], failure: undefined }];
  const sink = {
    committed: (batch) => owner.seen.push(...batch),
    failed: (failure) => Object.assign(owner, { failure }),
  };
  const journal = await openJournal(store, { id: "s", agent: "test" }, sink);
  const emit = (count) => {
    const goal = owner.seen.length + count;
    for (let i = 0; i < count; i++) journal.append(events.next().value);
    return vi.waitUntil(() => owner.failure ?? owner.seen.length === goal, { timeout: 50_000 });
  };
  await emit(20);
  return Object.assign(owner, { emit });
}
