import { readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { openJournal } from "@turnwise/core/store";
import Database from "libsql";
import { afterEach, expect, test, vi } from "vitest";
import { Database as Connections } from "../src/database.ts";
import { defaultStorePath, openSqliteStore } from "../src/index.ts";
import { Leases } from "../src/leases.ts";
import { MIGRATIONS, migrate } from "../src/schema.ts";
import { all, newFolder, newStore, write } from "./helpers.ts";

const SINK = { committed() {}, failed() {} };

function said(text, count = 1) {
  const where = { threadId: "root", turnId: "turn" };
  const info = { agent: "test", cwd: "/project", capabilities: [], configOptions: [], slashCommands: [] };
  const items = Array.from({ length: count }, (_, i) => ({ id: `${i}`, kind: "user", status: "completed", text }));
  return [
    { type: "session.opened", info },
    { type: "turn.started", ...where, origin: "user" },
    ...items.map((item) => ({ type: "item.started", ...where, itemId: item.id, item })),
    { type: "turn.ended", ...where, status: "completed" },
    { type: "session.closed" },
  ];
}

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
