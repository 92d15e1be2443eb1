import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Lease } from "@turnwise/core/store";
import pg from "pg";
import { type Database, fault, type Query, queryOf } from "./database.ts";
import { CHANNEL } from "./queries.ts";

const RECONNECT_PAUSE_MS = 100;
const MIN_ANSWER_MS = 5000;

/**
 * This process as the others see it: one standing connection, which holds its leases and listens for their writes.
 *
 * A lease has two halves. An advisory lock ends with the connection, so a killed process is noticed at once. An expiry,
 * by the server's clock, catches one that is frozen or cut off. A process that has only lost its connection, as when
 * the server restarts, takes its locks again within the grace that every check allows.
 */
export class Presence {
  readonly #tokens = new Set<string>();
  readonly #watchers = new Map<string, Set<() => void>>();
  #client: pg.Client | undefined;
  /** The tokens that the present connection has locked. */
  #locked = new Set<string>();
  #syncing: Promise<unknown> = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(
    private readonly db: Database,
    private readonly leaseMs: number,
    private readonly graceMs: number,
  ) {}

  async lease(): Promise<Lease> {
    const token = randomUUID();
    const release = async (): Promise<void> => {
      if (this.#tokens.delete(token)) await this.#sync().catch(() => {});
    };
    this.#tokens.add(token);
    try {
      await this.db.use(() => this.#sync());
    } catch (error) {
      this.#tokens.delete(token);
      throw error;
    }
    return { token, release };
  }

  async isLeased(token: string): Promise<boolean> {
    if (this.#tokens.has(token)) return true;
    // The grace counts only if the server was up for all of it.
    let missed: { at: number; serverStart: string } | undefined;
    for (; ; await sleep(Math.min(this.graceMs, RECONNECT_PAUSE_MS))) {
      const [found] = await this.db.use(async (query, again) => {
        if (again) missed = undefined;
        return query<[boolean, string]>(
          `SELECT expires > now() AND NOT pg_try_advisory_xact_lock_shared(hashtextextended(token, 0)),
             pg_postmaster_start_time()::text
           FROM ${this.db.schema}.leases WHERE token = $1`,
          [token],
        );
      });
      if (!found || found[0]) return found !== undefined;
      if (missed?.serverStart !== found[1]) missed = { at: performance.now(), serverStart: found[1] };
      else if (performance.now() - missed.at >= this.graceMs) return false;
    }
  }

  watch(id: string, wake: () => void): () => void {
    const key = this.db.schema + id;
    const wakes = this.#watchers.get(key) ?? new Set();
    this.#watchers.set(key, wakes.add(wake));
    if (!this.#client) this.#syncSoon(0);
    return () => {
      if (wakes.delete(wake) && wakes.size === 0) this.#watchers.delete(key);
    };
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#tokens.clear();
    this.#watchers.clear();
    await this.#sync().catch(() => {});
    clearTimeout(this.#timer);
  }

  #syncSoon(ms: number): void {
    clearTimeout(this.#timer);
    if (!this.#closed) this.#timer = setTimeout(() => this.#sync().catch(() => {}), ms).unref();
  }

  /** Brings the server up to date with `#tokens`, and sees to it that this happens again in time. */
  #sync(): Promise<void> {
    const synced = this.#syncing.then(async () => {
      try {
        const isNeeded = (): boolean => this.#tokens.size + this.#watchers.size > 0;
        if (!this.#client && !isNeeded()) return;
        const isWhole = await this.#renew(queryOf(this.#client ?? (await this.#connect())));
        if (isNeeded()) this.#syncSoon(isWhole ? this.leaseMs / 3 : RECONNECT_PAUSE_MS);
        else await this.#disconnect();
      } catch (error) {
        void this.#disconnect();
        this.#syncSoon(RECONNECT_PAUSE_MS);
        throw error;
      }
    });
    this.#syncing = synced.catch(() => {});
    return synced;
  }

  /** `false` if a lock is missing. A check may have had it for an instant, or this process's last connection still has. */
  async #renew(query: Query): Promise<boolean> {
    const tokens = new Set(this.#tokens);
    const added = [...tokens].filter((token) => !this.#locked.has(token));
    const released = [...this.#locked].filter((token) => !tokens.has(token));
    const leases = `${this.db.schema}.leases`;
    const locked = await query<[string]>(
      `WITH renewed AS (
         INSERT INTO ${leases} SELECT unnest($1::text[]), now() + $2 * interval '1 millisecond'
         ON CONFLICT (token) DO UPDATE SET expires = excluded.expires
       ), removed AS (
         DELETE FROM ${leases} WHERE token = ANY ($4) OR (expires < now() - interval '1 day' AND token <> ALL ($1))
       )
       SELECT token FROM unnest($3::text[]) token WHERE pg_try_advisory_lock(hashtextextended(token, 0))
       UNION ALL SELECT token FROM unnest($4::text[]) token WHERE NOT pg_advisory_unlock(hashtextextended(token, 0))`,
      [[...tokens], this.leaseMs, added, released],
    );
    for (const [token] of locked) this.#locked.add(token);
    for (const token of released) this.#locked.delete(token);
    return locked.length === added.length;
  }

  async #connect(): Promise<pg.Client> {
    const client = new pg.Client({ ...this.db.config, query_timeout: Math.max(this.leaseMs / 3, MIN_ANSWER_MS) });
    this.#client = client;
    this.#locked = new Set();
    client.on("error", () => {
      if (this.#client !== client) return;
      void this.#disconnect();
      this.#syncSoon(0);
    });
    client.on("notification", ({ payload = "" }) => {
      for (const wake of this.#watchers.get(payload) ?? []) wake();
    });
    await client.connect().catch(fault);
    await queryOf(client)(`LISTEN ${CHANNEL}`);
    // What was written while nobody listened is found by reading on from the last `seq`.
    for (const wakes of this.#watchers.values()) for (const wake of wakes) wake();
    return client;
  }

  async #disconnect(): Promise<void> {
    const client = this.#client;
    this.#client = undefined;
    await client?.end();
  }
}
