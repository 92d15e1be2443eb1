import {
  type ListedSession,
  type PartQuery,
  type SessionQuery,
  type SessionReader,
  type StoredPart,
  unpackEvents,
} from "@turnwise/core/store";
import type { Query } from "./client.ts";
import { IS_INDEXED, POSITION_PREFIX } from "./schema.ts";

/** More would narrow a search no further, and each match is checked against the text anyway. */
const MAX_TRIGRAMS = 24;

export async function list(query: Query, schema: string, which: SessionQuery): Promise<ListedSession[]> {
  const { agent, agentSessionId, cwd, status, words, labels = [], ids, snippetWord } = which;
  const conditions = ["recency < $2"];
  const values: unknown[] = [which.limit, which.before];
  const bind = (value: unknown): string => `$${values.push(value)}`;
  for (const [column, value] of Object.entries({ agent, agent_session_id: agentSessionId, cwd, status })) {
    if (value !== undefined) conditions.push(`${column} = ${bind(value)}`);
  }
  if (agentSessionId !== undefined) conditions.push(`md5(agent_session_id) = md5(${bind(agentSessionId)})`);
  if (ids) conditions.push(`id = ANY (${bind(ids)})`);
  for (const label of labels)
    conditions.push(`number IN (SELECT session FROM ${schema}.labels WHERE label = ${bind(label)})`);
  const partsWith = (word: string): string =>
    `FROM ${schema}.parts WHERE session = number AND strpos(search, ${bind(word)}) > 0`;
  // Each `OFFSET 0` keeps the planner to this order: sort the sessions, and then read the text of one after another.
  const tests = words.map(
    (word) => `(strpos(search, ${bind(word)}) > 0 OR EXISTS (SELECT ${partsWith(word)} OFFSET 0))`,
  );
  const sorted = `SELECT * FROM ${schema}.sessions WHERE ${conditions.join(" AND ")} ORDER BY recency DESC`;
  const page =
    words.length === 0
      ? sorted
      : `SELECT * FROM (${sorted} OFFSET 0) sorted WHERE ${tests.join(" AND ")} ORDER BY recency DESC`;
  const part =
    snippetWord === undefined ? "NULL" : `(SELECT data ${partsWith(snippetWord)} AND key <> 'info:' LIMIT 1)`;
  const sql = `SELECT revision, data, ${part} FROM (${page} LIMIT $1) page ORDER BY recency DESC`;
  const rows = await query<[string, string, string | null]>(sql, values);
  return rows.map(([revision, data, part]) => ({ revision, data, part: part ?? undefined }));
}

/** The text search query for `word`. Indexed text ends in two spaces, so a shorter word always begins a trigram. */
function trigramQuery(word: string): string {
  const chars = [...word];
  const quoted = (text: string): string => `'${text.replace(/['\\]/g, "$&$&")}'`;
  if (chars.length < 3) return `${quoted(word)}:*`;
  return chars
    .slice(2, 2 + MAX_TRIGRAMS)
    .map((_, index) => quoted(chars.slice(index, index + 3).join("")))
    .join(" & ");
}

export async function search(query: Query, schema: string, word: string, limit: number): Promise<string[] | undefined> {
  const parts = `SELECT session FROM ${schema}.parts WHERE strpos(search, $1) > 0`;
  const [[count, ids] = [0, null]] = await query<[number, string[] | null]>(
    `WITH found AS (
       ${parts} AND ${IS_INDEXED} AND ${schema}.trigrams(search) @@ $2::tsquery
       UNION ALL ${parts} AND search IS NOT NULL AND NOT (${IS_INDEXED})
       LIMIT $3
     )
     SELECT count(*)::int, array_agg(DISTINCT (SELECT id FROM ${schema}.sessions WHERE number = session)) FROM found`,
    [word, trigramQuery(word), limit + 1],
  );
  return count > limit ? undefined : (ids ?? []);
}

async function events(
  query: Query,
  schema: string,
  session: string,
  after: number,
  through: number,
): Promise<string[]> {
  const values = [session, after, through];
  const rows = await query<[string, string]>(
    `SELECT seq, data FROM ${schema}.events WHERE session = $1 AND seq > $2 AND seq <= $3 ORDER BY seq`,
    values,
  );
  if (rows.length === through - after) return rows.map(([, line]) => line);
  const packs = await query<[string, string, Uint8Array]>(
    `SELECT first, last, (SELECT data FROM ${schema}.packs WHERE number = pack) FROM ${schema}.runs
     WHERE session = $1 AND last > $2 AND first <= $3
       AND last <= coalesce((SELECT min(last) FROM ${schema}.runs WHERE session = $1 AND last >= $3), $3)`,
    values,
  );
  return unpackEvents(
    after,
    through,
    rows.map(([seq, line]) => [Number(seq), line]),
    packs.map(([first, last, data]) => ({ first: Number(first), last: Number(last), data })),
  );
}

async function parts(query: Query, schema: string, session: string, which: PartQuery): Promise<StoredPart[]> {
  const read = async (rest: string, ...values: unknown[]): Promise<StoredPart[]> => {
    const sql = `SELECT key, position, data, ${which.bodies ? "body" : "NULL"} FROM ${schema}.parts WHERE session = $1`;
    const rows = await query<[string, string, string, string | null]>(`${sql} AND ${rest}`, [session, ...values]);
    return rows.map(([key, position, data, body]) => ({ key, position, data, body }));
  };
  if ("live" in which) return read("live");
  if ("keys" in which) return read("key = ANY ($2)", which.keys);
  const prefix = `left(position, ${POSITION_PREFIX})`;
  const rest = `${prefix} <= $2 AND position < $3 ORDER BY ${prefix} DESC, position DESC LIMIT $4`;
  return read(rest, which.before.slice(0, POSITION_PREFIX), which.before, which.limit);
}

export async function reader(query: Query, schema: string, id: string): Promise<SessionReader | undefined> {
  const sql = `SELECT number, revision, data FROM ${schema}.sessions WHERE id = $1`;
  const [found] = await query<[string, string, string]>(sql, [id]);
  if (!found) return undefined;
  const [session, revision, data] = found;
  return {
    session: { revision, data },
    events: (after, through) => events(query, schema, session, after, through),
    parts: (which) => parts(query, schema, session, which),
  };
}
