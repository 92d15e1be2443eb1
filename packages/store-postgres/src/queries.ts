import type { Change, PartQuery, SessionQuery, SessionReader, SessionRow, StoredPart } from "@turnwise/core/store";
import type { Query } from "./database.ts";
import { POSITION_PREFIX } from "./schema.ts";

/** Every store notifies here, with its quoted schema and then the session's id. */
export const CHANNEL = "turnwise";

const COLUMNS = "revision, recency, agent, agent_session_id, cwd, status, search, data";
/** A server that is set not to wait for its disk would confirm events that a crash loses. Other settings are kept. */
const DURABLY =
  "CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END";

/**
 * One statement, and so one round trip. It also means that a process that freezes can't be holding a row's lock, which
 * would keep every other from taking its session over.
 */
export async function write(query: Query, schema: string, change: Change, again: boolean): Promise<boolean> {
  const { expected, firstSeq, events, put, drop } = change;
  const { id, revision, recency, agent, agentSessionId, cwd, status, search, data } = change.session;
  const values: unknown[] = [id, revision, recency, agent, agentSessionId, cwd, status, search, data, schema + id];
  const bind = (value: unknown): string => `$${values.push(value)}`;
  const steps = [
    expected === undefined
      ? `own AS (INSERT INTO ${schema}.sessions (id, ${COLUMNS}) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
           ON CONFLICT DO NOTHING RETURNING number)`
      : `own AS (UPDATE ${schema}.sessions SET (${COLUMNS}) = ($2, $3, $4, $5, $6, $7, $8, $9)
           WHERE id = $1 AND revision = ${bind(expected)} RETURNING number)`,
  ];
  if (events.length > 0) {
    // JSON holds no line break, and splitting on one is much cheaper at both ends than quoting an array.
    steps.push(`logged AS (INSERT INTO ${schema}.events
      SELECT number, ${bind(firstSeq - 1)}::bigint + n, line
      FROM own, unnest(string_to_array(${bind(events.join("\n"))}, E'\\n')) WITH ORDINALITY AS given (line, n))`);
  }
  if (put.length > 0) {
    const column = (name: "key" | "position" | "data" | "body"): string =>
      `string_to_array(${bind(put.map((part) => part[name] ?? "").join("\n"))}, E'\\n', '')`;
    steps.push(`put AS (INSERT INTO ${schema}.parts (session, key, position, data, body, live, search)
      SELECT number, given.* FROM own, unnest(${column("key")}, ${column("position")}, ${column("data")}, ${column("body")},
        ${bind(put.map((part) => part.live))}::boolean[], ${bind(put.map((part) => part.search))}::text[]) AS given
      ON CONFLICT (session, key) DO UPDATE SET position = excluded.position, live = excluded.live,
        search = excluded.search, data = excluded.data, body = excluded.body)`);
  }
  if (drop.length > 0) {
    steps.push(`dropped AS (DELETE FROM ${schema}.parts
      WHERE session = (SELECT number FROM own) AND key = ANY (${bind(drop)}::text[]))`);
  }
  const written = await query(`WITH ${steps.join()} SELECT pg_notify('${CHANNEL}', $10), ${DURABLY} FROM own`, values);
  if (written.length > 0 || !again) return written.length > 0;
  return (await query(`SELECT FROM ${schema}.sessions WHERE id = $1 AND revision = $2`, [id, revision])).length > 0;
}

export async function remove(
  query: Query,
  schema: string,
  id: string,
  expected: string,
  again: boolean,
): Promise<boolean> {
  const removed = await query(
    `WITH own AS (DELETE FROM ${schema}.sessions WHERE id = $1 AND revision = $2 RETURNING number),
       events AS (DELETE FROM ${schema}.events WHERE session = (SELECT number FROM own)),
       parts AS (DELETE FROM ${schema}.parts WHERE session = (SELECT number FROM own))
     SELECT pg_notify('${CHANNEL}', $3) FROM own`,
    [id, expected, schema + id],
  );
  if (removed.length > 0 || !again) return removed.length > 0;
  return (await query(`SELECT FROM ${schema}.sessions WHERE id = $1`, [id])).length === 0;
}

export async function list(
  query: Query,
  schema: string,
  { limit, before, words, agent, agentSessionId, cwd, status }: SessionQuery,
): Promise<Pick<SessionRow, "revision" | "data">[]> {
  const conditions = ["recency < $2"];
  const values: unknown[] = [limit, before];
  for (const [column, value] of Object.entries({ agent, agent_session_id: agentSessionId, cwd, status })) {
    if (value !== undefined) conditions.push(`${column} = $${values.push(value)}`);
  }
  if (agentSessionId !== undefined) conditions.push(`md5(agent_session_id) = md5($${values.push(agentSessionId)})`);
  for (const word of words) {
    const has = `strpos(search, $${values.push(word)}) > 0`;
    conditions.push(`(${has} OR EXISTS (SELECT FROM ${schema}.parts WHERE session = number AND ${has}))`);
  }
  const rows = await query<[string, string]>(
    `SELECT revision, data FROM ${schema}.sessions WHERE ${conditions.join(" AND ")} ORDER BY recency DESC LIMIT $1`,
    values,
  );
  return rows.map(([revision, data]) => ({ revision, data }));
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
  const events = `SELECT data FROM ${schema}.events WHERE session = $1 AND seq > $2 AND seq <= $3 ORDER BY seq`;
  return {
    session: { revision, data },
    events: async (after, through) => (await query<[string]>(events, [session, after, through])).map(([line]) => line),
    parts: (which) => parts(query, schema, session, which),
  };
}
