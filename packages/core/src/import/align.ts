/** Matches the root turns of a stored session with those that its transcript has now. */
import type { Turn } from "../model/thread.ts";
import type { Stored } from "./stored.ts";

/** An agent writes a prompt down a moment before it tells the host that it has taken it. */
const EARLY_MS = 1000;

export interface Alignment {
  /** Imported turns that the transcript still has. It may have more of them than before. */
  pairs: [stored: Turn, fresh: Turn][];
  /** The stored session's last turns, which are no longer how the conversation went. */
  rewound: Turn[];
  added: Turn[];
}

function promptsOf({ items }: Turn): string[] {
  return items.flatMap((item) => (item.kind === "user" ? item.text : []));
}

/** A turn's id is only its number, so it is known by its items. With `whole`, none of them may be gone. */
function continues(stored: Turn, fresh: Turn, whole: boolean): boolean {
  const kinds = new Map(fresh.items.map(({ id, kind }) => [id, kind]));
  const needed = whole ? stored.items : stored.items.slice(0, 1);
  return stored.origin === fresh.origin && needed.every(({ id, kind }) => kinds.get(id) === kind);
}

/**
 * The transcript's record of a live turn, as a range of `fresh`. The two share no ids, so it is what began while the
 * live turn ran, or failing that, as when the agent's clock is another machine's, the next turn if its prompt is the same.
 */
function counterpart(live: Turn, fresh: Turn[], next: number): [from: number, to: number] {
  const startOf = (index: number): number => fresh[index]?.startedAt ?? Number.POSITIVE_INFINITY;
  let from = next;
  while (startOf(from) < live.startedAt - EARLY_MS) from++;
  let to = from;
  while (startOf(to) <= (live.endedAt ?? live.startedAt)) to++;
  if (to > from) return [from, to];
  const [prompt] = fresh[next] ? promptsOf(fresh[next]) : [];
  return [next, prompt !== undefined && promptsOf(live).includes(prompt) ? next + 1 : next];
}

export function align({ head, outline, imported, retracted }: Stored, fresh: Turn[]): Alignment {
  const turns = outline.threads[0]?.turns ?? [];
  const lastLive = turns.findLastIndex(({ id }) => !imported.has(id));
  const pairs: Alignment["pairs"] = [];
  let next = 0;
  for (const [index, turn] of turns.entries()) {
    if (imported.has(turn.id)) {
      const candidate = fresh[next];
      // A last turn that was read half-way may have been misread, as when a stopped command looked like a failed one.
      const misread = index === turns.length - 1 && turn.items.some(({ id }) => retracted.has(id));
      if (candidate && !misread && continues(turn, candidate, index > lastLive)) {
        pairs.push([turn, candidate]);
        next++;
        continue;
      }
    } else {
      const [from, to] = counterpart(turn, fresh, next);
      // Turns made elsewhere before this one can be put in their place only by taking all from the transcript. Those
      // before the session's first were never part of it.
      if (index === 0 || !fresh.slice(next, from).some(({ origin }) => origin === "user")) {
        next = to;
        continue;
      }
    }
    return { pairs, rewound: turns.slice(index), added: fresh.slice(next) };
  }
  const { rewoundAt = Number.NEGATIVE_INFINITY } = head;
  return { pairs, rewound: [], added: fresh.slice(next).filter(({ startedAt }) => startedAt > rewoundAt) };
}
