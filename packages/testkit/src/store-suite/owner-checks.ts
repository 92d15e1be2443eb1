import assert from "node:assert/strict";
import type { SessionEvent } from "@turnwise/core";
import {
  all,
  type Checks,
  command,
  fold,
  IN_TURN,
  Owner,
  opened,
  output,
  said,
  started,
  take,
  type Unstamped,
  withDriver,
} from "./harness.ts";
import { randomEvents } from "./random-events.ts";

function describe(event: SessionEvent): string {
  const subject = "itemId" in event ? event.itemId : "turnId" in event ? event.turnId : "";
  const result = "status" in event ? event.status : "outcome" in event ? event.outcome : "";
  return `${event.type} ${subject} ${result}`.replace(/\s+/g, " ").trim();
}

// Closing a store under a running session drops its lease and writes nothing, just as the death of its process does.
export const ownerChecks: Checks = {
  async "gives a session one owner, and names it to the rest"(open) {
    const stores = await Promise.all(["a", "b", "c"].map((name) => open({ owner: `server-${name}` })));
    for (const request of [{}, { reopen: "s" }]) {
      const tries = await Promise.allSettled(stores.map((store) => Owner.open(store, "s", request)));
      const winners = tries.flatMap((each) => (each.status === "fulfilled" ? [each.value] : []));
      assert.equal(winners.length, 1);
      const name = stores[tries.findIndex(({ status }) => status === "fulfilled")]?.owner as string;
      for (const each of tries) {
        if (each.status === "rejected")
          assert.ok(each.reason.code === "conflict" && each.reason.message.includes(name));
      }
      await winners[0]?.emit(opened());
      await winners[0]?.close();
    }
    const store = await open();
    await assert.rejects(Owner.open(store, "s"), { code: "conflict" });
    await assert.rejects(Owner.open(store, "s", { reopen: "s", agent: "other" }), { code: "invalid_argument" });
    await assert.rejects(Owner.open(store, "t", { reopen: "t" }), { code: "not_found" });
  },

  async "recovers a dead owner's session exactly once, children first"(open) {
    const store = await open({ owner: "the-dead-one" });
    const readers = await Promise.all([open(), open(), open()]);
    const owner = await Owner.begin(store, "s");
    const child = { threadId: "child", turnId: "run" };
    const options = [{ id: "yes", kind: "allow" as const, label: "Yes" }];
    await owner.emit(
      { type: "session.activity", idle: false },
      command("c"),
      started("sub", { kind: "subagent", description: "look", background: true, threadId: "child" }),
      { type: "thread.added", threadId: "child", parentItemId: "sub" },
      { type: "turn.started", ...child, origin: "parent" },
      command("inner", child),
      { type: "request.opened", request: { id: "r", threadId: "child", kind: "approval", title: "make", options } },
      { type: "prompt.queued", prompt: { id: "p", parts: [] } },
    );
    await owner.emit(output("c", "so far"));
    await store.close();

    await Promise.all(readers.flatMap((reader) => [reader.list(), reader.page("s"), reader.get("s")]));
    const log = await all(readers[0].events("s"));
    assert.deepEqual(log.slice(owner.seen.length).map(describe), [
      "request.closed cancelled",
      "prompt.dequeued",
      "item.ended inner interrupted",
      "turn.ended run interrupted",
      "item.ended c interrupted",
      "item.ended sub interrupted",
      "turn.ended turn interrupted",
      "session.activity",
      "session.closed",
    ]);
    const snapshot = await readers[1].snapshot("s");
    assert.deepEqual(snapshot, fold(log).snapshot());
    assert.ok(snapshot.error?.code === "owner_lost" && snapshot.error.message.includes("the-dead-one"));
  },

  async "shows a follower and a filtered list that the owner has died"(open) {
    const [store, other] = [await open(), await open()];
    await Owner.begin(store, "listed");
    const owner = await Owner.begin(store, "s");
    const types: string[] = [];
    for await (const event of other.follow("s")) {
      if (types.push(event.type) === owner.seen.length) await store.close();
    }
    assert.deepEqual(types.slice(2), ["turn.ended", "session.closed"]);
    assert.equal((await other.list({ status: "closed" })).sessions.length, 2);
  },

  async "resumes after a death at any point, with nothing left running"(open) {
    const next = await open();
    for (const count of [1, 90, 500]) {
      const store = await open();
      const id = `s${count}`;
      const dead = await Owner.open(store, id);
      const source = randomEvents(count);
      await dead.emit(take(source, count));
      await dead.emit(take(source, 10));
      await store.close();
      const owner = await Owner.open(next, id, { reopen: id });
      const { previous } = owner.journal;
      assert.deepEqual(
        [previous?.status, previous?.requests, previous?.queue, previous?.idle],
        ["closed", [], [], true],
      );
      assert.ok(!JSON.stringify(previous).includes('"status":"running"'));
      await owner.emit(opened(), { type: "turn.started", ...IN_TURN, origin: "user" }, said("again", "hello"));
      const log = await all(next.events(id));
      assert.deepEqual(log.slice(0, dead.seen.length), dead.seen);
      assert.deepEqual(await next.snapshot(id), fold(log).snapshot());
    }
  },

  async "fences off a former owner that wakes up"(open) {
    const [store, other] = [await open(), await open()];
    const former = await Owner.begin(store, "s");
    const impatient = withDriver(other, { isLeased: async () => false });
    const owner = await Owner.open(impatient, "s", { reopen: "s" });
    await owner.emit(opened());
    await former.emit(said("a", "too late"));
    await former.journal.close();
    assert.deepEqual([former.failure?.code, former.seen.length], ["owner_lost", 2]);
    await owner.emit(said("b", "in time"));
    assert.deepEqual(await store.snapshot("s"), owner.state.snapshot());
    assert.equal((await store.get("s"))?.status, "open");
  },

  async "leaves nothing of a session that never began"(open) {
    const [store, other] = [await open(), await open()];
    await (await Owner.open(store, "closed")).journal.close();
    await Owner.open(store, "died");
    await store.close();
    assert.deepEqual(await other.list(), { sessions: [] });
  },

  async "forks a running session into a copy that has its own life"(open) {
    const store = await open();
    const original = await Owner.begin(store, "s", { resumeToken: "theirs" });
    await original.emit(said("a", "hello"), command("c"));
    const fork = await Owner.open(store, "copy", { reopen: "s", fork: true });
    assert.deepEqual([fork.journal.borrowed, fork.state.item("c")?.status], [true, "interrupted"]);
    await fork.emit(opened());
    await fork.close();
    assert.deepEqual(await store.snapshot("s"), original.state.snapshot());
    assert.deepEqual(await store.snapshot("copy"), fork.state.snapshot());
    assert.equal((await store.get("copy"))?.forkedFrom, "s");

    // Until the agent gives the copy a token of its own, to resume it would continue the original's conversation.
    for (const borrowed of [true, false]) {
      const again = await Owner.open(store, "copy", { reopen: "copy" });
      assert.equal(again.journal.borrowed, borrowed);
      await again.emit(opened({ resumeToken: "its own" }));
      await again.close();
    }
  },

  async "gives a fork its original's user and metadata, and none of its waiting prompts"(open) {
    const store = await open();
    const original = await Owner.begin(store, "s", { user: "ann", metadata: { team: "a" } });
    const error = { code: "aborted", message: "Interrupted." };
    await original.emit(
      ["unsent", "queued"].map((id) => ({ type: "prompt.queued" as const, prompt: { id, parts: [] } })),
      { type: "prompt.dequeued", promptId: "unsent", error, unsent: true },
    );
    for (const [id, user] of [["ofRunning"], ["ofClosed", "bob"]] as [string, string?][]) {
      const fork = await Owner.open(store, id, { reopen: "s", fork: true });
      assert.deepEqual([fork.state.queue, fork.state.unsent, fork.state.status], [[], [], "closed"]);
      await fork.emit(opened(user ? { user } : {}));
      const summary = await store.get(id);
      assert.deepEqual([summary?.user, summary?.metadata], [user ?? "ann", { team: "a" }]);
      assert.deepEqual(await store.snapshot(id), fold(await all(store.events(id))).snapshot());
      if (user) break;
      await original.emit({ type: "prompt.dequeued", promptId: "queued", error, unsent: true });
      await original.close();
    }
    assert.equal((await store.snapshot("s")).unsent?.length, 2);
    assert.equal((await store.prompt("s", "unsent"))?.unsent, true);
  },

  async "keeps a fork whole when its original is deleted"(open) {
    const store = await open();
    const original = await Owner.open(store, "original");
    const source = randomEvents(4);
    for (const count of [1500, 30, 5]) await original.emit(take(source, count));
    const fork = await Owner.open(store, "copy", { reopen: "original", fork: true });
    await fork.emit(opened());
    await Promise.all([fork.close(), original.close()]);
    await store.delete("original");
    const log = await all(store.events("copy"));
    assert.deepEqual(log.slice(0, 1535), original.seen.slice(0, 1535));
    assert.deepEqual(await store.snapshot("copy"), fold(log).snapshot());
    const found = await Promise.all(["copy", "original"].map((search) => store.list({ search })));
    assert.deepEqual(
      found.map(({ sessions }) => sessions.length),
      [1, 0],
    );
  },

  async "hands a session over to another agent, or leaves it as it was"(open) {
    const store = await open();
    await (await Owner.begin(store, "s", { resumeToken: "theirs", user: "ann" })).close();
    const before = await store.get("s");
    const request = { reopen: "s", agent: "next", handOver: true };
    await (await Owner.open(store, "s", request)).journal.close();
    await (await Owner.open(store, "copy", { ...request, fork: true })).journal.close();
    assert.deepEqual((await store.list()).sessions, [before]);

    for (const id of ["copy", "s"]) {
      const owner = await Owner.open(store, id, { ...request, fork: id === "copy" });
      await owner.emit({ ...opened({ agent: "next" }), handOver: true } as Unstamped);
      await owner.close();
      const summary = await store.get(id);
      assert.deepEqual([summary?.agent, summary?.resumable, summary?.user], ["next", false, "ann"]);
      assert.deepEqual(await store.snapshot(id), owner.state.snapshot());
    }
  },
};
