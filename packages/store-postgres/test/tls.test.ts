import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type Postgres, postgresMissing, startPostgres } from "@turnwise/testkit/stores";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { open, own, sql } from "./helpers.ts";

describe.skipIf(postgresMissing())("a server with a self-signed certificate for another name", () => {
  let postgres: Postgres, data: string;

  function certify(name) {
    const [key, certificate] = [join(data, `${name}.key`), join(data, `${name}.crt`)];
    const args = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", `/CN=${name}.invalid`];
    execFileSync("openssl", [...args, "-keyout", key, "-out", certificate], { stdio: "pipe" });
    const { uid, gid } = statSync(data);
    chownSync(key, uid, gid);
    chmodSync(key, 0o600);
  }

  const withQuery = (query) => open({ url: `${postgres.url}?${query}` });

  beforeAll(async () => {
    postgres = await startPostgres();
    [[data]] = await sql(postgres.url, "SHOW data_directory");
    certify("server");
    certify("stranger");
    await sql(postgres.url, "ALTER SYSTEM SET ssl = on");
    await postgres.restart(() => writeFile(join(data, "pg_hba.conf"), "hostssl all all 127.0.0.1/32 md5\n"));
  });
  afterAll(() => postgres?.stop());

  test("`require` runs a session, where a connection that is not encrypted is refused", async () => {
    await expect(withQuery("sslmode=disable")).rejects.toThrow(/no encryption|SSL off/);
    const store = await withQuery("sslmode=require");
    await own(store);
    expect(await store.get("s")).toMatchObject({ status: "open" });
  });

  test("`require` checks the certificate against a root that is given, and not its name", async () => {
    const root = (name) => `sslmode=require&sslrootcert=${encodeURIComponent(join(data, `${name}.crt`))}`;
    expect(await (await withQuery(root("server"))).get("none")).toBeUndefined();
    await expect(withQuery(root("stranger"))).rejects.toThrow(/self.signed/);
  });

  test("`verify-full` refuses it", async () => {
    await expect(withQuery("sslmode=verify-full")).rejects.toThrow(/self.signed/);
  });
});
