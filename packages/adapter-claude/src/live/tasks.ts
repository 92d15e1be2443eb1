import { type Failure, TurnwiseError } from "@turnwise/core";
import { type DecoderContext, stringOf } from "@turnwise/core/adapter";
import type { Call } from "../conversation/calls.ts";
import type { Conversation } from "../conversation/conversation.ts";
import { type EndStatus, type Outcome, statusOfTask } from "../conversation/outcome.ts";
import { reportSummaryCode, reportTaskOutput } from "../conversation/shell.ts";
import { lastRun, type Run, type Subagent } from "../conversation/subagents.ts";
import { type Fields, timeOf } from "../values.ts";
import { readTaskOutput, type TaskLine } from "../wire.ts";
import { type Children, runKey } from "./children.ts";
import { controlRequest } from "./lines.ts";
import type { Turns } from "./turns.ts";

const NO_TASK: Failure = {
  code: "conflict",
  message: "Claude Code runs no task of its own for this item, so it can't stop it alone.",
};

/** One run of a task: a subagent, or a call that is slow or in the background. */
interface Task {
  readonly id: string;
  readonly key: string;
  /** The subagent that started it. */
  readonly owner: Subagent | undefined;
  readonly call: Call | undefined;
  readonly child: { subagent: Subagent; run: Run } | undefined;
  /** For a workflow: where its agents write, and their ids. */
  folder?: string;
  agents?: Set<string>;
  /** The `task_updated` line that ended it, ahead of the notification. */
  update?: TaskLine;
  notified?: boolean;
  /** Requests for its output that are not answered yet, and the end that waits for them. */
  fetches: number;
  fetched?: boolean;
  end?: () => void;
}

/** The life of Claude Code's tasks, from `task_started` to the notification that wakes the agent. */
export class Tasks {
  readonly #context: DecoderContext;
  readonly #conversation: Conversation;
  readonly #children: Children;
  readonly #turns: Turns;
  /** Each task's latest run. */
  readonly #tasks = new Map<string, Task>();
  readonly #running = new Map<string, Task>();
  /** Every `run_id` that has started, with its task. */
  readonly #started = new Set<string>();
  /** The ids of the `stop` commands for each call whose task has yet to start. */
  readonly #stops = new Map<string, string[]>();
  #fetches = 0;

  constructor(context: DecoderContext, conversation: Conversation, children: Children, turns: Turns) {
    this.#context = context;
    this.#conversation = conversation;
    this.#children = children;
    this.#turns = turns;
  }

  get busy(): boolean {
    return this.#running.size > 0;
  }

  started(line: TaskLine): void {
    const { calls, subagents } = this.#conversation;
    const key = runKey(line);
    if (this.#started.size === this.#started.add(`${line.task_id} ${key}`).size) return;
    const call = calls.get(line.tool_use_id);
    const isAgent = line.task_type === "local_agent" || call?.kind === "subagent";
    const child = isAgent ? this.#children.start(line) : undefined;
    const owner = subagents.byAgentId(line.parent_task_id) ?? subagents.byItem(call?.thread);
    const task: Task = { id: line.task_id, key, owner, call: child ? undefined : call, child, fetches: 0 };
    this.#tasks.set(task.id, task);
    this.#running.set(task.id, task);
    if (child && child.run.index > 0) this.#turns.subagentWoke();
    // A command that is merely slow gets a task too.
    if (line.is_backgrounded ?? task.call?.kind === "tool") this.#background(task, line.ambient === true);
    for (const id of this.#takeStops(call?.id)) this.#stopTask(id, task);
  }

  progress(line: TaskLine): void {
    const task = this.#tasks.get(line.task_id);
    if (!task || !line.workflow_progress) return;
    task.agents ??= new Set();
    for (const agent of this.#children.workflow(line, task.folder)) task.agents.add(agent);
  }

  updated(line: TaskLine): void {
    const task = this.#current(line);
    if (!task) return;
    if (line.patch?.is_backgrounded) this.#background(task, false);
    if (!statusOfTask(line.patch?.status)) return;
    task.update = line;
    if (task.child) this.#children.stopped(task.id, task.child.run, line.patch?.end_time ?? timeOf(line.written_at));
    else this.#fetchLast(task);
  }

  notified(line: TaskLine): void {
    if (!this.#tasks.has(line.task_id)) {
      this.#unknownTask(line);
      return;
    }
    const task = this.#current(line);
    if (!task || task.notified) return;
    task.notified = true;
    const status = statusOfTask(line.status) ?? "completed";
    this.#expectWake(task, line, status);
    this.#end(task, line, status);
  }

  /** The list of live background tasks. It ends one that `task_updated` ended and no notification followed. */
  listed(live: Set<string>): void {
    for (const task of this.#running.values()) {
      const status = statusOfTask(task.update?.patch?.status);
      if (task.update && status && !live.has(task.id)) this.#end(task, task.update, status);
    }
  }

  /** Takes in a call's result, which for a launch names the paths to follow. */
  result(call: Call, { status, data }: Outcome): void {
    for (const id of this.#takeStops(call.id)) {
      this.#context.report({ type: "reply", id, error: status === "completed" ? NO_TASK : undefined });
    }
    if (data?.status !== "async_launched") return;
    this.#children.follow(stringOf(data.agentId), stringOf(data.outputFile));
    const workflow = this.#tasks.get(stringOf(data.taskId) ?? "");
    if (workflow && this.#turns.hosted) workflow.folder = stringOf(data.transcriptDir);
  }

  /** Asks what the background commands have printed so far. Claude Code sends none of it unasked. */
  refresh(): void {
    for (const task of this.#running.values()) if (isBackgroundCommand(task)) this.#fetch(task);
  }

  /** The host asked for a task's output. */
  fetching(id: string): void {
    const task = this.#tasks.get(id);
    if (task) task.fetches++;
  }

  /** The answer to that, or `undefined` if it was an error. */
  fetched(id: string, answer: Fields | undefined): void {
    const task = this.#tasks.get(id);
    if (!task) return;
    task.fetches--;
    try {
      if (!answer || task.call?.kind !== "command") return;
      const { output, truncated } = readTaskOutput(answer);
      const over = task.fetches === 0 && (task.update !== undefined || task.notified === true);
      reportTaskOutput(this.#context.report, task.call.id, output, truncated === true, over);
    } finally {
      if (task.fetches === 0) this.#release(task);
    }
  }

  /** The agent is gone, and will answer nothing more. */
  flush(): void {
    for (const task of this.#tasks.values()) this.#release(task);
  }

  /** Stops an item's task. The item starts with its call, so the task may be yet to come. */
  stop(id: string, item: string): void {
    const task = [...this.#running.values()].find(({ child, call }) => (child?.subagent ?? call)?.id === item);
    const call = this.#conversation.calls.get(item);
    if (task) this.#stopTask(id, task);
    else if (call?.input && (call.kind === "subagent" || call.input.run_in_background === true)) {
      this.#stops.set(item, [...(this.#stops.get(item) ?? []), id]);
    } else throw new TurnwiseError(NO_TASK.code, NO_TASK.message);
  }

  #takeStops(call = ""): string[] {
    const ids = this.#stops.get(call) ?? [];
    this.#stops.delete(call);
    return ids;
  }

  #stopTask(id: string, task: Task): void {
    this.#context.write(controlRequest(id, { subtype: "stop_task", task_id: task.id }));
  }

  /** The task, unless the line is about an earlier run of it. */
  #current(line: TaskLine): Task | undefined {
    const task = this.#tasks.get(line.task_id);
    const key = line.run_id ?? line.tool_use_id;
    return key && key !== task?.key && this.#started.has(`${line.task_id} ${key}`) ? undefined : task;
  }

  #background({ call, child }: Task, ambient: boolean): void {
    if (call) this.#conversation.calls.moveToBackground(call, ambient || undefined);
    if (!child) return;
    this.#conversation.subagents.setBackground(child.subagent, true);
    if (ambient) this.#context.report({ type: "item", kind: "subagent", id: child.subagent.id, untracked: true });
  }

  #expectWake({ call, child, owner }: Task, line: TaskLine, status: EndStatus): void {
    if (!(child?.subagent ?? call)?.background || line.ambient) return;
    if (!child && status === "interrupted") return;
    if (owner && lastRun(owner).endedAt === undefined) return;
    // A finished subagent is woken by its own command, but the root is woken by a subagent at any depth.
    if (owner && !child) this.#turns.expect();
    else this.#turns.wake();
  }

  #end(task: Task, line: TaskLine, status: EndStatus): void {
    const { call, child } = task;
    const { calls, subagents, report } = this.#conversation;
    this.#running.delete(task.id);
    if (child) this.#children.end(line, child.subagent, child.run, status);
    for (const id of task.agents ?? []) {
      const agent = subagents.byAgentId(id);
      if (agent && lastRun(agent).endedAt === undefined) subagents.end(lastRun(agent), "interrupted");
    }
    if (!call?.background) return;
    this.#fetchLast(task);
    if (call.kind === "command") reportSummaryCode(report, call.id, line.summary ?? "");
    task.end = () => calls.end(call.id, status, call.kind === "command" ? undefined : (line.summary ?? undefined));
    if (task.fetches === 0) this.#release(task);
  }

  #release(task: Task): void {
    task.end?.();
    task.end = undefined;
  }

  /** A notification of a task whose start was not seen: most often one that an earlier process left unfinished. */
  #unknownTask(line: TaskLine): void {
    const call = this.#conversation.calls.get(line.tool_use_id);
    if (call) {
      this.started(line);
      this.notified(line);
    } else if (!line.ambient) {
      this.#turns.wake();
      const id = this.#conversation.idOf(line);
      if (line.summary) this.#conversation.notice(id, {}, "warning", line.summary, "task_lost");
    }
  }

  #fetchLast(task: Task): void {
    if (task.fetched || !isBackgroundCommand(task)) return;
    task.fetched = true;
    this.#fetch(task);
  }

  #fetch({ id }: Task): void {
    this.#context.write(controlRequest(`output-${++this.#fetches}`, { subtype: "get_task_output", task_id: id }));
  }
}

const isBackgroundCommand = ({ call }: Task): boolean => call?.kind === "command" && call.background;
