import { stringOf } from "@turnwise/core/adapter";
import type { Fields, Report } from "../values.ts";
import { appliedChanges, proposedChanges } from "./edits.ts";
import { type Lane, place } from "./lane.ts";
import { type EndStatus, type Outcome, statusOfTask } from "./outcome.ts";
import { TaskList, todoSteps } from "./plans.ts";
import { isOutput, pollOf, reportShellResult } from "./shell.ts";
import { launchOf, type Subagents } from "./subagents.ts";

export type CallKind = "command" | "fileChange" | "subagent" | "plan" | "tool" | "handback";

const KINDS = new Map<string, CallKind>([
  ["Bash", "command"],
  ["PowerShell", "command"],
  ["Write", "fileChange"],
  ["Edit", "fileChange"],
  ["MultiEdit", "fileChange"],
  ["NotebookEdit", "fileChange"],
  ["Agent", "subagent"],
  ["Task", "subagent"],
  ["TodoWrite", "plan"],
  ["TaskCreate", "plan"],
  ["TaskUpdate", "plan"],
  ["ExitPlanMode", "plan"],
  ["SubagentHandback", "handback"],
]);
const MCP_TOOL = /^mcp__(.+?)__(.+)$/s;
/** The input that best says what a call is about, in order of preference. */
const TITLES = ["file_path", "pattern", "url", "query", "skill", "description", "summary"];

export const kindOf = (name: string): CallKind => KINDS.get(name) ?? "tool";
export const titleOf = (input: Fields): string | undefined => TITLES.map((key) => stringOf(input[key])).find(Boolean);

export interface Call {
  readonly id: string;
  readonly name: string;
  readonly kind: CallKind;
  readonly thread: string | undefined;
  readonly turn: string | undefined;
  /** The date of the message that made the call. */
  readonly timestamp: string | null | undefined;
  /** Kept only until the result comes. */
  input: Fields | undefined;
  /** The call runs on after its result. */
  background: boolean;
}

/** Tool calls and their results, as items. A subagent's come twice, once on each feed. */
export class Calls {
  readonly #report: Report;
  readonly #subagents: Subagents;
  readonly #calls = new Map<string, Call>();
  readonly #byTask = new Map<string, Call>();
  readonly #list = new TaskList();

  constructor(report: Report, subagents: Subagents) {
    this.#report = report;
    this.#subagents = subagents;
  }

  get(id: string | null | undefined): Call | undefined {
    return id ? this.#calls.get(id) : undefined;
  }

  /** The call that a background task belongs to, as its result said. */
  byTask(task: string | undefined): Call | undefined {
    return task ? this.#byTask.get(task) : undefined;
  }

  begin(id: string, name: string, input: Fields, lane: Lane, timestamp: string | null | undefined): void {
    const kind = kindOf(name);
    if (this.#calls.has(id)) {
      if (kind !== "handback") place(lane, id);
      return;
    }
    const call: Call = { id, name, kind, thread: lane.thread, turn: lane.turn, timestamp, input, background: false };
    this.#calls.set(id, call);
    if (kind === "subagent") this.#subagents.launch(id, lane, launchOf(input));
    else if (kind === "handback") this.#handBack(call, input);
    else this.#describe(call, input, place(lane, id));
  }

  /** The host allowed the call with another input. */
  revise(id: string | null | undefined, input: Fields): void {
    const call = this.get(id);
    if (!call?.input || call.kind === "subagent") return;
    call.input = input;
    this.#describe(call, input, {});
  }

  moveToBackground(call: Call, untracked?: boolean): void {
    if (call.kind !== "command" && call.kind !== "tool") return;
    call.background = true;
    this.#report({ type: "item", kind: call.kind, id: call.id, background: true, untracked });
  }

  finish(call: Call, outcome: Outcome): void {
    const { id, kind } = call;
    const { status, text } = outcome;
    const subagent = kind === "subagent" ? this.#subagents.byItem(id) : undefined;
    if (subagent) this.#subagents.finishCall(subagent, outcome);
    else if (kind === "command") this.#finishCommand(call, outcome);
    else if (kind === "tool") this.#finishTool(call, outcome);
    else if (kind !== "handback") {
      const changes = kind === "fileChange" ? appliedChanges(call.name, call.input, outcome) : undefined;
      if (changes) this.#report({ type: "item", kind: "fileChange", id, changes });
      if (kind === "plan" && status === "completed") this.#finishPlan(call, outcome);
      this.end(id, status, text);
    }
    call.input = undefined;
  }

  /** Claude Code never reports a call that it gave up as if it had finished, so a success always stands. */
  end(id: string, status: EndStatus, reason?: string): void {
    const error = status === "failed" || status === "declined" ? reason : undefined;
    this.#report({ type: "item.end", id, status, error, survived: status === "completed" });
  }

  #describe({ id, name, kind }: Call, input: Fields, { thread, turn, after }: Lane): void {
    if (kind === "command") {
      const command = stringOf(input.command) ?? "";
      const description = stringOf(input.description);
      const background = input.run_in_background === true || undefined;
      this.#report({ type: "item", kind, id, thread, turn, after, command, description, background });
    } else if (kind === "fileChange") {
      this.#report({ type: "item", kind, id, thread, turn, after, changes: proposedChanges(name, input) });
    } else if (kind === "plan") {
      const steps = name.startsWith("Task") ? this.#list.steps : todoSteps(input);
      this.#report({ type: "item", kind, id, thread, turn, after, steps, text: stringOf(input.plan) });
    } else if (kind === "tool") {
      const [, server, tool = name] = MCP_TOOL.exec(name) ?? [];
      this.#report({ type: "item", kind, id, thread, turn, after, name: tool, server, title: titleOf(input), input });
    }
  }

  #handBack({ thread, turn }: Call, input: Fields): void {
    const subagent = this.#subagents.byItem(thread);
    const run = subagent?.runs.find((each) => each.turn === turn);
    if (subagent && run) this.#subagents.summarize(subagent, run, "handback", stringOf(input.message));
  }

  #finishCommand(call: Call, outcome: Outcome): void {
    const { status, text, data } = outcome;
    const task = reportShellResult(this.#report, call.id, outcome);
    if (task === undefined) {
      this.end(call.id, data?.interrupted ? "interrupted" : status, isOutput(outcome) ? undefined : text);
      return;
    }
    this.#byTask.set(task, call);
    // A command can print the same words, so text alone doesn't make it work that the session must wait for.
    if (data) this.moveToBackground(call);
  }

  #finishTool(call: Call, { status, text, data }: Outcome): void {
    const { id, name } = call;
    if (status !== "completed") {
      this.end(id, status, text);
      return;
    }
    this.#report({ type: "item", kind: "tool", id, output: text });
    const task = name === "Monitor" || data?.status === "async_launched" ? stringOf(data?.taskId) : undefined;
    if (task !== undefined) {
      this.#byTask.set(task, call);
      this.moveToBackground(call, data?.persistent === true || undefined);
    }
    if (!call.background) this.end(id, status);
    if (data && call.input) this.#followUp(name, data);
  }

  /** Some tools tell of other items. */
  #followUp(name: string, data: Fields): void {
    if (name === "TaskList") this.#list.replace(data.tasks);
    const skill = name === "Skill" ? this.#subagents.byAgentId(stringOf(data.agentId)) : undefined;
    if (skill) this.#subagents.summarize(skill, skill.runs[0], "result", stringOf(data.result));
    if (name !== "TaskOutput" && name !== "BashOutput") return;
    const poll = pollOf(data);
    const polled = this.byTask(poll?.task);
    if (!poll || polled?.kind !== "command") return;
    poll.report(this.#report, polled.id);
    const status = statusOfTask(poll.status);
    if (status) this.end(polled.id, status);
  }

  #finishPlan({ id, name, input }: Call, outcome: Outcome): void {
    if (!input || name === "TodoWrite") return;
    if (name === "ExitPlanMode") {
      this.#report({ type: "item", kind: "plan", id, text: stringOf(outcome.data?.plan) });
      return;
    }
    if (name === "TaskCreate") this.#list.create(input, outcome);
    else this.#list.update(input, outcome);
    this.#report({ type: "item", kind: "plan", id, steps: this.#list.steps });
  }
}
