/** Opening turns, and the facts about them (rules 1 and 3). */
import type { Fact, FactOf } from "../contract/fact.ts";
import type { Turn, TurnDetail } from "../model/thread.ts";
import { endItem, endTurn, releaseHolds, settleTurn } from "./endings.ts";
import { patchTurn } from "./patches.ts";
import { type ItemRecord, type ThreadRecord, TurnRecord } from "./records.ts";
import { isText } from "./status.ts";
import type { World } from "./world.ts";

/** How long an agent has to act on an interrupt before its turn is ended without it. */
export const CANCEL_GRACE_MS = 10_000;

export function openTurn(world: World, thread: ThreadRecord, origin: Turn["origin"], key?: string): TurnRecord {
  releaseHolds(world, thread);
  if (thread.running) endTurn(world, thread.running, "interrupted");
  const isRoot = thread === world.root;
  const turn = new TurnRecord(`${isRoot ? world.prefix : `${thread.id}-`}turn-${++thread.turnCount}`, thread);
  thread.last = turn;
  if (isRoot) {
    world.history.push({ id: turn.id, record: turn });
    world.dueUntil = undefined;
  }
  world.emit({ type: "turn.started", threadId: thread.id, turnId: turn.id, origin });
  world.waiting.wake("turn in", thread.id);
  if (key !== undefined) nameTurn(world, turn, key);
  return turn;
}

export function nameTurn(world: World, turn: TurnRecord, key: string): TurnRecord {
  turn.named = true;
  turn.thread.turns.set(key, turn);
  world.waiting.wake(`turn of ${turn.thread.id}`, key);
  return turn;
}

/** The root's turn, unless its end has been reported. */
export function liveTurn(world: World): TurnRecord | undefined {
  const turn = world.root.running;
  return turn?.ending ? undefined : turn;
}

/** The turn that a fact is about. If there is none yet, the fact waits for it. */
export function findTurn(world: World, fact: Fact & { thread?: string; turn?: string }): TurnRecord | undefined {
  const thread = fact.thread === undefined ? world.root : world.threads.get(fact.thread);
  if (!thread) return world.wait("thread", fact.thread ?? "", fact);
  const turn =
    fact.turn === undefined
      ? (thread.last ?? world.wait("turn in", thread.id, fact))
      : (thread.turns.get(fact.turn) ?? world.wait(`turn of ${thread.id}`, fact.turn, fact));
  return turn && isRewound(turn) ? undefined : turn;
}

export function isRewound(turn: TurnRecord): boolean {
  return turn.thread.owner ? isRewound(turn.thread.owner.turn) : turn.rewound;
}

/** A rewound item is gone, as far as any fact is concerned. */
export function unlessRewound(item: ItemRecord | undefined): ItemRecord | undefined {
  return item && isRewound(item.turn) ? undefined : item;
}

export function startTurn(world: World, { id, origin }: FactOf<"turn.start">): void {
  if (id !== undefined && world.root.turns.has(id)) return;
  const turn = liveTurn(world);
  if (!turn || (id !== undefined && turn.named)) openTurn(world, world.root, origin, id);
  else if (id !== undefined) nameTurn(world, turn, id);
}

export function describeTurn(world: World, turn: TurnRecord, detail: TurnDetail): void {
  if (detail.usage) turn.hasTotalUsage = true;
  patchTurn(world, turn, detail);
}

export function reportTurnEnd(world: World, fact: FactOf<"turn.end">): void {
  const { root } = world;
  let turn = fact.id === undefined ? root.last : root.turns.get(fact.id);
  if (!turn && fact.id !== undefined) {
    const live = liveTurn(world);
    turn = live && !live.named ? nameTurn(world, live, fact.id) : world.wait(`turn of ${root.id}`, fact.id, fact);
  }
  if (!turn || turn.rewound) return;
  // An agent's complaint about our own cancel is no failure of the turn.
  describeTurn(world, turn, turn.cancelled ? { ...fact, error: undefined } : fact);
  if (turn.status !== "running") return;
  turn.ending ??= fact.status;
  settleTurn(world, turn);
}

export function cancelTurn(world: World): void {
  const turn = liveTurn(world);
  if (!turn || turn.cancelled) return;
  world.cancelExpiresAt = world.after(CANCEL_GRACE_MS);
  markCancelled(turn);
}

function markCancelled(turn: TurnRecord): void {
  turn.cancelled = true;
  for (const item of turn.running) {
    if (item.background || item.reported || isText(item)) continue;
    item.cancelled = true;
    if (item.child?.running) markCancelled(item.child.running);
  }
}

/** An item that turns out to be background work was not cancelled with its turn. */
export function spare(item: ItemRecord): void {
  item.cancelled = false;
  const turn = item.child?.running;
  if (!turn?.cancelled) return;
  turn.cancelled = false;
  for (const each of turn.running) spare(each);
}

export function rewind(world: World, { count, checkpoint }: FactOf<"rewind">): void {
  const { history, root } = world;
  const first =
    checkpoint === undefined
      ? Math.max(0, history.length - (count ?? 0))
      : history.findIndex((turn) => (turn.record?.detail ?? turn).checkpoint === checkpoint);
  const gone = first < 0 ? [] : history.splice(first);
  if (gone.length === 0) return;
  if (root.running) endTurn(world, root.running, root.running.ending ?? "interrupted");
  for (const { record } of gone) if (record) record.rewound = true;
  for (const item of world.running.values()) if (isRewound(item.turn)) endItem(world, item, "interrupted");
  root.last = history.at(-1)?.record;
  world.emit({ type: "turns.rewound", threadId: root.id, turnIds: gone.map(({ id }) => id) });
}
