import { expect, test } from "vitest";
import { decodePart, encodePart } from "../src/storage/parts.ts";

const command = (fields) => ({ id: "c", kind: "command", status: "completed", startedAt: 1, command: "ls", ...fields });
const placed = (item) => ({
  key: "item:c",
  position: "A1~",
  part: { kind: "item", threadId: "root", turnId: "turn-1", item, seq: 3 },
});
const LONG = `${"😀".repeat(900)}.`;

test.each([
  { output: LONG },
  { output: LONG, stderr: "" },
  { output: LONG, stderr: "short" },
  { output: "", stderr: LONG },
  { output: LONG, stderr: LONG },
])("long output is stored once, and comes back whole (%#)", (fields) => {
  const original = placed(command(fields));
  const row = encodePart(original);
  expect(decodePart(row)).toStrictEqual(original);
  expect(`${row.data}${row.body}`.match(/😀/gu)).toHaveLength(JSON.stringify(fields).match(/😀/gu).length);
});

test("a row of format 1, whose body is the whole output, comes back whole", () => {
  const whole = { output: LONG, stderr: "short" };
  const { key, position, part } = placed(command({ ...whole, output: LONG.slice(-1023) }));
  const row = { key, position, data: JSON.stringify({ ...part, bytes: 3606 }), body: JSON.stringify(whole) };
  expect(decodePart(row)).toStrictEqual(placed(command(whole)));
});
