import { stripVTControlCharacters } from "node:util";
import type { SessionState } from "@turnwise/core";
import truncate from "cli-truncate";
import { createLogUpdate } from "log-update";
import wrap from "wrap-ansi";
import { LiveTree } from "./live-tree.ts";
import { type Line, type Look, lookOf } from "./tree.ts";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 80;

/** Keeps all that runs, and as many of the last lines as then fit. */
function fit(lines: Line[], height: number, look: Look): Line[] {
  if (lines.length <= height) return lines;
  let room = height - 1 - lines.filter((line) => line.running).length;
  const kept = lines.toReversed().filter((line) => line.running || room-- > 0);
  const note = { gutter: "", text: look.paint("dim", `⋮ ${lines.length - kept.length} lines not shown yet`) };
  return [note, ...kept.reverse().slice(0, Math.max(1, height - 1))];
}

/** The bottom of a terminal, redrawn in place: the live part of the tree, and below it what the person types. */
export class Screen {
  /** Gives the lines below the tree. */
  footer: (look: Look) => string[] = () => [];
  readonly #update: ReturnType<typeof createLogUpdate>;
  readonly #timer = setInterval(() => this.draw(), FRAME_MS);
  readonly #tree: LiveTree | undefined;
  readonly #unsubscribe: (() => void) | undefined;

  /** Without a state, only the footer is drawn. */
  constructor(
    private readonly stream: NodeJS.WriteStream,
    state?: SessionState,
  ) {
    this.#update = createLogUpdate(stream);
    this.#tree = state && new LiveTree(state);
    this.#unsubscribe = state?.subscribe((event) => this.#tree?.hear(event));
  }

  draw(): void {
    const spinner = SPINNER[Math.floor(performance.now() / FRAME_MS) % SPINNER.length] ?? "";
    const look = { ...lookOf(this.stream), spinner };
    this.#persist(this.#tree?.takeSettled(look) ?? []);
    const footer = this.footer(look).flatMap((line) => this.#wrap({ gutter: "", text: line }));
    const height = Math.max(2, (this.stream.rows || 24) - 1 - footer.length);
    const visible = fit(this.#tree?.live(look) ?? [], height, look);
    const rows = visible.flatMap((line) => this.#rows(line, height));
    const frame = [...fit(rows, height, look).map(({ text }) => text), ...footer];
    if (frame.length > 0) this.#update(frame.join("\n"));
    else this.#update.clear();
  }

  /** Prints text above the live part, for good. */
  print(text: string): void {
    this.#persist(text.split("\n").map((line) => ({ gutter: "", text: line })));
  }

  close(): void {
    clearInterval(this.#timer);
    this.#unsubscribe?.();
    this.#update.clear();
    this.#persist(this.#tree?.takeSettled(lookOf(this.stream), true) ?? []);
    this.#update.done();
  }

  get #width(): number {
    return Math.max(20, this.stream.columns || 80);
  }

  #persist(lines: Line[]): void {
    if (lines.length === 0) return;
    this.#update.clear();
    this.stream.write(`${lines.flatMap((line) => this.#wrap(line)).join("\n")}\n`);
  }

  /** A live line as rows. No more of it than could be seen is wrapped, since this is done for every frame. */
  #rows(line: Line, height: number): Line[] {
    const text = line.text.length > this.#width * height ? truncate(line.text, this.#width * height) : line.text;
    return this.#wrap({ ...line, text }).map((row, i) => ({ gutter: "", text: row, running: line.running && i === 0 }));
  }

  #wrap({ gutter, text }: Line): string[] {
    const plain = stripVTControlCharacters(gutter);
    const room = Math.max(10, this.#width - plain.length);
    if (text.length * 2 <= room) return [gutter + text];
    const hanging = lookOf(this.stream).paint("dim", plain.replace(/[^│]/g, " "));
    const rows = wrap(text, room, { hard: true, trim: false }).split("\n");
    return rows.map((row, i) => (i === 0 ? gutter + row : hanging + row.replace(/^ /, "")));
  }
}
