import { setTimeout as sleep } from "node:timers/promises";
import type { Query } from "./client.ts";
import type { Database } from "./database.ts";

const RECHECK_MS = 100;
const WATCH_MS = 1000;
/** Of a row of `leases`. Its lock is tried as shared, so that two checks don't take each other for the holder. */
const IS_HELD = "expires > now() AND NOT pg_try_advisory_xact_lock_shared(hashtextextended(token, 0))";

/** Whether a lease is held at this instant, with no grace. It works with every version of the schema. */
export async function isHeldNow(query: Query, schema: string, token: string): Promise<boolean> {
  return (await query(`SELECT FROM ${schema}.leases WHERE token = $1 AND ${IS_HELD}`, [token])).length > 0;
}

/** Checks on the leases of other processes. */
export class LeaseChecks {
  readonly #watched = new Map<string, Set<() => void>>();
  #watching = false;

  constructor(
    private readonly db: Database,
    private readonly graceMs: number,
    private readonly isOwn: (token: string) => boolean,
  ) {}

  async isLeased(token: string): Promise<boolean> {
    if (this.isOwn(token)) return true;
    // The grace counts only if the server was up for all of it.
    let missed: { at: number; serverStart: string } | undefined;
    for (; ; await sleep(Math.min(this.graceMs, RECHECK_MS))) {
      const [found] = await this.db.use(async (query, again) => {
        if (again) missed = undefined;
        const columns = `${IS_HELD}, pg_postmaster_start_time()::text, grace_ms`;
        return query<[boolean, string, number]>(`SELECT ${columns} FROM ${this.db.schema}.leases WHERE token = $1`, [
          token,
        ]);
      });
      if (!found || found[0]) return found !== undefined;
      const [, serverStart, holdersGraceMs] = found;
      if (missed?.serverStart !== serverStart) missed = { at: performance.now(), serverStart };
      // The holder counts on its own grace to stop its agent in.
      else if (performance.now() - missed.at >= Math.max(this.graceMs, holdersGraceMs)) return false;
    }
  }

  /** Nothing reports the end of another process, so one query a second checks all the leases that are watched. */
  watch(token: string, wake: () => void): () => void {
    const wakes = this.#watched.get(token) ?? new Set();
    this.#watched.set(token, wakes.add(wake));
    if (!this.#watching) void this.#watchAll();
    return () => {
      if (wakes.delete(wake) && wakes.size === 0) this.#watched.delete(token);
    };
  }

  async #watchAll(): Promise<void> {
    this.#watching = true;
    while (this.#watched.size > 0) {
      await sleep(WATCH_MS, undefined, { ref: false });
      const tokens = [...this.#watched.keys()].filter((token) => !this.isOwn(token));
      if (tokens.length === 0) continue;
      const sql = `SELECT unnest($1::text[]) EXCEPT SELECT token FROM ${this.db.schema}.leases WHERE token = ANY ($1) AND ${IS_HELD}`;
      // A follower's own check reports a fault.
      const ended = await this.db.query<[string]>(sql, [tokens]).then(
        (rows) => rows.flat(),
        () => tokens,
      );
      for (const token of ended) for (const wake of this.#watched.get(token) ?? []) wake();
    }
    this.#watching = false;
  }
}
