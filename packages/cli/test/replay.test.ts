import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { compareTruth } from "@turnwise/testkit";
import { expect, test } from "vitest";
import { version } from "../package.json";
import { PARROT, RECORDINGS, start, temporaryFolder, turnwise } from "./built.ts";

const firstIn = (folder) =>
  join(
    RECORDINGS,
    folder,
    readdirSync(join(RECORDINGS, folder)).find((name) => name.endsWith(".jsonl")),
  );

test.each(readdirSync(RECORDINGS))("the header picks the adapter for a recording of %s", async (folder) => {
  const path = firstIn(folder);
  const { code, stdout } = await turnwise(["replay", path, "--json"]);
  const truth = JSON.parse(readFileSync(path.replace(/\.jsonl$/, ".truth.json"), "utf8"));
  expect([code, compareTruth(truth, JSON.parse(stdout))]).toEqual([0, []]);
});

test("with no flag it prints the tree, and with --speed the lines as they come", async () => {
  const path = firstIn("claude");
  const prompt = JSON.parse((await turnwise(["replay", path, "--json"])).stdout).threads[0].turns[0].items[0].text;
  expect((await turnwise(["replay", path])).stdout).toContain(`› ${prompt}`);
  expect((await turnwise(["replay", path, "--speed", "1000"])).stdout).toContain(`> ${prompt}`);
});

test("a torn line is a warning on stderr, and a reader that leaves is no fault", async () => {
  const cwd = temporaryFolder();
  const [header] = readFileSync(firstIn("claude"), "utf8").split("\n");
  writeFileSync(join(cwd, "torn.jsonl"), `${header}\n{"t":1,"c`);
  expect(await turnwise(["replay", "torn.jsonl", "--json"], { cwd })).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("Line 2"),
  });
  const run = start(["replay", firstIn("claude"), "--events"]);
  run.child.stdout.destroy();
  expect(await run.done).toMatchObject({ code: 0, stderr: "" });
});

test.each([
  [["missing.jsonl"], "There is no file missing.jsonl"],
  [["notes.txt"], "notes.txt is not a recording"],
  [["other.jsonl"], 'No built-in adapter reads the protocol "other"'],
  [["other.jsonl", "--adapter", PARROT], 'reads "parrot"'],
])("replay %j is wrong usage", async (args, message) => {
  const cwd = temporaryFolder();
  writeFileSync(join(cwd, "notes.txt"), "hello");
  writeFileSync(join(cwd, "other.jsonl"), '{"recording":1,"protocol":"other"}');
  expect(await turnwise(["replay", ...args], { cwd })).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});

test("--version prints the package's version", async () => {
  expect(await turnwise(["--version"])).toMatchObject({ code: 0, stdout: `${version}\n` });
});

test.skipIf(process.platform === "win32")(
  "agents lists what is on the PATH with its version, and how to get the rest",
  async () => {
    const cwd = temporaryFolder();
    writeFileSync(join(cwd, "codex"), '#!/bin/sh\necho "stand-in 1.2.3"\n', { mode: 0o755 });
    const { stdout } = await turnwise(["agents"], { cwd });
    expect(stdout).toMatch(/^codex +Codex +1\.2\.3 /m);
    expect(stdout).toMatch(/^claude +Claude Code +not installed +npm install -g /m);
    expect(
      JSON.parse((await turnwise(["agents", "--json"], { cwd })).stdout).filter(({ installed }) => installed),
    ).toHaveLength(1);
  },
);
