import assert from "node:assert/strict";
import type { ListOptions, Store } from "@turnwise/core/store";
import { type Checks, command, ended, Owner, opened, output, said } from "./harness.ts";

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
    ];
    for (const [options, ids] of cases)
      assert.deepEqual([options, (await idsOf(store, options)).sort()], [options, ids]);
  },
};
