import { TurnwiseError } from "@turnwise/core";
import { createStore, type Store, type StoreDriver, type StoreOptions } from "@turnwise/core/store";
import { Database } from "./database.ts";
import { Presence } from "./presence.ts";
import { list, reader, remove, write } from "./queries.ts";
import { migrate } from "./schema.ts";

const MAX_NAME_BYTES = 63;
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Where a PostgreSQL store is, and how soon it gives up on a process. */
export interface PostgresStoreOptions extends StoreOptions {
  /** Such as `postgres://user:password@host/database`. A pooler in between must keep sessions, not only transactions. */
  url: string;
  /** The schema that holds the tables, which is created if need be. The default is `turnwise`. */
  schema?: string;
  /**
   * How long a process may be silent before its sessions can be taken over, and how long it tries to reach the server
   * before it fails them itself. The default is 30,000.
   */
  leaseMs?: number;
  /** How long a process whose connection has ended gets to come back. The default is 2,000. */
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
  const { url, owner, schema = "turnwise", leaseMs = 30_000, graceMs = 2000 } = options;
  check({ url, schema, leaseMs, graceMs });
  const db = new Database(url, schema);
  try {
    await migrate(db);
  } catch (error) {
    await db.close();
    throw error;
  }
  db.patienceMs = leaseMs;
  return createStore(postgresDriver(db, new Presence(db, leaseMs, graceMs)), { owner });
}

function postgresDriver(db: Database, presence: Presence): StoreDriver {
  const { schema } = db;
  return {
    contract: 1,
    list: (which) => db.use((query) => list(query, schema, which)),
    // A table that has just grown has no statistics yet, and the planner would sort a whole session to find its end.
    read: (id, use) =>
      db.transaction(
        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off; SET LOCAL jit = off",
        async (query) => {
          const session = await reader(query, schema, id);
          return session && use(session);
        },
      ),
    write: (change) => db.use((query, again) => write(query, schema, change, again)),
    remove: (id, expected) => db.use((query, again) => remove(query, schema, id, expected, again)),
    lease: () => presence.lease(),
    isLeased: (token) => presence.isLeased(token),
    watch: (id, wake) => presence.watch(id, wake),
    async close() {
      await presence.close();
      await db.close();
    },
  };
}
