import { readFileSync } from "node:fs";
import { claude } from "@turnwise/adapter-claude";
import { openSession } from "@turnwise/core/node";
import { playRecording } from "@turnwise/testkit";
import { expect, onTestFinished, test } from "vitest";
import { recordedOutcomes } from "../../../e2e/bridges/sessions.ts";
import { converse } from "../src/client.ts";
import { serveAgent } from "../src/server.ts";

test("a client answers a subagent's approvals over HTTP, and sees the turn to its end", async () => {
  const file = new URL("../../../test-fixtures/recordings/claude/subagent-permission.jsonl", import.meta.url);
  const session = await openSession(playRecording(claude(), readFileSync(file, "utf8")));
  const server = await serveAgent(session);
  onTestFinished(() => session.close().finally(server.close));
  const outcomes = recordedOutcomes("claude/subagent-permission");
  const lines = [];

  await converse(server.url, "Delegate.", {
    show: (line) => lines.push(line),
    confirm: async () => outcomes.shift() === "allowed",
  });

  expect(outcomes).toEqual([]);
  expect(lines.filter((line) => line.startsWith("error"))).toEqual([]);
  expect(lines).toContainEqual(expect.stringMatching(/^subagent /));
  expect(session.state.thread().turns.at(-1).status).toBe("completed");
});
