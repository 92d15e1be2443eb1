import { textsOf } from "../content.ts";
import type { Link } from "../link.ts";
import { ShellOutput } from "../shell/output.ts";
import { readToolResponse } from "../shell/results.ts";
import { Terminal } from "../shell/terminal.ts";
import { type Fields, fieldsOf, integerOf, stringOf } from "../values.ts";
import type { ToolCall } from "../wire.ts";
import { type Call, type CallItem, claudeMeta, type EndStatus } from "./call.ts";

/** Where a command runs and what for, in the place of its output (Gemini). */
const CONTEXT_LINE = /^\[(?:current working directory|in) ([^\n]*?)\](?: \(([^\n]*)\))?(?: \[background\])?$/;
/** Input fields that can stream in ahead of the command. */
const SIDE_FIELDS = new Set(["cwd", "workdir", "description", "command_description", "timeout", "run_in_background"]);

function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function commandOf(input: Fields): string | undefined {
  const command = input.command ?? input.cmd;
  if (!Array.isArray(command)) return stringOf(command);
  const words = command.filter((word) => typeof word === "string");
  const [shell = "", flag = "", script] = words;
  return words.length === 3 && shell.endsWith("sh") && /^-l?c$/.test(flag) ? script : words.map(quoted).join(" ");
}

/** Whether a call is a shell command. Not every `execute` call is, and not every command has that kind. */
export function isCommand({ kind, title, rawInput, content, _meta }: ToolCall): boolean {
  const input = fieldsOf(rawInput);
  const command = commandOf(input);
  if (kind !== "execute") {
    // Other tools have a `command` too, such as an editor's `view`.
    const titled = command !== undefined && title?.includes(command.slice(0, 20).split("\n")[0] ?? "") === true;
    return (!kind || kind === "other") && titled && input.path === undefined;
  }
  if (command !== undefined || content?.some((block) => fieldsOf(block).type === "terminal")) return true;
  if (fieldsOf(_meta).is_mcp_tool_call || !title) return false;
  return Object.keys(input).every((key) => SIDE_FIELDS.has(key));
}

/** A shell command. This follows what the command is and where it stands, and {@link ShellOutput} what it printed. */
export class CommandItem implements CallItem {
  readonly id: string;
  readonly output: ShellOutput;
  terminal: Terminal | undefined;
  readonly #link: Link;
  readonly #call: Call;
  #command: string | undefined;
  #cwd: string | undefined;
  #description: string | undefined;
  #title: string | undefined;
  #firstContent: string | undefined;
  #started = false;
  #listed = false;
  #exited = false;
  /** The call is over, and the command goes on. */
  #detached = false;

  constructor(link: Link, call: Call) {
    this.#link = link;
    this.#call = call;
    this.id = call.thread.newItem();
    this.output = new ShellOutput(link, this.id);
  }

  update(update: ToolCall, end: EndStatus | undefined): void {
    const { output } = this;
    const first = !this.#started;
    let texts = update.content ? textsOf(update.content) : [];
    if (first || update.rawInput || update.title || (texts.length > 0 && this.#firstContent === undefined))
      this.#identify(update, texts[0]);
    // Until a command runs, its content says what it is for.
    const announced = first && end === undefined && !output.echoes && update.status !== "in_progress";
    if (announced || (end === undefined && (output.displayed || texts[0] === this.#description))) texts = [];
    if (update.content) this.#attach(update.content);
    if (this.#call.denied) output.refused = true;
    if (update._meta) this.#readMeta(update);
    if (end === undefined && texts.length === 0 && update.rawOutput == null) return;
    if (end === "declined") output.refused = true;
    if (end !== undefined && texts.length === 1 && texts[0] === this.#description && !output.displayed) texts = [];
    const job = fieldsOf(fieldsOf(fieldsOf(update.rawOutput).details).async).state;
    const status = end ?? (job === "completed" || job === "failed" ? job : undefined);
    output.background = false;
    output.read({
      texts,
      rawOutput: update.rawOutput,
      ended: status !== undefined,
      failed: status !== undefined && status !== "completed",
    });
    const goesOn = output.background || (status === "completed" && this.#listed && this.terminal?.running === true);
    if (goesOn) this.#detach();
    else if (status) this.#end(status);
  }

  preview({ rawInput }: ToolCall): void {
    if (this.#command === undefined) this.describe(commandOf(fieldsOf(rawInput)), undefined);
  }

  /** What the command's terminal says, where the call has not. */
  describe(command: string | undefined, cwd: string | undefined): void {
    this.#set(this.#command ?? command, this.#cwd ?? cwd, this.#description);
  }

  listed(): void {
    if (this.#listed) return;
    this.#listed = true;
    this.output.readNotice();
    this.#link.report({
      type: "item",
      id: this.id,
      kind: "command",
      background: true,
      untracked: this.#detached ? false : undefined,
    });
  }

  exited(code: number | undefined): void {
    this.#exited = true;
    if (code !== undefined) this.output.exited(code);
    if (this.#detached && (code !== undefined || this.#listed))
      this.#end(code === undefined ? "interrupted" : "completed");
  }

  flush(): void {
    this.output.release();
  }

  #identify({ rawInput, title }: ToolCall, content: string | undefined): void {
    const input = fieldsOf(rawInput);
    const first = !this.#started;
    this.#title = title ?? this.#title;
    const context = first && !rawInput ? CONTEXT_LINE.exec(content ?? "") : null;
    // An agent that sends no input has the command as the title. One that streams it has a placeholder there at first.
    const titled = first && !rawInput ? title?.replace(/^\$ /, "").replace(/^`([^`]+)`$/, "$1") : undefined;
    this.#set(
      commandOf(input) ?? this.#command ?? titled,
      stringOf(input.workdir ?? input.cwd) ?? context?.[1] ?? this.#cwd,
      stringOf(input.description ?? input.command_description) ?? context?.[2] ?? this.#description,
    );
    if (context) this.output.displayed = true;
    // Content that comes only after the announcement could be real output that happens to look like an echo.
    if (first) this.#firstContent = content;
    else if (content !== undefined)
      this.#firstContent ??= rawInput && !this.output.echoes && this.#title === undefined ? content : "";
    const echo = `$ ${this.#command}`;
    if (this.#title === echo || this.#firstContent === echo) this.output.echoes = true;
  }

  #set(command: string | undefined, cwd: string | undefined, description: string | undefined): void {
    if (this.#started && command === this.#command && cwd === this.#cwd && description === this.#description) return;
    this.#started = true;
    this.#command = command;
    this.#cwd = cwd;
    this.#description = description;
    this.#link.report({
      type: "item",
      id: this.id,
      thread: this.#call.thread.name,
      kind: "command",
      command,
      cwd,
      description,
    });
  }

  #attach(content: unknown[]): void {
    for (const block of content) {
      const { type, terminalId } = fieldsOf(block);
      if (type !== "terminal" || typeof terminalId !== "string") continue;
      this.terminal = Terminal.of(this.#call.session, terminalId);
      this.terminal.attach(this);
    }
  }

  #readMeta(update: ToolCall): void {
    const meta = fieldsOf(update._meta);
    if (meta.claudeCode) {
      const { toolResponse, nonExecutionKind } = claudeMeta(update);
      if (toolResponse) this.output.recorded = readToolResponse(fieldsOf(toolResponse)) ?? this.output.recorded;
      if (nonExecutionKind) this.output.refused = true;
    }
    const data = fieldsOf(meta.terminal_output ?? meta.terminal_output_delta).data;
    if (typeof data === "string") this.output.stream(data, "append");
    if (meta.terminal_exit) this.exited(integerOf(fieldsOf(meta.terminal_exit).exit_code));
  }

  #detach(): void {
    if (this.#detached) return;
    this.#detached = true;
    // Only a terminal of the agent's that has not exited will tell of the end.
    const tracked = this.#listed || (this.#link.version === 2 && this.terminal !== undefined && !this.#exited);
    this.#link.report({
      type: "item",
      id: this.id,
      kind: "command",
      background: true,
      untracked: !tracked || undefined,
    });
    this.#listed ||= tracked;
  }

  #end(status: EndStatus): void {
    if (this.#command === undefined) this.describe(this.#title, undefined);
    this.#detached = false;
    this.output.release();
    this.#link.report({ type: "item.end", id: this.id, status, error: this.output.error });
  }
}
