import { execFile, spawnSync } from "node:child_process";
import { randomInt, randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { openPostgresStore } from "@turnwise/store-postgres";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { type Postgres, postgresMissing, startPostgres } from "@turnwise/testkit/stores";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { expectWhole, folder, HOST, seenIn, startHost } from "./durable/stage.ts";

const ROUNDS = Number(process.env.TURNWISE_ROUNDS ?? 200);
const ROUNDS_PER_SESSION = 5;
const HOSTS_AT_ONCE = 4;
const LONG = { timeout: 900_000 };
const PATIENT = { timeout: 60_000 };

async function open(where) {
  const store = await ("url" in where ? openPostgresStore(where) : openSqliteStore(where));
  onTestFinished(() => store.close());
  return store;
}

/**
 * Several hosts share the store. Each session is reopened by one host after another. Most are killed in mid-stream,
 * and some while they open the store or recover from the last kill. No host may end by itself, unless `excuse` matches
 * why, and then its round is run again.
 */
async function killRounds(where, total: number, excuse?: RegExp) {
  const [seen, name] = [new Map(), randomUUID()];
  let rounds = 0;
  const lane = async () => {
    while (rounds < total) {
      const id = `${name}-${rounds}`;
      rounds += ROUNDS_PER_SESSION;
      seen.set(id, []);
      for (let round = 0; round < ROUNDS_PER_SESSION; ) {
        const [file, early] = [join(folder, `${id}-${round}`), round === 2];
        const host = startHost({ store: where, id, seen: file, busyAfter: randomInt(1, 80) });
        await (early ? host.loaded : host.busy);
        await sleep(randomInt(early ? 80 : 10));
        const { code, stderr } = await host.kill();
        if (excuse?.test(stderr)) continue;
        expect({ code, stderr }).toEqual({ code: null, stderr: "" });
        seen.get(id).push(...seenIn(file));
        round++;
      }
    }
  };
  await Promise.all(Array.from({ length: HOSTS_AT_ONCE }, lane));
  return seen;
}

async function expectAllWhole(where, seen) {
  const store = await open(where);
  const isRecovered = async () => (await store.list({ status: "open" })).sessions.length === 0;
  await vi.waitUntil(isRecovered, PATIENT);
  for (const [id, events] of seen) await expectWhole(store, id, events);
  expect([...seen.values()].flat().length).toBeGreaterThan(seen.size * ROUNDS_PER_SESSION * 10);
}

describe("SQLite", () => {
  test(`${ROUNDS} kills lose nothing that a subscriber saw`, LONG, async () => {
    const where = { path: join(folder, "kills.db") };
    await expectAllWhole(where, await killRounds(where, ROUNDS));
  });

  /** Runs a host until its disk is full, and checks what it said and what is left at `path`. */
  async function expectFull(command, args, script, path, full) {
    const job = JSON.stringify({ store: { path: full }, id: "s" });
    const { stdout } = await promisify(execFile)(command, [...args, "-c", script, process.execPath, HOST, job], {
      maxBuffer: 2 ** 30,
    });
    const seen = stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(seen.at(-1)).toMatchObject({
      type: "session.closed",
      error: { code: "store_error", message: expect.stringMatching(/sessions\.db.*disk.* full/) },
    });
    // The events that end a failed session are the only ones told without a commit.
    const committed = seen.slice(0, seen.findLastIndex(({ type }) => type === "item.delta") + 1);
    expect(committed.length).toBeGreaterThan(20);
    await expectWhole(await open({ path }), "s", committed);
  }

  test.skipIf(process.platform === "win32")(
    "a file that may not grow stops the session, and keeps what was stored",
    async () => {
      const path = join(folder, "limited", "sessions.db");
      await expectFull("sh", [], 'ulimit -f 4096 && exec "$0" "$@"', path, path);
    },
  );

  const canMount = spawnSync("unshare", ["-rm", "mount", "-t", "tmpfs", "none", folder]).status === 0;
  test.skipIf(!canMount)("a full disk stops the session, and keeps what was stored", async () => {
    const [disk, copy] = [join(folder, "disk"), join(folder, "copy")];
    mkdirSync(disk);
    const script = `mount -t tmpfs -o size=2m none '${disk}' && "$0" "$@" && cp -r '${disk}' '${copy}'`;
    await expectFull("unshare", ["-rm", "sh"], script, join(copy, "sessions.db"), join(disk, "sessions.db"));
  });
});

describe.skipIf(postgresMissing())("PostgreSQL", () => {
  let postgres: Postgres;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres?.stop());

  /** A busy server can take longer to notice a host's death than the next host takes to start. */
  const UNNOTICED = "conflict: .* is running in";

  test(`${ROUNDS / 5} kills lose nothing that a subscriber saw`, LONG, async () => {
    const where = { url: await postgres.createDatabase(), graceMs: 20 };
    await expectAllWhole(where, await killRounds(where, ROUNDS / 5, new RegExp(`^${UNNOTICED}`)));
  });

  test(`nor do ${ROUNDS} more while the server keeps crashing`, LONG, async () => {
    const where = { url: await postgres.createDatabase(), graceMs: 20 };
    let restarts = 0;
    // Only opening a store gives up at once when the server is down.
    const rounds = killRounds(where, ROUNDS, new RegExp(`^(${UNNOTICED}|store_error: The store at .* failed)`));
    const over = rounds.then(
      () => true,
      () => true,
    );
    while (!(await Promise.race([over, sleep(1000 + Math.random() * 2000, false)]))) {
      await postgres.restart();
      restarts++;
    }
    await expectAllWhole(where, await rounds);
    expect(restarts).toBeGreaterThan(0);
  });

  test("an owner and a follower carry on through restarts of the server, with no gap", LONG, async () => {
    const where = { url: await postgres.createDatabase(), graceMs: 10_000, leaseMs: 120_000 };
    const file = join(folder, "through");
    const host = startHost({ store: where, id: "s", seen: file });
    await host.busy;
    const store = await open(where);
    const followed = [];
    const following = (async () => {
      for await (const event of store.follow("s")) followed.push(event);
    })();
    for (let restart = 0; restart < 10; restart++) {
      await postgres.restart();
      const { seq } = await store.get("s");
      await vi.waitUntil(() => followed.length > seq + 50, PATIENT);
    }
    expect(await host.kill()).toEqual({ code: null, stderr: "" });
    await following;
    expect(await expectWhole(store, "s", seenIn(file))).toEqual(followed);
    expect(followed.filter(({ type }) => type === "session.closed")).toMatchObject([{ error: { code: "owner_lost" } }]);
  });

  test.skipIf(process.platform === "win32")(
    "a frozen owner loses its session, and can't write when it wakes",
    async () => {
      const where = { url: await postgres.createDatabase(), graceMs: 20, leaseMs: 1000 };
      const store = await open({ ...where, leaseMs: 30_000 });
      const file = join(folder, "frozen");
      const host = startHost({ store: where, id: "s", seen: file });
      await vi.waitUntil(() => seenIn(file).length > 20, PATIENT);
      host.child.kill("SIGSTOP");
      const { seq } = await vi.waitUntil(async () => (await store.list({ status: "closed" })).sessions[0], PATIENT);
      host.child.kill("SIGCONT");
      await host.exited;
      const seen = seenIn(file);
      expect(seen.at(-1)).toMatchObject({
        error: { code: "owner_lost", message: expect.stringContaining("taken from") },
      });
      const committed = seen.slice(0, seen.findLastIndex(({ type }) => type === "item.delta") + 1);
      expect(await expectWhole(store, "s", committed)).toHaveLength(seq);
    },
  );
});
