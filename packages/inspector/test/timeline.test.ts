import { readFileSync } from "node:fs";
import { claude } from "@turnwise/adapter-claude";
import { replay, SessionState } from "@turnwise/core";
import fc from "fast-check";
import { expect, test } from "vitest";
import { scaleOf } from "../src/timeline/scale.ts";
import { changesTracks, tracksOf } from "../src/timeline/tracks.ts";

const recording = (name) =>
  readFileSync(new URL(`../../../test-fixtures/recordings/claude/${name}.jsonl`, import.meta.url), "utf8");
const tracks = (name) => tracksOf(replay(claude(), recording(name)));

test("a background subagent is alone from the end of its parent's turn", () => {
  const { turns, lanes } = tracks("subagent-background");
  expect(turns.map(({ origin }) => origin)).toEqual(["user", "agent"]);
  expect(lanes).toMatchObject([{ kind: "subagent", depth: 0, runs: [{ aloneSince: turns[0].endedAt }] }]);
});

test("a foreground subagent is never alone", () => {
  expect(tracks("subagent-foreground").lanes.flatMap(({ runs }) => runs.map((run) => run.aloneSince))).toEqual([
    undefined,
  ]);
});

test("a nested subagent comes under its parent, and a resumed one has two runs in one lane", () => {
  expect(tracks("subagent-nested").lanes.map(({ depth }) => depth)).toEqual([0, 1]);
  expect(tracks("subagent-resumed").lanes.map(({ runs }) => runs.length)).toEqual([2]);
});

test.each(["subagent-nested-background", "subagent-resumed", "subagent-moved", "shell-background", "steer"])(
  "every event of %s that changes the tracks is picked, and no delta is",
  (name) => {
    const state = new SessionState();
    const picks = changesTracks(state);
    let drawn = tracksOf(state);
    const events = [];
    replay(claude(), recording(name), { onEvent: (event) => events.push(event) });
    for (const event of events) {
      state.apply(event);
      if (picks(event)) drawn = tracksOf(state);
      expect(picks(event) && event.type === "item.delta").toBe(false);
      expect(drawn).toEqual(tracksOf(state));
    }
    expect(state.seq).toBeGreaterThan(0);
  },
);

test("a night between two turns takes a sliver, and the turns keep their proportions", () => {
  const night = 8 * 3_600_000;
  const { at, breaks } = scaleOf([
    [0, 1000],
    [night, night + 3000],
  ]);
  expect(breaks).toMatchObject([{ ms: night - 1000 }]);
  expect(at(night) - at(1000)).toBeLessThan(3);
  expect((at(night + 3000) - at(night)) / at(1000)).toBeCloseTo(3);
});

test("any intervals are laid out in order, inside the track, with few ticks", () => {
  const interval = fc
    .tuple(fc.nat(1e9), fc.integer({ min: -10, max: 1e9 }))
    .map(([from, length]) => [from, from + length]);
  const property = fc.property(fc.array(interval), (intervals) => {
    const { at, ticks } = scaleOf(intervals);
    const positions = intervals
      .flat()
      .sort((a, b) => a - b)
      .map(at);
    expect(positions).toEqual(positions.toSorted((a, b) => a - b));
    expect(positions.every((position) => position >= 0 && position <= 100)).toBe(true);
    expect(ticks.length).toBeLessThan(10);
  });
  fc.assert(property, { seed: 1 });
});
