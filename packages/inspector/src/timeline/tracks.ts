import { type Item, ROOT_THREAD, type SessionEvent, type SessionState, type Thread, type Turn } from "@turnwise/core";
import { excerpt } from "../ui/format.ts";
import { type Shown, shownStatus } from "../ui/status.tsx";

/** A stretch of work. It has no `endedAt` while it runs. */
export interface Span {
  id: string;
  status: Shown;
  startedAt: number;
  endedAt?: number;
}

export interface RootTurn extends Span {
  origin: Turn["origin"];
  label: string;
}

/** One run of a subagent or of a background command. */
export interface Run extends Span {
  /** When the turn that began it ended, if the run went on after that. */
  aloneSince?: number;
}

export interface Lane {
  itemId: string;
  kind: "subagent" | "command";
  label: string;
  status: Shown;
  depth: number;
  /** Where to look at it: a subagent's own thread, or the thread and turn of a command. */
  threadId: string;
  turnId?: string;
  runs: Run[];
}

/** All that the timeline draws. */
export interface Tracks {
  turns: RootTurn[];
  lanes: Lane[];
}

const isLane = (item: Item | undefined): boolean =>
  item?.kind === "subagent" || (item?.kind === "command" && item.background);

/** Picks the events that can change the tracks. Deltas and ordinary items never do. */
export function changesTracks(state: SessionState): (event: SessionEvent) => boolean {
  return (event) => {
    if (event.type === "item.delta") return false;
    if (event.type === "item.started") return event.item.kind === "user" || isLane(event.item);
    return "itemId" in event ? isLane(state.item(event.itemId)) : "threadId" in event;
  };
}

/** The last of `turns` that began by `time`. */
function turnAt(turns: Turn[], time: number): Turn | undefined {
  let [low, high] = [0, turns.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((turns[middle] as Turn).startedAt <= time) low = middle + 1;
    else high = middle;
  }
  return turns[low - 1];
}

function runOf({ id, startedAt, endedAt }: Turn | Item, status: Shown, parent: Turn | undefined): Run {
  // Nothing is known of untracked work after its start.
  const end = status === "untracked" ? startedAt : endedAt;
  const parentEnd = parent?.endedAt;
  const outlives = parentEnd !== undefined && (end === undefined || end > parentEnd);
  return { id, status, startedAt, endedAt: end, ...(outlives && { aloneSince: Math.max(parentEnd, startedAt) }) };
}

function* lanesOf(state: SessionState, thread: Thread | undefined, depth: number): Generator<Lane> {
  for (const turn of thread?.turns ?? []) {
    for (const item of turn.items) {
      const status = shownStatus(item);
      if (item.kind === "command" && item.background) {
        const place = { threadId: thread?.id ?? ROOT_THREAD, turnId: turn.id, depth };
        const runs = [runOf(item, status, turn)];
        yield { itemId: item.id, kind: "command", label: excerpt(item.command), status, ...place, runs };
      } else if (item.kind === "subagent") {
        const child = state.thread(item.threadId);
        const runs = (child?.turns ?? []).map((run, index) =>
          runOf(
            run,
            shownStatus({ status: run.status, untracked: item.untracked }),
            index === 0 ? turn : turnAt(thread?.turns ?? [], run.startedAt),
          ),
        );
        if (runs.length === 0) runs.push(runOf(item, status, turn));
        const label = excerpt(item.description) || "Subagent";
        yield { itemId: item.id, kind: "subagent", label, status, depth, threadId: item.threadId, runs };
        yield* lanesOf(state, child, depth + 1);
      }
    }
  }
}

/** The tracks of a recording, in which what runs at the end never ends. */
export function recordedTracksOf(state: SessionState): Tracks {
  const { turns, lanes } = tracksOf(state);
  const still = <Work extends { status: Shown }>(work: Work): Work =>
    work.status === "running" ? { ...work, status: "untracked" } : work;
  return { turns: turns.map(still), lanes: lanes.map((lane) => ({ ...still(lane), runs: lane.runs.map(still) })) };
}

export function tracksOf(state: SessionState): Tracks {
  const root = state.thread(ROOT_THREAD);
  const turns = (root?.turns ?? []).map(({ id, status, origin, startedAt, endedAt, items }): RootTurn => {
    const first = items.find((item) => item.kind !== "notice");
    const label = origin === "agent" ? "Went on by itself" : first?.kind === "user" ? excerpt(first.text, 80) : "Turn";
    return { id, status, origin, startedAt, endedAt, label };
  });
  return { turns, lanes: [...lanesOf(state, root, 0)] };
}
