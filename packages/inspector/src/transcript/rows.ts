import type { TurnOutline } from "@turnwise/react";

/** One entry of the virtual list. */
export type Row = { key: string; turn: TurnOutline } & ({ kind: "start" | "end" } | { kind: "item"; itemId: string });

const rowsByTurn = new WeakMap<TurnOutline, Row[]>();

/** A turn's rows. They are kept with its outline, so a change to one turn leaves the others' rows as they were. */
export function rowsOf(turn: TurnOutline): Row[] {
  const rows = rowsByTurn.get(turn) ?? [
    { kind: "start", key: `start ${turn.id}`, turn },
    ...turn.itemIds.map((itemId): Row => ({ kind: "item", key: `item ${itemId}`, turn, itemId })),
    { kind: "end", key: `end ${turn.id}`, turn },
  ];
  rowsByTurn.set(turn, rows);
  return rows;
}
