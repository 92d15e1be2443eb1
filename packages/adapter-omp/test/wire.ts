/** Builds lines as the agents send them, and plays them. */
import { readFileSync } from "node:fs";
import { createPlayer, replay } from "@turnwise/core";
import { omp, pi } from "../src/index.ts";

const ADAPTERS = { omp, pi };

export const blocks = (text) => [{ type: "text", text }];

export const itemsOf = (snapshot, kind) =>
  snapshot.threads.flatMap(({ turns }) => turns.flatMap(({ items }) => items)).filter((item) => item.kind === kind);

export function replayed(agent, name, onEvent) {
  const text = readFileSync(
    new URL(`../../../test-fixtures/recordings/${agent}/${name}.jsonl`, import.meta.url),
    "utf8",
  );
  return replay(ADAPTERS[agent](), text, { onEvent }).snapshot();
}

export const user = (text, fields) => ({
  type: "message_end",
  message: { role: "user", content: blocks(text), ...fields },
});

export const reply = (content, fields) => [
  { type: "message_start", message: { role: "assistant", content: [] } },
  {
    type: "message_end",
    message: {
      role: "assistant",
      content: typeof content === "string" ? blocks(content) : content,
      stopReason: "stop",
      ...fields,
    },
  },
];

export const call = (id, name, input) =>
  reply([{ type: "toolCall", id, name, arguments: input }], { stopReason: "toolUse" });

export const view = (id, text, details = {}) => ({
  type: "tool_execution_update",
  toolCallId: id,
  toolName: "bash",
  partialResult: { content: blocks(text), details },
});

export const result = (id, text, details = {}, isError = false, toolName = "bash") => ({
  type: "tool_execution_end",
  toolCallId: id,
  toolName,
  result: { content: blocks(text), details },
  isError,
});

export const END = { type: "agent_end", isTerminal: true };

export function chunked(frame, size, chunkId = "rpc-1") {
  const bytes = Buffer.from(JSON.stringify(frame));
  const count = Math.ceil(bytes.length / size);
  return Array.from({ length: count }, (_, index) => {
    const data = bytes.subarray(index * size, (index + 1) * size).toString("base64");
    return { type: "rpc_chunk", chunkId, index, count, byteLength: bytes.length, data };
  });
}

/** A replay in which the prompt `p1` has opened a turn. */
export function started(agent = "omp") {
  const player = createPlayer(ADAPTERS[agent](), { cwd: "/project" });
  const push = (ch, lines) => {
    for (const line of lines.flat()) player.push({ t: wire.now, ch, line: JSON.stringify(line) });
    return wire;
  };
  const wire = {
    now: 0,
    in: (...lines) => push("in", lines),
    out: (...lines) => push("out", lines),
    snapshot: () => player.state.snapshot(),
    items: (kind) => itemsOf(player.state.snapshot(), kind),
    turns: () => player.state.snapshot().threads[0].turns,
  };
  return wire.in({ id: "p1", type: "prompt", message: "Go." }).out({ type: "agent_start" }, user("Go."));
}
