import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { createPlayer } from "@turnwise/core";
import { expect, test } from "vitest";
import { acp } from "../src/index.ts";

const MB = 1_000_000;

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

function heapBytes() {
  collectGarbage();
  return process.memoryUsage().heapUsed;
}

test("the input of an approved call that is never announced is not kept after its turn", () => {
  let asked = 0;
  const onEvent = (event) => (asked += event.request?.input.stdin.length ?? 0);
  const player = createPlayer(acp({ command: "none" }), {}, { onEvent });
  const push = (ch, message) => player.push({ t: 0, ch, line: JSON.stringify({ jsonrpc: "2.0", ...message }) });
  push("in", { id: "a", method: "initialize", params: { protocolVersion: 1 } });
  push("out", { id: "a", result: { protocolVersion: 1 } });
  push("in", { id: "b", method: "session/new", params: { cwd: "/" } });
  push("out", { id: "b", result: { sessionId: "s" } });
  const before = heapBytes();
  for (let id = 0; id < 20; id++) {
    const toolCall = { toolCallId: `c${id}`, kind: "execute", rawInput: { command: "cat", stdin: "x".repeat(MB) } };
    const options = [{ optionId: "yes", name: "Allow", kind: "allow_once" }];
    push("in", { id, method: "session/prompt", params: { sessionId: "s", prompt: [{ type: "text", text: "Go." }] } });
    push("out", { id, method: "session/request_permission", params: { sessionId: "s", toolCall, options } });
    push("in", { id, result: { outcome: { outcome: "selected", optionId: "yes" } } });
    push("out", { id, result: { stopReason: "end_turn" } });
  }
  expect(heapBytes() - before).toBeLessThan(5 * MB);
  expect(asked).toBe(20 * MB);
  expect(player.state.snapshot().diagnostics).toEqual([]);
});
