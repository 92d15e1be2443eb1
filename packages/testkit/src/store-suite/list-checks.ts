import assert from "node:assert/strict";
import type { ListOptions, Store } from "@turnwise/core/store";
import { all, type Checks, command, ended, fold, heard, IN_TURN, Owner, opened, output, said } from "./harness.ts";

async function idsOf(store: Store, options?: ListOptions): Promise<string[]> {
  return (await store.list(options)).sessions.map(({ id }) => id);
}

export const listChecks: Checks = {
  async "lists the last updated first, in pages, also when times are equal"(open) {
    const store = await open();
    assert.deepEqual(await store.list(), { sessions: [] });
    for (const [index, at] of [5, 9, 5, 5, 1].entries()) {
      const owner = await Owner.open(store, `s${index}`);
      owner.clock = at;
      await owner.emit(opened());
    }
    const ids: string[] = [];
    let cursor: string | undefined;
    do {
      const { sessions, next } = await store.list({ limit: 2, cursor });
      ids.push(...sessions.map(({ id }) => id));
      cursor = next;
    } while (cursor !== undefined);
    assert.deepEqual([ids[0], ids.slice(1, 4).sort(), ids.slice(4)], ["s1", ["s0", "s2", "s3"], ["s4"]]);
    for (const bad of [{ cursor: "nonsense" }, { limit: 1001 }, { limit: Number.NaN }]) {
      await assert.rejects(store.list(bad), { code: "invalid_argument" });
    }
  },

  async "sums a session up, with its size and not its output"(open) {
    const store = await open({ owner: "https://one.example" });
    const owner = await Owner.begin(store, "s", { title: "Tests", agentSessionId: "theirs", resumeToken: "token" });
    await owner.emit(said("p", "Fix it", "user"), command("c"), output("c", "é".repeat(9000)), ended("c"));
    assert.equal((await store.get("s"))?.owner?.name, "https://one.example");
    await owner.close();
    const [summary] = (await store.list()).sessions;
    assert.deepEqual(summary, {
      id: "s",
      logId: summary?.logId,
      agent: "test",
      agentSessionId: "theirs",
      cwd: "/project",
      title: "Tests",
      preview: "Fix it",
      status: "closed",
      idle: true,
      resumable: true,
      createdAt: owner.seen[0]?.at,
      updatedAt: owner.seen.at(-1)?.at,
      seq: 9,
      turns: 1,
      items: 2,
      pendingRequests: 0,
      bytes: Buffer.byteLength(owner.seen.map((event) => JSON.stringify(event)).join("")),
    });
  },

  async "searches titles, folders, prompts and replies, as plain words in any case"(open) {
    const store = await open();
    const one = await Owner.begin(store, "one", { title: "Überholen", cwd: "/srv/shop", agent: "other" });
    await one.emit(said("p", 'Is 100% of C:\\dir\n"ΟΔΟΣ" there?', "user"), said("r", "It is in the Ledger."));
    await one.close();
    await (await Owner.begin(store, "two", { agentSessionId: "theirs" })).emit(said("r", "The ledger has 1000 rows."));
    const cases: [ListOptions, string[]][] = [
      [{ search: "LEDGER" }, ["one", "two"]],
      [{ search: " " }, ["one", "two"]],
      [{ search: "überholen  ledger shop" }, ["one"]],
      [{ search: 'c:\\dir "οδοσ"' }, ["one"]],
      [{ search: "100%" }, ["one"]],
      [{ search: "l_dger" }, []],
      [{ search: "assistant" }, []],
      [{ search: "rows shop" }, []],
      [{ search: "ledger", agent: "other" }, ["one"]],
      [{ agentSessionId: "theirs" }, ["two"]],
      [{ cwd: "/srv/shop" }, ["one"]],
      [{ status: "open" }, ["two"]],
      [{ search: "OTHER" }, ["one"]],
      [{ search: "edge ws" }, ["two"]],
      [{ search: "?" }, ["one"]],
    ];
    for (const [options, ids] of cases)
      assert.deepEqual([options, (await idsOf(store, options)).sort()], [options, ids]);
  },

  async "finds any piece of a word among many sessions, and not what was rewound"(open) {
    const store = await open();
    for (let n = 0; n < 12; n++) {
      const owner = await Owner.begin(store, `s${n}`, { title: `Title${n}x` });
      const common = Array.from({ length: n < 2 ? 200 : 1 }, (_, i) => said(`${i}`, `always ${n < 2 ? "early" : ""}`));
      await owner.emit(...common, said("r", `<${n}>a"b 数据库${n}号`));
      await owner.close();
    }
    await store.close();
    const later = await open();
    const ids = async (search: string, limit = 50): Promise<string[]> => (await idsOf(later, { search, limit })).sort();
    for (const search of ["<7>", '7>a"b', "7号", "库7", "tle7x", "s7", "lway 7>"])
      assert.deepEqual(await ids(search), ["s7"]);
    assert.deepEqual([(await ids("always", 1)).length, (await ids("库")).length], [1, 12]);
    assert.deepEqual([(await ids("early", 1)).length, await ids("early always")], [1, ["s0", "s1"]]);
    assert.deepEqual(await ids("alwaysearly"), []);

    const again = await Owner.open(later, "s7", { reopen: "s7" });
    await again.emit(opened({ title: "Another" }), {
      type: "turns.rewound",
      threadId: IN_TURN.threadId,
      turnIds: ["turn"],
    });
    assert.deepEqual([await ids("<7>"), await ids("title7"), await ids("another")], [[], [], ["s7"]]);
  },

  async "quotes what a search found"(open) {
    const store = await open();
    const owner = await Owner.begin(store, "s", { title: "The Ledger" });
    await owner.emit(said("p", `${"İ ".repeat(60)}find the\n Needle ${"in hay ".repeat(40)}`, "user"));
    const snippetOf = async (search?: string): Promise<string | undefined> =>
      (await store.list({ search })).sessions[0]?.snippet;
    assert.deepEqual([await snippetOf("ledger"), await snippetOf()], ["The Ledger", undefined]);
    // A driver with no index need not say which message it found.
    if (!store.driver.search) return;
    assert.match((await snippetOf("needle")) ?? "", /^…[İ ]{20,40}find the Needle in hay/);
  },

  async "lists a user's sessions, and those with given metadata"(open) {
    const store = await open();
    const totals = { inputTokens: 3, outputTokens: 2, ms: 1, toolCalls: 0 };
    for (let n = 0; n < 9; n++) {
      const info = { user: n % 4 === 0 ? "ann\0" : "ann", metadata: { team: `${n % 2}`, n: `${n}` }, totals };
      const owner = await Owner.open(store, `s${n}`);
      owner.clock = n * 10;
      await owner.emit(opened(n === 8 ? {} : info));
      if (n === 4) await owner.emit({ type: "session.updated", patch: { metadata: { team: "new" } } });
    }
    const first = await store.list({ user: "ann\0", limit: 1 });
    const { id, user, metadata } = first.sessions[0] ?? {};
    assert.deepEqual([id, user, metadata, first.sessions[0]?.totals], ["s4", "ann\0", { team: "new" }, totals]);
    const second = await store.list({ user: "ann\0", limit: 1, cursor: first.next });
    assert.deepEqual([second.sessions.map(({ id }) => id), second.next], [["s0"], undefined]);
    const cases: [ListOptions, string[]][] = [
      [{ user: "ann", metadata: { team: "0" } }, ["s6", "s2"]],
      [{ metadata: { team: "0" } }, ["s6", "s2", "s0"]],
      [{ metadata: { team: "1", n: "3" } }, ["s3"]],
      [{ metadata: { team: "0", n: "3" } }, []],
      [{ user: "" }, []],
      [{ user: "ann", search: "s0" }, []],
    ];
    for (const [options, ids] of cases) assert.deepEqual([options, await idsOf(store, options)], [options, ids]);
  },

  async "renames a session that no process runs"(open) {
    const store = await open();
    const owner = await Owner.begin(store, "s", { title: "Before" });
    await assert.rejects(async () => store.update?.("s", { title: "After" }), { code: "conflict" });
    await owner.close();
    const summary = await store.update?.("s", { title: "After" });
    assert.deepEqual([summary?.title, summary?.status, summary?.owner], ["After", "closed", undefined]);
    assert.deepEqual(await store.snapshot("s"), fold(await all(store.events("s"))).snapshot());
    assert.deepEqual([await idsOf(store, { search: "after" }), await idsOf(store, { search: "before" })], [["s"], []]);
    await assert.rejects(async () => store.update?.("other", { title: "" }), { code: "not_found" });
  },

  async "tells of a session that is added, changed or deleted"(open) {
    const store = await open();
    const watcher = store.driver.watchAll ? await open() : store;
    const hasStatus = (status?: string): Promise<void> =>
      heard(watcher, "s", async () => (await watcher.get("s"))?.status === status);
    const [, owner] = await Promise.all([hasStatus("open"), Owner.begin(store, "s")]);
    await Promise.all([hasStatus("closed"), owner.close()]);
    const { logId } = (await store.get("s")) ?? {};
    const freed: unknown[] = [];
    store.onDelete?.(async (session) => freed.push(session.logId, await store.get("s")));
    await Promise.all([hasStatus(undefined), store.delete("s")]);
    assert.deepEqual(freed, [logId, undefined]);
  },
};
