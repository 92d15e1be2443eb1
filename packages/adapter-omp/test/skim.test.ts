import { replay } from "@turnwise/core";
import { loadRecordings } from "@turnwise/testkit";
import fc from "fast-check";
import { expect, test } from "vitest";
import { omp, pi } from "../src/index.ts";
import { skim } from "../src/rpc/skim.ts";
import { started } from "./wire.ts";

const update = (delta) => ({
  type: "message_update",
  assistantMessageEvent: { type: "text_delta", contentIndex: 2, delta },
});

test.each([omp(), pi()])(
  "every real delta of $name is skimmed, and gives the events that parsing it does",
  (adapter) => {
    const folder = new URL(`../../../test-fixtures/recordings/${adapter.name}`, import.meta.url);
    let deltas = 0;
    for (const { recording } of loadRecordings(folder)) {
      const lines = recording.frames.flatMap(({ ch, line }) =>
        ch === "out" && line.includes('_delta","c') ? [line] : [],
      );
      deltas += lines.length;
      expect(lines.filter((line) => !skim(line))).toEqual([]);
      const [skimmed, parsed] = ["", " "].map((padding) => {
        const events = [];
        const frames = recording.frames.map((each) =>
          each.ch === "out" ? { ...each, line: padding + each.line } : each,
        );
        replay(adapter, { ...recording, frames }, { onEvent: (event) => events.push(event) });
        return events;
      });
      expect(skimmed).toEqual(parsed);
    }
    expect(deltas).toBeGreaterThan(50);
  },
);

test("any text comes through", () => {
  const unit = fc.oneof(
    fc.constantFrom('"', "\\", '","', "}", "\n", "\u2028", "\ud83d"),
    fc.string({ unit: "binary" }),
  );
  const property = fc.property(fc.string({ unit }), (delta) => {
    expect(skim(JSON.stringify({ ...update(delta), message: { delta: "other" } }))).toEqual(update(delta));
  });
  fc.assert(property, { seed: 7 });
});

test("a line that is cut short, has a bad escape or has very many is left to the parser", () => {
  const line = JSON.stringify(update("a\nb"));
  const long = "\n".repeat(1_000_000);
  for (const each of [line.slice(0, -2), line.replace("\\n", "\\x"), JSON.stringify(update(long))]) {
    expect(skim(each)).toBeUndefined();
  }
  expect(started().out(update(long)).items("assistant")[0].text === long).toBe(true);
});
