import type { Snapshot, Thread, Turn } from "@turnwise/core";
import type { Page } from "./types.ts";

/** Where the store puts each thread, turn and item that came in a page. What came by an event has no entry. */
export type Positions = Record<keyof Page["positions"], Map<string, string>>;

/** Sorts above every position, which are ASCII. */
const LAST = "\uffff";

/** Adds to `held` what only `loaded` has. Both must be as of the same event. Every item of `held` keeps its identity. */
export function merge(held: Snapshot, loaded: Snapshot, positions: Positions): Snapshot {
  const turn = (a: Turn, b: Turn): Turn => ({ ...a, items: union(a.items, b.items, positions.items, (item) => item) });
  const thread = (a: Thread, b: Thread): Thread => ({ ...a, turns: union(a.turns, b.turns, positions.turns, turn) });
  return { ...held, threads: union(held.threads, loaded.threads, positions.threads, thread) };
}

function union<Entry extends { id: string }>(
  held: Entry[],
  loaded: Entry[],
  positions: Map<string, string>,
  both: (held: Entry, loaded: Entry) => Entry,
): Entry[] {
  const added = new Map(loaded.map((entry) => [entry.id, entry]));
  const kept = held.map((entry) => {
    const other = added.get(entry.id);
    added.delete(entry.id);
    return other ? both(entry, other) : entry;
  });
  return [...place(kept, positions), ...place([...added.values()], positions)]
    .sort((a, b) => (a.position < b.position ? -1 : a.position > b.position ? 1 : 0))
    .map(({ entry }) => entry);
}

/** An entry with no position stays directly before the next that has one. */
function place<Entry extends { id: string }>(
  entries: Entry[],
  positions: Map<string, string>,
): { entry: Entry; position: string }[] {
  let position = LAST;
  return entries
    .toReversed()
    .map((entry) => {
      position = positions.get(entry.id) ?? position;
      return { entry, position };
    })
    .reverse();
}
