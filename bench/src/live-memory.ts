/** What a live session keeps, with the ACP adapter and an agent in this process. */
import { join } from "node:path";
import { acp } from "@turnwise/adapter-acp";
import type { Adapter } from "@turnwise/core";
import { openSession, type SessionOptions } from "@turnwise/core/node";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { atMost, heapBytes, type Row } from "./measure.ts";
import { inFolder } from "./stores/setup.ts";
import { SESSION_ID as sessionId } from "./streams/acp.ts";

const MB = 1e6;
const TURNS = 20;
const RESULTS: Record<string, object> = { initialize: { protocolVersion: 1 }, "session/new": { sessionId } };

/** The messages of one turn. If the last is a request, the turn ends with its answer. */
type Script = (turn: number) => { id?: string; method: string; params: object }[];

function agent(script: Script): Adapter {
  return {
    ...acp({ command: "none" }),
    async connect({ receive }) {
      const send = (message: object): void =>
        receive({ ch: "out", line: JSON.stringify({ jsonrpc: "2.0", ...message }) });
      let [turn, promptId] = [0, 0];
      function hear(line: string): void {
        const { id, method } = JSON.parse(line);
        if (method === "session/prompt") {
          promptId = id;
          const messages = script(turn++);
          for (const message of messages) send(message);
          if (messages.at(-1)?.id) return;
        } else if (method) return void send({ id, result: RESULTS[method] ?? {} });
        send({ id: promptId, result: { stopReason: "end_turn" } });
      }
      return { write: (line) => void setImmediate(hear, line), close: async () => {} };
    },
  };
}

/** In megabytes, over the turns after the first, which compiles the code. */
async function heapGrowth(script: Script, options: SessionOptions): Promise<number> {
  await using session = await openSession(agent(script), options);
  await session.prompt("Go.");
  const before = heapBytes();
  for (let turn = 0; turn < TURNS; turn++) await session.prompt("Go.");
  const [fault] = session.snapshot().diagnostics;
  if (fault) throw new Error(`The agent is not understood: ${JSON.stringify(fault)}`);
  return (heapBytes() - before) / MB;
}

export function storedText(): Promise<Row> {
  const content = { type: "text", text: "word ".repeat(200) };
  const params = { sessionId, update: { sessionUpdate: "agent_message_chunk", content } };
  const script: Script = () => Array(MB / content.text.length).fill({ method: "session/update", params });
  return inFolder(async (folder) => {
    const store = await openSqliteStore({ path: join(folder, "sessions.db") });
    const heap = await heapGrowth(script, { store }).finally(() => store.close());
    return atMost("heap of a stored session, against its text", heap, TURNS, 1.5, "MB");
  });
}

export async function settledRequests(): Promise<Row> {
  const rawInput = { command: "cat", stdin: "x".repeat(MB) };
  const options = [{ optionId: "yes", name: "Allow", kind: "allow_once" }];
  const script: Script = (turn) => {
    const toolCall = { toolCallId: `call-${turn}`, kind: "execute", title: "cat", rawInput };
    return [{ id: `ask-${turn}`, method: "session/request_permission", params: { sessionId, toolCall, options } }];
  };
  const heap = await heapGrowth(script, { onApproval: () => "allow" });
  return atMost("heap after settled requests, against their inputs", heap, TURNS, 0.1, "MB");
}
