import { claude } from "@turnwise/adapter-claude";
import type { Frame } from "@turnwise/core";
import type { Shape, Stream } from "../shape.ts";

type Line = Record<string, unknown>;

const SESSION = "d659e260-debc-42b6-8a70-94d8e40b1712";
const CWD = "/home/user/project";
const PROJECT = "/home/user/.claude/projects/-home-user-project";
const MODEL = "claude-sonnet-4-5";
const DATE = "2026-01-05T11:02:37.427Z";
const WORDS = ["I will ", "look at ", "the files ", "in this ", "project ", "and report ", "back. "];
const COMMAND = { command: "ls -1 src", description: "List the source files" };
const OUTPUT = "index.ts\nparser.ts\nprinter.ts";
const TASK = { description: "Survey the project", prompt: "Survey the project.", subagent_type: "general-purpose" };
const TOOLS = ["Task", "AskUserQuestion", "Bash", "Edit", "Monitor", "NotebookEdit", "Read", "Skill", "Write"];
const TOKENS = { input_tokens: 100, cache_creation_input_tokens: 0, cache_read_input_tokens: 0, output_tokens: 1 };
const ENVELOPE = { session_id: SESSION, parent_tool_use_id: null };
/** What each row of a transcript repeats. */
const STAMP = { userType: "external", entrypoint: "sdk-cli", cwd: CWD, sessionId: SESSION, version: "2.1.358" };

const wordsOf = (count: number): string[] => Array.from({ length: count }, (_, i) => WORDS[i % WORDS.length] ?? "");

/** Writes a session as Claude Code does: the root streams, and a subagent's rows come on stdout and in its file. */
class Session {
  #count = 0;
  #t = 0;

  *frames(shape: Shape): Iterable<Frame> {
    yield this.#in({ type: "control_request", request_id: "start", request: { subtype: "initialize" } });
    yield this.#out({ type: "control_response", response: { subtype: "success", request_id: "start", response: {} } });
    for (let turn = 0; turn < shape.turns; turn++) yield* this.#turn(shape);
    yield { t: this.#t, ch: "exit", code: 0, signal: null };
  }

  *#turn({ items, deltas, subagents }: Shape): Iterable<Frame> {
    const uuid = this.#uuid();
    const prompt = { type: "user", uuid, parent_tool_use_id: null, message: { role: "user", content: "Look around." } };
    const lifecycle = (state: string): Frame => this.#out({ type: "command_lifecycle", command_uuid: uuid, state });
    yield this.#in(prompt);
    yield lifecycle("queued");
    yield lifecycle("started");
    yield this.#system("init", {
      cwd: CWD,
      tools: TOOLS,
      mcp_servers: [],
      model: MODEL,
      permissionMode: "default",
      slash_commands: ["compact", "clear", "usage", "context", "init", "model"],
      claude_code_version: "2.1.358",
      capabilities: ["interrupt_receipt_v1", "msg_lifecycle_v1"],
      memory_paths: { auto: `${PROJECT}/memory/` },
    });
    yield this.#out({ ...prompt, timestamp: DATE, isReplay: true });
    for (let item = 0; item < items; item++) {
      const call = `toolu_${++this.#count}`;
      yield* this.#reply(wordsOf(deltas), { type: "tool_use", id: call, name: "Bash", input: COMMAND });
      const data = { stdout: OUTPUT, stderr: "", interrupted: false, isImage: false, noOutputExpected: false };
      yield this.#out({ ...this.#result(call, OUTPUT), tool_use_result: data });
    }
    for (let index = 0; index < subagents; index++) yield* this.#subagent(wordsOf(deltas).join(""));
    yield this.#out({
      type: "result",
      subtype: "success",
      is_error: false,
      terminal_reason: "completed",
      stop_reason: "end_turn",
      result: "Done.",
      num_turns: items + subagents,
      total_cost_usd: this.#count / 10_000,
      usage: { ...TOKENS, output_tokens: 40, output_tokens_details: { thinking_tokens: 0 }, service_tier: "standard" },
      modelUsage: { [MODEL]: { inputTokens: 200, outputTokens: 40, costUSD: 0.0012, contextWindow: 200_000 } },
      permission_denials: [],
      user_message_uuids: [uuid],
    });
    yield lifecycle("completed");
  }

  /** One model call of the root: some text, and a tool call. */
  *#reply(words: string[], call: Line): Iterable<Frame> {
    const id = `msg_${++this.#count}`;
    const event = (body: Line): Frame =>
      this.#out({ type: "stream_event", event: body, ...ENVELOPE, uuid: this.#uuid(), api_message_id: id });
    yield this.#system("status", { status: "requesting" });
    yield event({ type: "message_start", message: messageOf(id, []) });
    if (words.length > 0) {
      yield event({ type: "content_block_start", index: 0, content_block: { type: "text", text: "" } });
      for (const text of words)
        yield event({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text } });
      yield this.#out(this.#assistant(id, { type: "text", text: words.join("") }));
      yield event({ type: "content_block_stop", index: 0 });
    }
    const delta = { type: "input_json_delta", partial_json: JSON.stringify(call.input) };
    yield event({ type: "content_block_start", index: 1, content_block: { ...call, input: {} } });
    yield event({ type: "content_block_delta", index: 1, delta });
    yield this.#out(this.#assistant(id, call));
    yield event({ type: "content_block_stop", index: 1 });
    yield event({ type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: 20 } });
    yield event({ type: "message_stop" });
  }

  /** A foreground subagent. Its file lags, so the last row lands after the notification. */
  *#subagent(report: string): Iterable<Frame> {
    const [call, ownCall] = [`toolu_${++this.#count}`, `toolu_${++this.#count}`];
    const agentId = `a${this.#count.toString(16).padStart(16, "0")}`;
    const task = { task_id: agentId, run_id: `run-${agentId}`, tool_use_id: call };
    const path = `${PROJECT}/${SESSION}/subagents/agent-${agentId}.jsonl`;
    const file = ({ parent_tool_use_id: _, ...row }: Line): Frame => {
      const line = JSON.stringify({ parentUuid: this.#uuid(), isSidechain: true, agentId, ...row, ...STAMP });
      return { t: this.#t++, ch: "file", path, line };
    };
    const rows = [
      { type: "user", message: { role: "user", content: TASK.prompt }, uuid: this.#uuid(), timestamp: DATE },
      this.#assistant(`msg_${ownCall}`, { type: "tool_use", id: ownCall, name: "Bash", input: COMMAND }),
      this.#result(ownCall, OUTPUT),
    ];
    const last = this.#assistant(`msg_${agentId}`, { type: "text", text: report });

    yield* this.#reply([], { type: "tool_use", id: call, name: "Agent", input: { ...TASK, run_in_background: false } });
    yield this.#system("task_started", { ...task, ...TASK, is_backgrounded: false, task_type: "local_agent" });
    for (const row of [...rows, last]) yield this.#out({ ...row, parent_tool_use_id: call, agent_id: agentId });
    yield* rows.map(file);
    yield this.#system("task_updated", { ...task, patch: { status: "completed", end_time: Date.parse(DATE) } });
    const ending = { status: "completed", summary: report, summary_is_report: true, report_message_uuids: [last.uuid] };
    yield this.#system("task_notification", { ...task, ...ending });
    const data = { status: "completed", agentId, content: [{ type: "text", text: report }], totalTokens: 120 };
    yield this.#out({ ...this.#result(call, `${report}\nagentId: ${agentId}`), tool_use_result: data });
    yield file(last);
  }

  #assistant(id: string, block: Line): Line {
    const message = messageOf(id, [block]);
    return { type: "assistant", message, parent_tool_use_id: null, uuid: this.#uuid(), timestamp: DATE };
  }

  #result(call: string, content: string): Line {
    return {
      type: "user",
      message: { role: "user", content: [{ tool_use_id: call, type: "tool_result", content, is_error: false }] },
      parent_tool_use_id: null,
      uuid: this.#uuid(),
      timestamp: DATE,
      tool_result_meta: [{ id: call, permission_decision: { decision: "accept", source: "config" } }],
    };
  }

  #system(subtype: string, fields: Line): Frame {
    return this.#out({ type: "system", subtype, ...fields, written_at: DATE });
  }

  #in(line: Line): Frame {
    return { t: this.#t++, ch: "in", line: JSON.stringify(line) };
  }

  #out(line: Line): Frame {
    const stamped = { ...line, session_id: SESSION, uuid: line.uuid ?? this.#uuid() };
    return { t: this.#t++, ch: "out", line: JSON.stringify(stamped) };
  }

  #uuid(): string {
    return `24620b71-4b82-4adf-ab27-${(++this.#count).toString(16).padStart(12, "0")}`;
  }
}

function messageOf(id: string, content: Line[]): Line {
  return { id, type: "message", role: "assistant", model: MODEL, content, stop_reason: null, usage: TOKENS };
}

const stream: Stream = { adapter: claude(), frames: (shape) => new Session().frames(shape) };

export default stream;
