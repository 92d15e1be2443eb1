import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { openSqliteStore } from "../src/index.ts";

export function newFolder() {
  const folder = mkdtempSync(join(tmpdir(), "turnwise-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

export async function newStore(path = ":memory:") {
  const store = await openSqliteStore({ path });
  onTestFinished(() => store.close());
  return store;
}

export async function all(values) {
  const found = [];
  for await (const value of values) found.push(value);
  return found;
}

export { said, write } from "./events.ts";
