/** What every later version must be able to do with a database in this folder. */
import { readFileSync } from "node:fs";
import { SessionState, eventSchema } from "@turnwise/core";
import { openJournal, type Store } from "@turnwise/core/store";
import { expect } from "vitest";

/** `expected.json` holds what the writers' subscribers saw. The owner of `crashed` died in the middle of a turn. */
export async function expectOpensWhole(store: Store, folder: URL): Promise<void> {
  const expected = JSON.parse(readFileSync(new URL("expected.json", folder), "utf8"));
  const { sessions } = await store.list();
  expect(sessions.map(({ id }) => id).sort()).toEqual(expected.map(({ id }) => id).sort());

  for (const { id, summary, events, snapshot } of expected) {
    const [log, state] = [[], new SessionState()];
    for await (const event of store.events(id)) {
      log.push(event);
      state.apply(eventSchema.parse(event));
    }
    expect(log.slice(0, events.length)).toEqual(events);
    const stored = await store.snapshot(id);
    expect(stored).toEqual(state.snapshot());
    expect(await store.get(id)).toMatchObject({ ...summary, status: "closed" });
    const { agent, user, metadata } = summary;
    const found = await store.list({ search: `${id} ${agent}`, user, metadata });
    expect(found.sessions.map((each) => each.id)).toContain(id);
    if (id === "crashed") expect(stored.error?.code).toBe("owner_lost");
    else expect(stored).toEqual(snapshot);

    const items = stored.threads.flatMap(({ turns }) => turns.flatMap((turn) => turn.items));
    for (const item of items) expect((await store.item(id, item.id)).item).toEqual(item);
    const paged = new Set<string>();
    let before: string | undefined;
    do {
      const page = await store.page(id, { limit: 5, before });
      for (const [itemId] of page.positions.items) paged.add(itemId);
      before = page.earlier;
    } while (before !== undefined);
    expect(paged).toEqual(new Set(items.map((item) => item.id)));

    const journal = await openJournal(store, { id, agent: summary.agent, reopen: id }, { committed() {}, failed() {} });
    journal.append({ type: "session.opened", info: stored.info, seq: stored.seq + 1, at: 0 });
    journal.append({ type: "session.closed", seq: stored.seq + 2, at: 0 });
    await journal.close();
    expect(await store.snapshot(id)).toEqual({ ...stored, seq: stored.seq + 2, error: undefined });
  }
  expect((await store.list({ search: "THREE words" })).sessions).toMatchObject([{ agent: "claude" }]);
}
