import { setTimeout as sleep } from "node:timers/promises";
import { TurnwiseError } from "@turnwise/core";
import pg from "pg";
import { announcesRestart, createSocket, Fault, fault, type Query, queryOf, withLibpqSsl } from "./client.ts";

const CONNECT_TIMEOUT_MS = 10_000;
const RETRY_PAUSE_MS = 100;
const MIN_ANSWER_MS = 500;
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** How long the server may need for a task: a `quick` one touches few rows, and a `slow` one a whole session or more. */
export type Pace = "quick" | "slow";

/** A pool whose tasks are tried again, for a while, when the server is out of reach. */
export class Database {
  readonly config: pg.ClientConfig;
  /** For messages: it has no user name or password. */
  readonly name: string;
  /** The schema, quoted. */
  readonly schema: string;
  /**
   * How long a task is tried. Opening a store tries once, so that a wrong address is reported at once, and gives a
   * migration all the time that it needs.
   */
  patienceMs = 0;
  /** Called when the server says, on any connection, that it is stopping or starting. */
  onRestart = (): void => {};
  /** When each connection last worked, and when the last fault came that makes the older ones suspect. */
  readonly #workedAt = new WeakMap<pg.PoolClient, number>();
  #suspectUntil = 0;
  readonly #pool: pg.Pool;
  #retrying = true;
  #closed = false;

  constructor(url: string, schema: string) {
    this.config = {
      connectionString: withLibpqSsl(url),
      stream: createSocket,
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
    this.#pool.on("error", () => {}).on("connect", (client) => this.listen(client));
  }

  /** Listens to what the server says on a connection outside of any query. */
  listen(client: pg.ClientBase): void {
    client.on("error", this.note).on("notice", this.note);
  }

  readonly note = (said: object): void => {
    if (announcesRestart(said)) this.onRestart();
  };

  /** `task` may run more than once. An earlier attempt can have taken effect without its answer arriving. */
  async use<Result>(task: (query: Query, again: boolean) => Promise<Result>, pace: Pace = "quick"): Promise<Result> {
    const { patienceMs } = this;
    // A connection that has gone silent is given up while there is still time to use another.
    let answerMs = patienceMs && Math.max(pace === "quick" ? patienceMs / 3 : patienceMs, MIN_ANSWER_MS);
    for (let deadline: number | undefined; ; await sleep(RETRY_PAUSE_MS)) {
      const start = performance.now();
      if (this.#closed) throw new TurnwiseError("store_error", `The store at ${this.name} is closed.`);
      let client: pg.PoolClient | undefined;
      try {
        client = await this.#connect();
        const result = await task(queryOf(client, Math.min(answerMs, MAX_TIMER_MS)), deadline !== undefined);
        this.#workedAt.set(client, performance.now());
        client.release();
        return result;
      } catch (error) {
        client?.release(true);
        if (error instanceof TurnwiseError) throw error;
        const now = performance.now();
        deadline ??= now + patienceMs;
        if (error instanceof Fault) {
          this.note(error.cause as Error);
          if (error.affectsAll) this.#suspectUntil = now;
          // The server may be slow and not silent.
          if (now - start >= answerMs) answerMs *= 2;
          if (error.passing && now < deadline && this.#retrying) continue;
        }
        const message = `The store at ${this.name} failed: ${(error as Error).message}`;
        throw new TurnwiseError("store_error", message, { cause: error instanceof Fault ? error.cause : error });
      }
    }
  }

  query<Row extends unknown[]>(text: string, values?: unknown[], pace?: Pace): Promise<Row[]> {
    return this.use((query) => query<Row>(text, values), pace);
  }

  /** A failure ends the connection, and with it the transaction. */
  transaction<Result>(begin: string, task: (query: Query) => Promise<Result>, pace?: Pace): Promise<Result> {
    return this.use(async (query) => {
      await query(begin);
      const result = await task(query);
      await query("COMMIT");
      return result;
    }, pace);
  }

  /** Lets what is under way finish, but not wait for a server that is away. */
  stopRetrying(): void {
    this.#retrying = false;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#pool.end();
  }

  async #connect(): Promise<pg.PoolClient> {
    for (;;) {
      const client = await this.#pool.connect().catch(fault);
      if ((this.#workedAt.get(client) ?? Number.POSITIVE_INFINITY) > this.#suspectUntil) return client;
      client.release(true);
    }
  }
}
