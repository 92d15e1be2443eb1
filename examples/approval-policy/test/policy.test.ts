import { readFileSync } from "node:fs";
import { symlink } from "node:fs/promises";
import { join } from "node:path";
import { codex } from "@turnwise/adapter-codex";
import { createSandbox, playRecording } from "@turnwise/testkit";
import { afterAll, expect, test } from "vitest";
import { whyNot } from "../src/policy.ts";
import { runUnattended } from "../src/run.ts";

const sandbox = await createSandbox();
afterAll(() => sandbox.remove());
await symlink(sandbox.home, join(sandbox.cwd, "link"), "junction");
const policy = { folder: sandbox.cwd, commands: ["npm test"] };
const edit = (...changes) => ({ kind: "fileChange", changes });

test.each([
  ["a listed command", { kind: "command", command: "npm test" }],
  ["a new file in the project", edit({ path: "src/new.ts" })],
  ["an absolute path in the project", edit({ path: join(sandbox.cwd, "a.ts") })],
])("allows %s", async (_, item) => {
  expect(await whyNot(policy, item)).toBeUndefined();
});

test.each([
  ["more after a listed command", { kind: "command", command: "npm test; touch x" }, "only these"],
  ["a listed command elsewhere", { kind: "command", command: "npm test", cwd: sandbox.home }, "outside"],
  ["one path of two", edit({ path: "a.ts" }, { path: "../b.ts" }), "outside"],
  ["a move out of the project", edit({ path: "a.ts", movedTo: join(sandbox.home, "a.ts") }), "outside"],
  ["a path through a link", edit({ path: "link/a.ts" }), "outside"],
  ["a hidden file", edit({ path: ".git/config" }), "hidden"],
  ["another tool", { kind: "tool", name: "fetch" }, "only commands and edits"],
  ["a request about no item", undefined, "only commands and edits"],
])("denies %s", async (_, item, reason) => {
  expect(await whyNot(policy, item)).toContain(reason);
});

test("a denial is logged, and the turn goes on", async () => {
  const file = new URL("../../../test-fixtures/recordings/codex/shell-denied.jsonl", import.meta.url);
  const verdicts = [];
  const turn = await runUnattended(playRecording(codex(), readFileSync(file, "utf8")), "Make the marker.", {
    policy,
    onVerdict: (verdict) => verdicts.push(verdict),
  });

  expect(verdicts).toEqual([{ title: "touch denied.txt", reason: "only these commands may run: npm test" }]);
  expect(turn.status).toBe("completed");
  expect(turn.items.find(({ kind }) => kind === "command").status).toBe("declined");
});
