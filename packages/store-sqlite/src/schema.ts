import { TurnwiseError } from "@turnwise/core";
import { checkNoneRunning } from "@turnwise/core/store";
import type { Connection, Sql } from "./connection.ts";
import type { Leases } from "./leases.ts";

/** "Turn" in ASCII. */
const APPLICATION_ID = 0x5475726e;
const WAL_BYTES_KEPT = 64 * 1024 * 1024;

/** The schema's version is the number of these that have run. Add to the end, and never edit one. */
export const MIGRATIONS: readonly string[] = [
  `CREATE TABLE sessions (
     number INTEGER PRIMARY KEY,
     id TEXT NOT NULL UNIQUE,
     revision TEXT NOT NULL,
     recency TEXT NOT NULL,
     agent TEXT NOT NULL,
     agent_session_id TEXT NOT NULL,
     cwd TEXT NOT NULL,
     status TEXT NOT NULL,
     search TEXT NOT NULL,
     data TEXT NOT NULL
   ) STRICT;
   CREATE INDEX sessions_by_recency ON sessions (recency);
   CREATE INDEX sessions_by_agent_session ON sessions (agent_session_id);
   CREATE TABLE events (
     session INTEGER NOT NULL,
     seq INTEGER NOT NULL,
     data TEXT NOT NULL,
     PRIMARY KEY (session, seq)
   ) STRICT;
   CREATE TABLE parts (
     session INTEGER NOT NULL,
     key TEXT NOT NULL,
     position TEXT NOT NULL,
     live INTEGER NOT NULL,
     search TEXT,
     data TEXT NOT NULL,
     body TEXT,
     PRIMARY KEY (session, key)
   ) STRICT;
   CREATE INDEX parts_by_position ON parts (session, position);
   CREATE INDEX live_parts ON parts (session) WHERE live;`,

  // No event or part is rewritten here. The sessions in `unfinished` are packed and indexed afterwards, in small steps.
  `CREATE TABLE packs (number INTEGER PRIMARY KEY, data BLOB NOT NULL) STRICT;
   CREATE TABLE runs (
     session INTEGER NOT NULL,
     last INTEGER NOT NULL,
     first INTEGER NOT NULL,
     pack INTEGER NOT NULL,
     PRIMARY KEY (session, last)
   ) STRICT, WITHOUT ROWID;
   CREATE INDEX runs_by_pack ON runs (pack);
   CREATE TRIGGER run_deleted AFTER DELETE ON runs BEGIN
     DELETE FROM packs WHERE number = old.pack AND NOT EXISTS (SELECT 1 FROM runs WHERE pack = old.pack);
   END;

   UPDATE sessions SET revision = revision || '-2', search = search || ' ' || lower(agent),
     data = '{"format":2' || substr(data, 12) WHERE substr(data, 1, 12) = '{"format":1,';
   UPDATE parts SET search = (SELECT search FROM sessions WHERE number = session)
     WHERE key = 'info:' AND session IN (SELECT number FROM sessions);
   CREATE TRIGGER earlier_format BEFORE INSERT ON sessions WHEN substr(new.data, 1, 12) = '{"format":1,' BEGIN
     SELECT RAISE(ABORT, 'a newer turnwise has upgraded it. Upgrade this program too');
   END;

   ALTER TABLE parts ADD COLUMN deflated_data BLOB;
   ALTER TABLE parts ADD COLUMN deflated_body BLOB;
   ALTER TABLE parts ADD COLUMN entry INTEGER;
   CREATE INDEX parts_by_entry ON parts (entry) WHERE entry IS NOT NULL;
   CREATE INDEX unindexed_parts ON parts (session) WHERE entry IS NULL AND search IS NOT NULL;
   CREATE VIRTUAL TABLE words USING fts5 (
     search, content = '', detail = none, columnsize = 0, tokenize = 'trigram case_sensitive 1'
   );
   CREATE VIRTUAL TABLE trigrams USING fts5vocab (words, instance);
   CREATE TRIGGER part_indexed AFTER UPDATE OF entry ON parts WHEN old.entry IS NULL AND new.entry IS NOT NULL BEGIN
     INSERT INTO words (rowid, search) VALUES (new.entry, new.search || '  ');
   END;
   CREATE TRIGGER part_changed AFTER UPDATE OF entry ON parts WHEN old.entry IS NOT NULL AND new.entry IS NULL BEGIN
     INSERT INTO words (words, rowid, search) VALUES ('delete', old.entry, old.search || '  ');
   END;
   CREATE TRIGGER part_deleted AFTER DELETE ON parts WHEN old.entry IS NOT NULL BEGIN
     INSERT INTO words (words, rowid, search) VALUES ('delete', old.entry, old.search || '  ');
   END;

   ALTER TABLE sessions ADD COLUMN labels TEXT NOT NULL DEFAULT '[]';
   CREATE TABLE labels (label TEXT NOT NULL, session INTEGER NOT NULL, PRIMARY KEY (label, session)) STRICT, WITHOUT ROWID;
   CREATE TABLE changes (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE) STRICT;
   CREATE TABLE unfinished (session INTEGER PRIMARY KEY) STRICT;
   INSERT INTO changes SELECT number, id FROM sessions;
   INSERT INTO unfinished SELECT number FROM sessions;
   CREATE TRIGGER session_added AFTER INSERT ON sessions BEGIN
     INSERT INTO labels SELECT value, new.number FROM json_each(new.labels);
     REPLACE INTO changes (id) VALUES (new.id);
   END;
   CREATE TRIGGER session_changed AFTER UPDATE OF revision ON sessions BEGIN
     REPLACE INTO changes (id) VALUES (new.id);
   END;
   CREATE TRIGGER session_labelled AFTER UPDATE OF labels ON sessions WHEN old.labels <> new.labels BEGIN
     DELETE FROM labels WHERE session = old.number AND label IN (SELECT value FROM json_each(old.labels));
     INSERT INTO labels SELECT value, new.number FROM json_each(new.labels);
   END;
   CREATE TRIGGER session_deleted AFTER DELETE ON sessions BEGIN
     DELETE FROM labels WHERE session = old.number AND label IN (SELECT value FROM json_each(old.labels));
     REPLACE INTO changes (id) VALUES (old.id);
     REPLACE INTO unfinished VALUES (old.number);
   END;`,
];

/** What the queries need to read a database of version 1 that can't be written, and so can't be migrated. */
const VERSION_1_STAND_INS = `
  CREATE TEMP TABLE packs (number, data);
  CREATE TEMP TABLE runs (session, last, first, pack);
  CREATE TEMP TABLE labels (label, session);
  CREATE TEMP VIEW parts AS SELECT rowid, *, NULL AS deflated_data, NULL AS deflated_body FROM main.parts`;

/** The version of the schema. It refuses a file that is not ours to change, and writes nothing. */
async function versionOf(path: string, sql: Sql, latest: number): Promise<number> {
  const [[application, version, objects] = [0, 0, 0]] = await sql.all<[number, number, number]>(
    "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version",
  );
  if (application !== APPLICATION_ID && (application !== 0 || version !== 0 || objects > 0)) {
    throw new TurnwiseError("store_error", `${path} is another program's database, not a turnwise store.`);
  }
  if (version <= latest) return version;
  const versions = `its schema is version ${version}, and this one knows up to ${latest}`;
  throw new TurnwiseError("unsupported", `A newer turnwise wrote ${path}: ${versions}. Upgrade to open it.`);
}

export async function migrate(
  db: Connection,
  leases: Leases,
  migrations: readonly string[] = MIGRATIONS,
): Promise<void> {
  const version = await db.use((sql) => versionOf(db.path, sql, migrations.length));
  if (version === 0) await db.exec("PRAGMA auto_vacuum = INCREMENTAL");
  // A deleted session's whole pages are cut off the file. `secure_delete` blanks its rows in the pages that stay.
  await db.exec(
    `PRAGMA secure_delete = FAST; PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = ${WAL_BYTES_KEPT}`,
  );
  if (version === migrations.length) return;
  await db.transaction(async (sql) => {
    await sql.run([{ sql: "BEGIN IMMEDIATE" }]);
    // Another process may have got here first.
    const from = await versionOf(db.path, sql, migrations.length);
    if (from === migrations.length) return;
    const owned = from === 0 ? [] : await sql.all<[string]>(`SELECT data FROM sessions WHERE instr(data, '"lease":')`);
    await checkNoneRunning(db.path, owned.flat(), async (token) => leases.isHeld(token));
    const stamp = `PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${migrations.length}`;
    await sql.run([...migrations.slice(from), stamp, "COMMIT"].map((text) => ({ sql: text })));
  });
}

/** Gets a database that can't be written ready to be read. `false` if it has no tables yet. */
export async function prepareReadOnly(db: Connection): Promise<boolean> {
  const version = await db.use((sql) => versionOf(db.path, sql, MIGRATIONS.length));
  if (version === 1) await db.exec(VERSION_1_STAND_INS);
  return version > 0;
}
