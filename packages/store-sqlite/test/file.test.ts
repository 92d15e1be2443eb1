import { readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { openJournal } from "@turnwise/core/store";
import Database from "libsql";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { Database as Connections } from "../src/database.ts";
import { defaultStorePath, openSqliteStore } from "../src/index.ts";
import { Leases } from "../src/leases.ts";
import { MIGRATIONS, migrate } from "../src/schema.ts";
import { all, newFolder, newStore, said, write } from "./helpers.ts";

const SINK = { committed() {}, failed() {} };

function exec(path, sql) {
  const db = new Database(path);
  db.exec(sql);
  db.close();
}

async function filled() {
  const path = join(newFolder(), "sessions.db");
  const store = await openSqliteStore({ path });
  await write(store, { id: "kept" }, said("Hello"));
  await store.close();
  return path;
}

afterEach(() => vi.unstubAllEnvs());

test.runIf(process.platform === "linux")(
  "the default is in the data folder, with every file its owner's alone",
  async () => {
    const folder = newFolder();
    vi.stubEnv("HOME", folder);
    vi.stubEnv("XDG_DATA_HOME", "relative");
    expect(defaultStorePath()).toBe(join(folder, ".local/share/turnwise/sessions.db"));
    vi.stubEnv("XDG_DATA_HOME", folder);
    await openJournal(await newStore(defaultStorePath()), { id: "s", agent: "test" }, SINK);
    const names = readdirSync(folder, { recursive: true });
    expect(names).toEqual(expect.arrayContaining(["turnwise/sessions.db", "turnwise/sessions.db-wal"]));
    expect(names.filter((name) => statSync(join(folder, name)).mode & 0o077)).toEqual([]);
  },
);

test.each([
  ["a newer version's store", "PRAGMA user_version = 99", "unsupported", /newer turnwise.*version 99/],
  ["another program's database", "PRAGMA application_id = 7", "store_error", /another program's database/],
])("%s is refused and left as it is", async (_what, sql, code, message) => {
  const path = await filled();
  exec(path, `${sql}; PRAGMA wal_checkpoint(TRUNCATE)`);
  const before = readFileSync(path);
  await expect(openSqliteStore({ path })).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
  expect([readFileSync(path).equals(before), statSync(`${path}-wal`, { throwIfNoEntry: false })?.size ?? 0]).toEqual([
    true,
    0,
  ]);
});

test("a session in a newer format is refused", async () => {
  const path = await filled();
  exec(path, "UPDATE sessions SET data = json_set(data, '$.format', 99)");
  await expect((await newStore(path)).snapshot("kept")).rejects.toMatchObject({ code: "unsupported" });
});

test("a migration runs once, however many open the store, and one that fails changes nothing", async () => {
  const path = await filled();
  const connections = [new Connections(path), new Connections(path)];
  const leases = new Leases(`${path}-owners`);
  const next = [...MIGRATIONS, "ALTER TABLE sessions ADD COLUMN note TEXT"];
  await expect(migrate(connections[0].writer, leases, [...next, "NONSENSE"])).rejects.toMatchObject({
    code: "store_error",
  });
  expect(await (await newStore(path)).get("kept")).toMatchObject({ preview: "Hello" });
  await Promise.all(connections.map((db) => migrate(db.writer, leases, next)));
  expect(await connections[0].writer.all("SELECT id, note, user_version FROM sessions, pragma_user_version")).toEqual([
    ["kept", null, next.length],
  ]);
  await Promise.all(connections.map((db) => db.close()));
});

test("a log with a hole is reported, and not read past", async () => {
  const path = await filled();
  exec(path, "DELETE FROM events WHERE seq = 3");
  const store = await newStore(path);
  for (const events of [store.events("kept"), store.follow("kept")]) {
    await expect(all(events)).rejects.toMatchObject({
      code: "store_error",
      message: expect.stringContaining("damaged"),
    });
  }
});

test("a deleted session gives its space back, and its words are gone from the file", async () => {
  const path = await filled();
  const { size } = statSync(path);
  const store = await openSqliteStore({ path });
  await write(store, { id: "gone" }, said("swordfish ".repeat(40), 500));
  await write(store, { id: "later" }, said("Hello"));
  await store.delete("gone");
  await store.close();
  expect(statSync(path).size).toBeLessThan(size * 2);
  expect(readFileSync(path).includes("swordfish")).toBe(false);
});

test("a session is indexed and deleted whole while others commit without a pause", async () => {
  const path = await filled();
  const store = await openSqliteStore({ path });
  let [written, busy] = [0, true];
  const writers = Array.from({ length: 20 }, async () => {
    while (busy) await write(store, { id: `other-${written++}` }, said("Hello"));
  });
  await write(store, { id: "gone" }, said("swordfish", 50));
  await write(store, { id: "stays" }, said("marlin", 50));
  await store.delete("gone");
  busy = false;
  await Promise.all(writers);
  await store.close();
  const db = new Database(path);
  onTestFinished(() => db.close());
  const counts = `SELECT (SELECT count(*) FROM sessions), total(search = 'swordfish'), total(search = 'marlin'),
    total(search IS NOT NULL AND entry IS NULL) FROM parts`;
  expect(db.prepare(counts).raw().get()).toEqual([written + 2, 0, 50, 0]);
});

test("a write waits for another process's lock, and the event loop doesn't", async () => {
  const path = await filled();
  const [store, other] = [await newStore(path), new Database(path)];
  other.exec("BEGIN IMMEDIATE");
  const writing = write(store, { id: "patient" }, said("Hello"));
  for (let i = 0; i < 20; i++) {
    await new Promise((resolve) => setImmediate(resolve));
    expect((await store.list()).sessions).toHaveLength(1);
  }
  other.exec("COMMIT");
  other.close();
  await writing;
  expect(await store.get("patient")).toMatchObject({ status: "closed" });
});

test.skipIf(process.platform === "win32")("an owner is seen by a process that names the file by a link", async () => {
  const [path, link] = [await filled(), join(newFolder(), "link.db")];
  symlinkSync(path, link);
  await openJournal(await newStore(path), { id: "kept", reopen: "kept", agent: "test" }, SINK);
  await expect((await newStore(link)).delete("kept")).rejects.toMatchObject({ code: "conflict" });
});

test("a streamed reply takes under four times its text, and a fork shares its deltas", async () => {
  const path = await filled();
  const empty = statSync(path).size;
  const text = readFileSync(new URL("../../../docs/storage.md", import.meta.url), "utf8");
  const [opened, started, { item, ...on }, ...ending] = said("");
  const deltas = text
    .match(/.{1,4}/gs)
    .map((text, i) => ({ ...on, type: "item.delta", field: "text", text, at: 1e12 + i * 20 }));
  const sizeAfter = async (request, events) => {
    const store = await openSqliteStore({ path });
    await write(store, request, events);
    await store.close();
    const db = new Database(path);
    const [packed] = db.prepare("SELECT sum(length(data)) FROM packs").raw().get();
    db.close();
    return { file: statSync(path).size - empty, packed };
  };
  const reply = [
    { ...on, item: { ...item, kind: "assistant", status: "running" } },
    ...deltas,
    { ...on, type: "item.ended", status: "completed" },
  ];
  const original = await sizeAfter({ id: "s" }, [opened, started, ...reply, ...ending]);
  expect(original.file).toBeLessThan(text.length * 4);
  const forked = await sizeAfter({ id: "copy", reopen: "s", fork: true }, [opened, ending[1]]);
  expect(forked.packed).toBeLessThan(original.packed + 1000);

  const store = await newStore(path);
  await Promise.all([store.delete("s"), store.delete("copy")]);
  await store.close();
  expect(statSync(path).size).toBeLessThanOrEqual(empty + 8192);
});

test("the followers of idle sessions read nothing while they wait", async () => {
  const path = await filled();
  const [store, other] = [await newStore(path), await newStore(path)];
  const journal = await openJournal(store, { id: "kept", reopen: "kept", agent: "test" }, SINK);
  const watching = vi.spyOn(other.driver, "watchLease");
  const reads = vi.spyOn(other.driver, "read");
  vi.useFakeTimers({ toFake: ["setTimeout", "setInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const following = all(other.follow("kept"));
  await vi.waitUntil(() => watching.mock.calls.length > 0, { timeout: 30_000 });
  const before = reads.mock.calls.length;
  await vi.advanceTimersByTimeAsync(60_000);
  // One change from before the follower began may still wake it.
  expect(reads.mock.calls.length - before).toBeLessThanOrEqual(1);
  vi.useRealTimers();
  await Promise.all([journal.close(), other.close()]);
  expect(await following).toHaveLength(5);
});
