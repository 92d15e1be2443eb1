import { pi } from "@turnwise/adapter-omp";
import type { Frame } from "@turnwise/core";
import type { Shape, Stream } from "../shape.ts";

type Line = Record<string, unknown>;

const DELTA = "a few words more ";
const COST = { input: 0.00012, output: 0.000024, cacheRead: 0, cacheWrite: 0, total: 0.000144 };
const USAGE = { input: 120, output: 12, cacheRead: 0, cacheWrite: 0, totalTokens: 132, cost: COST };
const NO_USAGE = { ...USAGE, input: 0, output: 0, totalTokens: 0, cost: { ...COST, input: 0, output: 0, total: 0 } };
const timestamp = 1_798_196_740_990;

/** What every shell command prints. */
export const OUTPUT = "README.md\npackage.json\nsrc\n";

/** Where the lines of pi and OMP differ. */
export interface Dialect {
  /** A `message_update`, given its event and the message so far. */
  update(event: Line, message: Line): Line;
  shellResult: Line;
}

export function blocks(text: string): Line[] {
  return [{ type: "text", text }];
}

function assistant(content: Line[], stopReason: string, usage: Line): Line {
  const model = { api: "openai-completions", provider: "mock", model: "scripted" };
  return { role: "assistant", content, ...model, usage, stopReason, timestamp, responseId: "chatcmpl-1" };
}

export function* whole(message: Line): Iterable<Line> {
  yield { type: "message_start", message: { ...message, timestamp } };
  yield { type: "message_end", message: { ...message, timestamp } };
}

/** One streamed message that ends in a call, and that call up to its result. `during` comes while the call runs. */
export function* step(
  { update }: Dialect,
  deltas: number,
  call: { id: string; name: string; arguments: Line },
  during: Iterable<Line>,
  result: Line,
): Iterable<Line> {
  let text = "";
  const partial = (): Line => assistant(blocks(text), "stop", NO_USAGE);
  yield { type: "turn_start" };
  yield { type: "message_start", message: partial() };
  yield update({ type: "text_start", contentIndex: 0 }, partial());
  for (let index = 0; index < deltas; index += 1) {
    text += DELTA;
    yield update({ type: "text_delta", contentIndex: 0, delta: DELTA }, partial());
  }
  const toolCall = { type: "toolCall", ...call };
  const message = assistant([...blocks(text), toolCall], "toolUse", USAGE);
  yield update({ type: "text_end", contentIndex: 0, content: text }, partial());
  yield update({ type: "toolcall_start", contentIndex: 1 }, message);
  yield update({ type: "toolcall_delta", contentIndex: 1, delta: JSON.stringify(call.arguments) }, message);
  yield update({ type: "toolcall_end", contentIndex: 1, toolCall }, message);
  yield { type: "message_end", message };

  const names = { toolCallId: call.id, toolName: call.name };
  const toolResult = { role: "toolResult", ...names, content: result.content, details: result.details, isError: false };
  yield { type: "tool_execution_start", ...names, args: call.arguments };
  yield* during;
  yield { type: "tool_execution_end", ...names, result, isError: false };
  yield* whole(toolResult);
  yield { type: "turn_end", message, toolResults: [toolResult] };
}

export function shellStep(dialect: Dialect, deltas: number, id: string): Iterable<Line> {
  const args = { command: "ls" };
  const partialResult = { content: blocks(OUTPUT), details: {} };
  const update = { type: "tool_execution_update", toolCallId: id, toolName: "bash", args, partialResult };
  return step(dialect, deltas, { id, name: "bash", arguments: args }, [update], dialect.shellResult);
}

/** A run, whose `agent_end` repeats its messages. */
export function* run(prompt: string, steps: Iterable<Line>, ending: Line): Iterable<Line> {
  const messages: unknown[] = [];
  yield { type: "agent_start" };
  yield* whole({ role: "user", content: blocks(prompt) });
  for (const line of steps) {
    if (line.type === "message_end") messages.push(line.message);
    yield line;
  }
  yield { type: "agent_end", messages, ...ending };
}

/** A session in which `answer` gives the agent's lines for each prompt. */
export function* session(turns: number, answer: (prompt: string, turn: number) => Iterable<Line>): Iterable<Frame> {
  let t = 0;
  for (let turn = 0; turn < turns; turn += 1) {
    const [id, message] = [`c${turn}`, `Do step ${turn}.`];
    yield { t: t++, ch: "in", line: JSON.stringify({ id, type: "prompt", message }) };
    yield { t: t++, ch: "out", line: JSON.stringify({ id, type: "response", command: "prompt", success: true }) };
    for (const line of answer(message, turn)) yield { t: t++, ch: "out", line: JSON.stringify(line) };
  }
}

const PI: Dialect = {
  update: (event) => ({ type: "message_update", usage: NO_USAGE, assistantMessageEvent: event }),
  shellResult: {
    content: blocks(OUTPUT),
    structuredContent: { output: OUTPUT, truncated: false, exit_code: 0, wall_time_seconds: 0 },
  },
};

/** pi has no subagents, so the work of each is done in the root. */
function* steps({ items, subagents, deltas }: Shape, turn: number): Iterable<Line> {
  for (let item = 0; item < items + subagents; item += 1) yield* shellStep(PI, deltas, `call_${turn}_${item}`);
}

const stream: Stream = {
  adapter: pi(),
  frames: (shape) =>
    session(shape.turns, function* (prompt, turn) {
      yield* run(prompt, steps(shape, turn), { willRetry: false });
      yield { type: "agent_settled", aborted: false };
    }),
};

export default stream;
