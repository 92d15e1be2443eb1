import { readFileSync } from "node:fs";
import { replay } from "@turnwise/core";
import { expect, test } from "vitest";
import { acp } from "../src/index.ts";

function played(name) {
  const text = readFileSync(new URL(`../../../test-fixtures/cases/acp/acp-${name}.jsonl`, import.meta.url), "utf8");
  const snapshot = replay(acp({ command: "none" }), text).snapshot();
  expect(snapshot.diagnostics).toEqual([]);
  const [turn] = snapshot.threads[0].turns;
  return { ...snapshot, turn, items: turn.items.filter(({ kind }) => kind !== "user" && kind !== "assistant") };
}

const diff = (hunk) => expect.stringMatching(hunk);

test.each([
  ["image-result", [{ kind: "tool", images: [{ mediaType: "image/png" }] }]],
  ["late-kind-command", [{ kind: "command", command: "make lint", exitCode: 4, output: "2 problems\n" }]],
  ["late-kind-edit", [{ kind: "fileChange", changes: [{ operation: "update", diff: diff(/-max=5\n.*\+max=9/s) }] }]],
  ["early-exit-code", [{ kind: "command", status: "failed", exitCode: 5, output: "1 failed\n" }]],
  ["text-report", [{ kind: "subagent", summary: expect.stringMatching(/^There are nine pages\./) }]],
  ["cursor-task", [{ kind: "subagent", status: "completed", description: "Count the tests" }]],
  ["cursor-new-file", [{ kind: "fileChange", changes: [{ operation: "add", diff: diff(/@@\n\+buy flour\n/) }] }]],
  ["cursor-todos", [{ kind: "tool" }, { kind: "plan", steps: [{ status: "running" }, { status: "pending" }] }]],
  ["cursor-plan", [{ kind: "plan", text: expect.stringContaining("Wrap the lookup"), steps: [{ status: "pending" }] }]],
])("%s", (name, items) => {
  expect(played(name).items).toMatchObject(items);
});

test.each([
  ["cursor-question", "Which engine?", ["SQLite", "MariaDB"]],
  ["grok-question", "Which licence?", ["Short", "Long"]],
])("%s is a question", (name, text, labels) => {
  const choices = labels.map((label) => ({ label }));
  expect(played(name).requests).toMatchObject([{ kind: "question", questions: [{ text, choices, multiple: false }] }]);
});

test("a refusal fails its turn, and is no empty turn", () => {
  expect(played("refusal")).toMatchObject({ turn: { status: "failed", error: { kind: "refusal" } }, items: [] });
});

test("a title can be cleared", () => {
  expect(played("title-cleared").info.title).toBe("");
});
