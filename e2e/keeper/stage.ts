import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { checkEvents } from "@turnwise/testkit";
import { expect, onTestFinished, vi } from "vitest";
// A keeper from the build starts several times faster than one from the sources.
import { createKeeper } from "../../packages/keeper/dist/index.js";

export const SETUP = join(import.meta.dirname, "setup.mjs");
export const ALL = process.env.TURNWISE_LIVE === "all";

export const until = (condition) => vi.waitUntil(condition, { timeout: 120_000, interval: 25 });

/** A process that has ended and that nobody has reaped counts as gone. */
export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** A folder, a store, and keepers that are stopped when the test ends. */
export async function startStage({ data, ...options } = {}, create = createKeeper) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "keeper-")));
  const [dir, cwd, path] = ["keepers", "project", "sessions.db"].map((name) => join(root, name));
  mkdirSync(cwd);
  const store = await openSqliteStore({ path });
  const keeper = create({ dir, setup: SETUP, data: { ...data, store: path }, ...options });
  const kills = [];
  onTestFinished(async () => {
    await Promise.all(kills.map((kill) => kill()));
    await Promise.allSettled((await keeper.list()).map(({ id }) => keeper.stop(id)));
    await store.close();
    rmSync(root, { recursive: true });
  });

  /** What each app wrote down. A line that the kill cut short was never written. */
  const notes = (index) =>
    readFileSync(join(root, `notes-${index}`), "utf8")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));

  function startApp(job) {
    const file = join(root, `notes-${kills.length}`);
    writeFileSync(file, "");
    const child = fork(join(import.meta.dirname, "app.mjs"), [JSON.stringify({ dir, notes: file, ...job })], {
      execArgv: [],
      env: {},
    });
    const exited = once(child, "exit");
    const kill = () => {
      child.kill("SIGKILL");
      return exited;
    };
    kills.push(kill);
    const says = (word) =>
      Promise.race([new Promise((resolve) => child.on("message", (each) => each === word && resolve())), exited]);
    return {
      loaded: says("loaded"),
      attached: says("attached"),
      /** It has seen as many events as its job's `busy`. */
      busy: says("busy"),
      kill: async () => expect(await kill()).toEqual([null, "SIGKILL"]),
    };
  }

  /** Each app reached the same processes, and saw the log from where it attached, with no gap and nothing twice. */
  async function expectWhole({ id, pid, keeperPid }) {
    const log = [];
    for await (const event of store.events(id)) log.push(event);
    expect(checkEvents(log)).toEqual([]);
    expect(log.filter(({ type }) => type === "session.opened")).toHaveLength(1);
    const all = kills.map((_, index) => notes(index));
    for (const [{ attached }, ...rest] of all.filter((each) => each.length > 0)) {
      expect([attached.pid, attached.keeperPid]).toEqual([pid, keeperPid]);
      const seen = rest.flatMap(({ event }) => event ?? []);
      expect(seen).toEqual(log.slice(attached.seq, attached.seq + seen.length));
    }
    return all.flat();
  }

  return { root, dir, cwd, path, store, keeper, startApp, expectWhole };
}
