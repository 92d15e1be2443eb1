/** Attaching to a long session against a short one, and a keeper's memory against that of Node with nothing loaded. */
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createKeeper, type Keeper } from "@turnwise/keeper";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { atMost, type Row, race } from "../measure.ts";
import { eventsOf, inFolder, record } from "../stores/setup.ts";
import { TURN } from "../traffic.ts";

/** Messages are short, so that a thousand events fill the first page too. */
const SHAPE = { ...TURN, deltas: 5 };
const ROUNDS = 30;
/** V8 gives memory back once a process has been quiet for about ten seconds. */
const SETTLE_MS = 20_000;
const ID = "session";

function residentMb(pid: number | undefined): number {
  return Number(execFileSync("ps", ["-o", "rss=", "-p", `${pid}`], { encoding: "utf8" })) / 1024;
}

/** What one more keeper costs: Node's own code is in memory once, however many run. */
function privateMb(pid: number | undefined): number {
  return Number(/^RssAnon:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
}

async function keeperWith(folder: string, events: number): Promise<Keeper> {
  const path = join(folder, `${events}.db`);
  const store = await openSqliteStore({ path });
  await record(store, ID, eventsOf(SHAPE, events));
  await store.close();
  const setup = new URL("../keeper/setup.mjs", import.meta.url);
  const keeper = createKeeper({ dir: join(folder, `${events}`), setup, data: path, execArgv: [] });
  (await keeper.open("claude", { reopen: ID, cwd: folder })).detach();
  return keeper;
}

async function memoryRow(keeper: Keeper): Promise<Row> {
  const bare = spawn(process.execPath, ["--eval", "process.stdin.resume()"]);
  await sleep(SETTLE_MS);
  const [{ pid } = {}] = await keeper.list();
  const [ours, theirs] = [residentMb(pid), residentMb(bare.pid)];
  const row = atMost("an idle keeper's resident memory, against bare Node's", ours, theirs, 2, "MB");
  if (process.platform === "linux") row.result += `; not shared: ${privateMb(pid).toFixed(0)} MB`;
  bare.stdin.end();
  await once(bare, "exit");
  return row;
}

async function measure(folder: string, long: number): Promise<Row[]> {
  const started: Keeper[] = [];
  try {
    for (const events of [long, 1000]) started.push(await keeperWith(folder, events));
    const memory = await memoryRow(started[1] as Keeper);
    const attaching = started.map((keeper) => async () => (await keeper.attach(ID)).detach());
    const [ours = 0, theirs = 0] = await race(attaching, ROUNDS);
    const work = `attaching to a keeper with ${long.toLocaleString("en")} events, against one with 1,000`;
    return [atMost(work, ours, theirs, 2), memory];
  } finally {
    await Promise.all(started.map((keeper) => keeper.stop(ID)));
  }
}

export default function keepers(args: string[]): Promise<Row[]> {
  return inFolder((folder) => measure(folder, args.includes("small") ? 50_000 : 1_000_000));
}
