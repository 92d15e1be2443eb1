import type { Thread, Turn } from "@turnwise/core";

/** A turn with the ids of its items in place of the items, so that it stays the same while they change. */
export interface TurnOutline extends Omit<Turn, "items"> {
  itemIds: string[];
}

/** The shape of a thread. A turn's outline keeps its identity until the turn itself, or its list of items, changes. */
export interface ThreadOutline extends Omit<Thread, "turns"> {
  turns: TurnOutline[];
}

const outlines = new WeakMap<Turn, TurnOutline>();

/** Whether two records or arrays hold identical values under the same keys. */
export function shallowEqual<Value extends object>(a: Value, b: Value): boolean {
  const keys = Object.keys(a) as (keyof Value)[];
  return keys.length === Object.keys(b).length && keys.every((key) => Object.is(a[key], b[key]));
}

export function sameList<Entry>(a: Entry[], b: Entry[]): boolean {
  return a.length === b.length && a.every((entry, index) => entry === b[index]);
}

function outlineOfTurn(turn: Turn, previous: TurnOutline | undefined): TurnOutline {
  const { items, ...fields } = turn;
  const ids = items.map((item) => item.id);
  const fresh = { ...fields, itemIds: previous && sameList(previous.itemIds, ids) ? previous.itemIds : ids };
  const outline = previous && shallowEqual(previous, fresh) ? previous : fresh;
  outlines.set(turn, outline);
  return outline;
}

export function outlineOf(thread: Thread, previous: ThreadOutline | undefined): ThreadOutline {
  // Turns come and go at the end, except that a loaded page puts some in front.
  const offset = Math.max(
    0,
    thread.turns.findIndex(({ id }) => id === previous?.turns[0]?.id),
  );
  const turns = thread.turns.map(
    (turn, index) => outlines.get(turn) ?? outlineOfTurn(turn, previous?.turns[index - offset]),
  );
  return previous && sameList(previous.turns, turns) ? previous : { ...thread, turns };
}
