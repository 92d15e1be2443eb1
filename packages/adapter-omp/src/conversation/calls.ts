import type { ImagePart } from "@turnwise/core";
import { fieldsOf, numberOf, stringOf } from "@turnwise/core/adapter";
import { APP_PREFIX, APP_SERVER, DENIAL } from "../extension/protocol.ts";
import { type Fields, imagesOf, type ToolResult, textOf, wordOf } from "../wire.ts";
import { questionsOf, stepsOf } from "./details.ts";
import { appliedChanges, plannedChanges } from "./edits.ts";
import { sourcesOf } from "./paths.ts";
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
/** The tools with which OMP's model can fetch or cancel background jobs. */
const JOB_TOOLS = new Set(["hub", "wait", "read", "write"]);

/** What the extension adds to a call that waits for a policy. */
interface Checked {
  /** Whether `path` is a file's name as it stands. */
  exists?: boolean;
  /** The files that the agent has found in a patch. */
  paths?: string[];
  mcp?: { server: string; name?: string };
}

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
    for (const [callId, call] of this.#calls) if (!call.unclaimed) this.#calls.delete(callId);
    if (this.previews.size > 0) this.previews.clear();
  }

  /** The calls that have no result yet, by the agent's id. */
  waiting(): [string, Call][] {
    return [...this.#calls].filter(([, call]) => !call.ended);
  }

  /** Starts a call's item, unless it has one. */
  open(callId: string, name: string, input: unknown, intent?: string, id?: string): Call {
    return this.#calls.get(callId) ?? this.#announce(callId, this.#add(callId, name, input, id), intent);
  }

  /** A call as its message has it. OMP asks a policy before it ends the message, so the item may be there already. */
  claim(callId: string, name: string, input: unknown, intent: string | undefined, id: string): void {
    const call = this.open(callId, name, input, intent, id);
    if (call.unclaimed && intent !== undefined) {
      const { item, kind } = call;
      if (kind === "command") this.#scope.report({ type: "item", id: item, kind, description: intent });
      if (kind === "tool") this.#scope.report({ type: "item", id: item, kind, title: intent });
    }
    call.unclaimed = false;
  }

  /** The message has ended. A call that it did not claim will not run, as when the model call failed. */
  endMessage(): void {
    for (const [callId, call] of this.#calls) {
      if (!call.unclaimed) continue;
      this.end(callId, call.name, {}, true, true);
      this.#calls.delete(callId);
    }
  }

  /** The call at which the extension holds the agent, and its key. The item shows the input that is going to run. */
  held(toolCallId: string, name: string, input: unknown, checked: Checked | undefined): [string, Call] {
    const callId = this.#keyOf(toolCallId, name);
    const known = this.#calls.get(callId);
    if (!known || known.ended) {
      const call = Object.assign(this.#add(callId, name, input), { unclaimed: true });
      return [callId, this.#announce(callId, call, undefined, checked)];
    }
    if (checked && known.kind !== "subagent") {
      known.args = fieldsOf(input);
      this.#announce(callId, known, undefined, checked);
    }
    return [callId, known];
  }

  /** The result of a call that a script, a device or an advisor made. */
  endInner(toolCallId: string, name: string, result: ToolResult, isError: boolean): void {
    const callId = this.#keyOf(toolCallId, name);
    if (this.#calls.get(callId)?.unclaimed) this.end(callId, name, result, isError);
  }

  /** The tool behind one of OMP's devices is called under the id of the `write` to it. */
  #keyOf(callId: string, name: string): string {
    const outer = this.#calls.get(callId);
    return outer?.name === "write" && !outer.ended && name !== "write" ? `${callId} ${name}` : callId;
  }

  #add(callId: string, name: string, input: unknown, item: string = this.#scope.newId()): Call {
    const args = fieldsOf(input);
    const appTool = this.#scope.appTools.has(name) ? plainName(name) : undefined;
    const call: Call = {
      item,
      kind: "tool",
      name,
      args,
      appTool,
      ended: false,
      asked: false,
      streamed: "",
      cut: false,
    };
    this.#calls.set(callId, call);
    return call;
  }

  #announce(callId: string, call: Call, intent: string | undefined, checked?: Checked): Call {
    const scope = this.#scope;
    const { item: id, name, args, appTool } = call;
    const thread = this.#thread;
    const omp = scope.dialect === "omp";
    call.changes = plannedChanges(name, args, scope, checked?.paths);
    const child = omp && name === "task" ? scope.subagents.launch(thread, callId, id, args) : undefined;

    if ((name === "bash" || name === "powershell") && typeof args.command === "string") {
      call.kind = "command";
      const command = omp && checked ? withVariables(args.command, args.env) : args.command;
      const cwd = omp ? stringOf(args.cwd) : undefined;
      scope.report({ type: "item", id, thread, kind: "command", command, cwd, description: intent });
    } else if (call.changes) {
      call.kind = "fileChange";
      // A later call applies what `ast_edit` has proposed.
      scope.report({
        type: "item",
        id,
        thread,
        kind: "fileChange",
        changes: call.changes,
        staged: name === "ast_edit" || undefined,
      });
    } else if (child !== undefined) {
      call.kind = "subagent";
      call.item = child;
    } else if (omp && name === "todo") {
      // The arguments are one change to the list. The result has all of it, so the item waits for that.
      call.kind = "plan";
    } else {
      // Only pi's names mark where the server's ends and the tool's begins.
      const [, server = checked?.mcp?.server, tool = checked?.mcp?.name ?? name] =
        /^mcp__(.+?)__(.+)$/.exec(name) ?? [];
      const names = appTool === undefined ? { name: tool, server } : { name: appTool, server: APP_SERVER };
      const { i: _intent, ...rest } = args;
      const sources = sourcesOf(name, args, scope, checked?.exists);
      scope.report({
        type: "item",
        id,
        thread,
        kind: "tool",
        ...names,
        title: intent,
        input: intent === undefined ? args : rest,
        ...sources,
      });
    }
    return call;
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
    const neverRan = isError && details.wallTimeMs === undefined && !call.streamed && !result.structuredContent;
    const reason = neverRan && text.startsWith(DENIAL) ? text.slice(DENIAL.length) : undefined;
    const denied = reason !== undefined || (neverRan && DENIED.test(text));
    const status = !isError ? "completed" : aborted ? "interrupted" : denied ? "declined" : "failed";
    const error = isError && !(denied && aborted) ? (reason ?? text) || undefined : undefined;
    const job = fieldsOf(details.async);
    const jobId = job.state === "running" && !isError ? stringOf(job.jobId) : undefined;

    if (call.kind === "subagent") {
      subagents.returned(this.#thread, callId, details, { status, text: reason ?? text });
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
      this.#describe(call, isError ? undefined : text, details, imagesOf(result.content));
      report({ type: "item.end", id, status, error });
    }
  }

  #describe(
    { item: id, kind, name, args, changes }: Call,
    output: string | undefined,
    details: Fields,
    images?: ImagePart[],
  ): void {
    const { report, dialect, jobs, subagents } = this.#scope;
    if (kind === "fileChange") {
      const applied = appliedChanges(changes ?? [], details);
      if (applied) report({ type: "item", id, kind, changes: applied });
    } else if (kind === "plan") {
      const thread = this.#thread;
      if (output === undefined) report({ type: "item", id, thread, kind: "tool", name, input: args });
      else report({ type: "item", id, thread, kind, steps: stepsOf(details) });
    } else if (kind === "tool") {
      const omp = dialect === "omp";
      const names = details.server === APP_SERVER ? { name: plainName(name), server: APP_SERVER } : {};
      const questions = omp && name === "ask" ? questionsOf(args, details) : undefined;
      report({ type: "item", id, kind, output, images, questions, ...names });
      if (omp && JOB_TOOLS.has(name)) jobs.collect(details);
      if (name === "yield" && output !== undefined) subagents.yielded(this.#thread, details);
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

function plainName(name: string): string {
  return name.startsWith(APP_PREFIX) ? name.slice(APP_PREFIX.length) : name;
}

/** A command with the variables that OMP sets for it, which can change what it runs. */
function withVariables(command: string, env: unknown): string {
  const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;
  const variables = Object.entries(fieldsOf(env)).map(([name, value]) => `${name}=${quoted(wordOf(value))} `);
  return variables.join("") + command;
}
