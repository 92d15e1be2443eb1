import { copyFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { claudeImporter } from "@turnwise/adapter-claude";
import { importTranscript } from "@turnwise/core/store";
import { expect, test } from "vitest";
import { expectOpensWhole } from "../../../test-fixtures/stores/check.ts";
import { newFolder, newStore } from "./helpers.ts";

const released = new URL("../../../test-fixtures/stores/", import.meta.url);

test.each(readdirSync(released).filter((name) => /^v\d/.test(name)))("a database of %s opens whole", async (name) => {
  const [folder, path] = [new URL(`${name}/`, released), join(newFolder(), "sessions.db")];
  copyFileSync(new URL("sessions.db", folder), path);
  await expectOpensWhole(await newStore(path), folder);
});

test("a transcript that the first release imported continues the same session, with each turn once", async () => {
  const path = join(newFolder(), "sessions.db");
  copyFileSync(new URL("v1/sessions.db", released), path);
  const store = await newStore(path);
  const imported = async () =>
    (await store.list({ agent: "claude" })).sessions.map(({ id, logId, turns, items }) => [id, logId, turns, items]);
  const before = await imported();
  const transcripts = fileURLToPath(new URL("../transcripts/claude/subagent-foreground", released));
  const results = await importTranscript(store, [claudeImporter], transcripts);
  expect(results.flatMap(({ id }) => id ?? [])).toEqual([before[0][0]]);
  expect(await imported()).toEqual(before);
});
