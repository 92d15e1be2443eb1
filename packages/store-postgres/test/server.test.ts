import { readdirSync, readFileSync } from "node:fs";
import { type Postgres, postgresMissing, startPostgres } from "@turnwise/testkit/stores";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { expectOpensWhole } from "../../../test-fixtures/stores/check.ts";
import { Database } from "../src/database.ts";
import { openPostgresStore } from "../src/index.ts";
import { MIGRATIONS, migrate } from "../src/schema.ts";
import { write } from "../src/writes.ts";
import { open, own, sql } from "./helpers.ts";

const released = new URL("../../../test-fixtures/stores/", import.meta.url);

test.each([
  [{ url: "host/database" }, "must start with postgres://"],
  [{ url: "postgres://user:hunter2@[/database" }, "can't be used"],
  [{ schema: "s".repeat(64) }, "1 to 63 bytes"],
  [{ leaseMs: Number.NaN }, "`leaseMs` must be"],
])("the options %j are refused before anything is connected to", async (options, message) => {
  const error = await openPostgresStore({ url: "postgres://[", ...options }).catch((error) => error);
  expect(error).toMatchObject({ code: "invalid_argument", message: expect.stringContaining(message) });
  expect(error.message).not.toContain("hunter2");
});

describe.skipIf(postgresMissing())("with a server", () => {
  let postgres: Postgres;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres?.stop());

  test.each(readdirSync(released).filter((name) => /^v\d/.test(name)))("a database of %s opens whole", async (name) => {
    const [folder, url] = [new URL(`${name}/`, released), await postgres.createDatabase()];
    await sql(url, readFileSync(new URL("postgres.sql", folder), "utf8"));
    await expectOpensWhole(await open({ url }), folder);
  });

  test("a migration runs once, however many open the store, and a newer schema is refused and left alone", async () => {
    const url = await postgres.createDatabase();
    await Promise.all([open({ url }), open({ url }), open({ url })]);
    const databases = [new Database(url, "turnwise"), new Database(url, "turnwise")];
    onTestFinished(async () => void (await Promise.all(databases.map((db) => db.close()))));
    const next = [...MIGRATIONS, "ALTER TABLE sessions ADD COLUMN note text"];
    await expect(migrate(databases[0], [...next, "NONSENSE"])).rejects.toMatchObject({ code: "store_error" });
    await open({ url });
    await Promise.all(databases.map((db) => migrate(db, next)));

    await expect(openPostgresStore({ url })).rejects.toMatchObject({
      code: "unsupported",
      message: expect.stringContaining("newer turnwise"),
    });
    expect((await sql(url, "SELECT version FROM turnwise.turnwise_migrations ORDER BY 1")).flat()).toEqual(
      next.map((_, i) => i + 1),
    );
  });

  test("a schema that another program uses is refused and left alone", async () => {
    const url = await postgres.createDatabase();
    await sql(url, "CREATE TABLE migrations AS SELECT 1 AS version; CREATE TABLE sessions (cookie text)");
    await expect(openPostgresStore({ url, schema: "public" })).rejects.toMatchObject({
      code: "store_error",
      message: expect.stringContaining('"sessions" already exists'),
    });
    expect(await sql(url, "SELECT count(*)::int FROM pg_tables WHERE schemaname = 'public'")).toEqual([[2]]);
  });

  test("a user who may not create anything can use a store that exists", async () => {
    const url = await postgres.createDatabase();
    await open({ url });
    await sql(
      url,
      `CREATE ROLE app LOGIN PASSWORD 'app'; GRANT USAGE ON SCHEMA turnwise TO app;
      GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA turnwise TO app`,
    );
    const store = await open({ url: url.replace(/\/\/.*@/, "//app:app@") });
    expect((await own(store)).failure).toBeUndefined();
    expect(await store.get("s")).toMatchObject({ seq: 20 });
  });

  test("a commit waits for the disk, whatever the database's default", async () => {
    const url = await postgres.createDatabase();
    const store = await open({ url });
    await sql(
      url,
      `ALTER DATABASE ${new URL(url).pathname.slice(1)} SET synchronous_commit = off;
      CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN INSERT INTO settings SELECT current_setting('synchronous_commit'); RETURN NULL; END $$;
      CREATE TABLE settings (value text);
      CREATE CONSTRAINT TRIGGER noted AFTER INSERT ON turnwise.events INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()`,
    );
    await store.close();
    await own(await open({ url }));
    expect(await sql(url, "SELECT DISTINCT value FROM settings")).toEqual([["on"]]);
  });

  test("a write whose answer was lost counts once", async () => {
    const url = await postgres.createDatabase();
    await open({ url });
    const db = new Database(url, "turnwise");
    onTestFinished(() => db.close());
    const session = {
      id: "s",
      revision: "r",
      recency: "0",
      agent: "a",
      agentSessionId: "",
      cwd: "",
      status: "open",
      search: "",
      data: "{}",
    };
    const change = { expected: undefined, session, firstSeq: 1, events: ["{}"], put: [], drop: [] };
    const send = (change, again) => db.use((query) => write(query, db.schema, change, again));
    const rival = { ...change, session: { ...session, revision: "other" } };
    expect([await send(change, false), await send(change, true), await send(rival, true)]).toEqual([true, true, false]);
    expect(await sql(url, "SELECT count(*)::int FROM turnwise.events")).toEqual([[1]]);
  });

  test("a server that can't store any more stops the session with its reason, and keeps what was stored", async () => {
    const url = await postgres.createDatabase();
    const store = await open({ url, graceMs: 1 });
    const owner = await own(store);
    await sql(
      url,
      `CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;
      CREATE TRIGGER filled BEFORE INSERT ON turnwise.events EXECUTE FUNCTION fill()`,
    );
    await owner.emit(5);
    expect(owner.failure).toMatchObject({ code: "store_error", message: expect.stringContaining("No space left") });
    expect(await store.snapshot("s")).toMatchObject({ status: "open", seq: 20 });
    await sql(url, "DROP TRIGGER filled ON turnwise.events");
    expect(await store.get("s")).toMatchObject({ status: "closed", error: { code: "owner_lost" } });
  });

  test("a server that stays away fails the session, and an opening at once", async () => {
    const url = await postgres.createDatabase();
    const owner = await own(await open({ url, leaseMs: 300 }));
    await postgres.restart(async () => {
      await owner.emit(5);
      await expect(openPostgresStore({ url })).rejects.toMatchObject({ code: "store_error" });
    });
    expect([owner.failure.code, owner.seen.length]).toEqual(["store_error", 20]);
    expect(owner.failure.message).not.toContain(new URL(url).password);
  });
});
