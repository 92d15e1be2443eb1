import { execFile, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, readFileSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import Database from "libsql";
import { expect, onTestFinished, test } from "vitest";
import { expectOpensWhole } from "../../../test-fixtures/stores/check.ts";
import { openSqliteStore } from "../src/index.ts";
import { Leases } from "../src/leases.ts";
import { newFolder, newStore } from "./helpers.ts";

const V1 = new URL("../../../test-fixtures/stores/v1/", import.meta.url);
const CHILD = ["--import", "tsx", fileURLToPath(new URL("child.ts", import.meta.url))];
const IN_ROOT = { cwd: fileURLToPath(new URL("../../..", import.meta.url)) };

function firstFormat() {
  const path = join(newFolder(), "sessions.db");
  copyFileSync(new URL("sessions.db", V1), path);
  return path;
}

function connect(path) {
  const db = new Database(path);
  onTestFinished(() => db.close());
  return db;
}

test("a migration that is killed goes on at the next opening, shows its progress and shrinks the file", async () => {
  const path = firstFormat();
  const { size } = statSync(path);
  for (const steps of ["0", "2"]) {
    const child = spawn(process.execPath, [...CHILD, "migrate", path, steps], { ...IN_ROOT, stdio: "inherit" });
    expect((await once(child, "exit"))[0]).not.toBe(0);
  }
  const progress = [];
  await (await openSqliteStore({ path, onMigrate: ({ done, total }) => progress.push(done / total) })).close();
  expect([progress[0], progress.at(-1), progress.length > 2]).toEqual([0, 1, true]);
  expect(statSync(path).size).toBeLessThan(size);
  await expectOpensWhole(await newStore(path), V1);
});

test("a store is not migrated under a running owner", async () => {
  const path = firstFormat();
  const lease = new Leases(`${path}-owners`).take();
  connect(path).exec(`UPDATE sessions SET data = json_set(data, '$.lease', '${lease.token}') WHERE id = 'crashed'`);
  const before = readFileSync(path);
  await expect(openSqliteStore({ path })).rejects.toMatchObject({
    code: "conflict",
    message: expect.stringMatching(/"crashed" in example:1\. Close them/),
  });
  expect([readFileSync(path).equals(before), connect(path).prepare("PRAGMA user_version").raw().get()]).toEqual([
    true,
    [1],
  ]);
  await lease.release();
  await expectOpensWhole(await newStore(path), V1);
});

test("a process of the first format that has the store open can neither add a session nor take one for its own", async () => {
  const path = firstFormat();
  const earlier = connect(path);
  const heads = earlier.prepare("SELECT revision, data FROM sessions ORDER BY id").raw();
  const [[revision, data]] = heads.all();
  await newStore(path);
  expect(heads.all().filter(([now, head]) => now === revision || JSON.parse(head).format === 1)).toEqual([]);
  const insert =
    earlier.prepare(`INSERT INTO sessions (id, revision, recency, agent, agent_session_id, cwd, status, search, data)
    VALUES ('new', '', '', '', '', '', '', '', ?)`);
  expect(() => insert.run([data])).toThrow("a newer turnwise has upgraded it");
});

test("a follower learns that the owner's process was killed", async () => {
  const path = join(newFolder(), "sessions.db");
  const child = spawn(process.execPath, [...CHILD, "own", path], { ...IN_ROOT, stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  await once(child.stdout, "data");
  const seen = [];
  for await (const event of (await newStore(path)).follow("s")) if (seen.push(event) === 1) child.kill("SIGKILL");
  expect(seen.at(-1)).toMatchObject({ type: "session.closed", error: { code: "owner_lost" } });
});

const canMount = spawnSync("unshare", ["-rm", "mount", "-t", "tmpfs", "none", tmpdir()]).status === 0;

test.skipIf(!canMount)(
  "on a full disk a session can be deleted, and on a full or read-only one a store can be read",
  async () => {
    const args = ["-rm", process.execPath, ...CHILD, "disks", newFolder(), firstFormat()];
    const got = JSON.parse((await promisify(execFile)("unshare", args, IN_ROOT)).stdout);
    expect(got).toEqual({
      write: expect.stringMatching(/^store_error: .*disk is full/),
      deleteWhenFull: "ok",
      before: expect.toSatisfy((count) => count > 3),
      deleteWhenFilled: "ok",
      readWhenFilled: got.before - 1,
      readOnly: [got.before - 1, expect.stringMatching(/^store_error: .*(only for reading|readonly)/)],
      oldReadOnly: expect.toSatisfy((items) => items > 3),
    });
  },
);

test("a process that exits in the middle of a statement keeps its exit code", () => {
  const { status, stderr } = spawnSync(process.execPath, [...CHILD, "exit"], { ...IN_ROOT, encoding: "utf8" });
  expect({ status, stderr }).toEqual({ status: 7, stderr: "" });
});
