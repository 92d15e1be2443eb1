import { statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { Connection } from "./connection.ts";
import { IN_MEMORY } from "./location.ts";
import { Thread } from "./thread.ts";

/**
 * Reads a database for which SQLite can't make its shared memory file. Both ways do without locks: an immutable file
 * has no log to read, and the other way keeps the log's index in this process.
 */
function readOnlyUri(path: string): string {
  const hasLog = (statSync(`${path}-wal`, { throwIfNoEntry: false })?.size ?? 0) > 0;
  return `${pathToFileURL(path).href}?${hasLog ? "mode=ro&vfs=unix-none" : "immutable=1"}`;
}

/** A store's connections. In memory or read-only, they are all one. */
export class Database {
  readonly writer: Connection;
  /** A read transaction lasts for several trips to the thread, and commits go on between them. */
  readonly reader: Connection;
  /** A search can take long, so it has a thread of its own. */
  readonly searcher: Connection;
  readonly #threads = [new Thread(), new Thread()] as const;

  constructor(
    readonly path: string,
    readOnly = false,
  ) {
    const [main, second] = this.#threads;
    const options = readOnly ? { uri: readOnlyUri(path), setup: "PRAGMA locking_mode = EXCLUSIVE" } : {};
    const single = readOnly || path === IN_MEMORY;
    this.writer = new Connection(main, path, options);
    this.reader = single ? this.writer : new Connection(main, path);
    this.searcher = single ? this.writer : new Connection(second, path);
  }

  /** Moves the log into the main file, and gives back its space. It does what it can, and never rejects. */
  async checkpoint(): Promise<void> {
    await this.writer.exec("PRAGMA wal_checkpoint(TRUNCATE)").catch(() => {});
  }

  async close(): Promise<void> {
    await Promise.all([this.writer.close(), this.reader.close(), this.searcher.close()]);
    // In turn, since only a connection that finds itself the last removes the log.
    for (const thread of this.#threads.toReversed()) await thread.close();
  }
}
