import { createInterface, type Interface } from "node:readline";
import { Writable } from "node:stream";
import type { Session } from "@turnwise/core";
import { RequestForm } from "./request-form.ts";
import type { Screen } from "./screen.ts";
import { oneLine, printable } from "./text.ts";
import type { Look } from "./tree.ts";

/** What the keys mean to the run. */
export interface KeyActions {
  /** Without it, only requests are answered. */
  prompt?: (text: string) => void;
  /** Ctrl-C. */
  interrupt(): void;
  /** Ctrl-D. */
  end(): void;
}

/** The line that a person types under the tree. It answers the first pending request, or else is a prompt. */
export class Keyboard {
  readonly #history: string[] = [];
  // Readline does the editing, and the screen draws the result as a part of each frame.
  readonly #readline: Interface = createInterface({
    input: process.stdin,
    output: new Writable({ write: (_chunk, _encoding, done) => done() }),
    terminal: true,
    history: this.#history,
  });
  readonly #redraw = (): void => this.screen.draw();
  #form: RequestForm | undefined;
  #open = true;

  constructor(
    private readonly session: Session,
    private readonly screen: Screen,
    private readonly actions: KeyActions,
  ) {
    screen.footer = (look) => this.#footer(look);
    process.stdin.on("keypress", this.#redraw);
    this.#readline.on("line", (line) => this.#submit(line));
    this.#readline.on("SIGINT", actions.interrupt);
    this.#readline.on("close", () => {
      if (this.#open) actions.end();
      this.close();
    });
  }

  close(): void {
    if (!this.#open) return;
    this.#open = false;
    this.screen.footer = () => [];
    process.stdin.off("keypress", this.#redraw);
    this.#readline.close();
  }

  #footer({ paint }: Look): string[] {
    const { requests, queue, idle } = this.session.state;
    const [request] = requests;
    if (request?.id !== this.#form?.request.id) {
      this.#form = request && new RequestForm(request);
      if (this.#form?.preface.length) this.screen.print(this.#form.preface.join("\n"));
    }
    const queued = queue.map(({ parts }) =>
      paint("dim", `  queued: ${oneLine(parts.map((part) => ("text" in part ? part.text : "")).join(" "), 60)}`),
    );
    if (!this.#form && !this.actions.prompt) return [];
    const { cursor } = this.#readline;
    const line = this.#form?.isSecret ? "•".repeat(this.#readline.line.length) : this.#readline.line;
    const typed = `${printable(line.slice(0, cursor))}${paint("cyan", "▏")}${printable(line.slice(cursor))}`;
    const hint =
      line || this.#form ? "" : idle ? "Type a prompt. Ctrl-D ends." : "Enter queues a prompt. Ctrl-C interrupts.";
    const asked = this.#form?.lines().map((text, i) => (i === 0 ? paint("yellow", text) : text)) ?? [];
    return [...queued, ...asked, `${paint("cyan", "›")} ${typed}${paint("dim", hint)}`];
  }

  #submit(line: string): void {
    const form = this.#form;
    if (!form) {
      if (line.trim() !== "") this.actions.prompt?.(line);
      return;
    }
    if (form.isSecret) this.#history.length = 0;
    const answer = form.submit(line);
    if (!answer) return;
    this.session.answer(form.request.id, answer).catch((error: Error) => {
      this.#form = undefined;
      this.screen.print(`turnwise: ${oneLine(error.message, 500)}`);
    });
  }
}
