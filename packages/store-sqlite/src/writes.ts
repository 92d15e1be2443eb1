/** The statements that change a database. The first of each list checks a condition, on which the rest depend. */
import type { Change, Pack, PartRow, SessionRow } from "@turnwise/core/store";
import type { Statement } from "./worker.ts";

/** A call into libsql costs more than a row does, so rows go in by the statementful, in these sizes. */
const ROWS_PER_STATEMENT = [64, 8, 1];
/** A shorter value gains too little from compression. */
const MIN_DEFLATED_LENGTH = 160;
const SESSION = "(SELECT number FROM sessions WHERE id = ?1)";
const PART_COLUMNS = "key, position, live, search, data, deflated_data, body, deflated_body";
const SESSION_COLUMNS = "revision, recency, agent, cwd, status, search, labels, data";

type Values = NonNullable<Statement["values"]>;

function inserts(sql: (rows: string) => string, row: (index: number) => string): [rows: number, sql: string][] {
  return ROWS_PER_STATEMENT.map((rows) => [
    rows,
    sql(Array.from({ length: rows }, (_, index) => `(${row(index)})`).join()),
  ]);
}

const INSERT_EVENTS = inserts(
  (rows) => `INSERT INTO events SELECT ${SESSION}, ?2 + column1, column2 FROM (VALUES ${rows})`,
  (index) => `${index}, ?${index + 3}`,
);
const PUT_PARTS = inserts(
  (rows) => `INSERT INTO parts (session, ${PART_COLUMNS}) SELECT ${SESSION}, * FROM (VALUES ${rows}) WHERE true
    ON CONFLICT DO UPDATE SET (${PART_COLUMNS}) = (${PART_COLUMNS.replace(/\w+/g, "excluded.$&")}),
      entry = iif(search IS excluded.search, entry, NULL)`,
  () => "?, ?, ?, ?, ?, ?, ?, ?",
);

function* insertAll<Row>(
  sizes: [number, string][],
  rows: Row[],
  values: (rows: Row[], offset: number) => Values,
): Generator<Statement> {
  let offset = 0;
  for (const [size, sql] of sizes) {
    for (; offset + size <= rows.length; offset += size)
      yield { sql, values: values(rows.slice(offset, offset + size), offset) };
  }
}

function partValues({ key, position, live, search, data, body }: PartRow): Values {
  // A live part is rewritten too often for compression to pay.
  const dataValues = live || data.length < MIN_DEFLATED_LENGTH ? [data, null] : ["", { deflate: data }];
  return [key, position, live ? 1 : 0, search, ...dataValues, null, body === null ? null : { deflate: body }];
}

function guarded(condition: Statement, statements: Statement[]): Statement[] {
  return [{ ...condition, guards: statements.length }, ...statements];
}

function addRun(session: string, value: string | number, { first, last }: Pack): Statement {
  return { sql: `INSERT INTO runs VALUES (${session}, ?2, ?3, last_insert_rowid())`, values: [value, last, first] };
}

function writeSession({ expected, session }: Change): Statement {
  const { id, revision, recency, agent, agentSessionId, cwd, status, search, labels = [], data } = session;
  const values = [revision, recency, agent, cwd, status, search, JSON.stringify(labels), data, id];
  if (expected !== undefined) {
    const sql = `UPDATE sessions SET (${SESSION_COLUMNS}) = (?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ? AND revision = ?`;
    return { sql, values: [...values, expected] };
  }
  // The number of the last change only grows, so no session gets that of a deleted one, whose rows may still be there.
  const sql = `INSERT INTO sessions (${SESSION_COLUMNS}, id, agent_session_id, number)
    SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?9, ?, (SELECT coalesce(max(number), 0) + 1 FROM changes)
    WHERE NOT EXISTS (SELECT 1 FROM sessions WHERE id = ?9)`;
  return { sql, values: [...values, agentSessionId] };
}

/** With a `pack`, that holds the change's events. */
export function writeChange(change: Change, pack: Pack | undefined): Statement[] {
  const { id, agentSessionId } = change.session;
  const statements: Statement[] = [
    // Setting an indexed column writes a page of its index, even if the value is the same.
    {
      sql: "UPDATE sessions SET agent_session_id = ?2 WHERE id = ?1 AND agent_session_id <> ?2",
      values: [id, agentSessionId],
    },
    ...(pack
      ? [{ sql: "INSERT INTO packs (data) VALUES (?)", values: [pack.data] }, addRun(SESSION, id, pack)]
      : insertAll(INSERT_EVENTS, change.events, (lines, offset) => [id, change.firstSeq + offset, ...lines])),
    ...insertAll(PUT_PARTS, change.put, (parts) => [id, ...parts.flatMap(partValues)]),
  ];
  if (change.drop.length > 0) {
    const sql = `DELETE FROM parts WHERE session = ${SESSION} AND key IN (SELECT value FROM json_each(?2))`;
    statements.push({ sql, values: [id, JSON.stringify(change.drop)] });
  }
  return guarded(writeSession(change), statements);
}

/** Packs are shared, not copied. The last statement gives the original's `data`. */
export function copySession(from: string, to: Pick<SessionRow, "id" | "revision">): Statement[] {
  const copy = (table: string, columns: string): Statement => ({
    sql: `INSERT INTO ${table} (session, ${columns}) SELECT ${SESSION}, ${columns} FROM ${table}
      WHERE session = (SELECT number FROM sessions WHERE id = ?2)`,
    values: [to.id, from],
  });
  return guarded(
    { sql: "UPDATE sessions SET status = status WHERE id = ? AND revision = ?", values: [to.id, to.revision] },
    [
      copy("runs", "last, first, pack"),
      copy("events", "seq, data"),
      copy("parts", PART_COLUMNS),
      { sql: "SELECT data FROM sessions WHERE id = ?", values: [from] },
    ],
  );
}

export function replaceWithPack(session: number, pack: Pack): Statement[] {
  const rows = "events WHERE session = ?1 AND seq BETWEEN ?2 AND ?3";
  const range = [session, pack.first, pack.last];
  return guarded(
    {
      sql: `INSERT INTO packs (data) SELECT ?4 WHERE (SELECT count(*) FROM ${rows}) = ?3 - ?2 + 1`,
      values: [...range, pack.data],
    },
    [addRun("?1", session, pack), { sql: `DELETE FROM ${rows}`, values: range }],
  );
}

/**
 * Numbers some parts, on which a trigger adds them to the index. A message that still streams waits, since the index
 * would keep each of its versions and their deletions. A search finds it without.
 */
export function indexParts(session: number, limit: number): Statement {
  const sql = `UPDATE parts SET entry = numbered.entry FROM (
      SELECT id, row_number() OVER (ORDER BY id) + (SELECT coalesce(max(entry), 0) FROM parts WHERE entry IS NOT NULL) AS entry
      FROM (
        SELECT rowid AS id FROM parts INDEXED BY unindexed_parts
        WHERE session = ? AND entry IS NULL AND search IS NOT NULL AND (NOT live OR key = 'info:') LIMIT ?
      )
    ) AS numbered WHERE parts.rowid = numbered.id`;
  return { sql, values: [session, limit] };
}
