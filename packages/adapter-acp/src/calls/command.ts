import { fieldsOf, stringOf } from "@turnwise/core/adapter";
import { textsOf } from "../content.ts";
import type { Link } from "../link.ts";
import { ShellOutput } from "../shell/output.ts";
import { readToolResponse, terminalExitCode } from "../shell/results.ts";
import type { Terminal, TerminalOwner, Terminals } from "../shell/terminal.ts";
import type { ToolCall } from "../wire.ts";
import { type Call, type CallItem, claudeMeta, type EndStatus } from "./call.ts";
import { CONTEXT_LINE, commandInTitle, commandOf, unknownCommandOf } from "./command-line.ts";
import { isLaunch, succeeded } from "./results.ts";

/** A shell command. This follows what the command is and where it stands, and {@link ShellOutput} what it printed. */
export class CommandItem implements CallItem, TerminalOwner {
  readonly id: string;
  readonly output: ShellOutput;
  terminal: Terminal | undefined;
  readonly #link: Link;
  readonly #call: Call;
  readonly #terminals: Terminals;
  #command: string | undefined;
  #cwd: string | undefined;
  #description: string | undefined;
  #title: string | undefined;
  /** The call's first text, if that may be an echo or a description, and otherwise empty. */
  #firstContent: string | undefined;
  /** The command was read from the title. */
  #guessed = false;
  #started = false;
  #listed = false;
  #exited = false;
  /** The result says that the command worked, though perhaps with no exit code. */
  #succeeded = false;
  #resultUnknown = false;
  /** The call is over, and the command goes on. */
  #detached = false;

  constructor(link: Link, call: Call, terminals: Terminals) {
    this.#terminals = terminals;
    this.#link = link;
    this.#call = call;
    this.id = call.thread.newItem(call.place);
    this.output = new ShellOutput(link, this.id);
  }

  update(update: ToolCall, end: EndStatus | undefined): void {
    const { output } = this;
    const first = !this.#started;
    const blocks = update.content ? textsOf(update.content) : [];
    if (first || update.rawInput || update.title || blocks.length > 0) this.#identify(update, blocks[0]);
    const texts =
      blocks.length === 0 || this.#describes(blocks, update, first, end) ? [] : this.#withoutCutEcho(blocks);
    if (update.content) this.#attach(update.content);
    // A call that fails before it has a command has not run.
    const neverRan = first && end === "failed" && this.#command === undefined && !this.terminal && !update.rawOutput;
    if (this.#call.denied || neverRan) output.refused = true;
    if (update._meta) this.#readMeta(update);
    if (end === undefined && texts.length === 0 && update.rawOutput == null) return;
    if (end === "declined") output.refused = true;
    const job = fieldsOf(fieldsOf(fieldsOf(update.rawOutput).details).async).state;
    const status = end ?? (job === "completed" || job === "failed" ? job : undefined);
    output.background = false;
    output.read({
      texts,
      rawOutput: update.rawOutput,
      ended: status !== undefined,
      failed: status !== undefined && status !== "completed",
    });
    this.#succeeded ||= update.rawOutput != null && succeeded(update.rawOutput) === true;
    const launched =
      status === "completed" && update.rawOutput != null && !output.hasExitCode && isLaunch(update.rawOutput);
    const goesOn =
      output.background || launched || (status === "completed" && this.#listed && this.terminal?.running === true);
    if (goesOn) this.#detach();
    else if (status) this.#end(status === "completed" && output.stopped ? "failed" : status);
  }

  preview({ rawInput }: ToolCall): void {
    this.describe(commandOf(rawInput), undefined);
  }

  /** What the command's terminal says, where the call has not. */
  describe(command: string | undefined, cwd: string | undefined): void {
    const known = this.#guessed ? (command ?? this.#command) : (this.#command ?? command);
    this.#set(known, this.#cwd ?? cwd, this.#description);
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
    const finished = this.output.exited(code) && !this.terminal?.stopped;
    if (code !== undefined) this.#setResultUnknown(false);
    if (!this.#detached || (code === undefined && !this.#listed)) return;
    this.#link.backgroundEnded();
    this.#end(finished || code !== undefined ? "completed" : "interrupted");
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
    const titled = first && !rawInput && title ? (context ? title : commandInTitle(title)) : undefined;
    const stated = commandOf(rawInput);
    const guess = (stated ?? this.#command) ? undefined : (titled ?? unknownCommandOf(rawInput));
    this.#guessed = guess !== undefined || (this.#guessed && stated === undefined);
    this.#set(
      stated ?? guess ?? this.#command,
      stringOf(input.workdir ?? input.cwd) ?? context?.[1] ?? this.#cwd,
      stringOf(input.description ?? input.command_description) ?? context?.[2] ?? this.#description,
    );
    if (context) this.output.displayed = true;
    this.#firstContent ??= content?.startsWith("$ ") || content === this.#description ? content : content && "";
    if (this.output.echoes || this.output.displayed) return;
    this.output.echoes = this.#isEcho(this.#title) || this.#isEcho(this.#firstContent);
  }

  #isEcho(text: string | undefined): boolean {
    return text?.startsWith("$ ") === true && text.slice(2) === this.#command;
  }

  /** Until a command runs, its content says what it is for. */
  #describes(blocks: string[], { status }: ToolCall, first: boolean, end: EndStatus | undefined): boolean {
    if (this.output.displayed) return end === undefined;
    if (first && end === undefined && status !== "in_progress" && !this.output.echoes) return true;
    return (
      blocks.length === 1 && blocks[0] === this.#description && blocks[0] === this.#firstContent && !(first && end)
    );
  }

  /** The echo of a long command can be cut short, and the machine would then not recognize it. */
  #withoutCutEcho(blocks: string[]): string[] {
    const [block = ""] = blocks;
    const cut = block === this.#title && block.endsWith("…") && `$ ${this.#command}`.startsWith(block.slice(0, -1));
    return cut ? blocks.slice(1) : blocks;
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
      after: this.#call.place?.after,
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
      this.terminal = this.#terminals.of(this.#call.session, terminalId);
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
    if (meta.terminal_exit) this.exited(terminalExitCode(meta.terminal_exit));
  }

  #detach(): void {
    if (this.#detached) return;
    this.#detached = true;
    // Only a terminal of the agent's that has not exited will tell of the end.
    const agents = this.#link.version === 2 || this.output.noticed;
    const tracked = this.#listed || (agents && this.terminal !== undefined && !this.#exited);
    this.#link.report({
      type: "item",
      id: this.id,
      kind: "command",
      background: true,
      untracked: !tracked || undefined,
    });
    this.#listed ||= tracked;
    if (!tracked) this.#link.ownTurnDue = true;
  }

  #setResultUnknown(resultUnknown: boolean): void {
    if (resultUnknown === this.#resultUnknown) return;
    this.#resultUnknown = resultUnknown;
    this.#link.report({ type: "item", id: this.id, kind: "command", resultUnknown });
  }

  #end(status: EndStatus): void {
    if (this.#command === undefined) this.describe(this.#title, undefined);
    this.#detached = false;
    this.output.release();
    this.#setResultUnknown(status === "completed" && !this.output.hasExitCode && !this.#succeeded);
    this.#link.report({ type: "item.end", id: this.id, status, error: this.output.error });
  }
}
