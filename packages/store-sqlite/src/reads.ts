import {
  type ListedSession,
  type PartQuery,
  type SessionQuery,
  type SessionReader,
  type StoredPart,
  unpackEvents,
} from "@turnwise/core/store";
import type { Connection, Sql } from "./connection.ts";
import type { Value } from "./worker.ts";

const DATA = "coalesce(deflated_data, data)";
/** More would narrow a search no further, and each match is checked against the text anyway. */
const MAX_TRIGRAMS = 24;

export async function list(db: Connection, query: SessionQuery): Promise<ListedSession[]> {
  const { agent, agentSessionId, cwd, status, words, labels = [], ids, snippetWord } = query;
  const conditions = ["recency < ?2"];
  const values: Value[] = [query.limit, query.before];
  const bind = (value: Value): string => `?${values.push(value)}`;
  for (const [column, value] of Object.entries({ agent, agent_session_id: agentSessionId, cwd, status })) {
    if (value !== undefined) conditions.push(`${column} = ${bind(value)}`);
  }
  if (ids) conditions.push(`id IN (SELECT value FROM json_each(${bind(JSON.stringify(ids))}))`);
  for (const label of labels) conditions.push(`number IN (SELECT session FROM labels WHERE label = ${bind(label)})`);
  const tests = words.map((word) => {
    const has = `instr(search, ${bind(word)})`;
    return `(${has} OR EXISTS (SELECT 1 FROM parts WHERE session = number AND ${has}))`;
  });
  const part =
    snippetWord === undefined
      ? "NULL"
      : `(SELECT ${DATA} FROM parts WHERE session = number AND key <> 'info:' AND instr(search, ${bind(snippetWord)}))`;
  // The limit of -1 has SQLite sort first, so that it reads the text of only as many sessions as fill the page.
  const sorted = `SELECT * FROM sessions WHERE ${conditions.join(" AND ")} ORDER BY recency DESC LIMIT -1`;
  const sql = `SELECT revision, data, ${part} FROM (${sorted}) WHERE ${tests.join(" AND ") || "true"} LIMIT ?1`;
  const rows = await db.all<[string, string, string | null]>(sql, values, true);
  return rows.map(([revision, data, part]) => ({ revision, data, part: part ?? undefined }));
}

/** The query for the entries that may have `word`, and its value. Each entry ends in two spaces, so a shorter word always begins a trigram. */
function entriesWith(word: string): [sql: string, value: string] {
  // FTS5 reads these two noncharacters as U+FFFD.
  const chars = [...word.replace(/[\ufffe\uffff]/g, "\ufffd")];
  if (chars.length < 3) {
    return ["SELECT doc FROM trigrams WHERE term >= ?2 AND term <= ?2 || char(1114111, 1114111)", chars.join("")];
  }
  const trigrams = chars.slice(2, 2 + MAX_TRIGRAMS).map((_, index) => chars.slice(index, index + 3).join(""));
  const match = trigrams.map((trigram) => `"${trigram.replaceAll('"', '""')}"`).join(" ");
  return ["SELECT rowid AS doc FROM words WHERE words MATCH ?2", match];
}

export async function search(db: Connection, word: string, limit: number): Promise<string[] | undefined> {
  const [entries, value] = entriesWith(word);
  const [[count, ids] = [0, "[]"]] = await db.all<[number, string]>(
    `SELECT count(*), json_group_array(DISTINCT id) FROM (
       SELECT session FROM (${entries}) CROSS JOIN parts ON entry = doc WHERE instr(search, ?1)
       UNION ALL
       SELECT session FROM parts INDEXED BY unindexed_parts WHERE entry IS NULL AND search IS NOT NULL AND instr(search, ?1)
       LIMIT ?3
     ) LEFT JOIN sessions ON number = session`,
    [word, value, limit + 1],
  );
  // The parts of a deleted session outlast it by a moment.
  return count > limit ? undefined : (JSON.parse(ids) as (string | null)[]).filter((id) => id !== null);
}

async function parts(sql: Sql, session: number, query: PartQuery): Promise<StoredPart[]> {
  const select = `SELECT key, position, ${DATA}, ${query.bodies ? "coalesce(deflated_body, body)" : "NULL"} FROM parts`;
  const read = async (rest: string, ...values: Value[]): Promise<StoredPart[]> => {
    const text = `${select} WHERE ${rest}`;
    const rows = await sql.all<[string, string, string, string | null]>(text, [session, ...values], true);
    return rows.map(([key, position, data, body]) => ({ key, position, data, body }));
  };
  if ("live" in query) {
    return read("rowid IN (SELECT rowid FROM main.parts INDEXED BY live_parts WHERE session = ? AND live)");
  }
  if ("keys" in query)
    return read("session = ? AND key IN (SELECT value FROM json_each(?))", JSON.stringify(query.keys));
  return read("session = ? AND position < ? ORDER BY position DESC LIMIT ?", query.before, query.limit);
}

async function events(sql: Sql, session: number, after: number, through: number): Promise<string[]> {
  const values = [session, after, through];
  const rows = await sql.all<[number, string]>(
    "SELECT seq, data FROM events WHERE session = ? AND seq > ? AND seq <= ? ORDER BY seq",
    values,
  );
  if (rows.length === through - after) return rows.map(([, line]) => line);
  const packs = await sql.all<[number, number, Uint8Array]>(
    `SELECT first, last, data FROM runs JOIN packs ON number = pack WHERE session = ?1 AND last > ?2 AND first <= ?3
     AND last <= coalesce((SELECT min(last) FROM runs WHERE session = ?1 AND last >= ?3), ?3)`,
    values,
  );
  return unpackEvents(
    after,
    through,
    rows,
    packs.map(([first, last, data]) => ({ first, last, data })),
  );
}

export function read<Result>(
  db: Connection,
  id: string,
  use: (reader: SessionReader) => Promise<Result>,
): Promise<Result | undefined> {
  return db.transaction(async (sql) => {
    const select = { sql: "SELECT number, revision, data FROM sessions WHERE id = ?", values: [id] };
    const [found] = (await sql.run([{ sql: "BEGIN" }, select]))[1] as [number, string, string][];
    if (!found) return undefined;
    const [session, revision, data] = found;
    return use({
      session: { revision, data },
      events: (after, through) => events(sql, session, after, through),
      parts: (query) => parts(sql, session, query),
    });
  });
}

/** The bytes of the rows that a fork of this session would copy. */
export async function sizeOfCopy(db: Connection, id: string): Promise<number> {
  const columns = ["parts.search", "parts.data", "deflated_data", "body", "deflated_body"];
  const sql = `SELECT (SELECT total(octet_length(events.data)) FROM events WHERE session = number)
    + (SELECT ${columns.map((column) => `total(octet_length(${column}))`).join(" + ")} FROM parts WHERE session = number)
    FROM sessions WHERE id = ?`;
  return (await db.all<[number]>(sql, [id]))[0]?.[0] ?? 0;
}
