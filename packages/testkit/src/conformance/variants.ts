/** Ways to disturb a recording. Each keeps a frame's number, so that a failure can name its line in the file. */
import type { Frame } from "@turnwise/core";
import { isRecord, type LineFrame } from "@turnwise/core/adapter";

/** A frame and its number in the recording, from 1. One that was added has the number of the frame before it. */
export interface Numbered {
  frame: Frame;
  number: number;
  /** What was done to the frame, if anything. */
  note?: string;
  /** It was added, and the adapter must say that it didn't understand it. */
  strange?: boolean;
}

/** Gives whole numbers below its argument. */
export type Random = (below: number) => number;

export const UNKNOWN = "x_unknown_to_adapter";

export function seeded(seed: string): Random {
  let state = [...seed].reduce((hash, char) => Math.imul(hash ^ char.charCodeAt(0), 16777619), 2166136261) || 1;
  return (below) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return Math.floor(((state >>> 0) / 2 ** 32) * below);
  };
}

function jsonOf(line: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(line);
    return isRecord(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

function fromAgent(frame: Frame): frame is LineFrame {
  return frame.ch === "out" || frame.ch === "file";
}

/** The frames, ending in a kill unless the agent exits in them. */
export function killed(frames: Numbered[]): Numbered[] {
  if (frames.some(({ frame }) => frame.ch === "exit")) return frames;
  const last = frames.at(-1);
  const frame: Frame = { t: last?.frame.t ?? 0, ch: "exit", code: null, signal: "SIGKILL" };
  return [...frames, { frame, number: last?.number ?? 0, note: "then the agent is killed" }];
}

/**
 * Moves each file's lines and stderr, in their own order, among the lines on stdin and stdout. No line of a file comes
 * before the frame that had it watched, and none after the exit. `place` picks a position within a range.
 */
export function interleaved(
  frames: Numbered[],
  watchedAt: ReadonlyMap<string, number>,
  place: (first: number, last: number) => number,
): Numbered[] {
  const end = frames.findIndex(({ frame }) => frame.ch === "exit");
  const feeds = new Map<string, Numbered[]>();
  const positions = new Map(frames.map((each, index) => [each, index]));
  for (const each of frames.slice(0, end)) {
    const { frame } = each;
    const feed = "path" in frame ? frame.path : frame.ch === "err" ? "" : undefined;
    if (feed === undefined) continue;
    if (!feeds.has(feed)) feeds.set(feed, []);
    feeds.get(feed)?.push(each);
  }
  for (const [path, feed] of feeds) {
    const [head] = feed as [Numbered];
    const watcher = frames[Math.min(watchedAt.get(path) ?? head.number, head.number) - 1] ?? head;
    const first = Math.floor(positions.get(watcher) ?? 0);
    const places = feed.map(() => place(first, end - 1)).sort((a, b) => a - b);
    for (const [index, each] of feed.entries()) positions.set(each, (places[index] ?? 0) + 0.5);
  }
  const positionOf = (each: Numbered): number => positions.get(each) ?? 0;
  return frames
    .toSorted((a, b) => positionOf(a) - positionOf(b))
    .map((each) => ({ ...each, frame: { ...each.frame, t: frames[Math.floor(positionOf(each))]?.frame.t ?? 0 } }));
}

/** An object that has one of these is a record with named fields, not a map that a new key would change. */
const TAGS = ["type", "kind", "role", "id", "sessionUpdate"];

function widen(value: unknown, depth: number, first: boolean): unknown {
  if (Array.isArray(value)) return value.map((each) => widen(each, depth + 1, first));
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(([key, each]) => [key, widen(each, depth + 1, first)]);
  if (depth <= 1 || TAGS.some((tag) => typeof value[tag] === "string")) {
    entries.splice(first ? 0 : entries.length, 0, [UNKNOWN, { type: UNKNOWN, values: [1, null] }]);
  }
  return Object.fromEntries(entries);
}

/** Adds a field to each of the agent's messages and to the records in it, before or after those that it has. */
export function withUnknownFields(frames: Numbered[], first: boolean): Numbered[] {
  return frames.map((each) => {
    const message = fromAgent(each.frame) && jsonOf(each.frame.line);
    if (!message) return each;
    const line = JSON.stringify(widen(message, 0, first));
    return { ...each, frame: { ...each.frame, line }, note: `with the field ${UNKNOWN} added` };
  });
}

export const UNKNOWN_MESSAGES = [UNKNOWN, "constructor", "__proto__"].map((name) =>
  JSON.stringify({ type: name, jsonrpc: "2.0", method: name, params: {} }),
);
export const GARBAGE = [
  "Warning: a log line on the wrong stream",
  '{"type":"cut sho',
  "null",
  "[]",
  "42",
  "\0\u001b[2J",
];

/** Adds a blank line and one of `lines` after each frame: in the same file, or else on stdout and stderr. */
export function withLines(frames: Numbered[], lines: string[]): Numbered[] {
  const end = frames.findIndex(({ frame }) => frame.ch === "exit");
  return frames.flatMap((each, index) => {
    if (index >= end) return [each];
    const { frame, number } = each;
    const line = lines[index % lines.length] ?? "";
    const note = `then ${JSON.stringify(line)}`;
    const feed = frame.ch === "file" ? frame : ({ t: frame.t, ch: "out" } as const);
    return [
      each,
      { frame: { ...feed, line }, number, note, strange: feed.ch === "out" },
      { frame: { ...feed, line: "" }, number, note: "then a blank line" },
      { frame: { t: frame.t, ch: "err", line }, number, note: `${note} on stderr` },
    ];
  });
}

const ODD_VALUES = [null, true, 0, -1, 1.5, 1e21, "", "__proto__", "constructor", "\ud83d", [], [null], {}, [[]], [{}]];

function slotsOf(value: unknown, path: string): { parent: object; key: string; path: string }[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, child]) => [
    { parent: value, key, path: `${path}.${key}` },
    ...slotsOf(child, `${path}.${key}`),
  ]);
}

function mutateLine(line: string, random: Random): { line: string; note: string } {
  const message = jsonOf(line);
  const slots = slotsOf(message, "");
  const slot = slots[random(slots.length)];
  if (!slot || random(12) === 0) return { line: line.slice(0, random(line.length)), note: "cut short" };
  const other = slots[random(slots.length)] ?? slot;
  const choices = [
    undefined,
    structuredClone(Reflect.get(other.parent, other.key)),
    ODD_VALUES[random(ODD_VALUES.length)],
  ];
  const value = choices[Math.min(random(5), 2)];
  Reflect.set(slot.parent, slot.key, value);
  const change = value === undefined ? "removed" : `set to ${JSON.stringify(value).slice(0, 60)}`;
  return { line: JSON.stringify(message), note: `with ${slot.path} ${change}` };
}

/** Drops, repeats, delays or corrupts about one in eight of the agent's frames. */
export function mutated(frames: Numbered[], random: Random): Numbered[] {
  const result: Numbered[] = [];
  const delayed: Numbered[] = [];
  for (const each of frames) {
    const { frame } = each;
    const roll = random(64);
    if (!fromAgent(frame) || roll >= 8) result.push(each);
    else if (roll === 0) delayed.push({ ...each, note: "delayed" });
    else if (roll === 1) result.push(each, { ...each, note: "repeated" });
    else {
      const { line, note } = roll === 2 ? { line: "", note: "emptied" } : mutateLine(frame.line, random);
      result.push({ ...each, frame: { ...frame, line }, note });
    }
    const late = random(4) === 0 && delayed.shift();
    if (late) result.push({ ...late, frame: { ...late.frame, t: frame.t } });
  }
  return result;
}
