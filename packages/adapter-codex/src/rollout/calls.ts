import { fieldsOf, isRecord, listOf, parseJson, type Row, stringOf } from "@turnwise/core/adapter";
import { type Asked, askedAndAnswered } from "../asks.ts";
import { imagesOf } from "../input.ts";
import { readCommand } from "../item-wire.ts";
import { planOf, reportItem, textOf } from "../items.ts";
import { changeOfPatched, filesOfPatch, patchIn } from "../patch.ts";
import { itemId, type Report, wordOf } from "../report.ts";
import { commandOf, endCommand } from "../shell.ts";
import { type Result, resultOf } from "./results.ts";
import { readArgv, readCall } from "./rows.ts";
import type { Timeline } from "./timeline.ts";
import type { Recorded } from "./to-wire.ts";

const SHELL_TOOLS = new Set(["exec_command", "shell", "shell_command", "local_shell", "container.exec"]);
const ASYNC_MESSAGE = /^(?:request_user_input|send_message_to_user|send_user_message)_async$/;
const KINDS = new Map([
  ["commandExecution", "command"],
  ["fileChange", "fileChange"],
]);

/** What the model's copy of has no id to match Codex's record by. The record, if there is one, comes just before. */
type Unnamed = "userShell" | "webSearch";

/** A call whose result has not been read yet. */
export interface OpenCall {
  readonly id: string;
  /** `poll` reads more of a running command, whose item it names. */
  readonly kind: "command" | "fileChange" | "tool" | "plan" | "poll" | "spawn";
  readonly input?: Row;
  readonly questions?: Asked[] | undefined;
  /** Codex's own record of the call has been reported, and says more than the result does. */
  recorded?: boolean;
  declined?: boolean;
}

/**
 * The tool calls of one thread. Each can be in a rollout three times: as the model's call, which gives its place, as
 * Codex's record, and as the result that the model saw.
 */
export class ToolCalls {
  readonly #open = new Map<string, OpenCall>();
  /** The items of the processes that outlived their calls. */
  readonly #processes = new Map<string, string>();
  readonly #unpaired = new Set<Unnamed>();
  readonly #report: Report;
  readonly #timeline: Timeline;

  constructor(report: Report, timeline: Timeline) {
    this.#report = report;
    this.#timeline = timeline;
  }

  get(callId: string): OpenCall | undefined {
    return this.#open.get(callId);
  }

  take(callId: string): OpenCall | undefined {
    const call = this.#open.get(callId);
    this.#open.delete(callId);
    return call;
  }

  call(payload: Row): void {
    const { call_id: callId, name, namespace, arguments: json, input: freeform } = readCall(payload);
    const input = json ? (parseJson(json) ?? json) : (freeform ?? undefined);
    this.start(callId, name, input, namespace?.startsWith("mcp__") ? namespace.slice("mcp__".length) : undefined);
  }

  start(callId: string, name: string, input: unknown, server?: string): void {
    const place = this.#timeline.place();
    const id = itemId(this.#timeline.id, callId);
    const item = { type: "item", id, ...place } as const;
    const args = fieldsOf(input);
    const own = server === undefined ? name : "";
    const command = SHELL_TOOLS.has(own) ? commandIn(args) : undefined;
    const patch = own === "apply_patch" ? (args.input ?? input) : command && patchIn(command);
    const polled = own === "write_stdin" ? this.#processes.get(wordOf(args.session_id)) : undefined;
    let call: OpenCall;
    if (typeof patch === "string" && patch !== "") {
      const changes = filesOfPatch(patch).map((file) => changeOfPatched(file));
      const extras = changes.every(({ diff }) => diff !== undefined) ? undefined : { patch };
      this.#report({ ...item, kind: "fileChange", changes, extras });
      call = { id, kind: "fileChange" };
    } else if (command !== undefined) {
      const cwd = args.workdir ?? args.working_directory;
      this.#report({ ...item, kind: "command", command, cwd: stringOf(cwd) });
      call = { id, kind: "command" };
    } else if (polled !== undefined) call = { id: polled, kind: "poll", input: args };
    // Codex's record of these is a message.
    else if (ASYNC_MESSAGE.test(own)) return;
    else if (own === "spawn_agent") call = { id, kind: "spawn", input: args };
    else if (own === "update_plan" && Array.isArray(args.plan)) call = { id, kind: "plan", input: args };
    else {
      const reads = own === "view_image" && typeof args.path === "string" ? [args.path] : undefined;
      this.#report({ ...item, kind: "tool", name, server, input, reads });
      call = { id, kind: "tool", questions: own === "request_user_input" ? questionsIn(args) : undefined };
    }
    this.#open.set(callId, call);
  }

  /** Reports Codex's own record of an item. A command's can come long after its turn. */
  record(item: Recorded, turnId: string | null | undefined): void {
    const byUser = item.source === "user_shell";
    const place = this.#timeline.place(turnId, byUser ? "user" : "agent");
    if (byUser || item.type === "webSearch") this.#unpaired.add(byUser ? "userShell" : "webSearch");
    const late = turnId && this.#timeline.knows(turnId) ? turnId : this.#timeline.id;
    const call = late === this.#timeline.id ? this.#open.get(item.id) : undefined;
    const same = call?.kind === (KINDS.get(item.type) ?? "tool");
    const id = itemId(late, item.id) + (call && !same ? "/record" : "");
    // Codex also calls it declined when the turn was interrupted at the approval, which only the result tells.
    if (call && same && item.status === "declined") {
      call.declined = true;
      return;
    }
    if (call && same) call.recorded = true;
    if (item.type !== "commandExecution") {
      reportItem(this.#report, place, id, item, true);
      const error = item.type === "fileChange" && textOf(item.stderr)?.trim();
      if (error && item.status === "failed") this.#report({ type: "item", kind: "fileChange", id, error });
      return;
    }
    const command = readCommand({ ...item, command: commandOf(readArgv(item.command)) });
    this.#report({
      type: "item",
      kind: "command",
      id,
      ...place,
      command: command.command,
      cwd: command.cwd ?? undefined,
    });
    endCommand(this.#report, id, command, { leftRunning: !call });
    if (command.processId) this.#processes.delete(command.processId);
  }

  wasRecorded(type: Unnamed): boolean {
    return this.#unpaired.delete(type);
  }

  search(id: string, action: unknown): void {
    if (this.wasRecorded("webSearch")) return;
    const item = { type: "webSearch", id, action, query: fieldsOf(action).query };
    reportItem(this.#report, this.#timeline.place(), itemId(this.#timeline.id, id), item, true);
  }

  /** Reports the result that the model saw. */
  result(call: OpenCall, output: unknown): void {
    const { id, kind } = call;
    if (call.recorded) {
      // Codex's record of an image that it viewed has only the path.
      const images = kind === "tool" && imagesOf(output);
      if (images) this.#report({ type: "item", kind: "tool", id, images });
      return;
    }
    const text = textOf(isRecord(output) ? output.content : output) ?? "";
    const result = resultOf(text);
    if (result.reason !== undefined && kind !== "poll" && kind !== "plan" && kind !== "spawn") {
      this.#report({ type: "item.end", id, status: "declined", error: result.reason });
    } else if (call.declined) this.#report({ type: "item.end", id, status: result.status ?? "declined" });
    else if (kind === "command") this.commandResult(id, result, text);
    else if (kind === "poll") {
      const process = wordOf(call.input?.session_id);
      if (result.output === undefined || !this.#processes.has(process)) return;
      if (result.process === undefined) this.#processes.delete(process);
      this.commandResult(id, result, text);
    } else if (kind === "fileChange") {
      const applied = result.exitCode ? false : (result.output ?? text).includes("Success");
      const status = result.status ?? (applied ? "completed" : "failed");
      this.#report({ type: "item.end", id, status, error: status === "failed" ? (result.output ?? text) : undefined });
    } else if (kind === "tool") {
      const failed = /^(?:Script failed|unsupported (?:custom tool )?call|failed to parse function arguments)/.test(
        text,
      );
      const status = result.status ?? (failed ? "failed" : "completed");
      const shown = result.output?.replace(/^\n/, "") ?? text;
      const asked = call.questions && askedAndAnswered(call.questions, parseJson(text));
      this.#report({ type: "item", kind: "tool", id, output: shown, images: imagesOf(output), ...asked, status });
    } else if (kind === "plan" && text.startsWith("Plan updated")) {
      const plan = itemId(this.#timeline.id, "plan");
      this.#report({ type: "item", kind: "plan", id: plan, ...this.#timeline.place(), ...planOf(call.input) });
    } else {
      const name = kind === "plan" ? "update_plan" : "spawn_agent";
      const fields = { name, input: call.input, error: text, status: result.status ?? "failed" };
      this.#report({ type: "item", kind: "tool", id, ...this.#timeline.place(), ...fields });
    }
  }

  commandResult(id: string, { output, truncated, exitCode, process, status }: Result, text: string): void {
    if (output === undefined) {
      this.#report({ type: "item.end", id, status: status ?? "failed", error: status ? undefined : text });
      return;
    }
    // Each poll of a process gives only what is new.
    if (output !== "") this.#report({ type: "output", id, mode: "append", text: output, truncated });
    if (process !== undefined) {
      this.#processes.set(process, id);
      this.#report({ type: "item", kind: "command", id, background: true });
      return;
    }
    if (exitCode !== undefined && exitCode !== -1 && Number.isSafeInteger(exitCode)) {
      this.#report({ type: "exit", id, code: exitCode, source: "text" });
    }
    this.#report({ type: "item.end", id, status: exitCode ? "failed" : "completed" });
  }
}

function commandIn({ cmd, command = cmd }: Row): string | undefined {
  if (typeof command === "string") return command;
  return Array.isArray(command) ? commandOf(command.map(wordOf)) : undefined;
}

function questionsIn({ questions }: Row): Asked[] {
  return listOf(questions)
    .map(fieldsOf)
    .map(({ id, question, isSecret }) => ({ id: wordOf(id), text: wordOf(question), secret: isSecret === true }));
}
