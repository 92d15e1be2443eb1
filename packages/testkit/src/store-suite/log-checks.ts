import assert from "node:assert/strict";
import { all, type Checks, command, fold, IN_TURN, Owner, opened, output, said, take, withDriver } from "./harness.ts";
import { randomEvents } from "./random-events.ts";

export const logChecks: Checks = {
  async "shows another process what the log folds to, after every commit"(open) {
    const [store, other] = [await open(), await open()];
    for (let seed = 0; seed < 4; seed++) {
      const owner = await Owner.open(store, `s${seed}`);
      const source = randomEvents(seed);
      for (let round = 0; round < 30; round++) {
        await owner.emit(take(source, [1, 2, 7, 60, 3][round % 5] as number));
        assert.deepEqual(await other.snapshot(`s${seed}`), owner.state.snapshot());
      }
      assert.deepEqual(await all(other.events(`s${seed}`)), owner.seen);
    }
  },

  async "gives the same events from any seq once a long session has closed"(open) {
    const store = await open();
    const owner = await Owner.open(store, "s");
    const source = randomEvents(5);
    for (const count of [3, 900, 1, 40, 700, ...Array(25).fill(40)]) await owner.emit(take(source, count));
    await owner.close();
    await store.close();
    const later = await open();
    for (const after of [0, 2, 3, 902, 903, 944, 2000, owner.seen.length - 1]) {
      assert.equal(JSON.stringify(await all(later.events("s", { after }))), JSON.stringify(owner.seen.slice(after)));
    }
    assert.deepEqual(await later.snapshot("s"), owner.state.snapshot());
  },

  async "keeps NULs and lone surrogates, in text and in ids"(open) {
    const store = await open();
    const text = "a\0b\ud800c\udfff\\u0000";
    const owner = await Owner.begin(store, "s", { title: text, cwd: text, agentSessionId: text });
    await owner.emit(said("\0a", text, "user"), said("\0b", "\ud800"), said("\ud800", "x"), said("\ud801", "y"));
    await owner.close();
    assert.deepEqual(await store.snapshot("s"), owner.state.snapshot());
    const { sessions } = await store.list({ cwd: text, agentSessionId: text, search: "a\0b" });
    assert.deepEqual(
      sessions.map(({ title, preview }) => [title, preview]),
      [[text, text]],
    );
  },

  async "commits a burst as a group, and tells of it only afterwards"(open) {
    const plain = await open();
    let [writes, durable] = [0, 0];
    const store = withDriver(plain, {
      async write(change) {
        const written = await plain.driver.write(change);
        writes++;
        durable += change.events.length;
        return written;
      },
    });
    const owner = await Owner.begin(store, "s");
    const early: number[] = [];
    owner.state.subscribe(({ seq }) => seq > durable && early.push(seq));
    writes = 0;
    await owner.emit(command("c"), Array(1000).fill(output("c", "x")));
    assert.deepEqual([writes, early, owner.seen.length], [1, [], 1003]);
  },

  async "reads on from a seq, and refuses one that the log has not reached"(open) {
    const store = await open();
    const owner = await Owner.begin(store, "s");
    await owner.emit(command("c"), Array(1200).fill(output("c", "x")));
    for (const after of [0, 1, 691, 1203]) {
      assert.deepEqual(await all(store.events("s", { after })), owner.seen.slice(after));
    }
    for (const after of [1204, -1, 0.5]) {
      await assert.rejects(all(store.events("s", { after })), { code: "invalid_argument" });
      await assert.rejects(all(store.follow("s", { after })), { code: "invalid_argument" });
    }
  },

  async "lets another process follow to the end, with no gap or repeat"(open) {
    const [store, other] = [await open(), await open()];
    const owner = await Owner.open(store, "s");
    const source = randomEvents(9);
    await owner.emit(take(source, 20));
    const followed = all(other.follow("s", { after: 5 }));
    for (let round = 0; round < 20; round++) await owner.emit(take(source, 40));
    await owner.close();
    assert.deepEqual(await followed, owner.seen.slice(5));
  },

  async "wakes a watcher in another process"(open) {
    const [store, other] = [await open(), await open()];
    const owner = await Owner.begin(store, "s");
    let wake = (): void => {};
    const stop = other.driver.watch("s", () => wake());
    for (let round = 0; round < 3; round++) {
      const woken = new Promise<void>((resolve) => {
        wake = resolve;
      });
      await Promise.all([woken, owner.emit(said(`${round}`, "hello"))]);
    }
    stop();
    assert.equal((await other.get("s"))?.items, 3);
  },

  async "follows across a resume when asked to, until aborted, deleted or closed"(open) {
    const [store, other] = [await open(), await open()];
    await (await Owner.begin(store, "s")).close();
    const abort = new AbortController();
    const events = other.follow("s", { after: 4, forever: true, signal: abort.signal })[Symbol.asyncIterator]();
    const next = events.next();
    const owner = await Owner.open(store, "s", { reopen: "s" });
    await owner.emit(opened());
    assert.deepEqual((await next).value, owner.seen[0]);
    const last = events.next();
    abort.abort();
    assert.equal((await last).done, true);
    await owner.close();

    const untilClosed = all(other.follow("s", { forever: true }));
    await other.get("s");
    await other.close();
    await untilClosed;
    const untilDeleted = assert.rejects(all(store.follow("s", { forever: true })), { code: "not_found" });
    await store.delete("s");
    await untilDeleted;
  },

  async "remembers what became of each prompt"(open) {
    const store = await open();
    const owner = await Owner.begin(store, "s");
    const prompt = { id: "p", parts: [{ type: "text" as const, text: "hello" }] };
    await owner.emit({ type: "prompt.queued", prompt });
    assert.deepEqual(await store.prompt("s", "p"), prompt);
    await owner.emit({ type: "prompt.dequeued", promptId: "p", turnId: IN_TURN.turnId });
    assert.deepEqual(await store.prompt("s", "p"), { ...prompt, turnId: IN_TURN.turnId });
    assert.equal(await store.prompt("s", "other"), undefined);
  },

  async "deletes one session whole, and frees its id"(open) {
    const store = await open();
    const [kept, doomed] = [await Owner.begin(store, "kept"), await Owner.begin(store, "s")];
    await doomed.emit(said("a", "hello"));
    await assert.rejects(store.delete("s"), { code: "conflict" });
    await doomed.close();
    const before = await store.get("s");
    await store.delete("s");
    assert.equal(await store.get("s"), undefined);
    for (const call of [store.delete, store.snapshot, store.page])
      await assert.rejects(call("s"), { code: "not_found" });

    const again = await Owner.begin(store, "s");
    assert.deepEqual(await store.snapshot("s"), fold(again.seen).snapshot());
    assert.notEqual((await store.get("s"))?.logId, before?.logId);
    assert.deepEqual(await all(store.events("kept")), kept.seen);
  },

  async "takes any plain text as an id, and refuses the rest"(open) {
    const store = await open();
    for (const id of ["__proto__", "a'; DROP TABLE sessions; --", "../é 😀", "A", "a", "😀".repeat(100)]) {
      await (await Owner.begin(store, id)).close();
      assert.equal((await store.get(id))?.id, id);
    }
    for (const id of ["", "a\0", "\ud800", "\u001b[2J", "x".repeat(201)]) {
      await assert.rejects(Owner.open(store, id), { code: "invalid_argument" });
      await assert.rejects(store.snapshot(id), { code: "not_found" });
    }
  },

  async "fails a session, and every call, once the store is closed"(open) {
    const store = await open();
    const owner = await Owner.begin(store, "s");
    await store.close();
    await owner.emit(said("a", "lost"));
    assert.deepEqual([owner.failure?.code, owner.seen.length], ["store_error", 2]);
    await owner.journal.close();
    await assert.rejects(store.list(), { code: "store_error", message: /closed/ });
  },
};
