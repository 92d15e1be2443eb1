import { expect, test } from "vitest";
import { command, inTurn, item, output } from "../harness.ts";

const lines = (count) => Array.from({ length: count }, (_, i) => `line ${i}\n`).join("");
const sizeOf = (events) => JSON.stringify(events.map(({ text, patch }) => text ?? patch?.output ?? "")).length;

test("a tool's growing output is sent as deltas", () => {
  const run = inTurn();
  for (let count = 1; count <= 100; count++) run.say(item("tool", "t", { output: lines(count) }));
  expect(run.item("t").output).toBe(lines(100));
  expect(sizeOf(run.events)).toBeLessThan(2 * lines(100).length);
});

test("a command's growing view is sent as deltas past the limit too", () => {
  const run = inTurn({ maxOutputBytes: 100 }).say(command("c"));
  for (let count = 1; count <= 100; count++) run.say(output("c", "view", lines(count)));
  expect(run.item("c")).toMatchObject({ output: lines(100).slice(-100), truncated: true });
  expect(sizeOf(run.events)).toBeLessThan(2 * lines(100).length);
});
