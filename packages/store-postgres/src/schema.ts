import { TurnwiseError } from "@turnwise/core";
import type { Database, Query } from "./database.ts";

/** An index entry has a limit and a position has none, so the index holds only the start of one. */
export const POSITION_PREFIX = 200;

/** The schema's version is the number of these that have run. Add to the end, and never edit one. */
export const MIGRATIONS: readonly string[] = [
  `CREATE TABLE sessions (
     number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
     id text NOT NULL UNIQUE,
     revision text NOT NULL,
     recency text COLLATE "C" NOT NULL,
     agent text NOT NULL,
     agent_session_id text NOT NULL,
     cwd text NOT NULL,
     status text NOT NULL,
     search text NOT NULL,
     data text NOT NULL
   );
   CREATE INDEX sessions_by_recency ON sessions (recency);
   CREATE INDEX sessions_by_agent_session ON sessions (md5(agent_session_id));
   CREATE TABLE events (
     session bigint NOT NULL,
     seq bigint NOT NULL,
     data text NOT NULL,
     PRIMARY KEY (session, seq)
   );
   CREATE TABLE parts (
     session bigint NOT NULL,
     key text COLLATE "C" NOT NULL,
     position text COLLATE "C" NOT NULL,
     live boolean NOT NULL,
     search text,
     data text NOT NULL,
     body text,
     PRIMARY KEY (session, key)
   );
   CREATE INDEX parts_by_position ON parts (session, left(position, 200));
   CREATE INDEX live_parts ON parts (session) WHERE live;
   CREATE TABLE leases (token text PRIMARY KEY, expires timestamptz NOT NULL);`,
];

/** The version of the schema, or `undefined` if there is no schema yet. It refuses one that is newer. */
async function versionOf(db: Database, query: Query, latest: number): Promise<number | undefined> {
  // The catalog is read as a table, because its cache can be older than the lock that this may have just waited for.
  const [found] = await query<[boolean]>(
    `SELECT EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = 'turnwise_migrations')
     FROM pg_namespace n WHERE ARRAY[nspname::text] = parse_ident($1)`,
    [db.schema],
  );
  if (!found?.[0]) return found && 0;
  const version =
    (await query<[number | null]>(`SELECT max(version) FROM ${db.schema}.turnwise_migrations`))[0]?.[0] ?? 0;
  if (version <= latest) return version;
  const versions = `its schema is version ${version}, and this one knows up to ${latest}`;
  throw new TurnwiseError("unsupported", `A newer turnwise wrote ${db.name}: ${versions}. Upgrade to open it.`);
}

/** A schema that is up to date needs no right to create anything. */
export async function migrate(db: Database, migrations: readonly string[] = MIGRATIONS): Promise<void> {
  if ((await db.use((query) => versionOf(db, query, migrations.length))) === migrations.length) return;
  await db.transaction("BEGIN ISOLATION LEVEL READ COMMITTED", async (query) => {
    const encoding = (await query<[string]>("SHOW server_encoding"))[0]?.[0];
    if (encoding !== "UTF8") {
      throw new TurnwiseError("store_error", `${db.name} is encoded in ${encoding}, and a store needs UTF8.`);
    }
    await query("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", [`turnwise migration ${db.schema}`]);
    const version = await versionOf(db, query, migrations.length);
    if (version === undefined) await query(`CREATE SCHEMA ${db.schema}`);
    await query(`SET LOCAL search_path = ${db.schema}`);
    if (!version)
      await query("CREATE TABLE turnwise_migrations (version integer PRIMARY KEY, at timestamptz NOT NULL)");
    for (const [index, sql] of migrations.entries()) {
      if (index < (version ?? 0)) continue;
      await query(sql);
      await query("INSERT INTO turnwise_migrations VALUES ($1, now())", [index + 1]);
    }
  });
}
