/**
 * Endless transcripts in each agent's format. They have an item for every 3.8 kB or so, the median of long real ones. A step is a
 * message and a command with its output, and a turn has ten.
 */
import { randomUUID } from "node:crypto";

const STEPS = 10;
const CWD = "/home/user/project";

/** Each value is the rows of one more turn. */
export type Turns = Generator<object[], never>;

function clock(): () => string {
  let ticks = 0;
  return () => new Date(Date.UTC(2026, 0) + 500 * ticks++).toISOString();
}

function contentOf(turn: number, step: number): { text: string; command: string; output: string } {
  const lines = Array.from(
    { length: 48 },
    (_, i) => `src/module-${turn}/file-${step}.ts:${i}: export const value = ${i};\n`,
  );
  const text = `Step ${step} of turn ${turn} → ${"I will look for where the value is defined. ".repeat(5)}`;
  return { text, command: `grep -rn value src/module-${turn}`, output: lines.join("") };
}

function* claude(): Turns {
  const [time, sessionId] = [clock(), randomUUID()];
  let parentUuid: string | null = null;
  const row = (type: string, message: object, more = {}): object => {
    const links = { parentUuid, uuid: randomUUID(), isSidechain: false, sessionId };
    parentUuid = links.uuid;
    const place = { userType: "external", entrypoint: "cli", cwd: CWD, version: "2.1.358", gitBranch: "main" };
    return { ...links, type, message: { role: type, ...message }, ...more, timestamp: time(), ...place };
  };
  const said = (id: string, block: object, stop_reason: string): object => {
    const usage = {
      input_tokens: 100,
      cache_creation_input_tokens: 0,
      cache_read_input_tokens: 900,
      output_tokens: 20,
    };
    const message = { id, type: "message", model: "claude-sonnet-4-5", content: [block], stop_reason, usage };
    return row("assistant", message, { requestId: `req_${id}` });
  };
  for (let turn = 0; ; turn++) {
    const rows = [row("user", { content: `Task ${turn}` })];
    for (let step = 0; step < STEPS; step++) {
      const { text, command, output } = contentOf(turn, step);
      const [id, call] = [`msg_${randomUUID()}`, `toolu_${randomUUID()}`];
      const toolUseResult = { stdout: output, stderr: "", interrupted: false, isImage: false };
      const result = { tool_use_id: call, type: "tool_result", content: output, is_error: false };
      rows.push(
        said(id, { type: "text", text }, "tool_use"),
        said(id, { type: "tool_use", id: call, name: "Bash", input: { command } }, "tool_use"),
        row("user", { content: [result] }, { toolUseResult }),
      );
    }
    yield [...rows, said(`msg_${randomUUID()}`, { type: "text", text: "Done." }, "end_turn")];
  }
}

function* codex(): Turns {
  const [time, thread_id] = [clock(), randomUUID()];
  let [ordinal, calls] = [0, 0];
  const row = (type: string, payload: object): object => ({ timestamp: time(), ordinal: ordinal++, type, payload });
  const tokens = (times: number): object => ({
    input_tokens: 100 * times,
    cached_input_tokens: 0,
    output_tokens: 20 * times,
    total_tokens: 120 * times,
  });
  const header = [row("session_meta", { id: thread_id, cwd: CWD, cli_version: "0.177.3", source: "cli" })];
  for (let turn = 0; ; turn++) {
    const turn_id = randomUUID();
    const done = (item: object): object => row("event_msg", { type: "item_completed", thread_id, turn_id, item });
    const rows = [
      ...header.splice(0),
      row("event_msg", { type: "task_started", turn_id }),
      done({ type: "UserMessage", id: randomUUID(), content: [{ type: "text", text: `Task ${turn}` }] }),
    ];
    for (let step = 0; step < STEPS; step++) {
      const { text, command, output } = contentOf(turn, step);
      const [id, call_id] = [`msg_${randomUUID()}`, `call_${randomUUID()}`];
      const ran = { command: ["/bin/bash", "-lc", command], cwd: `file://${CWD}`, status: "completed", exit_code: 0 };
      const framed = `Chunk ID: 2a1705\nWall time: 0.1000 seconds\nProcess exited with code 0\nOutput:\n${output}`;
      const info = { total_token_usage: tokens(++calls), last_token_usage: tokens(1) };
      rows.push(
        done({ type: "AgentMessage", id, content: [{ type: "Text", text }] }),
        row("response_item", { type: "message", id, role: "assistant", content: [{ type: "output_text", text }] }),
        row("response_item", {
          type: "function_call",
          name: "exec_command",
          arguments: JSON.stringify({ cmd: command }),
          call_id,
        }),
        done({ type: "CommandExecution", id: call_id, ...ran, aggregated_output: output }),
        row("response_item", { type: "function_call_output", call_id, output: framed }),
        row("event_msg", { type: "token_count", info }),
      );
    }
    yield [...rows, row("event_msg", { type: "task_complete", turn_id })];
  }
}

function* omp(): Turns {
  const time = clock();
  let [count, parentId]: [number, string | null] = [0, null];
  const row = (message: object): object => {
    const timestamp = time();
    const links = { parentId, id: (count++).toString(16).padStart(8, "0") };
    parentId = links.id;
    return { type: "message", ...links, timestamp, message: { ...message, timestamp: Date.parse(timestamp) } };
  };
  const said = (content: object[], stopReason: string): object => {
    const usage = { input: 100, output: 20, cacheRead: 0, cacheWrite: 0, totalTokens: 120, cost: { total: 0.0001 } };
    return row({
      role: "assistant",
      content,
      api: "openai-completions",
      provider: "mock",
      model: "scripted",
      usage,
      stopReason,
    });
  };
  const header: object[] = [
    { type: "title", v: 1, title: "", updatedAt: time() },
    { type: "session", version: 3, id: randomUUID(), timestamp: time(), cwd: CWD },
  ];
  for (let turn = 0; ; turn++) {
    const rows = [...header.splice(0), row({ role: "user", content: [{ type: "text", text: `Task ${turn}` }] })];
    for (let step = 0; step < STEPS; step++) {
      const { text, command, output } = contentOf(turn, step);
      const id = `call_${randomUUID()}`;
      // The other agents write an output twice. Here it is longer instead, which keeps the size of a step.
      const content = [
        { type: "text", text: `${output.repeat(2)}${output.slice(0, 1000)}\n\nWall time: 0.18 seconds` },
      ];
      rows.push(
        said(
          [
            { type: "text", text },
            { type: "toolCall", id, name: "bash", arguments: { command } },
          ],
          "toolUse",
        ),
        row({
          role: "toolResult",
          toolCallId: id,
          toolName: "bash",
          content,
          details: { wallTimeMs: 180 },
          isError: false,
        }),
      );
    }
    yield [...rows, said([{ type: "text", text: "Done." }], "stop")];
  }
}

export const TRANSCRIPTS = { claude, codex, omp };
