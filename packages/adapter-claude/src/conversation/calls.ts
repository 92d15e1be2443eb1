import { stringOf } from "@turnwise/core/adapter";
import { dateOf, type Fields, type Report } from "../values.ts";
import { appliedChanges, proposedChanges } from "./edits.ts";
import { type Lane, place } from "./lane.ts";
import { type EndStatus, type Outcome, statusOfTask } from "./outcome.ts";
import { TaskList, todoSteps } from "./plans.ts";
import { isOutput, pollOf, reportShellResult } from "./shell.ts";
import { launchOf, type Subagents } from "./subagents.ts";
import { accessOf, askedOf, type CallKind, kindOf, namesOf, titleOf } from "./tools.ts";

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
  /** Its result only said that it runs on. */
  detached?: boolean;
  /** The host allowed it, so the item shows the input that it runs with. */
  allowed?: boolean;
}

/** What is learned of a call before it runs, beside its input. */
export interface Circumstances {
  /** The shell's folder. */
  cwd?: string;
  /** The text of the file that it overwrites. */
  oldText?: string;
}

/** Tool calls and their results, as items. A subagent's come twice, once on each feed. */
export class Calls {
  /** A policy judges the calls, so a `Monitor` that runs a shell command must be a command to it. */
  judged = false;
  readonly #report: Report;
  readonly #subagents: Subagents;
  readonly #calls = new Map<string, Call>();
  readonly #byTask = new Map<string, Call>();
  readonly #circumstances = new Map<string, Circumstances>();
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
    const kind = this.judged && name === "Monitor" && typeof input.command === "string" ? "command" : kindOf(name);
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

  /** Adds to what a call's item shows, the next time that it is begun or revised. */
  note(id: string, circumstances: Circumstances): void {
    this.#circumstances.set(id, { ...this.#circumstances.get(id), ...circumstances });
  }

  /** Shows the input that the call has after Claude Code's hooks, or with `allowed`, after the host's answer. */
  revise(id: string | null | undefined, input: Fields, allowed = false): void {
    const call = this.get(id);
    if (!call?.input) return;
    call.allowed = allowed;
    if (call.kind === "subagent") return;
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
    if (outcome.inputChanged && !call.allowed && kind !== "handback") {
      this.#report({ type: "item", kind, id, inputChanged: true });
    }
    const subagent = kind === "subagent" ? this.#subagents.byItem(id) : undefined;
    if (subagent) this.#subagents.finishCall(subagent, outcome);
    else if (kind === "command") this.#finishCommand(call, outcome);
    else if (kind === "tool") this.#finishTool(call, outcome);
    else if (kind !== "handback") {
      if (kind === "fileChange") this.#finishChange(call, outcome);
      if (kind === "plan" && status === "completed") this.#finishPlan(call, outcome);
      this.end(id, status, text);
    }
    call.input = undefined;
    this.#circumstances.delete(id);
  }

  /** Claude Code never reports a call that it gave up as if it had finished, so a success always stands. */
  end(id: string, status: EndStatus, reason?: string): void {
    const error = status === "failed" || status === "declined" ? reason : undefined;
    this.#report({ type: "item.end", id, status, error, survived: status === "completed" });
  }

  #describe({ id, name, kind }: Call, input: Fields, { thread, turn, after }: Lane): void {
    const known = this.#circumstances.get(id);
    if (kind === "command") {
      const command = stringOf(input.command) ?? "";
      const description = stringOf(input.description);
      const background = input.run_in_background === true || undefined;
      this.#report({ type: "item", kind, id, thread, turn, after, command, description, background, cwd: known?.cwd });
    } else if (kind === "fileChange") {
      const changes = proposedChanges(name, input, known?.oldText);
      this.#report({ type: "item", kind, id, thread, turn, after, changes });
    } else if (kind === "plan") {
      const steps = name.startsWith("Task") ? this.#list.steps : todoSteps(input);
      this.#report({ type: "item", kind, id, thread, turn, after, steps, text: stringOf(input.plan) });
    } else if (kind === "tool") {
      const fields = { ...namesOf(name), ...accessOf(name, input, known?.cwd), title: titleOf(input), input };
      const questions = name === "AskUserQuestion" ? askedOf(input, input.answers) : undefined;
      this.#report({ type: "item", kind, id, thread, turn, after, ...fields, questions });
    }
  }

  #handBack({ thread, turn }: Call, input: Fields): void {
    const subagent = this.#subagents.byItem(thread);
    const run = subagent?.runs.find((each) => each.turn === turn);
    if (subagent && run) this.#subagents.summarize(subagent, run, "handback", stringOf(input.message));
  }

  #finishChange({ id, name, input }: Call, outcome: Outcome): void {
    const changes = appliedChanges(name, input, outcome, this.#circumstances.get(id)?.oldText);
    const staged = outcome.data?.staged === true || undefined;
    if (changes || staged) this.#report({ type: "item", kind: "fileChange", id, changes, staged });
  }

  #finishCommand(call: Call, outcome: Outcome): void {
    const { status, text, data } = outcome;
    if (call.name === "Monitor" && status === "completed") {
      this.#followTask(call, data);
      if (!call.background) this.end(call.id, status);
      return;
    }
    const task = reportShellResult(this.#report, call.id, outcome);
    if (task === undefined) {
      this.end(call.id, data?.interrupted ? "interrupted" : status, isOutput(outcome) ? undefined : text);
      return;
    }
    this.#byTask.set(task, call);
    // A command can print the same words, so text alone doesn't make it work that the session must wait for.
    if (data) this.moveToBackground(call);
  }

  #finishTool(call: Call, { status, text, data, images, citations }: Outcome): void {
    const { id, name, input } = call;
    if (status !== "completed") {
      this.end(id, status, text);
      return;
    }
    if (data?.detachedToolCall === true) {
      // Its result goes to the model in a later turn, and may never come on stdout.
      call.detached = true;
      this.moveToBackground(call, true);
      return;
    }
    const questions = name === "AskUserQuestion" && input && data ? askedOf(input, data.answers) : undefined;
    this.#report({ type: "item", kind: "tool", id, output: text, images, citations, questions });
    if (name === "Monitor" || data?.status === "async_launched") this.#followTask(call, data);
    if (!call.background || call.detached) this.end(id, status);
    if (data && input) this.#followUp(call, data);
  }

  #followTask(call: Call, data: Fields | undefined): void {
    const task = stringOf(data?.taskId);
    if (task === undefined) return;
    this.#byTask.set(task, call);
    this.moveToBackground(call, data?.persistent === true || undefined);
  }

  /** Some tools tell of other items. */
  #followUp({ id, name, thread, turn }: Call, data: Fields): void {
    const schedules = (name === "ScheduleWakeup" || name === "CronCreate") && !data.stopped;
    const wakeUp = schedules ? dateOf((data.scheduledFor ?? data.nextFireAt) || undefined) : undefined;
    if (wakeUp) {
      const notice = { level: "info", code: "wake_up", text: `The agent will start a turn at ${wakeUp}.` } as const;
      this.#report({ type: "item", kind: "notice", id: `${id}:wake-up`, thread, turn, ...notice });
    }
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
