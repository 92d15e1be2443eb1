import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { MAIN, temporaryFolder, turnwise } from "./built.ts";

const FAKE = ["--adapter", join(import.meta.dirname, "fake.mjs")];
const FILES = {
  "schema.json": { type: "object", properties: { count: { type: "integer" } }, required: ["count"] },
  "policy.json": { allow: [{ command: "ls" }], deny: [{ command: "rm" }] },
  "prices.json": { "*": { input: 1000, output: 1000 } },
};

let cwd: string;
beforeEach(() => {
  cwd = temporaryFolder();
  for (const [name, value] of Object.entries(FILES)) {
    writeFileSync(join(cwd, name), `\ufeff${JSON.stringify(value, null, 2).replaceAll("\n", "\r\n")}`);
  }
});
const run = (line, options) => turnwise(["run", "--no-store", ...FAKE, ...line.split(" ")], { cwd, ...options });

test.each([
  ["--print hello", "hello\n"],
  ["--print text hello", "hello\n"],
  ["--print --stdin Review", "Review\n\n- a diff\n"],
  ["--schema schema.json count", '{"count":3}\n'],
  ["--print --policy policy.json tidy", "declined completed\n"],
  ["--print --policy policy.json --policy-kinds command tidy -- limited", "declined completed\n"],
])("%s prints only the answer", async (line, stdout) => {
  expect(await run(line, { input: "- a diff\n" })).toMatchObject({ code: 0, stdout, stderr: "" });
});

test("the tree shows who denied a call, and why", async () => {
  const { stdout } = await run("--policy policy.json tidy");
  expect(stdout).toContain('$ rm -r build  (denied by the policy)\n  The rule {"command":"rm"} denies');
});

test("passes on --settings and --literal, and asks for reasoning where the agent has it", async () => {
  const optionsOf = async (line) => JSON.parse((await run(`--print ${line}`)).stdout);
  expect(await optionsOf("--settings none --literal options")).toMatchObject({
    settings: "none",
    literalPrompts: true,
    reasoning: true,
  });
  expect(await optionsOf("options -- limited")).not.toHaveProperty("reasoning");
});

test.each([
  [2, "--timeout soon hello", "such as 5m"],
  [2, "--policy schema.json hello", "Invalid rules"],
  [2, "--schema missing.json hello", "Can't read missing.json"],
  [2, "--policy policy.json hello -- limited", '--policy-kinds "command"'],
  [2, "--max-usd 1 hello -- limited", "needs --prices"],
  [3, "--print hello -- logged-out", "not logged in"],
  [4, "--schema schema.json hello", "no valid answer"],
  [5, "--print --max-tokens 1500 work", "1500 tokens"],
  [5, "--print --max-usd 1.5 --prices prices.json work -- limited", "1.5 usd"],
  [5, "--print --max-calls 2 work", "2 toolCalls"],
  [124, "--print --timeout 200ms hang", "200 ms"],
])("exits with %i for %s", async (code, line, message) => {
  expect(await run(line)).toMatchObject({ code, stdout: "", stderr: expect.stringContaining(message) });
});

test("the limits of `resume` count from where the session stood", async () => {
  const limited = [...FAKE, "--store", "a.db", "--json", "--max-tokens", "3500"];
  expect((await turnwise(["run", ...limited, "work"], { cwd })).code).toBe(0);
  const [{ id }] = JSON.parse((await turnwise(["sessions", "--store", "a.db", "--json"], { cwd })).stdout);
  const { code, stdout } = await turnwise(["resume", ...limited, id, "work"], { cwd });
  expect([code, JSON.parse(stdout).info.totals.inputTokens]).toEqual([0, 5400]);
});

describe.skipIf(process.platform === "win32")("in a shell", () => {
  test("a pipe or file that is left unread gets a warning, and stays whole", () => {
    const command = [process.execPath, MAIN, "run", "--no-store", "--print", ...FAKE, "hello"];
    const script = 'echo rest | { "$@"; read -r line; echo "$line"; }; "$@" < schema.json; "$@" < /dev/null';
    const { stdout, stderr } = spawnSync("/bin/sh", ["-c", script, "sh", ...command], {
      cwd,
      env: {},
      encoding: "utf8",
    });
    expect([stdout, stderr.match(/Add --stdin/g).length]).toEqual(["hello\nrest\nhello\nhello\n", 2]);
  });

  test("`agents` says when one can't be used, or is newer than the tested version", async () => {
    writeFileSync(join(cwd, "codex"), '#!/bin/sh\necho "stand-in 999.0.0"\n', { mode: 0o755 });
    expect(await turnwise(["agents", "codex"], { cwd })).toMatchObject({
      code: 3,
      stdout: expect.stringMatching(/ failed\n.*999\.0\.0 is newer than \d/s),
    });
  });
});
