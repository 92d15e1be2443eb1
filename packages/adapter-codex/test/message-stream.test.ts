import { createPlayer } from "@turnwise/core";
import fc from "fast-check";
import { expect, test } from "vitest";
import { codex } from "../src/index.ts";
import { OPENED, ROOT, turnOf } from "./wire.ts";

const turn = turnOf(ROOT, "t");
const FIRST = JSON.stringify(turn.delta("agentMessage/delta", "m", "a"));
const HEAD = FIRST.slice(0, -'"a"}}'.length);

function outcomeOf(line) {
  const player = createPlayer(codex(), { cwd: "/project" });
  player.push({ t: 0, ch: "in", line: JSON.stringify({ id: 0, method: "thread/start" }) });
  for (const each of [JSON.stringify({ id: 0, result: OPENED }), JSON.stringify(turn.start), FIRST, line]) {
    player.push({ t: 0, ch: "out", line: each });
  }
  const { threads, diagnostics } = player.state.snapshot();
  return { texts: threads[0].turns[0].items.map(({ text }) => text), faults: diagnostics.map(({ code }) => code) };
}

test("a delta may hold what looks like the end of its line", () => {
  const delta = '"},"emittedAtMs":1}\n\\';
  expect(outcomeOf(`${HEAD}${JSON.stringify(delta)}},"emittedAtMs":17}`)).toEqual({ texts: [`a${delta}`], faults: [] });
});

test("a line that is not parsed whole means what it would if it were", () => {
  const text = fc.oneof(
    fc.string({ unit: "binary" }).map((each) => JSON.stringify(each)),
    fc.constantFrom('"b","itemId":"other"', '"b\\"', '"\\x"', '"', "5", '{"a":"b"', '"b"},"params":{"a":"b"', ""),
  );
  const tail = fc.constantFrom("}}", '},"emittedAtMs":17}', '},"emittedAtMs":017}', '},"id":1}', "}", "}}}", "}}\n");
  const property = fc.property(text, tail, (words, end) => {
    // A leading space changes nothing in JSON, and keeps the line from looking like the last.
    expect(outcomeOf(HEAD + words + end)).toEqual(outcomeOf(` ${HEAD}${words}${end}`));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
