import { type Postgres, postgresMissing, startPostgres, storeSuite } from "@turnwise/testkit/stores";
import { afterAll, beforeAll, describe, test } from "vitest";
import { openPostgresStore } from "../src/index.ts";

describe.skipIf(postgresMissing())("the store suite", () => {
  let postgres: Postgres;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres?.stop());

  for (const [index, { name, run }] of storeSuite.entries()) {
    test(name, () =>
      run((options) => openPostgresStore({ url: postgres.url, schema: `Check "${index}"`, ...options })),
    );
  }
});
