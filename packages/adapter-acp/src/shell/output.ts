import { fieldsOf } from "@turnwise/core/adapter";
import type { Link } from "../link.ts";
import { type Circumstances, readPreview, readResult, readTimed, unknownResult } from "./results.ts";
import {
  mayBeToolResult,
  type Reading,
  readDisplay,
  readStatusLine,
  readToolResult,
  readTrailer,
  unfenced,
} from "./wrappers.ts";

const SHOWN_LENGTH = 64;

/** One update of a command, as far as its output is concerned. */
export interface Report {
  /** The text blocks of the call's content, without those that describe the command. */
  texts: string[];
  rawOutput: unknown;
  ended: boolean;
  failed: boolean;
}

/**
 * Turns all that an agent says about one command into `output` and `exit` facts. A stdout field outranks a terminal's
 * stream, which outranks the call's content.
 */
export class ShellOutput {
  /** The call's title or first content was `$ <command>`, so its content and terminal may begin with that. */
  echoes = false;
  /** The call's content is what a terminal UI would display, and not plain output. */
  displayed = false;
  /** The command did not run, so whatever comes as its output is the agent's words about that. */
  refused = false;
  /** The tool's own record of the result, which outranks the rest. */
  recorded: Reading | undefined;
  background = false;
  /** The terminal showed a notice of the move to the background. All that follows there is the command's log. */
  noticed = false;
  stopped = false;
  error: string | undefined;
  hasExitCode = false;
  #hasOutput = false;
  readonly #link: Link;
  readonly #id: string;
  #exitCode: number | undefined;
  #shown = "";
  #pieces = 0;
  /** The terminal's only piece so far. An agent that can't stream sends its tool's result there, wrappers and all. */
  #lone: string | undefined;
  #held = false;
  #hasField = false;
  /** The end of the log, while it may be the line that says how the command ended. */
  #trailer = "";

  constructor(link: Link, id: string) {
    this.#link = link;
    this.#id = id;
  }

  /** Output from the agent's terminal: more of it, or all of it so far. */
  stream(text: string, mode: "append" | "view", truncated?: boolean): void {
    if (this.refused) {
      this.error ||= text;
      return;
    }
    if (this.noticed) {
      const log = mode === "append" ? this.#trailer + text : text;
      const { stdout } = readTrailer(log);
      this.#trailer = log.slice(stdout.length);
      this.#emit(mode, stdout, false, truncated);
      return;
    }
    if (mode === "view") {
      this.#pieces = 0;
      this.#held = false;
    }
    if (++this.#pieces === 1) {
      this.#lone = text;
      this.#held = mayBeToolResult(text);
      if (this.#held) return;
    } else if (this.#lone !== undefined) {
      this.release();
      this.#lone = undefined;
    }
    this.#emit(mode, text, this.echoes, truncated);
  }

  /** Output from a terminal that the host runs, which is exact. */
  hosted(text: string, truncated: boolean): void {
    this.#pieces = 2;
    this.#emit("view", text, false, truncated);
  }

  /** The terminal has exited. Tells whether the command ran to its own end, as far as its log says. */
  exited(code: number | undefined): boolean {
    this.#exitCode = code ?? this.#exitCode;
    this.hasExitCode ||= code !== undefined;
    if (code !== undefined) this.#link.report({ type: "exit", id: this.#id, code, source: "terminal" });
    const { exit, stopped } = readTrailer(this.#trailer);
    this.#apply({ exit }, "view", false);
    return this.noticed && !stopped;
  }

  /** Reports a piece that was held in case the end showed it to be a wrapper. */
  release(): void {
    if (this.#held && this.#lone !== undefined) this.#emit("view", this.#lone, this.echoes);
    this.#held = false;
  }

  /** Tells whether the command goes on in the background, as far as its terminal's only piece says so. */
  readNotice(): boolean {
    const reading = this.#held ? readToolResult(this.#lone ?? "", false, this.#exitCode) : undefined;
    if (!reading?.background) return false;
    if (reading.stdout) this.#emit("view", reading.stdout, this.echoes);
    this.noticed = true;
    this.#lone = undefined;
    this.#held = false;
    this.#pieces = 0;
    return true;
  }

  read({ texts, rawOutput, ended, failed }: Report): void {
    const known = { ended, failed, exitCode: this.#exitCode, shown: this.#shown };
    const result =
      ended && this.recorded && !failed ? this.recorded : rawOutput == null ? undefined : readResult(rawOutput, known);
    if (this.refused) {
      if (!ended) return;
      this.error =
        result?.error || this.error || result?.stdout || this.#lone || unfenced(texts.at(-1) ?? "") || undefined;
      this.#held = false;
      this.#emit("final", "", false);
      return;
    }
    if (ended && result?.background) this.readNotice();
    if (result) this.#apply(result, ended && !result.background ? "final" : "view", this.#link.options.stdoutEchoes);
    // A result that is only an error or a notice is repeated in the content.
    const repeated =
      result !== undefined && (result.background === true || (result.error && texts.at(-1) === result.error));
    if (result?.stdout !== undefined || result?.background) {
      this.#hasField = true;
      if (ended) this.#held = false;
    } else if (this.#pieces > 0) {
      if (ended) this.#endStream(known);
    } else if (texts.length > 0 && !repeated && !(this.#hasField && result)) this.#readContent(texts, rawOutput, known);
    if (ended) {
      const unread = this.#hasOutput || this.#hasField || texts.length > 0 ? undefined : unknownResult(rawOutput);
      if (unread) this.#emit("view", unread, false);
      this.#lone = undefined;
      this.recorded = undefined;
    }
  }

  #endStream({ failed, exitCode }: Circumstances): void {
    if (this.readNotice()) this.background = true;
    else if (this.#held) this.#apply(readToolResult(this.#lone ?? "", failed, exitCode), "view", this.echoes);
    this.#held = false;
  }

  #readContent(texts: string[], rawOutput: unknown, known: Circumstances): void {
    if (this.displayed) {
      this.#apply(readDisplay(texts.join(""), known.failed), "view", false);
      return;
    }
    const blocks = texts.map(unfenced);
    const [beforeLast, last = ""] = blocks.length > 1 ? blocks.slice(-2) : [undefined, blocks[0]];
    // Some agents add a trimmed copy of a block that has white space around it.
    if (this.echoes && beforeLast !== last && beforeLast?.trim() === last && blocks.length > 2) blocks.pop();
    const reading = this.#readBlock(blocks.pop() ?? "", rawOutput, known);
    this.#apply({ ...reading, stdout: undefined }, "view", false);
    if (reading.stdout === undefined) return;
    this.#emit(
      "view",
      blocks.length > 0 ? [...blocks, reading.stdout] : reading.stdout,
      this.echoes,
      reading.truncated,
    );
  }

  #readBlock(text: string, rawOutput: unknown, known: Circumstances): Reading {
    const details = fieldsOf(fieldsOf(rawOutput).details);
    if (details.wallTimeMs !== undefined && text.includes("\n\nWall time: ")) return readTimed(text, details, known);
    if (!known.ended) return readPreview(text);
    return readStatusLine(text) ?? readToolResult(text, known.failed, known.exitCode);
  }

  #apply(reading: Reading, mode: "view" | "final", echo: boolean | undefined): void {
    const id = this.#id;
    if (reading.stdout !== undefined) this.#emit(mode, reading.stdout, echo, reading.truncated);
    if (reading.stderr) this.#link.report({ type: "output", id, mode, text: reading.stderr, stderr: true });
    if (reading.exit) this.#link.report({ type: "exit", id, code: reading.exit.code, source: reading.exit.source });
    if (reading.exit) this.hasExitCode = true;
    if (reading.background) this.background = true;
    if (reading.stopped) this.stopped = true;
    if (reading.error) this.error = reading.error;
  }

  #emit(mode: "append" | "view" | "final", text: string | string[], echo?: boolean, truncated?: boolean): void {
    this.#hasOutput = true;
    if (mode !== "append") {
      const block = typeof text === "string" ? text : (text.at(-1) ?? "");
      this.#shown = echo && block.startsWith("$ ") ? "" : copyOfStart(block);
    }
    this.#link.report({ type: "output", id: this.#id, mode, text, echo, truncated });
  }
}

/** A slice would keep the whole text alive. */
function copyOfStart(text: string): string {
  return text.length <= SHOWN_LENGTH ? text : text.slice(0, SHOWN_LENGTH).split("").join("");
}
