/** What the tests do in a process of its own, which runs from source. It prints what came of it. */
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { appendFileSync, copyFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { openJournal } from "@turnwise/core/store";
import { openSqliteStore } from "../src/index.ts";
import { Thread } from "../src/thread.ts";
import { said, write } from "./events.ts";

const [job, place, argument] = process.argv.slice(2);
const mount = (...args) => execFileSync("mount", [...args, place]);
const codeOf = (promise) =>
  promise.then(
    () => "ok",
    ({ code, message }) => `${code}: ${message}`,
  );

function fillDisk() {
  try {
    for (;;) appendFileSync(join(place, "filler"), Buffer.alloc(4096));
  } catch {}
}

async function using(path, use) {
  const store = await openSqliteStore({ path });
  return use(store).finally(() => store.close());
}

const jobs = {
  async migrate() {
    let steps = Number(argument);
    await openSqliteStore({ path: place, onMigrate: () => steps-- === 0 && process.kill(process.pid, "SIGKILL") });
  },

  async own() {
    const store = await openSqliteStore({ path: place });
    const journal = await openJournal(store, { id: "s", agent: "test" }, { committed: () => console.log("open") });
    journal.append({ ...said("")[0], seq: 1, at: 0 });
    await new Promise(() => setInterval(() => {}, 1000));
  },

  async exit() {
    const thread = new Thread();
    const run = (sql) => thread.run({ connection: 0, path: ":memory:", statements: [{ sql, values: [] }] });
    await run("SELECT 1");
    void run("WITH RECURSIVE n (i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 3e6) SELECT count(*) FROM n");
    setTimeout(() => process.exit(7), 50);
  },

  async disks() {
    const [path, old, got] = [join(place, "a.db"), join(place, "old.db"), {}];
    const count = async (store) => (await store.list({ search: "hello" })).sessions.length;
    const long = () => said(`hello ${randomBytes(3000).toString("base64")}`, 20);
    mount("-t", "tmpfs", "-o", "size=100m", "tmpfs");
    // These two are written while there is room to index them.
    await using(path, async (store) => {
      for (const id of ["s0", "s1"]) await write(store, { id }, long());
    });
    mount("-o", "remount,size=6m");
    copyFileSync(argument, old);
    await using(path, async (store) => {
      for (let n = 2; (got.write ?? "ok") === "ok"; n++)
        got.write = await codeOf(write(store, { id: `s${n}` }, long()));
      got.deleteWhenFull = await codeOf(store.delete("s0"));
      got.before = await count(store);
    });
    fillDisk();
    got.deleteWhenFilled = await using(path, (store) => codeOf(store.delete("s1")));
    rmSync(`${path}-owners`, { recursive: true });
    fillDisk();
    got.readWhenFilled = await using(path, count);
    rmSync(join(place, "filler"));
    mount("-o", "remount,ro,bind");
    got.readOnly = await using(path, async (store) => [await count(store), await codeOf(store.delete("s2"))]);
    got.oldReadOnly = await using(old, async (store) => {
      const [{ id }] = (await store.list({ search: "three words" })).sessions;
      return (await store.page(id)).positions.items.length;
    });
    console.log(JSON.stringify(got));
  },
};

await jobs[job]();
