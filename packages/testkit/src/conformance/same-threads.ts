import type { Snapshot } from "@turnwise/core";
import { isRecord } from "@turnwise/core/adapter";
import { brief, type Mismatch } from "./truth.ts";
import { UNKNOWN } from "./variants.ts";

/** What rightly depends on when a frame came, or on how many came before it. */
const INCIDENTAL = new Set(["id", "threadId", "startedAt", "endedAt", UNKNOWN]);

function treeOf({ threads }: Snapshot): unknown {
  const byId = new Map(threads.map((thread) => [thread.id, thread]));
  const turnsOf = (threadId = ""): unknown =>
    byId.get(threadId)?.turns.map((turn) => ({
      ...turn,
      // This message quotes stderr, which the suite adds to.
      ...(turn.error?.code === "agent_exited" && { error: turn.error.code }),
      items: turn.items.map((item) => (item.kind === "subagent" ? { ...item, turns: turnsOf(item.threadId) } : item)),
    }));
  return { turns: turnsOf(threads[0]?.id) };
}

function label(value: unknown): unknown {
  return isRecord(value) ? (value.kind ?? value.origin ?? value) : value;
}

function differ(want: unknown, got: unknown, at: string, id: string | undefined): Mismatch | undefined {
  // An adapter may pass a whole message on as text, with the field that the suite added to it.
  if (want === got || (typeof got === "string" && got.includes(UNKNOWN))) return undefined;
  if (typeof want !== "object" || typeof got !== "object" || !want || !got) {
    return { id, message: `${at} was ${brief(want)}, and is now ${brief(got)}` };
  }
  if (Array.isArray(want) && Array.isArray(got) && want.length !== got.length) {
    return { id, message: `${at} was ${brief(want.map(label))}, and is now ${brief(got.map(label))}` };
  }
  const owner = isRecord(got) && "startedAt" in got && typeof got.id === "string" ? got.id : id;
  for (const key of new Set([...Object.keys(want), ...Object.keys(got)])) {
    const path = Array.isArray(want) ? `${at}[${key}]` : `${at}.${key}`;
    const mismatch = INCIDENTAL.has(key)
      ? undefined
      : differ(Reflect.get(want, key), Reflect.get(got, key), path, owner);
    if (mismatch) return mismatch;
  }
  return undefined;
}

/** The first difference between two sessions' threads, ids and times aside. */
export function firstDifference(before: Snapshot, after: Snapshot): Mismatch | undefined {
  return differ(treeOf(before), treeOf(after), "root", undefined);
}
