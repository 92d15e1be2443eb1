import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openJournal } from "@turnwise/core/store";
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

/** Writes events as a session's owner would, numbering them on from what is stored. */
export async function write(store, request, events) {
  const failures = [];
  const journal = await openJournal(
    store,
    { agent: "test", ...request },
    { committed() {}, failed: (e) => failures.push(e) },
  );
  let seq = journal.previous?.seq ?? 0;
  for (const event of events) journal.append({ at: 0, ...event, seq: ++seq });
  await journal.close();
  if (failures.length > 0) throw new Error(failures[0].message);
}
