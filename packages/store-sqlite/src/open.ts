import { mkdir } from "node:fs/promises";
import { resolve } from "node:path";
import { TurnwiseError } from "@turnwise/core";
import { createStore, type Store, type StoreDriver, type StoreOptions } from "@turnwise/core/store";
import { Database } from "./database.ts";
import { openDriver, readOnlyDriver } from "./driver.ts";
import { isUnwritable, storeError } from "./errors.ts";
import { Leases } from "./leases.ts";
import { defaultStorePath, IN_MEMORY, prepareFile } from "./location.ts";
import { migrate, prepareReadOnly } from "./schema.ts";
import { DiskSpace } from "./space.ts";

/** Where a SQLite store is. */
export interface SqliteStoreOptions extends StoreOptions {
  /** A file on a local disk, which is created if need be, or `:memory:`. The default is `defaultStorePath()`. */
  path?: string;
}

/**
 * Opens an embedded store. Any number of processes on one machine may have the same file open. On a disk that is full or
 * read-only, it opens for reading.
 */
export async function openSqliteStore({
  path = defaultStorePath(),
  ...options
}: SqliteStoreOptions = {}): Promise<Store> {
  try {
    return createStore(
      await (path === IN_MEMORY ? openInMemory(options) : openFile(prepareFile(resolve(path)), options)),
      options,
    );
  } catch (error) {
    throw storeError(path, error);
  }
}

async function closeOnFailure(db: Database, open: (db: Database) => Promise<StoreDriver>): Promise<StoreDriver> {
  try {
    return await open(db);
  } catch (error) {
    await db.close();
    throw error;
  }
}

function openInMemory(options: StoreOptions): Promise<StoreDriver> {
  const leases = new Leases(undefined);
  return closeOnFailure(new Database(IN_MEMORY), async (db) => {
    await migrate(db.writer, leases);
    return openDriver(db, leases, undefined, options);
  });
}

async function openFile(path: string, options: StoreOptions): Promise<StoreDriver> {
  const folder = `${path}-owners`;
  const leases = new Leases(folder);
  try {
    return await closeOnFailure(new Database(path), async (db) => {
      const space = new DiskSpace(db, folder);
      await migrate(db.writer, leases).catch(async (error) => {
        if (!isUnwritable(error)) throw error;
        await space.free();
        await migrate(db.writer, leases);
      });
      // A store is read without this folder, and whatever needs it says why it can't be made.
      await mkdir(folder, { recursive: true, mode: 0o700 }).catch(() => {});
      leases.sweep();
      space.keepReserve();
      return openDriver(db, leases, { folder, space }, options);
    });
  } catch (error) {
    if (!isUnwritable(error)) throw error;
    return closeOnFailure(new Database(path, true), async (db) => {
      if (!(await prepareReadOnly(db.writer))) throw error;
      const why = `its disk is full or can't be written`;
      const reason = new TurnwiseError("store_error", `The store at ${path} is open only for reading: ${why}.`, {
        cause: error,
      });
      return readOnlyDriver(db, leases, reason);
    });
  }
}
