/** What runs on a database's thread: SQL as it is sent, and nothing else. */
import type Database from "libsql";

/** libsql ends the process when it is given a boolean. */
export type Value = string | number | null | Uint8Array;

export interface Statement {
  sql: string;
  /** Without them, `sql` may be several statements and gives no result. Text in `{ deflate }` is bound compressed. */
  values?: (Value | { deflate: string })[];
  /** The blobs among its rows are compressed text, to be given as text. */
  inflate?: boolean;
  /** If it changes no row, this many of the statements after it are left out. */
  guards?: number;
}

/** A statement's rows, as lists, or how many rows it changed. */
export type Result = Value[][] | number | undefined;

export interface Job {
  connection: number;
  /** The connection is opened by its first job. */
  path: string;
  statements: Statement[];
}

/** Answers come in the order of the jobs. A failure has rolled back any open transaction. */
export type Answer = { results: Result[] } | { error: { message: string; code?: string } };

export interface WorkerData {
  libsql: string;
  dictionary: string;
  /** Shared with the main thread. The first is 1 while this one may be in libsql, and the second once it must not enter. */
  flags: Int32Array;
}

/**
 * The thread is started from this function's own text, so that it needs no file, however turnwise is bundled or loaded.
 * It must therefore use nothing from outside itself, and name no inner function: bundlers wrap those in a helper.
 */
export function runJobs(load: NodeJS.Require): void {
  const threads: typeof import("node:worker_threads") = load("node:worker_threads");
  const zlib: typeof import("node:zlib") = load("node:zlib");
  const data: WorkerData = threads.workerData;
  const { flags } = data;
  let Sqlite: typeof Database | undefined;
  const dictionary = Buffer.from(data.dictionary);
  type Prepared = { statement: Database.Statement<unknown[]>; reads: boolean };
  const connections = new Map<number, { db: Database.Database; prepared: Map<string, Prepared> }>();

  threads.parentPort?.on("message", (job: Job | null) => {
    let connection = job ? connections.get(job.connection) : undefined;
    try {
      Atomics.store(flags, 0, 1);
      if (Atomics.load(flags, 1) === 1) return;
      if (job === null) {
        threads.parentPort?.close();
        for (const { db } of connections.values()) db.close();
        return;
      }
      Sqlite ??= load(data.libsql) as typeof Database;
      connection ??= { db: new Sqlite(job.path), prepared: new Map() };
      connections.set(job.connection, connection);
      const { db, prepared } = connection;
      const results: Result[] = [];
      for (let index = 0; index < job.statements.length; index++) {
        const { sql, values, inflate, guards = 0 } = job.statements[index] as Statement;
        if (!values) {
          db.exec(sql);
          continue;
        }
        if (!prepared.has(sql)) {
          const statement = db.prepare<unknown[]>(sql);
          // Lists are faster for libsql to build than objects.
          prepared.set(sql, { statement: statement.reader ? statement.raw() : statement, reads: statement.reader });
        }
        const { statement, reads } = prepared.get(sql) as Prepared;
        const bound = values.map((value) =>
          typeof value === "object" && value !== null && "deflate" in value
            ? zlib.deflateRawSync(value.deflate, { dictionary, memLevel: 6, chunkSize: 2048 })
            : value,
        );
        if (!reads) {
          results[index] = statement.run(bound).changes;
          if (results[index] === 0) index += guards;
          continue;
        }
        const rows = statement.all(bound) as Value[][];
        for (const row of inflate ? rows : []) {
          for (const [column, value] of row.entries()) {
            if (value instanceof Uint8Array) row[column] = zlib.inflateRawSync(value, { dictionary }).toString();
          }
        }
        results[index] = rows;
      }
      threads.parentPort?.postMessage({ results } satisfies Answer);
    } catch (error) {
      const { message, code } = error as NodeJS.ErrnoException;
      // A full disk has rolled back already.
      if (connection?.db.inTransaction) connection.db.exec("ROLLBACK");
      threads.parentPort?.postMessage({ error: { message, code } } satisfies Answer);
    } finally {
      Atomics.store(flags, 0, 0);
      Atomics.notify(flags, 0);
    }
  });
}
