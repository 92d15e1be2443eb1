import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { checkEvents } from "@turnwise/testkit";
import { expect, test } from "vitest";

const MAIN = join(import.meta.dirname, "../packages/cli/dist/main.js");

test("the demo says that its model is scripted, and its subagent outlives the parent's turn", async () => {
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [MAIN, "demo", "--events"]);
  const events = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const ends = events
    .filter(({ type }) => type === "turn.ended")
    .map(({ threadId, status }) => [threadId === "root", status]);
  expect(stderr).toContain("its model is scripted");
  expect(ends).toEqual([
    [true, "completed"],
    [false, "completed"],
    [true, "completed"],
  ]);
  expect(events.map(({ text = "" }) => text).join("")).toContain("reported back: all 3 tests pass");
  expect(checkEvents(events)).toEqual([]);
});
