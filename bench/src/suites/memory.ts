import { createPlayer, type Player, type SessionState } from "@turnwise/core";
import { settledRequests, storedText } from "../live-memory.ts";
import { atMost, heapBytes, type Row } from "../measure.ts";
import type { Stream } from "../shape.ts";
import { streamsOf, TURN } from "../traffic.ts";

const MB = 1e6;

/** The bytes that the session's text takes at one a character, since all of it is ASCII. */
function keptText(state: SessionState): number {
  const items = state.snapshot().threads.flatMap(({ turns }) => turns.flatMap((turn) => turn.items));
  return items.reduce((sum, item) => sum + ("text" in item ? (item.text?.length ?? 0) : 0), 0);
}

function play({ adapter, frames }: Stream, deltas: number): Player {
  const player = createPlayer(adapter, { cwd: "/home/user/project" });
  for (const frame of frames({ ...TURN, items: 100, deltas, subagents: 0 })) player.push(frame);
  return player;
}

function millionDeltas(stream: Stream): Row {
  // Compiled code is on the heap too, so it is made first.
  play(stream, 500);
  const before = heapBytes();
  const player = play(stream, 10_000);
  const heap = heapBytes() - before;
  return atMost(
    `${stream.adapter.name}: heap after a million deltas, against the text`,
    heap / MB,
    keptText(player.state) / MB,
    2,
    "MB",
  );
}

/** `live` leaves out the replays. */
export default async function memory(args: string[]): Promise<Row[]> {
  const streams = (await streamsOf(args)).filter(({ cumulative }) => !cumulative);
  return [...(args.includes("live") ? [] : streams.map(millionDeltas)), await storedText(), await settledRequests()];
}
