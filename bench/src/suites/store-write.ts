/**
 * Durable events per second, against the bare driver that puts the same events, as JSON, in the same table. It uses
 * transactions of the same size and the same wait for the disk, and the quickest inserts that we know for it.
 */
import type { SessionEvent } from "@turnwise/core";
import Database from "libsql";
import pg from "pg";
import { atLeast, collectGarbage, type Row } from "../measure.ts";
import { elapsedMs, eventsOf, type Kind, onEachStore, record } from "../stores/setup.ts";
import { TURN } from "../traffic.ts";

const BATCH = 2048;
const ROWS_PER_STATEMENT = 64;
const ROUNDS = 5;

function* batches(events: SessionEvent[]): Generator<[seq: number, lines: string[]]> {
  for (let i = 0; i < events.length; i += BATCH) {
    yield [i + 1, events.slice(i, i + BATCH).map((event) => JSON.stringify(event))];
  }
}

async function bareSqlite(path: string, events: SessionEvent[]): Promise<number> {
  const db = new Database(path);
  db.exec("PRAGMA synchronous = FULL");
  const insertOf = (rows: number): Database.Statement<unknown[]> => {
    const values = Array.from({ length: rows }, (_, i) => `(1, ?1 + ${i}, ?${i + 2})`);
    return db.prepare<unknown[]>(`INSERT INTO events VALUES ${values.join()}`);
  };
  const full = insertOf(ROWS_PER_STATEMENT);
  const ms = await elapsedMs(async () => {
    for (const [seq, lines] of batches(events)) {
      db.exec("BEGIN IMMEDIATE");
      for (let i = 0; i < lines.length; i += ROWS_PER_STATEMENT) {
        const some = lines.slice(i, i + ROWS_PER_STATEMENT);
        (some.length === ROWS_PER_STATEMENT ? full : insertOf(some.length)).run([seq + i, ...some]);
      }
      db.exec("COMMIT");
    }
  });
  db.close();
  return ms;
}

async function barePostgres(url: string, events: SessionEvent[]): Promise<number> {
  const client = new pg.Client(url);
  await client.connect();
  const insert = `INSERT INTO turnwise.events SELECT 1, $1::bigint + n - 1, line
    FROM unnest(string_to_array($2, E'\\n')) WITH ORDINALITY AS given (line, n)`;
  const ms = await elapsedMs(async () => {
    for (const [seq, lines] of batches(events)) await client.query(insert, [seq, lines.join("\n")]);
  });
  await client.end();
  return ms;
}

async function measure({ name, create, open }: Kind, events: SessionEvent[]): Promise<Row[]> {
  let [ours, theirs] = [Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY];
  for (let round = 0; round < ROUNDS; round++) {
    const store = await open(await create());
    collectGarbage();
    // Closing waits for the packing and indexing that follow the commits.
    ours = Math.min(ours, await elapsedMs(() => record(store, "session", events).then(() => store.close())));

    const place = await create();
    await (await open(place)).close();
    collectGarbage();
    theirs = Math.min(theirs, await (name === "SQLite" ? bareSqlite : barePostgres)(place, events));
  }
  const rate = (ms: number): number => (events.length / ms) * 1000;
  return [atLeast(`durable events, ${name}, against the bare driver`, rate(ours), rate(theirs), 0.5)];
}

export default function storeWrite(args: string[]): Promise<Row[]> {
  const events = [...eventsOf(TURN, args.includes("small") ? 30_000 : 200_000)];
  return onEachStore(args, (kind) => measure(kind, events));
}
