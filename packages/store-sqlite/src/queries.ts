import type { Change, PartQuery, SessionQuery, SessionReader, SessionRow, StoredPart } from "@turnwise/core/store";
import type { Connection, Value } from "./connection.ts";

/** A call into libsql costs more than a row does, so rows go in by the statementful, in these sizes. */
const ROWS_PER_STATEMENT = [64, 8, 1];

function inserts(head: string, row: (index: number) => string, tail = ""): [rows: number, sql: string][] {
  return ROWS_PER_STATEMENT.map((rows) => {
    const values = Array.from({ length: rows }, (_, index) => `(${row(index)})`);
    return [rows, `${head} VALUES ${values.join()} ${tail}`];
  });
}

const INSERT_EVENTS = inserts("INSERT INTO events", (index) => `?1, ?2 + ${index}, ?${index + 3}`);
const PUT_PARTS = inserts(
  "INSERT INTO parts (session, key, position, live, search, data, body)",
  () => "?1, ?, ?, ?, ?, ?, ?",
  `ON CONFLICT DO UPDATE SET position = excluded.position, live = excluded.live, search = excluded.search,
     data = excluded.data, body = excluded.body`,
);

function insertAll<Row>(
  db: Connection,
  statements: [number, string][],
  rows: Row[],
  values: (rows: Row[], offset: number) => Value[],
): void {
  let offset = 0;
  for (const [size, sql] of statements) {
    for (; offset + size <= rows.length; offset += size) db.run(sql, values(rows.slice(offset, offset + size), offset));
  }
}

function writeSession(db: Connection, { expected, session }: Change): number | undefined {
  const { id, revision, recency, agent, agentSessionId, cwd, status, search, data } = session;
  const select = "SELECT number, revision, agent_session_id FROM sessions WHERE id = ?";
  const found = db.first<[number, string, string]>(select, [id]);
  if (found?.[1] !== expected) return undefined;
  const columns = "revision, recency, agent, cwd, status, search, data";
  const values = [revision, recency, agent, cwd, status, search, data, id];
  if (!found) {
    const insert = `INSERT INTO sessions (${columns}, id, agent_session_id) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`;
    db.run(insert, [...values, agentSessionId]);
    return db.first<[number]>("SELECT last_insert_rowid()")?.[0];
  }
  db.run(`UPDATE sessions SET (${columns}) = (?, ?, ?, ?, ?, ?, ?) WHERE id = ?`, values);
  // Setting an indexed column writes a page of its index, even if the value is the same.
  if (found[2] !== agentSessionId)
    db.run("UPDATE sessions SET agent_session_id = ? WHERE id = ?", [agentSessionId, id]);
  return found[0];
}

export function write(db: Connection, change: Change): boolean {
  const session = writeSession(db, change);
  if (session === undefined) return false;
  insertAll(db, INSERT_EVENTS, change.events, (lines, offset) => [session, change.firstSeq + offset, ...lines]);
  insertAll(db, PUT_PARTS, change.put, (parts) => {
    const values: Value[] = [session];
    for (const { key, position, live, search, data, body } of parts) {
      values.push(key, position, live ? 1 : 0, search, data, body);
    }
    return values;
  });
  if (change.drop.length > 0) {
    const sql = "DELETE FROM parts WHERE session = ? AND key IN (SELECT value FROM json_each(?))";
    db.run(sql, [session, JSON.stringify(change.drop)]);
  }
  return true;
}

export function remove(db: Connection, id: string, expected: string): boolean {
  const found = db.first<[number]>("SELECT number FROM sessions WHERE id = ? AND revision = ?", [id, expected]);
  if (!found) return false;
  db.run("DELETE FROM events WHERE session = ?", found);
  db.run("DELETE FROM parts WHERE session = ?", found);
  db.run("DELETE FROM sessions WHERE number = ?", found);
  db.exec("PRAGMA incremental_vacuum");
  return true;
}

export function list(db: Connection, query: SessionQuery): Pick<SessionRow, "revision" | "data">[] {
  const conditions = ["recency < ?2"];
  const values: Value[] = [query.limit, query.before];
  const { agent, agentSessionId, cwd, status } = query;
  for (const [column, value] of Object.entries({ agent, agent_session_id: agentSessionId, cwd, status })) {
    if (value !== undefined) conditions.push(`${column} = ?${values.push(value)}`);
  }
  for (const word of query.words) {
    const has = `instr(search, ?${values.push(word)})`;
    conditions.push(`(${has} OR EXISTS (SELECT 1 FROM parts WHERE session = number AND ${has}))`);
  }
  const sql = `SELECT revision, data FROM sessions WHERE ${conditions.join(" AND ")} ORDER BY recency DESC LIMIT ?1`;
  return db.all<[string, string]>(sql, values).map(([revision, data]) => ({ revision, data }));
}

function parts(db: Connection, session: number, query: PartQuery): StoredPart[] {
  const select = `SELECT key, position, data, ${query.bodies ? "body" : "NULL"} FROM parts`;
  const read = (rest: string, ...values: Value[]): StoredPart[] =>
    db
      .all<[string, string, string, string | null]>(`${select} ${rest}`, [session, ...values])
      .map(([key, position, data, body]) => ({ key, position, data, body }));
  if ("live" in query) return read("INDEXED BY live_parts WHERE session = ? AND live");
  if ("keys" in query) {
    return read("WHERE session = ? AND key IN (SELECT value FROM json_each(?))", JSON.stringify(query.keys));
  }
  return read("WHERE session = ? AND position < ? ORDER BY position DESC LIMIT ?", query.before, query.limit);
}

export function reader(db: Connection, id: string): SessionReader | undefined {
  const found = db.first<[number, string, string]>("SELECT number, revision, data FROM sessions WHERE id = ?", [id]);
  if (!found) return undefined;
  const [session, revision, data] = found;
  const events = "SELECT data FROM events WHERE session = ? AND seq > ? AND seq <= ? ORDER BY seq";
  return {
    session: { revision, data },
    events: async (after, through) => db.all<[string]>(events, [session, after, through]).map(([line]) => line),
    parts: async (query) => parts(db, session, query),
  };
}
