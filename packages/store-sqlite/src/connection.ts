import { setTimeout as sleep } from "node:timers/promises";
import { TurnwiseError } from "@turnwise/core";
import Database from "libsql";

const BUSY_LIMIT_MS = 60_000;
const MAX_BUSY_PAUSE_MS = 25;

/** libsql ends the process when it is given a boolean. */
export type Value = string | number | null;

export function isBusy(error: unknown): boolean {
  return String((error as { code?: unknown }).code).startsWith("SQLITE_BUSY");
}

export function storeError(path: string, error: unknown): TurnwiseError {
  if (error instanceof TurnwiseError) return error;
  const { code, message } = error as NodeJS.ErrnoException;
  const cause = `${message}${code?.startsWith("SQLITE") ? ` (${code})` : ""}`;
  const hint = /^SQLITE_IOERR_(WRITE|SHMSIZE)/.test(code ?? "") ? " The disk may be full." : "";
  return new TurnwiseError("store_error", `The store at ${path} failed: ${cause}.${hint}`, { cause: error });
}

/** One connection, used by one task at a time, so that a transaction can span `await`s. */
export class Connection {
  readonly #db: Database.Database;
  readonly #statements = new Map<string, Database.Statement<unknown[]>>();
  #last: Promise<unknown> = Promise.resolve();
  #closed = false;

  constructor(readonly path: string) {
    this.#db = new Database(path);
  }

  exec(sql: string): void {
    this.#db.exec(sql);
  }

  /** Gives the number of rows that changed. */
  run(sql: string, values: Value[]): number {
    return this.#prepare(sql).run(values).changes;
  }

  /** Rows as lists, which libsql builds faster than objects. */
  all<Row extends Value[]>(sql: string, values: Value[] = []): Row[] {
    return this.#prepare(sql).all(values) as Row[];
  }

  first<Row extends Value[]>(sql: string, values: Value[] = []): Row | undefined {
    return this.#prepare(sql).get(values) as Row | undefined;
  }

  /** Runs `task` alone. SQLite's own wait for another process would block the event loop, so this one is a timer. */
  async use<Result>(task: () => Result | Promise<Result>): Promise<Result> {
    for (let pause = 1, waited = 0; ; waited += pause, pause = Math.min(pause * 2, MAX_BUSY_PAUSE_MS)) {
      const result = this.#last.then(() => {
        if (this.#closed) throw new TurnwiseError("store_error", `The store at ${this.path} is closed.`);
        return task();
      });
      this.#last = result.catch(() => {});
      try {
        return await result;
      } catch (error) {
        if (!isBusy(error) || waited > BUSY_LIMIT_MS) throw storeError(this.path, error);
      }
      await sleep(pause * Math.random());
    }
  }

  transaction<Result>(mode: "read" | "write", task: () => Result | Promise<Result>): Promise<Result> {
    return this.use(async () => {
      this.exec(mode === "read" ? "BEGIN" : "BEGIN IMMEDIATE");
      try {
        const result = await task();
        this.exec("COMMIT");
        return result;
      } catch (error) {
        // A full disk has rolled back already.
        if (this.#db.inTransaction) this.exec("ROLLBACK");
        throw error;
      }
    });
  }

  async close(): Promise<void> {
    await this.use(() => {
      this.#closed = true;
      this.#statements.clear();
      this.#db.close();
    });
  }

  #prepare(sql: string): Database.Statement<unknown[]> {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#db.prepare<unknown[]>(sql);
      if (statement.reader) statement.raw();
      this.#statements.set(sql, statement);
    }
    return statement;
  }
}
