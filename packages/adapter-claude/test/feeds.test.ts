import { readdirSync } from "node:fs";
import type { Frame } from "@turnwise/core";
import fc from "fast-check";
import { expect, test } from "vitest";
import { FIXTURES, framesOf, messageOf, play, treeOf } from "./helpers.ts";

const names = readdirSync(new URL("recordings/claude", FIXTURES))
  .flatMap((file) => /^(.*)\.jsonl$/.exec(file)?.[1] ?? [])
  .filter((name) => framesOf(name).some(({ ch }) => ch === "file"));

/** A frame that a subagent's feed could bring again: a row of its file or of stdout, or news of its task. */
function isRepeatable(frame: Frame): boolean {
  const { parent_tool_use_id: parent, subtype = "" } = messageOf(frame);
  return frame.ch === "file" || (frame.ch === "out" && (Boolean(parent) || subtype.startsWith("task_")));
}

/** Where each line of a file goes, as a share of stdout, and which frames come again how much later. */
function disturbances(frames: Frame[]) {
  const lines = frames.filter(({ ch }) => ch === "file").length;
  return fc.record({
    places: fc.array(fc.nat(1000), { minLength: lines, maxLength: lines }),
    repeats: fc.array(fc.tuple(fc.nat(), fc.nat(1000)), { maxLength: 40, size: "max" }),
  });
}

/** Each feed keeps its own order, as a pipe and a file do. A file may run ahead of stdout or behind it by any amount. */
function disturb(frames: Frame[], { places, repeats }): Frame[] {
  const exit = frames.filter(({ ch }) => ch === "exit");
  const stdio = frames.filter(({ ch }) => ch !== "file" && ch !== "exit");
  const placed = stdio.map((frame, index) => ({ frame, at: (1000 * index) / stdio.length }));
  const files = frames.filter((frame) => frame.ch === "file");
  for (const path of new Set(files.map((frame) => frame.path))) {
    const own = places.filter((_, index) => files[index].path === path).sort((a, b) => a - b);
    placed.push(...files.filter((frame) => frame.path === path).map((frame, index) => ({ frame, at: own[index] })));
  }
  const originals = placed.filter(({ frame }) => isRepeatable(frame));
  for (const [which, delay] of repeats) {
    const { frame, at } = originals[which % originals.length];
    placed.push({ frame, at: at + delay });
  }
  return [...placed.sort((a, b) => a.at - b.at).map(({ frame }) => frame), ...exit].map((frame, index) => ({
    ...frame,
    t: index * 10,
  }));
}

test("there are recordings with two feeds", () => {
  expect(names.length).toBeGreaterThan(15);
});

test.for(names)("shuffling and duplicating the two feeds always gives the same threads: %s", (name) => {
  const frames = framesOf(name);
  const expected = treeOf(play(frames).snapshot);
  fc.assert(
    fc.property(disturbances(frames), (disturbance) => {
      const { snapshot } = play(disturb(frames, disturbance));
      expect(treeOf(snapshot)).toEqual(expected);
      expect(snapshot.diagnostics).toEqual([]);
    }),
    { seed: 358, numRuns: Number(process.env.TURNWISE_FUZZ ?? 25), endOnFailure: true },
  );
});
