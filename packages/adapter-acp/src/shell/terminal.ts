import { LIMITS, TurnwiseError } from "@turnwise/core";
import { fieldsOf, stringOf } from "@turnwise/core/adapter";
import { ByThread, type Thread } from "../thread.ts";
import type { Fields } from "../values.ts";
import type { TerminalUpdate } from "../wire.ts";
import type { ShellOutput } from "./output.ts";
import { terminalExitCode } from "./results.ts";

/** How much is kept of a terminal that no call has claimed yet, in UTF-16 units. */
const BACKLOG = 4 * LIMITS.outputBytes;

function bytesOf(base64: string): Uint8Array {
  let binary: string;
  try {
    binary = atob(base64);
  } catch {
    throw new TurnwiseError("malformed_message", "a terminal's data is not base64");
  }
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

/** The command that a terminal runs. */
export interface TerminalOwner {
  readonly output: ShellOutput;
  describe(command: string | undefined, cwd: string | undefined): void;
  listed(): void;
  exited(code: number | undefined): void;
}

/** A terminal of the agent's (version 2) or of the host's (version 1). Its news can precede the call that shows it. */
export class Terminal {
  readonly id: string;
  /** The agent has listed it as background work. */
  listed = false;
  cancellable = false;
  /** The host has asked the agent to end it. */
  stopped = false;
  #item: TerminalOwner | undefined;
  #decoder: TextDecoder | undefined;
  #command: string | undefined;
  #cwd: string | undefined;
  #backlog: { text: string; truncated: boolean; hosted: boolean } | undefined;
  #exit: { code: number | undefined } | undefined;

  constructor(id: string) {
    this.id = id;
  }

  /** The agent's terminal has not exited yet, although its call may have ended. */
  get running(): boolean {
    return this.#exit === undefined;
  }

  attach(item: TerminalOwner): void {
    if (this.#item) return;
    this.#item = item;
    item.describe(this.#command, this.#cwd);
    const backlog = this.#backlog;
    this.#backlog = undefined;
    if (backlog?.hosted) item.output.hosted(backlog.text, backlog.truncated);
    else if (backlog) item.output.stream(backlog.text, "view", backlog.truncated);
    if (this.listed) item.listed();
    if (this.#exit) item.exited(this.#exit.code);
  }

  update({ command, cwd, output, exitStatus, capabilities }: TerminalUpdate): void {
    this.#command = command ?? this.#command;
    this.#cwd = cwd ?? this.#cwd;
    if (command || cwd) this.#item?.describe(this.#command, this.#cwd);
    if (capabilities !== undefined) this.cancellable = Boolean(fieldsOf(capabilities).cancel);
    if (output) {
      this.#decoder = undefined;
      this.#write(this.#decode(output.data), "view");
    }
    if (!exitStatus) return;
    const rest = this.#decoder?.decode();
    this.#decoder = undefined;
    if (rest) this.#write(rest, "append");
    this.#exited(exitStatus);
  }

  append(base64: string): void {
    this.#write(this.#decode(base64), "append");
  }

  list(): void {
    if (this.listed) return;
    this.listed = true;
    this.#item?.listed();
  }

  /** The host's own answer to `terminal/output` or `terminal/wait_for_exit`. */
  answered(result: Fields): void {
    const text = stringOf(result.output);
    const truncated = result.truncated === true;
    if (text === undefined) this.#exited(result);
    else if (this.#item) this.#item.output.hosted(text, truncated);
    else this.#backlog = { text, truncated, hosted: true };
    if (result.exitStatus) this.#exited(fieldsOf(result.exitStatus));
  }

  #exited(status: Fields): void {
    this.#exit = { code: terminalExitCode(status) };
    this.#item?.exited(this.#exit.code);
  }

  /** A chunk can end inside a character. */
  #decode(base64: string): string {
    this.#decoder ??= new TextDecoder("utf-8", { ignoreBOM: true });
    return this.#decoder.decode(bytesOf(base64), { stream: true });
  }

  #write(text: string, mode: "append" | "view"): void {
    if (this.#item) {
      this.#item.output.stream(text, mode);
      return;
    }
    if (!this.#backlog || mode === "view") this.#backlog = { text: "", truncated: false, hosted: false };
    const backlog = this.#backlog;
    backlog.text += text;
    if (backlog.text.length <= 2 * BACKLOG) return;
    backlog.text = backlog.text.slice(-BACKLOG).replace(/^[\udc00-\udfff]/, "");
    backlog.truncated = true;
  }
}

/** Every terminal that the agent has named. */
export class Terminals {
  readonly #terminals = new ByThread<Terminal>();

  of(session: Thread, id: string): Terminal {
    return this.#terminals.get(session, id) ?? this.#terminals.set(session, id, new Terminal(id));
  }
}
