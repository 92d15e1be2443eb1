import type { Change, Pack, SessionRow } from "@turnwise/core/store";
import type { Query } from "./client.ts";

/** Every store notifies here, with its quoted schema and then the session's id. */
export const CHANNEL = "turnwise";

const COLUMNS = "revision, recency, agent, agent_session_id, cwd, status, search, data, labels";
/** A server that is set not to wait for its disk would confirm events that a crash loses. Other settings are kept. */
const DURABLY =
  "CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END";

/**
 * One statement, and so one round trip. It also means that a process that freezes can't be holding a row's lock, which
 * would keep every other from taking its session over.
 */
export async function write(
  query: Query,
  schema: string,
  change: Change,
  again: boolean,
  pack?: Pack,
): Promise<boolean> {
  const { expected, firstSeq, events, put, drop } = change;
  const { id, revision, recency, agent, agentSessionId, cwd, status, search, data, labels = [] } = change.session;
  const values: unknown[] = [
    id,
    revision,
    recency,
    agent,
    agentSessionId,
    cwd,
    status,
    search,
    data,
    labels,
    schema + id,
  ];
  const bind = (value: unknown): string => `$${values.push(value)}`;
  const steps = [
    expected === undefined
      ? `own AS (INSERT INTO ${schema}.sessions (id, ${COLUMNS}) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
           ON CONFLICT DO NOTHING RETURNING number)`
      : `own AS (UPDATE ${schema}.sessions SET (${COLUMNS}) = ($2, $3, $4, $5, $6, $7, $8, $9, $10)
           WHERE id = $1 AND revision = ${bind(expected)} RETURNING number)`,
  ];
  if (pack) {
    steps.push(`packed AS (INSERT INTO ${schema}.packs (data) SELECT ${bind(pack.data)} FROM own RETURNING number),
      logged AS (INSERT INTO ${schema}.runs SELECT own.number, ${bind(pack.last)}, ${bind(pack.first)}, packed.number FROM own, packed)`);
  } else if (events.length > 0) {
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
        search = excluded.search, data = excluded.data, body = excluded.body,
        indexed = parts.indexed AND parts.search IS NOT DISTINCT FROM excluded.search)`);
  }
  if (drop.length > 0) {
    steps.push(`dropped AS (DELETE FROM ${schema}.parts
      WHERE session = (SELECT number FROM own) AND key = ANY (${bind(drop)}::text[]))`);
  }
  const written = await query(`WITH ${steps.join()} SELECT pg_notify('${CHANNEL}', $11), ${DURABLY} FROM own`, values);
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

/**
 * Packs are shared, not copied. One statement sees the original at one moment, and its lock keeps the packs from being
 * deleted meanwhile. An earlier attempt's rows are removed first.
 */
export async function copy(
  query: Query,
  schema: string,
  from: string,
  to: Pick<SessionRow, "id" | "revision">,
  again: boolean,
): Promise<string | undefined> {
  const own = `own AS (SELECT number FROM ${schema}.sessions WHERE id = $1 AND revision = $2 FOR UPDATE)`;
  const tables = { runs: "last, first, pack", events: "seq, data", parts: "key, position, live, search, data, body" };
  if (again) {
    const steps = Object.keys(tables).map(
      (table) => `${table} AS (DELETE FROM ${schema}.${table} WHERE session = (SELECT number FROM own))`,
    );
    await query(`WITH ${own}, ${steps.join()} SELECT`, [to.id, to.revision]);
  }
  const steps = Object.entries(tables).map(
    ([table, columns]) => `${table} AS (INSERT INTO ${schema}.${table} (session, ${columns})
      SELECT number, ${columns} FROM own, ${schema}.${table} WHERE session = (SELECT number FROM original))`,
  );
  const [found] = await query<[string]>(
    `WITH ${own}, original AS (SELECT number FROM ${schema}.sessions WHERE id = $3 FOR KEY SHARE), ${steps.join()}
     SELECT data FROM ${schema}.sessions WHERE number = (SELECT number FROM original) AND EXISTS (SELECT FROM own)`,
    [to.id, to.revision, from],
  );
  return found?.[0];
}
