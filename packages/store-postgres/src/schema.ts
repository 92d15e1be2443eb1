import { TurnwiseError } from "@turnwise/core";
import { checkNoneRunning } from "@turnwise/core/store";
import type { Query } from "./client.ts";
import type { Database } from "./database.ts";
import { isHeldNow } from "./lease-checks.ts";

/** An index entry has a limit and a position has none, so the index holds only the start of one. */
export const POSITION_PREFIX = 200;
/** The condition of the search index. The trigrams of a longer text might not fit in a `tsvector`, so a search scans it. */
export const IS_INDEXED = "indexed AND octet_length(search) <= 100000";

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

  // No event or part is rewritten here. The sessions in `unfinished` are packed and indexed afterwards, in small steps.
  `CREATE TABLE packs (number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, data bytea NOT NULL);
   ALTER TABLE packs ALTER data SET STORAGE EXTERNAL;
   CREATE TABLE runs (
     session bigint NOT NULL REFERENCES sessions ON DELETE CASCADE,
     last bigint NOT NULL,
     first bigint NOT NULL,
     pack bigint NOT NULL,
     PRIMARY KEY (session, last)
   );
   CREATE INDEX runs_by_pack ON runs (pack);
   CREATE FUNCTION run_deleted() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$ BEGIN
     PERFORM FROM packs WHERE number = old.pack FOR UPDATE;
     DELETE FROM packs WHERE number = old.pack AND NOT EXISTS (SELECT FROM runs WHERE pack = old.pack);
     RETURN NULL;
   END $$;
   CREATE TRIGGER run_deleted AFTER DELETE ON runs FOR EACH ROW EXECUTE FUNCTION run_deleted();

   ALTER TABLE sessions ADD labels text[] NOT NULL DEFAULT '{}';
   CREATE TABLE labels (
     label text COLLATE "C" NOT NULL,
     session bigint NOT NULL REFERENCES sessions ON DELETE CASCADE,
     PRIMARY KEY (label, session)
   );
   CREATE INDEX labels_by_session ON labels (session);
   CREATE FUNCTION session_labelled() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$ BEGIN
     IF starts_with(new.data, '{"format":1,') THEN
       RAISE 'a newer turnwise has upgraded it. Upgrade this program too.';
     END IF;
     DELETE FROM labels WHERE session = new.number;
     INSERT INTO labels SELECT unnest(new.labels), new.number;
     RETURN NULL;
   END $$;
   CREATE TRIGGER session_added AFTER INSERT ON sessions FOR EACH ROW EXECUTE FUNCTION session_labelled();
   CREATE TRIGGER session_labelled AFTER UPDATE ON sessions FOR EACH ROW WHEN (old.labels <> new.labels)
     EXECUTE FUNCTION session_labelled();

   ALTER TABLE parts ADD indexed boolean NOT NULL DEFAULT false;
   CREATE FUNCTION trigrams(text) RETURNS tsvector LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE COST 10000 AS $$
     SELECT array_to_tsvector(ARRAY(
       SELECT (regexp_matches(substr($1 || '  ', start), '...', 'g'))[1] FROM (VALUES (1), (2), (3)) AS starts (start)
     ))
   $$;
   CREATE INDEX parts_by_trigram ON parts USING gin (trigrams(search)) WITH (gin_pending_list_limit = 256)
     WHERE indexed AND octet_length(search) <= 100000;
   CREATE INDEX unindexed_parts ON parts (session)
     WHERE search IS NOT NULL AND NOT (indexed AND octet_length(search) <= 100000);

   ALTER TABLE leases ADD grace_ms integer NOT NULL DEFAULT 0;
   CREATE TABLE unfinished (session bigint PRIMARY KEY REFERENCES sessions ON DELETE CASCADE);
   INSERT INTO unfinished SELECT number FROM sessions;
   UPDATE sessions SET revision = revision || '-2', search = search || ' ' || lower(agent),
     data = '{"format":2' || substr(data, 12) WHERE starts_with(data, '{"format":1,');
   UPDATE parts SET search = sessions.search FROM sessions WHERE session = number AND key = 'info:';

   DO $$ DECLARE granted record; BEGIN
     FOR granted IN SELECT grantee, privilege_type FROM pg_class, aclexplode(relacl)
       WHERE oid = 'events'::regclass AND grantee <> relowner
     LOOP
       EXECUTE format('GRANT %s ON packs, runs, labels, unfinished TO %s', granted.privilege_type,
         CASE granted.grantee WHEN 0 THEN 'PUBLIC' ELSE granted.grantee::regrole::text END);
     END LOOP;
   END $$;`,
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

async function checkOwners(db: Database, query: Query): Promise<void> {
  const owned = await query<[string]>(`SELECT data FROM sessions WHERE strpos(data, '"lease":') > 0`);
  await checkNoneRunning(db.name, owned.flat(), (token) => isHeldNow(query, db.schema, token));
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
    if (!version) {
      await query("CREATE TABLE turnwise_migrations (version integer PRIMARY KEY, at timestamptz NOT NULL)");
    } else if (version < migrations.length) {
      // Once before the lock, so that a refusal holds up no running session.
      await checkOwners(db, query);
      await query("LOCK TABLE sessions, parts, leases");
      await checkOwners(db, query);
    }
    for (const [index, sql] of migrations.entries()) {
      if (index < (version ?? 0)) continue;
      await query(sql);
      await query("INSERT INTO turnwise_migrations VALUES ($1, now())", [index + 1]);
    }
  });
}
