import { setTimeout as sleep } from "node:timers/promises";
import { TurnwiseError } from "@turnwise/core";
import { isBusy, storeError } from "./errors.ts";
import type { Thread } from "./thread.ts";
import type { Result, Statement, Value } from "./worker.ts";

const BUSY_LIMIT_MS = 60_000;
const MAX_PAGES = 2 ** 32 - 2;
const MAX_BUSY_PAUSE_MS = 25;

/** A connection while one task has it. */
export interface Sql {
  run(statements: Statement[]): Promise<Result[]>;
  all<Row extends Value[]>(sql: string, values?: Value[], inflate?: boolean): Promise<Row[]>;
}

export interface ConnectionOptions {
  /** What SQLite opens, if that is not just the path. */
  uri?: string;
  /** Runs before the first task. */
  setup?: string;
}

let opened = 0;

/** A connection on a thread. One task uses it at a time, so that a transaction can span `await`s. */
export class Connection {
  readonly #sql: Sql;
  #setup: string | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #closed = false;

  constructor(
    thread: Thread,
    readonly path: string,
    { uri = path, setup }: ConnectionOptions = {},
  ) {
    const connection = opened++;
    const run: Sql["run"] = (statements) => thread.run({ connection, path: uri, statements });
    const all = async <Row>(sql: string, values: Value[] = [], inflate = false): Promise<Row[]> =>
      (await run([{ sql, values, inflate }]))[0] as Row[];
    this.#sql = { run, all };
    this.#setup = setup;
  }

  /** Runs `task` alone. SQLite's own wait for another process would hold up the whole thread, so this one is a timer. */
  async use<Value>(task: (sql: Sql) => Promise<Value>): Promise<Value> {
    for (let pause = 1, waited = 0; ; waited += pause, pause = Math.min(pause * 2, MAX_BUSY_PAUSE_MS)) {
      const result = this.#last.then(async () => {
        if (this.#closed) throw new TurnwiseError("store_error", `The store at ${this.path} is closed.`);
        if (this.#setup !== undefined) await this.#sql.run([{ sql: this.#setup }]);
        this.#setup = undefined;
        return task(this.#sql);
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

  all<Row extends Value[]>(text: string, values?: Value[], inflate?: boolean): Promise<Row[]> {
    return this.use((sql) => sql.all<Row>(text, values, inflate));
  }

  async exec(text: string): Promise<void> {
    await this.use((sql) => sql.run([{ sql: text }]));
  }

  /** One transaction, in one trip to the thread. One that is not `durable` doesn't wait for the disk. */
  async write(
    statements: Statement[],
    { durable, mayGrow = true }: { durable: boolean; mayGrow?: boolean },
  ): Promise<Result[]> {
    // SQLite raises a limit that is too low to the size that the database has.
    const limit = `PRAGMA max_page_count = ${mayGrow ? MAX_PAGES : 1}`;
    const begin = { sql: `PRAGMA synchronous = ${durable ? "FULL" : "NORMAL"}; BEGIN IMMEDIATE; ${limit}` };
    return (await this.use((sql) => sql.run([begin, ...statements, { sql: "COMMIT" }]))).slice(1);
  }

  /** A transaction that `task` begins with its first statement, and that ends with it unless it has committed. */
  transaction<Value>(task: (sql: Sql) => Promise<Value>): Promise<Value> {
    return this.use((sql) =>
      // The thread keeps the order of jobs, so nothing needs to wait for this one.
      task(sql).finally(() => void sql.run([{ sql: "ROLLBACK" }]).catch(() => {})),
    );
  }

  /** Refuses later tasks. The file is closed with the thread. */
  async close(): Promise<void> {
    await this.#last;
    this.#closed = true;
  }
}
