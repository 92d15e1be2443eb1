import type { FactOf } from "../../contract/fact.ts";
import { EchoFilter } from "./echo.ts";
import { tailOf, Window } from "./tail.ts";

type Piece = Pick<FactOf<"output">, "mode" | "text" | "echo" | "truncated">;

/** The command whose output this is, and the place where that output is kept. */
export interface OutputTarget {
  command(): { command: string; cwd: string };
  current(): string;
  append(text: string, drop: number): void;
  replace(text: string): void;
}

/** Turns an agent's pieces of one output stream into the real, bounded output (rules 11, 12 and 14). */
export class ShellOutput {
  truncated = false;
  /** The length of the final stdout, once there is one. */
  #final: number | undefined;
  #started = false;
  /** The length of the last view, whose tail is what is kept. */
  #viewLength = 0;
  #filter: EchoFilter | undefined;
  /** The filter of the latest view, while all of that view may yet turn out to be an echo. */
  #doubtful: EchoFilter | undefined;
  #window: Window | undefined;

  constructor(
    private readonly target: OutputTarget,
    private readonly limit: number,
  ) {}

  push(piece: Piece): void {
    if (piece.mode === "final") this.#finish(piece);
    else if (this.#final !== undefined) return;
    else if (piece.mode === "view") this.#view(piece);
    else this.#stream(piece);
  }

  /** The command has ended, so what was held back as a possible echo is output after all. */
  flush(): void {
    if (!this.#started) this.#append(this.#filter?.push("", true) || this.#doubtful?.push("", true) || "");
    this.#doubtful = undefined;
    this.#window = undefined;
  }

  #stream({ text, echo, truncated }: Piece): void {
    const joined = typeof text === "string" ? text : text.join("");
    if (echo && !this.#started && !this.#filter) {
      const { command, cwd } = this.target.command();
      this.#filter = new EchoFilter(command, cwd);
    }
    this.#append(this.#filter && !this.#started ? this.#filter.push(joined) : joined);
    if (truncated) this.truncated = true;
  }

  #view(piece: Piece): void {
    const text = this.#withoutEcho(piece, false);
    // A view with nothing but the echo says nothing about output that came another way.
    if (text !== "") this.#set(text, piece.truncated);
  }

  #finish(piece: Piece): void {
    const text = this.#withoutEcho(piece, true);
    if (this.#final !== undefined && text.length <= this.#final) return;
    this.#final = text.length;
    this.#set(text, piece.truncated);
  }

  #withoutEcho({ text, echo }: Piece, last: boolean): string {
    const blocks = typeof text === "string" ? [text] : text;
    this.#doubtful = undefined;
    if (!echo) return blocks.join("");
    const { command, cwd } = this.target.command();
    // An echo that is a block of its own takes no line break with it.
    if (blocks.length > 1 && EchoFilter.isEcho(blocks[0] ?? "", command, cwd)) return blocks.slice(1).join("");
    this.#doubtful = new EchoFilter(command, cwd);
    return this.#doubtful.push(blocks.join(""), last);
  }

  #set(text: string, truncated = false): void {
    const kept = tailOf(text, this.limit);
    const current = this.target.current();
    this.#started = true;
    this.#window = undefined;
    this.truncated = truncated || kept.length < text.length;
    // A view that grows past the limit moves its tail along, and only what is new is sent.
    const overlap = kept.length - (text.length - this.#viewLength);
    this.#viewLength = text.length;
    // On a long text, this is many times quicker than `startsWith`.
    if (kept.slice(0, current.length) === current) {
      if (kept.length > current.length) this.target.append(kept.slice(current.length), 0);
    } else if (overlap > 0 && overlap < kept.length && current.slice(-overlap) === kept.slice(0, overlap)) {
      this.target.append(kept.slice(overlap), current.length - overlap);
    } else this.target.replace(kept);
  }

  #append(text: string): void {
    if (text === "") return;
    const kept = tailOf(text, this.limit);
    if (kept.length < text.length) {
      this.#set(kept, true);
      return;
    }
    if (!this.#window) {
      this.#window = new Window(this.limit);
      if (this.#started) this.#window.push(this.target.current());
    }
    this.#started = true;
    const drop = this.#window.push(text);
    if (drop > 0) this.truncated = true;
    this.target.append(text, drop);
  }
}
