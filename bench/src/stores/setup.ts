/** What the stores' suites share: the two stores on a real disk, and sessions to put in them. */
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createPlayer, type SessionEvent, type Snapshot } from "@turnwise/core";
import { openJournal, type Store } from "@turnwise/core/store";
import { openPostgresStore } from "@turnwise/store-postgres";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { startPostgres } from "@turnwise/testkit/stores";
import pg from "pg";
import type { Row } from "../measure.ts";
import type { Shape } from "../shape.ts";
import claude from "../streams/claude.ts";

/** A kind of store. Each `create` gives the path or URL of a new, empty database. */
export interface Kind {
  name: "SQLite" | "PostgreSQL";
  create(): Promise<string>;
  open(place: string): Promise<Store>;
}

export async function inFolder<Result>(use: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = await mkdtemp(join(tmpdir(), "turnwise-bench-"));
  return use(folder).finally(() => rm(folder, { recursive: true }));
}

/** Measures the stores that `args` name, as `sqlite` or `postgres`, or else both. */
export async function onEachStore(args: string[], measure: (kind: Kind) => Promise<Row[]>): Promise<Row[]> {
  const rows: Row[] = [];
  if (args.includes("sqlite") || !args.includes("postgres")) {
    await inFolder(async (folder) => {
      const create = async (): Promise<string> => join(await mkdtemp(join(folder, "db-")), "sessions.db");
      rows.push(...(await measure({ name: "SQLite", create, open: (path) => openSqliteStore({ path }) })));
    });
  }
  if (args.includes("postgres") || !args.includes("sqlite")) {
    const { createDatabase: create, stop } = await startPostgres({ fsync: true });
    const measuring = measure({ name: "PostgreSQL", create, open: (url) => openPostgresStore({ url }) });
    rows.push(...(await measuring.finally(stop)));
  }
  return rows;
}

/** The first `count` events of a Claude Code session of such turns, and the few more that close it. */
export function* eventsOf(turn: Shape, count: number): Generator<SessionEvent> {
  const events: SessionEvent[] = [];
  const player = createPlayer(
    claude.adapter,
    { cwd: "/home/user/project" },
    { onEvent: (event) => events.push(event) },
  );
  for (const frame of claude.frames({ ...turn, turns: count })) {
    player.push(player.state.seq < count ? frame : { t: frame.t, ch: "exit", code: 0, signal: null });
    yield* events.splice(0);
    if (player.state.status === "closed") return;
  }
}

/** Stores events as a running session does, and resolves when the last is durable. */
export async function record(store: Store, id: string, events: Iterable<SessionEvent>): Promise<void> {
  let unconfirmed = 0;
  const journal = await openJournal(
    store,
    { id, agent: claude.adapter.name },
    {
      committed(batch) {
        unconfirmed -= batch.length;
      },
      failed: ({ message }) => console.error(message),
    },
  );
  for (const event of events) {
    journal.append(event);
    unconfirmed++;
    const congestion = journal.congestion();
    if (congestion) await congestion;
  }
  await journal.close();
  if (unconfirmed !== 0) throw new Error(`${unconfirmed} events were not committed.`);
}

/** A store waits for its disk or its server, so the clock counts and not this process's CPU. */
export async function elapsedMs(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Runs a statement on a PostgreSQL database, and gives the first value of its result. */
export async function sql<Value>(url: string, text: string): Promise<Value> {
  const client = new pg.Client(url);
  await client.connect();
  const { rows } = await client.query({ text, rowMode: "array" }).finally(() => client.end());
  return rows[0]?.[0];
}

/** Forks a stored session, and closes the fork. */
export async function fork(store: Store, original: string, id: string): Promise<void> {
  const request = { id, agent: claude.adapter.name, reopen: original, fork: true };
  const journal = await openJournal(store, request, { committed() {}, failed: console.error });
  const { seq, info } = journal.previous as Snapshot;
  journal.append({ type: "session.opened", seq: seq + 1, at: Date.now(), info });
  journal.append({ type: "session.closed", seq: seq + 2, at: Date.now() });
  await journal.close();
}

/** Opens a store for one task. Closing it waits for its work in the background. */
export async function withStore<Result>(
  { open }: Kind,
  place: string,
  use: (store: Store) => Promise<Result>,
): Promise<Result> {
  const store = await open(place);
  return use(store).finally(() => store.close());
}
