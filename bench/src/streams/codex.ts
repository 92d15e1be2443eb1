import { codex } from "@turnwise/adapter-codex";
import type { Frame } from "@turnwise/core";
import type { Shape, Stream } from "../shape.ts";

type Line = Record<string, unknown>;

const AT = 1_798_196_676_000;
const DELTA = "The greeting w";
const OUTPUT = "README.md\npackage.json\nsrc\n";
const TASK = "List the files.";
const NO_LIMITS = { limitId: "codex", limitName: null, primary: null, secondary: null, credits: null, planType: null };

const uuid = (kind: number, count: number): string =>
  `01a2acdf-c7db-7d2${kind}-a470-${String(count).padStart(12, "0")}`;
const note = (method: string, params: Line): Line => ({ method, params, emittedAtMs: AT });

function tokens(calls: number): Line {
  const cache = { cachedInputTokens: 0, cacheWriteInputTokens: 0 };
  return {
    totalTokens: 120 * calls,
    inputTokens: 100 * calls,
    ...cache,
    outputTokens: 20 * calls,
    reasoningOutputTokens: 0,
  };
}

/** Writes the notifications of one thread. */
class Thread {
  readonly threadId: string;
  #turnId = "";
  #calls = 0;

  constructor(threadId: string) {
    this.threadId = threadId;
  }

  *turn(id: string, text: string, clientId: string | null, steps: Iterable<Line>): Iterable<Line> {
    const { threadId } = this;
    const turn = { id, clientTurnId: null, rootTurnId: id, items: [], itemsView: "notLoaded", error: null };
    this.#turnId = id;
    yield note("thread/status/changed", { threadId, status: { type: "active", activeFlags: [] } });
    yield note("turn/started", { threadId, turn: { ...turn, status: "inProgress", startedAt: AT / 1000 } });
    yield* this.#item({ type: "userMessage", id, clientId, content: [{ type: "text", text, text_elements: [] }] }, {});
    yield* steps;
    yield note("thread/status/changed", { threadId, status: { type: "idle" } });
    yield note("turn/completed", { threadId, turn: { ...turn, status: "completed", completedAt: AT / 1000 } });
  }

  /** One model call: a streamed message and a command. */
  *step(deltas: number): Iterable<Line> {
    const [id, call] = [`msg_${this.#calls}`, `call_${this.#calls}`];
    const absent = { moderation: null, phase: null, memoryCitation: null, delivery: null, questions: null };
    const stream = Array.from({ length: deltas }, () =>
      this.#note("item/agentMessage/delta", { itemId: id, delta: DELTA }),
    );
    yield* this.#item({ type: "agentMessage", id, text: "", ...absent }, { text: DELTA.repeat(deltas) }, stream);
    const command = {
      type: "commandExecution",
      id: call,
      pluginId: null,
      scriptPath: null,
      command: "/bin/bash -lc 'ls -1'",
      cwd: "/home/user/project",
      processId: "68829",
      source: "unifiedExecStartup",
      status: "inProgress",
      commandActions: [{ type: "listFiles", command: "ls -1", path: null }],
      aggregatedOutput: null,
      exitCode: null,
      durationMs: null,
    };
    const output = this.#note("item/commandExecution/outputDelta", { itemId: call, delta: OUTPUT });
    yield* this.#item(command, { status: "completed", aggregatedOutput: OUTPUT, exitCode: 0, durationMs: 4 }, [output]);
    yield* this.#usage();
  }

  *delegate(child: Thread, turnId: string, deltas: number): Iterable<Line> {
    const call = { type: "collabAgentToolCall", status: "inProgress", senderThreadId: this.threadId, agentsStates: {} };
    const done = (status: string, message: string | null): Line => {
      return {
        status: "completed",
        receiverThreadIds: [child.threadId],
        agentsStates: { [child.threadId]: { status, message } },
      };
    };
    const spawn = { ...call, id: `call_${this.#calls}`, tool: "spawnAgent", prompt: TASK, model: "gpt-5.5" };
    yield* this.#item({ ...spawn, receiverThreadIds: [] }, done("pendingInit", null));
    yield* this.#usage();
    const wait = {
      ...call,
      id: `call_${this.#calls}`,
      tool: "wait",
      prompt: null,
      receiverThreadIds: [child.threadId],
    };
    yield* this.#item(
      wait,
      done("completed", DELTA.repeat(deltas)),
      child.turn(turnId, TASK, null, child.step(deltas)),
    );
    yield* this.#usage();
  }

  #note(method: string, params: Line): Line {
    return note(method, { threadId: this.threadId, turnId: this.#turnId, ...params });
  }

  *#item(item: Line, end: Line, between: Iterable<Line> = []): Iterable<Line> {
    yield this.#note("item/started", { item: { ...item, startedAtMs: AT, completedAtMs: null }, startedAtMs: AT });
    yield* between;
    const whole = { ...item, ...end, startedAtMs: AT, completedAtMs: AT };
    yield this.#note("item/completed", { item: whole, contentTokenCount: null, completedAtMs: AT });
  }

  *#usage(): Iterable<Line> {
    const tokenUsage = { total: tokens(++this.#calls), last: tokens(1), modelContextWindow: 258_400 };
    yield this.#note("thread/tokenUsage/updated", { tokenUsage });
    yield note("account/rateLimits/updated", { rateLimits: NO_LIMITS });
  }
}

function* steps(root: Thread, { items, subagents, deltas }: Shape, turn: number): Iterable<Line> {
  for (let item = 0; item < items; item++) yield* root.step(deltas);
  for (let index = turn * subagents; index < (turn + 1) * subagents; index++) {
    yield* root.delegate(new Thread(uuid(1, index)), uuid(2, index), deltas);
  }
}

function* frames(shape: Shape): Iterable<Frame> {
  let t = 0;
  const frame = (ch: "in" | "out", line: Line): Frame => ({ t: t++, ch, line: JSON.stringify(line) });
  const root = new Thread(uuid(0, 0));
  const { threadId } = root;
  yield frame("in", { id: 0, method: "thread/start", params: { cwd: "/home/user/project" } });
  yield frame("out", { id: 0, result: { thread: { id: threadId, historyMode: "paginated" }, model: "gpt-5.5" } });
  for (let turn = 0; turn < shape.turns; turn++) {
    const [id, turnId] = [uuid(3, turn), uuid(4, turn)];
    const params = { threadId, input: [{ type: "text", text: TASK }], clientUserMessageId: id };
    yield frame("in", { id, method: "turn/start", params });
    yield frame("out", { id, result: { turn: { id: turnId, items: [], status: "inProgress", error: null } } });
    for (const line of root.turn(turnId, TASK, id, steps(root, shape, turn))) yield frame("out", line);
  }
}

const stream: Stream = { adapter: codex(), frames };

export default stream;
