import assert from "node:assert/strict";
import { type Item, SessionState, type Snapshot } from "@turnwise/core";
import type { Page } from "@turnwise/core/store";
import { type Checks, command, ended, IN_TURN, Owner, output, said, started, take } from "./harness.ts";
import { randomEvents } from "./random-events.ts";

function itemsOf(snapshot: Snapshot): Item[] {
  return snapshot.threads.flatMap(({ turns }) => turns.flatMap(({ items }) => items));
}

function idsOf({ snapshot }: Page): string[] {
  return itemsOf(snapshot).map(({ id }) => id);
}

export const pageChecks: Checks = {
  async "pages from the end, and what runs always comes along"(open) {
    const store = await open();
    const owner = await Owner.begin(store, "s");
    await owner.emit(command("server"), output("server", "up"), ...["a", "b", "c", "d", "e"].map((id) => said(id, id)));
    const last = await store.page("s", { limit: 2 });
    const middle = await store.page("s", { limit: 2, before: last.earlier });
    const first = await store.page("s", { limit: 2, before: middle.earlier });
    assert.deepEqual([first, middle, last].map(idsOf), [
      ["server", "a"],
      ["server", "b", "c"],
      ["server", "d", "e"],
    ]);
    assert.equal(first.earlier, undefined);
    await assert.rejects(store.page("s", { before: "nonsense" }), { code: "invalid_argument" });
    await assert.rejects(store.page("s", { limit: 0 }), { code: "invalid_argument" });
  },

  async "gives pages that add up to the session, in its order"(open) {
    const store = await open();
    for (let seed = 10; seed < 13; seed++) {
      const owner = await Owner.open(store, `s${seed}`);
      const source = randomEvents(seed);
      for (let round = 0; round < 8; round++) await owner.emit(take(source, 100));
      const items = new Map<string, string>();
      const turns = new Map<string, string>();
      let before: string | undefined;
      do {
        const page = await store.page(`s${seed}`, { limit: 7, before });
        assert.equal(idsOf(page).length, page.positions.items.length);
        for (const [id, position] of page.positions.items) items.set(id, position);
        for (const [id, position] of page.positions.turns) turns.set(id, position);
        const abridged = new Set(page.abridged.map(({ itemId }) => itemId));
        for (const item of itemsOf(page.snapshot)) {
          if (!abridged.has(item.id)) assert.deepEqual(item, owner.state.item(item.id));
        }
        before = page.earlier;
      } while (before !== undefined);

      const whole = owner.state.snapshot();
      const rises = (positions: unknown[]): boolean =>
        positions.every((each, i) => each && `${positions[i - 1] ?? ""}` < `${each}`);
      assert.deepEqual([items.size, (await store.get(`s${seed}`))?.items], Array(2).fill(itemsOf(whole).length));
      assert.equal((await store.get(`s${seed}`))?.turns, whole.threads[0]?.turns.length);
      for (const thread of whole.threads) {
        assert.ok(rises(thread.turns.map(({ id }) => turns.get(id))));
        for (const turn of thread.turns) assert.ok(rises(turn.items.map(({ id }) => items.get(id))));
      }
    }
  },

  async "gives a page that a state can go on from"(open) {
    const [store, other] = [await open(), await open()];
    const owner = await Owner.open(store, "s");
    const source = randomEvents(20);
    const isRunning = ({ status }: Item): boolean => status === "running";
    for (let round = 0; round < 20; round++) {
      await owner.emit(take(source, 25));
      const { snapshot } = await other.page("s", { limit: 1 });
      const whole = owner.state.snapshot();
      assert.deepEqual({ ...snapshot, threads: [] }, { ...whole, threads: [] });
      const running = itemsOf(snapshot).filter(isRunning);
      assert.deepEqual(running, itemsOf(whole).filter(isRunning));

      const state = new SessionState({ snapshot });
      await owner.emit(take(source, 15));
      for await (const event of other.events("s", { after: snapshot.seq })) state.apply(event);
      for (const { id } of running) assert.deepEqual(state.item(id), owner.state.item(id));
    }
  },

  async "leaves long output out of a page, and gives it on demand"(open) {
    const store = await open();
    const owner = await Owner.begin(store, "s");
    const long = `${"😀".repeat(5000)}.`;
    await owner.emit(command("c"), output("c", long));
    assert.deepEqual((await store.page("s")).abridged, []);
    await owner.emit(ended("c"));
    for (const late of ["", "late", " and later"]) {
      await owner.emit(late ? output("c", late) : []);
      const { item } = await store.item("s", "c");
      assert.deepEqual(item, owner.state.item("c"));
      const page = await store.page("s");
      const [short] = itemsOf(page.snapshot);
      assert.ok(item.kind === "command" && short?.kind === "command");
      assert.deepEqual(page.abridged, [{ itemId: "c", bytes: Buffer.byteLength(item.output) }]);
      assert.ok(item.output.endsWith(short.output) && short.output.length <= 1024 && short.output.startsWith("😀"));
    }
    await assert.rejects(store.item("s", "other"), { code: "not_found" });
  },

  async "keeps the order of a long chain of items, each put before the last"(open) {
    const store = await open();
    const owner = await Owner.begin(store, "s");
    const chain = Array.from({ length: 1200 }, (_, index) => [
      { ...started(`${index}`, { kind: "assistant", text: "" }), ...(index > 0 && { before: `${index - 1}` }) },
      ended(`${index}`),
    ]);
    await owner.emit(...chain, { type: "turn.ended", ...IN_TURN, status: "completed" });
    assert.deepEqual(await store.snapshot("s"), owner.state.snapshot());
    assert.deepEqual(idsOf(await store.page("s", { limit: 3 })), ["2", "1", "0"]);
  },
};
