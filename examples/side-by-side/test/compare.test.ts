import { readFileSync } from "node:fs";
import { claude } from "@turnwise/adapter-claude";
import { codex } from "@turnwise/adapter-codex";
import { omp } from "@turnwise/adapter-omp";
import { playRecording } from "@turnwise/testkit";
import { expect, test } from "vitest";
import { compare } from "../src/compare.ts";

function played(adapter, name) {
  const file = new URL(`../../../test-fixtures/recordings/${adapter.name}/${name}.jsonl`, import.meta.url);
  return { adapter: playRecording(adapter, readFileSync(file, "utf8")) };
}

test("each agent gets a row, with its subagents' work counted", async () => {
  const outcomes = await compare(
    [played(claude(), "subagent-foreground"), played(codex(), "subagent"), played(omp(), "subagent-foreground")],
    "Delegate the greeting.",
  );

  expect(outcomes).toMatchObject([
    { agent: "claude", status: "completed", commands: 1 },
    { agent: "codex", status: "completed", commands: 1, outputTokens: 100, answer: "The child has finished." },
    { agent: "omp", status: "completed", commands: 1 },
  ]);
});

test("a missing agent doesn't stop the others", async () => {
  const missing = { adapter: codex({ command: "turnwise-no-such-agent" }) };

  expect(await compare([missing, played(codex(), "subagent")], "Delegate the greeting.")).toMatchObject([
    { status: "agent_not_found", answer: expect.stringContaining("@openai/codex") },
    { status: "completed" },
  ]);
});
