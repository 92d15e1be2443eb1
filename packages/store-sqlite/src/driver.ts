import { TurnwiseError } from "@turnwise/core";
import { Compactor, type StoreDriver, type StoreOptions } from "@turnwise/core/store";
import { Commits } from "./commits.ts";
import type { Database } from "./database.ts";
import { storeError } from "./errors.ts";
import type { Leases } from "./leases.ts";
import { list, read, search, sizeOfCopy } from "./reads.ts";
import type { DiskSpace } from "./space.ts";
import { Upkeep } from "./upkeep.ts";
import { Watchers } from "./watchers.ts";
import { copySession } from "./writes.ts";

/** What a store on disk has beside its database. */
export interface Disk {
  folder: string;
  space: DiskSpace;
}

/** For a database that can't be written. Whatever would write rejects with `reason`. */
export function readOnlyDriver(db: Database, leases: Leases, reason: TurnwiseError): StoreDriver {
  const refuse = (): Promise<never> => Promise.reject(reason);
  return {
    contract: 1,
    list: (query) => list(db.reader, query),
    read: (id, use) => read(db.reader, id, use),
    write: refuse,
    remove: refuse,
    lease: refuse,
    isLeased: async (token) => leases.isHeld(token),
    watch: () => () => {},
    close: () => db.close(),
  };
}

export async function openDriver(
  db: Database,
  leases: Leases,
  disk: Disk | undefined,
  { onMigrate }: StoreOptions,
): Promise<StoreDriver> {
  const commits = new Commits(db.writer, disk?.space);
  const upkeep = new Upkeep(db, disk?.space, commits);
  const watchers = new Watchers(db.writer, disk?.folder);
  await upkeep.resume(onMigrate);
  await watchers.prepare();
  let closed = false;
  const whileOpen = async <Value>(task: () => Value | Promise<Value>): Promise<Value> => {
    try {
      if (closed) throw new TurnwiseError("store_error", `The store at ${db.path} is closed.`);
      return await task();
    } catch (error) {
      throw storeError(db.path, error);
    }
  };

  return {
    contract: 1,
    list: (query) => list((query.snippetWord ?? query.words[0]) ? db.searcher : db.reader, query),
    search: (word, limit) => search(db.searcher, word, limit),
    read: (id, use) => read(db.reader, id, use),
    prepare: Compactor.prepare,
    async write(change) {
      if (!(await whileOpen(() => commits.write(change)))) return false;
      watchers.announce(change.session.id);
      upkeep.compactor.written(change);
      return true;
    },
    async copy(from, to) {
      if (disk?.space.isLow()) await disk.space.require(await sizeOfCopy(db.reader, from));
      const statements = copySession(from, to);
      // The fork's next commit waits for the disk, and so for this one too.
      const results = await db.writer.write(statements, { durable: false });
      return (results[statements.length - 1] as [string][] | undefined)?.[0]?.[0];
    },
    remove: (id, expected) => upkeep.remove(id, expected, () => watchers.announce(id)),
    lease: () => whileOpen(() => leases.take()),
    isLeased: (token) => whileOpen(() => leases.isHeld(token)),
    watch: (id, wake) => watchers.add(id, wake),
    watchAll: (wake) => watchers.add(undefined, wake),
    watchLease: (token, wake) => leases.watch(token, wake),
    async close() {
      closed = true;
      watchers.stop();
      await commits.idle();
      await watchers.flush();
      leases.releaseAll();
      await upkeep.close();
      await db.checkpoint();
      await db.close();
      // A reader may have kept the log from giving its room back before.
      disk?.space.keepReserve();
    },
  };
}
