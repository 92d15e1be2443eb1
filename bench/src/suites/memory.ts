import { acp } from "@turnwise/adapter-acp";
import { createPlayer, type Player, type SessionState } from "@turnwise/core";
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

/** One command's output over ACP's terminal stream, in chunks of 8 KB. */
function gigabyteOfOutput(): Row {
  const player = createPlayer(acp({ command: "agent" }), { cwd: "/home/user/project" });
  const send = (ch: "in" | "out", message: object): void =>
    player.push({ t: 0, ch, line: JSON.stringify({ jsonrpc: "2.0", ...message }) });
  const update = (fields: object): void =>
    send("out", { method: "session/update", params: { sessionId: "s", update: { toolCallId: "c", ...fields } } });
  send("in", { id: 1, method: "session/new", params: { cwd: "/home/user/project", mcpServers: [] } });
  send("out", { id: 1, result: { sessionId: "s" } });
  send("in", {
    id: 2,
    method: "session/prompt",
    params: { sessionId: "s", prompt: [{ type: "text", text: "Build." }] },
  });
  update({ sessionUpdate: "tool_call", kind: "execute", title: "make", rawInput: { command: "make" } });

  const heaps: number[] = [];
  let data = "";
  for (let chunk = 1; chunk <= 125_000; chunk++) {
    data = `${String(chunk).padStart(79)}\n`.repeat(100);
    update({ sessionUpdate: "tool_call_update", _meta: { terminal_output: { terminal_id: "c", data } } });
    if (chunk % 12_500 === 0) heaps.push(heapBytes() / MB);
  }
  const item = player.state.thread()?.turns[0]?.items.at(-1);
  if (item?.kind !== "command" || !item.truncated || !item.output.endsWith(data))
    throw new Error("The output was lost.");
  return atMost(
    "largest heap during 1 GB of output, against that after 100 MB",
    Math.max(...heaps),
    heaps[0] ?? 0,
    1.1,
    "MB",
  );
}

export default async function memory(args: string[]): Promise<Row[]> {
  const streams = (await streamsOf(args)).filter(({ cumulative }) => !cumulative);
  return [...streams.map(millionDeltas), gigabyteOfOutput()];
}
