import { resolve } from "node:path";
import { type Change, createStore, type Store, type StoreDriver, type StoreOptions } from "@turnwise/core/store";
import { Connection, storeError } from "./connection.ts";
import { Leases } from "./leases.ts";
import { defaultStorePath, prepareFile } from "./location.ts";
import { list, reader, remove, write } from "./queries.ts";
import { migrate } from "./schema.ts";
import { Watchers } from "./watchers.ts";

const IN_MEMORY = ":memory:";

/** Where a SQLite store is. */
export interface SqliteStoreOptions extends StoreOptions {
  /** A file on a local disk, which is created if need be, or `:memory:`. The default is `defaultStorePath()`. */
  path?: string;
}

/** Opens an embedded store. Any number of processes on one machine may have the same file open. */
export async function openSqliteStore({ path = defaultStorePath(), owner }: SqliteStoreOptions = {}): Promise<Store> {
  let db: Connection | undefined;
  try {
    db = new Connection(path === IN_MEMORY ? path : prepareFile(resolve(path)));
    await migrate(db);
    const leases = new Leases(path === IN_MEMORY ? undefined : `${db.path}-owners`);
    leases.sweep();
    return createStore(sqliteDriver(db, leases), { owner });
  } catch (error) {
    await db?.close();
    throw storeError(path, error);
  }
}

function sqliteDriver(db: Connection, leases: Leases): StoreDriver {
  const watchers = new Watchers(db);
  let group: { changes: Change[]; written: Promise<boolean[]> } | undefined;

  /** What several sessions write in one tick shares a transaction, and so one wait for the disk. */
  const startGroup = (): NonNullable<typeof group> => {
    const changes: Change[] = [];
    const written = new Promise((resolve) => setImmediate(resolve)).then(() => {
      group = undefined;
      return db.transaction("write", () => changes.map((change) => write(db, change)));
    });
    return { changes, written };
  };

  return {
    contract: 1,
    list: (query) => db.use(() => list(db, query)),
    read: (id, use) =>
      db.transaction("read", () => {
        const session = reader(db, id);
        return session && use(session);
      }),
    async write(change) {
      group ??= startGroup();
      const index = group.changes.push(change) - 1;
      const written = (await group.written)[index] === true;
      watchers.wake(change.session.id);
      return written;
    },
    async remove(id, expected) {
      const removed = await db.transaction("write", () => remove(db, id, expected));
      watchers.wake(id);
      return removed;
    },
    lease: () => db.use(() => leases.take()),
    isLeased: (token) => db.use(() => leases.isHeld(token)),
    watch: (id, wake) => watchers.add(id, wake),
    async close() {
      watchers.stop();
      await group?.written.catch(() => {});
      // libsql closes the file only when its statements are collected. This leaves all the data in the one file now.
      await db.use(() => db.exec("PRAGMA wal_checkpoint(TRUNCATE)")).catch(() => {});
      await db.close();
      leases.releaseAll();
    },
  };
}
