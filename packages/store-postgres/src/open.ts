import { TurnwiseError } from "@turnwise/core";
import { Compactor, createStore, type Store, type StoreDriver, type StoreOptions } from "@turnwise/core/store";
import { compactionOf, finishMigration } from "./compaction.ts";
import { Database, MAX_TIMER_MS } from "./database.ts";
import { LeaseChecks } from "./lease-checks.ts";
import { Presence } from "./presence.ts";
import { list, reader, search } from "./reads.ts";
import { migrate } from "./schema.ts";
import { copy, remove, write } from "./writes.ts";

const MAX_NAME_BYTES = 63;
/** A table that has just grown has no statistics yet, and the planner would read a whole session to find its end. */
const BEGIN_READ =
  "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL enable_seqscan = off; SET LOCAL jit = off";
const BEGIN_IN_ORDER = `${BEGIN_READ}; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off`;
/** The index of trigrams is read as a bitmap. Any other plan would work them out again for every part. */
const BEGIN_SEARCH = `${BEGIN_READ}; SET LOCAL max_parallel_workers_per_gather = 0`;

/** Where a PostgreSQL store is, and how soon it gives up on a process. */
export interface PostgresStoreOptions extends StoreOptions {
  /** Such as `postgres://user:password@host/database`. A pooler in between must keep sessions, not only transactions. */
  url: string;
  /** The schema that holds the tables, which is created if need be. The default is `turnwise`. */
  schema?: string;
  /**
   * How long a process may be silent before its sessions can be taken over. If it can't reach the server, it stops
   * their agents after three quarters of that. The default is 30,000.
   */
  leaseMs?: number;
  /** How long a process whose connection has ended gets to come back, or else to stop its agents. The default is 2,000. */
  graceMs?: number;
}

function check({ url, schema, leaseMs, graceMs }: Required<Omit<PostgresStoreOptions, keyof StoreOptions>>): void {
  const refuse = (message: string): never => {
    throw new TurnwiseError("invalid_argument", message);
  };
  if (!/^postgres(ql)?:\/\//i.test(url)) refuse("A PostgreSQL store's `url` must start with postgres://.");
  if (!/^\P{Cc}+$/u.test(schema) || Buffer.byteLength(schema) > MAX_NAME_BYTES) {
    refuse(`A schema's name is 1 to ${MAX_NAME_BYTES} bytes of text, which ${JSON.stringify(schema)} is not.`);
  }
  for (const [name, ms] of Object.entries({ leaseMs, graceMs })) {
    if (!(ms >= 1 && ms <= MAX_TIMER_MS)) refuse(`\`${name}\` must be from 1 to ${MAX_TIMER_MS}, not ${ms}.`);
  }
}

/** Opens a store that processes on any number of machines share. */
export async function openPostgresStore(options: PostgresStoreOptions): Promise<Store> {
  const { url, owner, onMigrate, schema = "turnwise", leaseMs = 30_000, graceMs = 2000 } = options;
  check({ url, schema, leaseMs, graceMs });
  const db = new Database(url, schema);
  const compactor = new Compactor((id) => compactionOf(db, id));
  try {
    await migrate(db);
    await finishMigration(db, compactor, onMigrate);
  } catch (error) {
    await db.close();
    throw error;
  }
  db.patienceMs = leaseMs;
  return createStore(postgresDriver(db, compactor, leaseMs, graceMs), { owner });
}

function postgresDriver(db: Database, compactor: Compactor, leaseMs: number, graceMs: number): StoreDriver {
  const { schema } = db;
  const presence = new Presence(db, leaseMs, graceMs);
  const checks = new LeaseChecks(db, graceMs, (token) => presence.holds(token));
  return {
    contract: 1,
    list: (which) =>
      which.snippetWord === undefined && which.words.length === 0
        ? db.use((query) => list(query, schema, which))
        : db.transaction(BEGIN_SEARCH, (query) => list(query, schema, which), "slow"),
    search: (word, limit) => db.transaction(BEGIN_SEARCH, (query) => search(query, schema, word, limit), "slow"),
    read: (id, use) =>
      db.transaction(BEGIN_IN_ORDER, async (query) => {
        const session = await reader(query, schema, id);
        return session && use(session);
      }),
    prepare: Compactor.prepare,
    async write(change) {
      const pack = await Compactor.pack(change);
      const written = await db.use((query, again) => write(query, schema, change, again, pack));
      if (written) compactor.written(change);
      return written;
    },
    copy: (from, to) => db.use((query, again) => copy(query, schema, from, to, again), "slow"),
    remove: (id, expected) => db.use((query, again) => remove(query, schema, id, expected, again), "slow"),
    lease: () => presence.lease(),
    isLeased: (token) => checks.isLeased(token),
    watch: (id, wake) => presence.watch(id, wake),
    watchAll: (wake) => presence.watch(undefined, wake),
    watchLease: (token, wake) => checks.watch(token, wake),
    async close() {
      await presence.close();
      db.stopRetrying();
      await compactor.idle();
      await db.close();
    },
  };
}
