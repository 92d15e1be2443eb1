import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { type Postgres, postgresMissing, startPostgres } from "@turnwise/testkit/stores";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { expectOpensWhole } from "../../../test-fixtures/stores/check.ts";
import { withLibpqSsl } from "../src/client.ts";
import { openPostgresStore } from "../src/index.ts";
import { open, own, sql } from "./helpers.ts";

const V1 = new URL("../../../test-fixtures/stores/v1/", import.meta.url);

/** A way to the server whose connections can go silent or be cut, and which can refuse new ones. */
async function proxyTo(direct) {
  const [url, pairs] = [new URL(direct), []];
  const port = Number(url.port);
  const server = createServer((near) => {
    const pair = { near, far: connect(port, "127.0.0.1") };
    pairs.push(pair);
    near.on("error", () => {}).on("data", (data) => pair.silent || pair.far.write(data));
    pair.far.on("error", () => {}).on("data", (data) => pair.silent || near.write(data));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  url.port = server.address().port;
  const cut = () => pairs.flatMap(({ near, far }) => [near.destroy(), far.destroy()]);
  const refuse = () => server.close();
  onTestFinished(() => [refuse(), cut()]);
  return { url: url.href, cut, refuse, silence: () => pairs.map((pair) => Object.assign(pair, { silent: true })) };
}

test.each([
  ["?sslmode=require", {}, { rejectUnauthorized: false }],
  ["", { PGSSLMODE: "require" }, { rejectUnauthorized: false }],
  [
    "?sslmode=require",
    { PGSSLROOTCERT: import.meta.filename },
    { ca: expect.any(String), checkServerIdentity: expect.any(Function) },
  ],
  ["?sslmode=verify-full", { PGSSLMODE: "require" }, {}],
  ["?sslmode=disable", {}, false],
])("a URL that ends in %j, with %j, checks the certificate as libpq would", (query, env, ssl) => {
  expect(new pg.Client(withLibpqSsl(`postgres://app@127.0.0.1/app${query}`, env)).ssl).toEqual(ssl);
});

describe.skipIf(postgresMissing())("with a server", () => {
  let postgres: Postgres;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres?.stop());

  async function firstFormat() {
    const url = await postgres.createDatabase();
    await sql(url, readFileSync(new URL("postgres.sql", V1), "utf8"));
    return url;
  }

  test("connections that go silent are replaced, and the session goes on", async () => {
    const url = await postgres.createDatabase();
    const proxy = await proxyTo(url);
    const store = await open({ url: proxy.url, leaseMs: 6000 });
    const owner = await own(store);
    await Promise.all(Array.from({ length: 8 }, () => store.get("s")));
    proxy.silence();
    await owner.emit(5);
    expect([owner.failure, owner.seen.length]).toEqual([undefined, 25]);
    expect(await (await open({ url })).get("s")).toMatchObject({ status: "open", seq: 25 });
    await store.close();
  });

  test.each([
    ["silence", { leaseMs: 3000 }],
    ["cut", { graceMs: 3000 }],
  ])("an idle owner that is out of reach (%s) fails before anyone else may take over", async (how, options) => {
    const url = await postgres.createDatabase();
    const proxy = await proxyTo(url);
    const owner = await own(await open({ url: proxy.url, ...options }));
    const other = await open({ url, graceMs: 1 });
    proxy.refuse();
    proxy[how]();
    await vi.waitUntil(async () => (await other.get("s")).status === "closed", { timeout: 50_000 });
    expect(owner.failure).toMatchObject({ code: "store_error", message: expect.stringContaining("out of reach") });
  });

  test("a write to a server that has become read-only is tried again on a new connection", async () => {
    const url = await postgres.createDatabase();
    const owner = await own(await open({ url }));
    await sql(
      url,
      `CREATE SEQUENCE tries;
      CREATE FUNCTION demote() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN IF nextval('tries') < 3 THEN RAISE read_only_sql_transaction; END IF; RETURN NULL; END $$;
      CREATE TRIGGER demoted BEFORE INSERT ON turnwise.events EXECUTE FUNCTION demote()`,
    );
    await owner.emit(5);
    expect([owner.failure, owner.seen.length]).toEqual([undefined, 25]);
  });

  test("a migration that is cut off goes on at the next opening, and a user keeps their rights", async () => {
    const url = await firstFormat();
    await sql(
      url,
      `CREATE ROLE app LOGIN PASSWORD 'app'; GRANT USAGE ON SCHEMA turnwise TO app;
      GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA turnwise TO app`,
    );
    const stop = ({ done }) => expect(done, "stopped").toBe(0);
    await expect(openPostgresStore({ url, onMigrate: stop })).rejects.toThrow("stopped");
    const progress = [];
    const onMigrate = ({ done, total }) => progress.push(done / total);
    const store = await open({ url: url.replace(/\/\/.*@/, "//app:app@"), onMigrate });
    expect([progress[0], progress.at(-1), await sql(url, "SELECT count(*)::int FROM turnwise.events")]).toEqual([
      0,
      1,
      [[0]],
    ]);
    await expectOpensWhole(store, V1);
    for (const { id } of (await store.list()).sessions) await store.delete(id);
    expect(await sql(url, "SELECT count(*)::int FROM turnwise.packs")).toEqual([[0]]);
  });

  test("a store is not migrated under a running owner, and afterwards that version can add no session", async () => {
    const url = await firstFormat();
    const [[data]] = await sql(url, "SELECT data FROM turnwise.sessions WHERE id = 'crashed'");
    const earlier = new pg.Client(url);
    await earlier.connect();
    onTestFinished(() => earlier.end());
    const token = [JSON.parse(data).lease];
    await earlier.query("INSERT INTO turnwise.leases VALUES ($1, now() + interval '1 hour')", token);
    await earlier.query("SELECT pg_advisory_lock(hashtextextended($1, 0))", token);
    await expect(openPostgresStore({ url })).rejects.toMatchObject({
      code: "conflict",
      message: expect.stringMatching(/"crashed" in example:1\. Close them/),
    });
    await earlier.query("SELECT pg_advisory_unlock_all()");
    await open({ url });
    const insert = `INSERT INTO turnwise.sessions (id, revision, recency, agent, agent_session_id, cwd, status, search, data)
      VALUES ('new', '', '', '', '', '', '', '', $1)`;
    await expect(earlier.query(insert, [data])).rejects.toThrow("a newer turnwise has upgraded it");
  });
});
