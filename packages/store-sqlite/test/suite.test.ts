import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { storeSuite } from "@turnwise/testkit/stores";
import { afterAll, test } from "vitest";
import { openSqliteStore } from "../src/index.ts";

const folder = mkdtempSync(join(tmpdir(), "turnwise-"));
afterAll(() => rmSync(folder, { recursive: true }));

for (const [index, { name, run }] of storeSuite.entries()) {
  test(name, () => run((options) => openSqliteStore({ path: join(folder, `${index}.db`), ...options })));
}
