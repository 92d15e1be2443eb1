import { setTimeout as sleep } from "node:timers/promises";
import { Compactor, compactMigrated, type SessionCompaction, type StoreOptions } from "@turnwise/core/store";
import type { Commits } from "./commits.ts";
import type { Database } from "./database.ts";
import { isDiskFull } from "./errors.ts";
import type { DiskSpace } from "./space.ts";
import type { Result, Statement } from "./worker.ts";
import { indexParts, replaceWithPack } from "./writes.ts";

/** How many rows one transaction takes on: alone, and among commits, which get their turn in between. */
const [STEP, SHORT_STEP] = [128, 4];
/** After a short step, so that upkeep takes only a share of the thread. */
const PAUSE_MS = 4;
/** An index of fewer pages is rewritten after a deletion. A larger one sheds deleted entries as it merges its segments. */
const SMALL_INDEX_PAGES = 256;
/** How many changes later a deleted session's id is forgotten, by when every watcher has heard of it. */
const KEPT_CHANGES = 100_000;

/** The work that no commit waits for: packing, indexing, clearing deleted sessions away and shrinking the file. */
export class Upkeep {
  readonly compactor = new Compactor((id) => this.#compactionOf(id));

  constructor(
    private readonly db: Database,
    private readonly space: DiskSpace | undefined,
    private readonly commits: Commits,
  ) {}

  /** Finishes a migration or a deletion that an earlier opening began. */
  async resume(onMigrate: StoreOptions["onMigrate"]): Promise<void> {
    const { writer } = this.db;
    const unfinished = await writer.all<[string | null, number]>(
      `SELECT id, coalesce((SELECT max(seq) FROM events WHERE session = number) - (SELECT min(seq) FROM events WHERE session = number) + 1, 0)
       FROM unfinished LEFT JOIN sessions ON number = session`,
    );
    if (unfinished.length === 0) return;
    const sql = "DELETE FROM unfinished WHERE session = (SELECT number FROM sessions WHERE id = ?)";
    const finish = (id: string): Promise<unknown> => this.#write([{ sql, values: [id] }]);
    const migrated = unfinished.filter((row): row is [string, number] => row[0] !== null);
    await compactMigrated(this.compactor, migrated, finish, onMigrate);
    await this.#clearDeleted().catch(() => {});
  }

  /** The session is gone with its own row. If the rest can't be cleared away yet, the next opening or deletion does it. */
  async remove(id: string, expected: string, onGone: () => void): Promise<boolean> {
    const statement = { sql: "DELETE FROM sessions WHERE id = ? AND revision = ?", values: [id, expected] };
    const [removed] = await this.#withRoom(() => this.db.writer.write([statement], { durable: true }));
    if (removed !== 1) return false;
    onGone();
    await this.#clearDeleted().catch(() => {});
    return true;
  }

  async close(): Promise<void> {
    await this.compactor.idle();
    await this.#shrink().catch(() => {});
  }

  /** Gives the file's free pages back. */
  async #shrink(): Promise<void> {
    for (let free = await this.#freePages(); free > 0; free -= await this.#vacuum());
  }

  async #freePages(): Promise<number> {
    return (await this.db.writer.all<[number]>("PRAGMA freelist_count"))[0]?.[0] ?? 0;
  }

  #vacuum(): Promise<number> {
    return this.#withRoom(async (step) => {
      await this.#write([{ sql: `PRAGMA incremental_vacuum(${step * 4})` }]);
      return step * 4;
    });
  }

  async #clearDeleted(): Promise<void> {
    const { writer } = this.db;
    const deleted = "SELECT session FROM unfinished WHERE session NOT IN (SELECT number FROM sessions)";
    for (const [session] of await writer.all<[number]>(deleted)) {
      for (const [table, key] of Object.entries({ runs: "last", events: "seq", parts: "key" })) {
        const sql = `DELETE FROM ${table} WHERE session = ?1 AND ${key} IN (SELECT ${key} FROM ${table} WHERE session = ?1 LIMIT ?2)`;
        for (let more = true; more; ) {
          // Only parts are slow to delete, because of the index.
          const wanted = table === "parts" ? await this.#nextStep() : STEP;
          more = (await this.#withRoom((step) => this.#reclaim([{ sql, values: [session, step] }]), wanted))[0] !== 0;
        }
      }
      await this.#withRoom(() =>
        this.#reclaim([{ sql: "DELETE FROM unfinished WHERE session = ?", values: [session] }]),
      );
    }
    const isSmall = `NOT EXISTS (SELECT 1 FROM words_data LIMIT 1 OFFSET ${SMALL_INDEX_PAGES})`;
    await this.#reclaim([
      { sql: `DELETE FROM changes WHERE number < (SELECT max(number) FROM changes) - ${KEPT_CHANGES}` },
      { sql: `INSERT INTO words (words) SELECT 'optimize' WHERE ${isSmall}` },
    ]).catch(() => {});
    await this.#shrink();
    if (this.space?.isLow()) await this.db.checkpoint();
    this.space?.keepReserve();
  }

  async #nextStep(): Promise<number> {
    if (this.commits.areFrequent) await sleep(PAUSE_MS);
    return this.commits.areFrequent ? SHORT_STEP : STEP;
  }

  /** On a full disk, makes room and tries again with smaller steps. */
  async #withRoom<Value>(task: (step: number) => Promise<Value>, wanted = STEP): Promise<Value> {
    for (let most = STEP; ; most = Math.floor(most / 4)) {
      try {
        return await task(Math.min(wanted, most));
      } catch (error) {
        if (!this.space || !isDiskFull(error) || most < 4) throw error;
        await this.space.free();
      }
    }
  }

  #write(statements: Statement[]): Promise<Result[]> {
    return this.db.writer.write(statements, { durable: false });
  }

  /** Deleting adds to the index before it takes away, and a full disk can't take in a log that makes the file grow. */
  #reclaim(statements: Statement[]): Promise<Result[]> {
    return this.db.writer.write(statements, { durable: false, mayGrow: !this.space?.isLow() });
  }

  async #compactionOf(id: string): Promise<SessionCompaction | undefined> {
    const { reader } = this.db;
    const [[session] = []] = await reader.all<[number]>("SELECT number FROM sessions WHERE id = ?", [id]);
    if (session === undefined) return undefined;
    // One text crosses between threads much faster than its rows would.
    const sizes = `SELECT json_group_array(json_array(seq, bytes) ORDER BY seq)
      FROM (SELECT seq, octet_length(data) AS bytes FROM events WHERE session = ? AND seq > ? ORDER BY seq LIMIT ?)`;
    const lines =
      "SELECT group_concat(data, char(10) ORDER BY seq) FROM events WHERE session = ? AND seq BETWEEN ? AND ?";
    const text = async (sql: string, from: number, to: number): Promise<string | null | undefined> =>
      (await reader.all<[string | null]>(sql, [session, from, to]))[0]?.[0];
    return {
      sizes: async (after, limit) => JSON.parse((await text(sizes, after, limit)) ?? "[]"),
      lines: async (first, last) => (await text(lines, first, last))?.split("\n") ?? [],
      replace: async (pack) => {
        await this.space?.require(pack.data.length);
        await this.#write(replaceWithPack(session, pack));
      },
      index: async () => {
        // What the index will take can't be told beforehand, and a search finds the parts without it.
        if (this.space?.isLow()) return false;
        const step = await this.#nextStep();
        return (await this.#write([indexParts(session, step)]))[0] === step;
      },
    };
  }
}
