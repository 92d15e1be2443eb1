import { setTimeout as sleep } from "node:timers/promises";
import { TurnwiseError } from "@turnwise/core";
import pg from "pg";

const CONNECT_TIMEOUT_MS = 10_000;
const RETRY_PAUSE_MS = 100;
/** Connection faults, a shutdown or start-up, too many connections, and a deadlock or serialization failure. */
const PASSING_STATES = /^(08|57P0[1235]|53300|40001|40P01)/;

export type Query = <Row extends unknown[]>(text: string, values?: unknown[]) => Promise<Row[]>;

/** A query's failure, as opposed to one of the code between queries. */
class Fault extends Error {
  /** An error with no SQLSTATE comes from the socket. */
  get passing(): boolean {
    return !(this.cause instanceof pg.DatabaseError) || PASSING_STATES.test(this.cause.code ?? "");
  }
}

export function fault(cause: NodeJS.ErrnoException): never {
  throw new Fault(cause.message || cause.code, { cause });
}

export function queryOf(client: pg.ClientBase): Query {
  return async <Row extends unknown[]>(text: string, values?: unknown[]) =>
    (await client.query<Row>({ text, values, rowMode: "array" }).catch(fault)).rows;
}

/** A pool whose tasks are tried again, for a while, when the server is out of reach. */
export class Database {
  readonly config: pg.ClientConfig;
  /** For messages: it has no user name or password. */
  readonly name: string;
  /** The schema, quoted. */
  readonly schema: string;
  /** How long a task is tried. Opening a store tries once, so that a wrong address is reported at once. */
  patienceMs = 0;
  readonly #pool: pg.Pool;
  #closed = false;

  constructor(url: string, schema: string) {
    this.config = {
      connectionString: url,
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: CONNECT_TIMEOUT_MS,
      fallback_application_name: "turnwise",
    };
    try {
      const { host, port, database = "" } = new pg.Client(this.config);
      this.name = `${host}:${port}/${database}`;
    } catch (error) {
      // The cause is left out, since it may quote the password.
      throw new TurnwiseError("invalid_argument", `The store's \`url\` can't be used: ${(error as Error).message}`);
    }
    this.schema = pg.escapeIdentifier(schema);
    this.#pool = new pg.Pool({ ...this.config, allowExitOnIdle: true });
    // The pool drops a connection that breaks, and a query that was using it rejects.
    this.#pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  }

  /** `task` may run more than once. An earlier attempt can have taken effect without its answer arriving. */
  async use<Result>(task: (query: Query, again: boolean) => Promise<Result>): Promise<Result> {
    for (let deadline: number | undefined; ; await sleep(RETRY_PAUSE_MS)) {
      if (this.#closed) throw new TurnwiseError("store_error", `The store at ${this.name} is closed.`);
      let client: pg.PoolClient | undefined;
      try {
        client = await this.#pool.connect().catch(fault);
        const result = await task(queryOf(client), deadline !== undefined);
        client.release();
        return result;
      } catch (error) {
        client?.release(true);
        if (error instanceof TurnwiseError) throw error;
        deadline ??= performance.now() + this.patienceMs;
        if (error instanceof Fault && error.passing && performance.now() < deadline) continue;
        const message = `The store at ${this.name} failed: ${(error as Error).message}`;
        throw new TurnwiseError("store_error", message, { cause: error instanceof Fault ? error.cause : error });
      }
    }
  }

  query<Row extends unknown[]>(text: string, values?: unknown[]): Promise<Row[]> {
    return this.use((query) => query<Row>(text, values));
  }

  /** A failure ends the connection, and with it the transaction. */
  transaction<Result>(begin: string, task: (query: Query) => Promise<Result>): Promise<Result> {
    return this.use(async (query) => {
      await query(begin);
      const result = await task(query);
      await query("COMMIT");
      return result;
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#pool.end();
  }
}
