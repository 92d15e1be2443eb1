import { type Compactor, compactMigrated, type SessionCompaction, type StoreOptions } from "@turnwise/core/store";
import type { Database } from "./database.ts";
import { IS_INDEXED } from "./schema.ts";

const PARTS_PER_STEP = 256;

export async function compactionOf(db: Database, id: string): Promise<SessionCompaction | undefined> {
  const { schema } = db;
  const [[session] = []] = await db.query<[string]>(`SELECT number FROM ${schema}.sessions WHERE id = $1`, [id]);
  if (session === undefined) return undefined;
  const events = `${schema}.events WHERE session = $1`;
  // One value is much less work for this process than its rows would be.
  const value = async <Value>(sql: string, from: number, to: number): Promise<Value | null | undefined> =>
    (await db.query<[Value | null]>(sql, [session, from, to], "slow"))[0]?.[0];
  return {
    async sizes(after, limit) {
      const rows = `SELECT seq, octet_length(data) AS bytes FROM ${events} AND seq > $2 ORDER BY seq LIMIT $3`;
      const sql = `SELECT json_agg(ARRAY[seq, bytes] ORDER BY seq) FROM (${rows}) rows`;
      return (await value<[number, number][]>(sql, after, limit)) ?? [];
    },
    async lines(first, last) {
      const sql = `SELECT string_agg(data, E'\\n' ORDER BY seq) FROM ${events} AND seq BETWEEN $2 AND $3`;
      return (await value<string>(sql, first, last))?.split("\n") ?? [];
    },
    // Locking the rows first means that of two processes that pack at once, one finds some gone and changes nothing.
    async replace({ first, last, data }) {
      await db.query(
        `WITH own AS (SELECT number FROM ${schema}.sessions WHERE number = $1 FOR KEY SHARE),
           locked AS (SELECT FROM ${events} AND seq BETWEEN $2 AND $3 AND EXISTS (SELECT FROM own) ORDER BY seq FOR UPDATE),
           packed AS (INSERT INTO ${schema}.packs (data) SELECT $4 WHERE (SELECT count(*) FROM locked) = $3 - $2 + 1 RETURNING number),
           logged AS (INSERT INTO ${schema}.runs SELECT $1, $3, $2, number FROM packed)
         DELETE FROM ${events} AND seq BETWEEN $2 AND $3 AND EXISTS (SELECT FROM packed)`,
        [session, first, last, data],
        "slow",
      );
    },
    // A part that a commit is rewriting is skipped, so that the two never wait for each other.
    async index() {
      const indexed = await db.query(
        `UPDATE ${schema}.parts SET indexed = true WHERE session = $1 AND key = ANY (ARRAY(
           SELECT key FROM ${schema}.parts WHERE session = $1 AND search IS NOT NULL AND NOT (${IS_INDEXED}) AND NOT indexed
           LIMIT ${PARTS_PER_STEP} FOR UPDATE SKIP LOCKED
         )) RETURNING true`,
        [session],
        "slow",
      );
      // The last pass finds nothing, and lets the server mark the old rows as dead, so that searches skip them.
      return indexed.length > 0;
    },
  };
}

/** Compacts the sessions that a migration has left, whichever process began it. */
export async function finishMigration(
  db: Database,
  compactor: Compactor,
  onMigrate: StoreOptions["onMigrate"],
): Promise<void> {
  const { schema } = db;
  const sessions = await db.query<[string, number]>(
    `SELECT id, (SELECT coalesce(max(seq) - min(seq) + 1, 0) FROM ${schema}.events WHERE session = number)::float8
     FROM ${schema}.unfinished JOIN ${schema}.sessions ON number = session`,
  );
  const sql = `DELETE FROM ${schema}.unfinished WHERE session = (SELECT number FROM ${schema}.sessions WHERE id = $1)`;
  await compactMigrated(compactor, sessions, (id) => db.query(sql, [id]), onMigrate);
}
