import { copyFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "vitest";
import { expectOpensWhole } from "../../../test-fixtures/stores/check.ts";
import { newFolder, newStore } from "./helpers.ts";

const released = new URL("../../../test-fixtures/stores/", import.meta.url);

test.each(readdirSync(released).filter((name) => /^v\d/.test(name)))("a database of %s opens whole", async (name) => {
  const [folder, path] = [new URL(`${name}/`, released), join(newFolder(), "sessions.db")];
  copyFileSync(new URL("sessions.db", folder), path);
  await expectOpensWhole(await newStore(path), folder);
});
