import { acp } from "@turnwise/adapter-acp";
import type { Frame } from "@turnwise/core";
import type { Shape, Stream } from "../shape.ts";

export const SESSION_ID = "0ca5d01e-90c4-4bb6-98ac-e712276bb463";
const CWD = "/home/user/project";
const WORDS = ["The failing test ", "reads the config ", "before it is ", "written, so I will ", "run it again. "];
const USAGE = { inputTokens: 300, outputTokens: 60, cachedReadTokens: 0, cachedWriteTokens: 0, totalTokens: 360 };

const line = (message: object): string => JSON.stringify({ jsonrpc: "2.0", ...message });
const update = (sessionId: string, fields: object): string =>
  line({ method: "session/update", params: { sessionId, update: fields } });

function* message(sessionId: string, messageId: string, deltas: number): Iterable<string> {
  for (let i = 0; i < deltas; i++) {
    const content = { type: "text", text: WORDS[i % WORDS.length] };
    yield update(sessionId, { sessionUpdate: "agent_message_chunk", messageId, content });
  }
  yield update(sessionId, { sessionUpdate: "usage_update", used: 120, size: 200_000 });
}

/** A command as codex-acp streams it. */
function* command(sessionId: string, toolCallId: string): Iterable<string> {
  const text = `npm test -- ${toolCallId}`;
  const terminal_id = toolCallId;
  yield update(sessionId, {
    sessionUpdate: "tool_call",
    toolCallId,
    name: "exec_command",
    kind: "execute",
    title: text,
    status: "in_progress",
    content: [{ type: "terminal", terminalId: toolCallId }],
    rawInput: { command: text, cwd: CWD },
    _meta: { terminal_info: { cwd: CWD, terminal_id } },
  });
  for (const data of ["> vitest run\n\n", " ✓ test/config.test.ts (12 tests) 31ms\n", " Tests  12 passed (12)\n"]) {
    yield update(sessionId, {
      sessionUpdate: "tool_call_update",
      toolCallId,
      _meta: { terminal_output: { data, terminal_id } },
    });
  }
  const _meta = { terminal_exit: { exit_code: 0, signal: null, terminal_id } };
  yield update(sessionId, { sessionUpdate: "tool_call_update", toolCallId, status: "completed", _meta });
}

/** A child session as claude-agent-acp announces it. */
function* subagent(name: string, deltas: number): Iterable<string> {
  const sessionId = `${SESSION_ID}:${name}`;
  const announcement = { title: "Check the tests", description: "general-purpose", capabilities: { cancel: {} } };
  const task = {
    sessionUpdate: "session_message",
    messageId: `toolu_${name}`,
    senderSessionId: SESSION_ID,
    recipientSessionId: sessionId,
    content: [{ type: "text", text: "Run the tests and report." }],
  };
  yield update(SESSION_ID, {
    sessionUpdate: "subagent_update",
    sessionId,
    ...announcement,
    state: { state: "running" },
  });
  yield update(SESSION_ID, task);
  yield update(sessionId, task);
  yield* command(sessionId, `call_${name}`);
  yield* message(sessionId, `msg_${name}`, deltas);
  yield update(SESSION_ID, {
    sessionUpdate: "subagent_update",
    sessionId,
    state: { state: "idle", stopReason: "end_turn" },
  });
}

/** The updates of one turn, between the prompt and its response. */
export function* turnLines(turn: number, { items, deltas, subagents }: Shape): Iterable<string> {
  for (let i = 0; i < items; i++) {
    yield* message(SESSION_ID, `msg_2ace15f0b001_${turn}_${i}`, deltas);
    yield* command(SESSION_ID, `call_${turn}_${i}`);
  }
  for (let i = 0; i < subagents; i++) yield* subagent(`agent_${turn}_${i}`, deltas);
}

function* frames(shape: Shape): Iterable<Frame> {
  let t = 0;
  const host = (fields: object): Frame => ({ t: t++, ch: "in", line: line(fields) });
  const agent = (text: string): Frame => ({ t: t++, ch: "out", line: text });
  yield host({ id: 0, method: "initialize", params: { protocolVersion: 1 } });
  yield agent(line({ id: 0, result: { protocolVersion: 1 } }));
  yield host({ id: 1, method: "session/new", params: { cwd: CWD, mcpServers: [] } });
  yield agent(line({ id: 1, result: { sessionId: SESSION_ID } }));
  for (let turn = 0; turn < shape.turns; turn++) {
    const id = turn + 2;
    yield host({
      id,
      method: "session/prompt",
      params: { sessionId: SESSION_ID, prompt: [{ type: "text", text: "Fix the failing test." }] },
    });
    for (const text of turnLines(turn, shape)) yield agent(text);
    yield agent(line({ id, result: { stopReason: "end_turn", usage: USAGE } }));
  }
}

export default { adapter: acp({ command: "none" }), frames } satisfies Stream;
