import { randomUUID } from "node:crypto";
import { TurnwiseError } from "@turnwise/core";
import type { Lease } from "@turnwise/core/store";
import pg from "pg";
import { fault, type Query, queryOf } from "./client.ts";
import type { Database } from "./database.ts";
import { CHANNEL } from "./writes.ts";

const RECONNECT_PAUSE_MS = 100;
const MIN_ANSWER_MS = 250;
/** A lease is renewed this many times in its life, and each renewal has as long again to be answered. */
const RENEWALS = 5;
/** How much of the time until others may take over is spent on trying. The rest is for the agent to stop in. */
const TRYING_SHARE = 0.75;

type Wake = (id?: string) => void;

/**
 * This process as the others see it: one standing connection, which holds its leases and listens for their writes.
 *
 * A lease has two halves. An advisory lock ends with the connection, so a killed process is noticed at once. An expiry,
 * by the server's clock, catches one that is frozen or cut off. A process that has only lost its connection, as when
 * the server restarts, takes its locks again within the grace that every check allows. If it can't keep either half, it
 * gives its leases up before the others may take them.
 */
export class Presence {
  /** By token. */
  readonly #leases = new Map<string, AbortController>();
  /** By session. Those of every session are under `undefined`. */
  readonly #watchers = new Map<string | undefined, Set<Wake>>();
  #client: pg.Client | undefined;
  /** The tokens that the present connection has locked. */
  #locked = new Set<string>();
  #syncing: Promise<unknown> = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;
  /** Run out unless a renewal comes: one before the expiry, and one before the end of the grace for a lost connection. */
  #expiryTimer: NodeJS.Timeout | undefined;
  #graceTimer: NodeJS.Timeout | undefined;
  /** The server has said that it is going down, so no one else can check a lease either. */
  #restarting = false;
  #closed = false;

  constructor(
    private readonly db: Database,
    private readonly leaseMs: number,
    private readonly graceMs: number,
  ) {
    db.onRestart = () => {
      this.#restarting = true;
    };
  }

  async lease(): Promise<Lease> {
    const token = randomUUID();
    const release = async (): Promise<void> => {
      if (this.#leases.delete(token)) await this.#sync().catch(() => {});
    };
    let lost = new AbortController();
    try {
      await this.db.use(async () => {
        lost = new AbortController();
        this.#leases.set(token, lost);
        await this.#sync();
        if (lost.signal.aborted) fault(lost.signal.reason);
      });
    } catch (error) {
      this.#leases.delete(token);
      throw error;
    }
    return { token, release, lost: lost.signal };
  }

  holds(token: string): boolean {
    return this.#leases.has(token);
  }

  watch(id: string | undefined, wake: Wake): () => void {
    const wakes = this.#watchers.get(id) ?? new Set();
    this.#watchers.set(id, wakes.add(wake));
    if (!this.#client) this.#syncSoon(0);
    return () => {
      if (wakes.delete(wake) && wakes.size === 0) this.#watchers.delete(id);
    };
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#leases.clear();
    this.#watchers.clear();
    await this.#sync().catch(() => {});
    for (const timer of [this.#timer, this.#expiryTimer, this.#graceTimer]) clearTimeout(timer);
  }

  get #answerMs(): number {
    return Math.max(this.leaseMs / RENEWALS, MIN_ANSWER_MS);
  }

  #syncSoon(ms: number): void {
    clearTimeout(this.#timer);
    if (!this.#closed) this.#timer = setTimeout(() => this.#sync().catch(() => {}), ms).unref();
  }

  /** Brings the server up to date with `#leases`, and sees to it that this happens again in time. */
  #sync(): Promise<void> {
    const synced = this.#syncing.then(async () => {
      try {
        const isNeeded = (): boolean => this.#leases.size + this.#watchers.size > 0;
        if (!this.#client && !isNeeded()) return;
        const isWhole = await this.#renew(queryOf(this.#client ?? (await this.#connect()), this.#answerMs));
        if (isNeeded())
          this.#syncSoon(isWhole ? this.leaseMs / RENEWALS : Math.min(this.graceMs / 4, RECONNECT_PAUSE_MS));
        else await this.#disconnect();
      } catch (error) {
        this.db.note((error as Error).cause ?? {});
        this.#reconnect(RECONNECT_PAUSE_MS);
        throw error;
      }
    });
    this.#syncing = synced.catch(() => {});
    return synced;
  }

  /** `false` if a lock is missing. A check may have had it for an instant, or this process's last connection still has. */
  async #renew(query: Query): Promise<boolean> {
    const tokens = new Set(this.#leases.keys());
    const added = [...tokens].filter((token) => !this.#locked.has(token));
    const released = [...this.#locked].filter((token) => !tokens.has(token));
    const leases = `${this.db.schema}.leases`;
    const sentAt = performance.now();
    const locked = await query<[string]>(
      `WITH renewed AS (
         INSERT INTO ${leases} SELECT unnest($1::text[]), now() + $2 * interval '1 millisecond', $5
         ON CONFLICT (token) DO UPDATE SET expires = excluded.expires
       ), removed AS (
         DELETE FROM ${leases} WHERE token = ANY ($4) OR (expires < now() - interval '1 day' AND token <> ALL ($1))
       )
       SELECT token FROM unnest($3::text[]) token WHERE pg_try_advisory_lock(hashtextextended(token, 0))
       UNION ALL SELECT token FROM unnest($4::text[]) token WHERE NOT pg_advisory_unlock(hashtextextended(token, 0))`,
      [[...tokens], this.leaseMs, added, released, Math.ceil(this.graceMs)],
    );
    for (const [token] of locked) this.#locked.add(token);
    for (const token of released) this.#locked.delete(token);
    this.#restarting = false;
    clearTimeout(this.#graceTimer);
    this.#graceTimer = undefined;
    this.#loseUnlessRenewed(sentAt + this.leaseMs * TRYING_SHARE);
    return locked.length === added.length;
  }

  #loseUnlessRenewed(deadline: number): void {
    clearTimeout(this.#expiryTimer);
    const lose = (): void => {
      // A timer this late means that the process itself was frozen, and it has not yet tried the server.
      if (performance.now() - deadline > this.leaseMs / RENEWALS)
        this.#loseUnlessRenewed(performance.now() + 2 * this.#answerMs);
      else this.#loseLeases();
    };
    this.#expiryTimer = setTimeout(lose, deadline - performance.now()).unref();
  }

  #loseLeases(): void {
    const message = `The store at ${this.db.name} is out of reach, so this process can't keep its sessions.`;
    const leases = [...this.#leases.values()];
    this.#leases.clear();
    for (const lost of leases) lost.abort(new TurnwiseError("store_error", message));
  }

  /** The locks end with the connection, and from then on the grace runs. */
  #reconnect(afterMs: number): void {
    if (this.#locked.size > 0) {
      const lose = (): unknown => this.#restarting || this.#loseLeases();
      this.#graceTimer ??= setTimeout(lose, Math.max(this.graceMs * TRYING_SHARE, RECONNECT_PAUSE_MS)).unref();
    }
    this.#syncSoon(this.#locked.size > 0 ? 0 : afterMs);
    void this.#disconnect();
  }

  async #connect(): Promise<pg.Client> {
    const client = new pg.Client(this.db.config);
    this.#client = client;
    this.db.listen(client);
    client.on("error", () => this.#client === client && this.#reconnect(0));
    client.on("notification", ({ payload = "" }) => {
      if (!payload.startsWith(this.db.schema)) return;
      const id = payload.slice(this.db.schema.length);
      for (const key of [id, undefined]) for (const wake of this.#watchers.get(key) ?? []) wake(id);
    });
    await client.connect().catch(fault);
    await queryOf(client, this.#answerMs)(`LISTEN ${CHANNEL}`);
    // What was written while nobody listened is found by reading again.
    for (const wakes of this.#watchers.values()) for (const wake of wakes) wake();
    return client;
  }

  async #disconnect(): Promise<void> {
    const client = this.#client;
    this.#client = undefined;
    this.#locked = new Set();
    await client?.end();
  }
}
