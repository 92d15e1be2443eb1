import { TurnwiseError } from "@turnwise/core";
import type { Connection } from "./connection.ts";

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
];

/** The version of the schema. It refuses a file that is not ours to change, and writes nothing. */
function versionOf(db: Connection, latest: number): number {
  const [application, version, objects] = db.first<[number, number, number]>(
    "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version",
  ) ?? [0, 0, 0];
  if (application !== APPLICATION_ID && (application !== 0 || version !== 0 || objects > 0)) {
    throw new TurnwiseError("store_error", `${db.path} is another program's database, not a turnwise store.`);
  }
  if (version <= latest) return version;
  const versions = `its schema is version ${version}, and this one knows up to ${latest}`;
  throw new TurnwiseError("unsupported", `A newer turnwise wrote ${db.path}: ${versions}. Upgrade to open it.`);
}

export async function migrate(db: Connection, migrations: readonly string[] = MIGRATIONS): Promise<void> {
  const version = await db.use(() => versionOf(db, migrations.length));
  await db.use(() => {
    if (version === 0) db.exec("PRAGMA auto_vacuum = INCREMENTAL");
    // A deleted session's whole pages are cut off the file. This blanks its rows in the pages that stay.
    db.exec("PRAGMA secure_delete = FAST");
    db.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = ${WAL_BYTES_KEPT}`);
  });
  if (version === migrations.length) return;
  await db.transaction("write", () => {
    // Another process may have got here first.
    for (const sql of migrations.slice(versionOf(db, migrations.length))) db.exec(sql);
    db.exec(`PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${migrations.length}`);
  });
}
