import type { PlanStep } from "@turnwise/core";
import { fieldsOf, numberOf, stringOf } from "@turnwise/core/adapter";
import { type Fields, recordsOf, type ToolResult, textOf } from "../wire.ts";
import { appliedChanges, plannedChanges } from "./edits.ts";
import type { Call, Scope, ThreadId } from "./scope.ts";
import {
  backgroundPreview,
  ompOutcome,
  piOutcome,
  type ShellOutcome,
  withoutCancelNotice,
  withoutRawLink,
} from "./shell.ts";

/** A running command's view keeps this many bytes of its tail. */
const VIEW_BYTES = 50 * 1024;
const DENIED = /^Tool call (?:denied|rejected) by user\b/;

/** The tool calls of one thread's latest assistant message. */
export class Calls {
  readonly #scope: Scope;
  readonly #thread: ThreadId;
  readonly #calls = new Map<string, Call>();
  /** OMP's drawing of an edit, which comes while its arguments still stream. */
  readonly previews: Map<string, string> = new Map();

  constructor(scope: Scope, thread: ThreadId) {
    this.#scope = scope;
    this.#thread = thread;
  }

  /** An abort reaches the root, and the subagents that it waits for. */
  get #aborted(): boolean {
    return this.#scope.aborted && !this.#scope.subagents.inBackground(this.#thread);
  }

  /** Some providers number the calls of each message from the start, so an id means nothing beyond its message. */
  forget(): void {
    if (this.#calls.size > 0) this.#calls.clear();
    if (this.previews.size > 0) this.previews.clear();
  }

  /** The calls that have no result yet, by the agent's id. */
  waiting(): [string, Call][] {
    return [...this.#calls].filter(([, call]) => !call.ended);
  }

  /** Starts a call's item, unless it has one. */
  open(callId: string, name: string, input: unknown, intent?: string, id?: string): Call {
    const known = this.#calls.get(callId);
    if (known) return known;
    const item = id ?? this.#scope.newId();
    const args = fieldsOf(input);
    const call: Call = { item, kind: "tool", name, args, ended: false, asked: false, streamed: "", cut: false };
    this.#calls.set(callId, call);
    this.#announce(callId, call, intent);
    return call;
  }

  #announce(callId: string, call: Call, intent: string | undefined): void {
    const { report, dialect, subagents } = this.#scope;
    const { item: id, name, args } = call;
    const thread = this.#thread;
    if (name === "edit" || name === "write" || name === "apply_patch") call.changes = plannedChanges(name, args);
    const child = dialect === "omp" && name === "task" ? subagents.launch(this.#thread, callId, id, args) : undefined;

    if ((name === "bash" || name === "powershell") && typeof args.command === "string") {
      call.kind = "command";
      const cwd = dialect === "omp" ? stringOf(args.cwd) : undefined;
      report({ type: "item", id, thread, kind: "command", command: args.command, cwd, description: intent });
    } else if (call.changes) {
      call.kind = "fileChange";
      report({ type: "item", id, thread, kind: "fileChange", changes: call.changes });
    } else if (child !== undefined) {
      call.kind = "subagent";
      call.item = child;
    } else if (dialect === "omp" && name === "todo") {
      // The arguments are one change to the list. The result has all of it, so the item waits for that.
      call.kind = "plan";
    } else {
      // Only pi's names mark where the server's ends and the tool's begins.
      const mcp = /^mcp__(.+?)__(.+)$/.exec(name);
      const { i: _intent, ...rest } = args;
      const input = intent === undefined ? args : rest;
      report({
        type: "item",
        id,
        thread,
        kind: "tool",
        name: mcp?.[2] ?? name,
        server: mcp?.[1],
        title: intent,
        input,
      });
    }
  }

  /** A partial result, which is all so far. One can follow the end. */
  update(callId: string, name: string, partial: ToolResult): void {
    const call = this.#calls.get(callId);
    const details = fieldsOf(partial.details);
    if (call?.kind === "command") this.#view(call, textOf(partial.content), details);
    else if (name === "task") this.#scope.subagents.progress(this.#thread, callId, details);
  }

  #view(call: Call, view: string, details: Fields): void {
    const { report, dialect } = this.#scope;
    const text = dialect === "omp" && (this.#aborted || call.ended) ? withoutCancelNotice(view, call.streamed) : view;
    if (call.ended) {
      // The result of an aborted command can be older than the notice that follows it.
      if (text !== view && text.length > call.streamed.length)
        report({ type: "output", id: call.item, mode: "final", text });
      return;
    }
    // OMP sends its result, footer and all, as one last update.
    if (text === "" || details.wallTimeMs !== undefined) return;
    if (dialect === "pi") call.cut = details.truncation !== undefined;
    else call.cut ||= text.length >= VIEW_BYTES || (text.length * 3 >= VIEW_BYTES && !text.startsWith(call.streamed));
    call.streamed = text;
    report({
      type: "output",
      id: call.item,
      mode: "view",
      text: dialect === "omp" ? withoutRawLink(text) : text,
      truncated: call.cut,
    });
  }

  /** A call's result. It comes twice, as an event and as a message. */
  end(callId: string, name: string, result: ToolResult, isError: boolean, aborted: boolean = this.#aborted): void {
    const call = this.open(callId, name, undefined);
    if (call.ended) return;
    call.ended = true;
    const { report, jobs, subagents } = this.#scope;
    const id = call.item;
    const text = textOf(result.content);
    const details = fieldsOf(result.details);
    const denied = isError && details.wallTimeMs === undefined && !call.streamed && DENIED.test(text);
    const status = !isError ? "completed" : aborted ? "interrupted" : denied ? "declined" : "failed";
    const error = isError && !(denied && aborted) ? text : undefined;
    const job = fieldsOf(details.async);
    const jobId = job.state === "running" && !isError ? stringOf(job.jobId) : undefined;

    if (call.kind === "subagent") {
      subagents.returned(this.#thread, callId, details, { status, text });
    } else if (jobId !== undefined && (call.kind === "command" || call.kind === "tool")) {
      jobs.add(jobId, call, this.#thread, numberOf(details.timeoutSeconds));
      const preview = call.kind === "command" && !call.streamed ? backgroundPreview(text) : "";
      if (preview) report({ type: "output", id, mode: "view", text: preview });
    } else if (call.kind === "command" && !denied) {
      const read = this.#scope.dialect === "omp" ? ompOutcome : piOutcome;
      const { streamed } = call;
      const outcome = read({ text, details, structured: result.structuredContent, isError, streamed, aborted });
      if (outcome.status === "interrupted") outcome.truncated ||= call.cut;
      endCommand(this.#scope, id, outcome);
    } else {
      this.#describe(call, isError ? undefined : text, details);
      report({ type: "item.end", id, status, error });
    }
  }

  #describe({ item: id, kind, name, args, changes }: Call, output: string | undefined, details: Fields): void {
    const { report, dialect, jobs, subagents } = this.#scope;
    if (kind === "fileChange") {
      const applied = appliedChanges(changes ?? [], details);
      if (applied) report({ type: "item", id, kind, changes: applied });
    } else if (kind === "plan") {
      const thread = this.#thread;
      if (output === undefined) report({ type: "item", id, thread, kind: "tool", name, input: args });
      else report({ type: "item", id, thread, kind, steps: stepsOf(details) });
    } else if (kind === "tool" && output !== undefined) {
      report({ type: "item", id, kind, output });
      if (dialect === "omp" && name === "hub") jobs.collect(details);
      if (name === "yield") subagents.yielded(this.#thread, details);
    }
  }
}

/** Reports a command's final output, exit code and end. */
export function endCommand({ report }: Scope, id: string, outcome: ShellOutcome): void {
  const { output, truncated, exit, status, error, digest } = outcome;
  if (digest !== undefined) report({ type: "item", id, kind: "command", extras: { digest } });
  if (output !== undefined) report({ type: "output", id, mode: "final", text: output, truncated });
  if (exit) report({ type: "exit", id, code: exit.code, source: exit.source });
  report({ type: "item.end", id, status, error });
}

function stepsOf(details: Fields): PlanStep[] {
  const tasks = recordsOf(details.phases).flatMap((phase) => recordsOf(phase.tasks));
  return tasks
    .filter(({ status }) => status !== "abandoned")
    .map(({ content, status }) => ({
      text: stringOf(content) ?? "",
      status: status === "completed" ? "completed" : status === "in_progress" ? "running" : "pending",
    }));
}
