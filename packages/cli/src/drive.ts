/** Takes an open session through one prompt or a conversation, and says how that went. */
import { type PromptPart, type Request, type Session, type Turn, TurnwiseError } from "@turnwise/core";
import { EXIT, exitCodeOf } from "./exit.ts";
import type { DriveFlags } from "./flags.ts";
import { onSignal } from "./signals.ts";
import { Keyboard } from "./view/keyboard.ts";
import { type Watch, watch } from "./view/output.ts";
import { oneLine, printable } from "./view/text.ts";

class Run {
  readonly #earlierTurns: number;
  #keyboard: Keyboard | undefined;
  #stopping = false;
  #stopped = false;
  #canAsk = false;

  constructor(
    private readonly session: Session,
    private readonly view: Watch,
    private readonly flags: DriveFlags,
  ) {
    this.#earlierTurns = session.state.thread()?.turns.length ?? 0;
  }

  async run(parts: PromptPart[] | undefined): Promise<void> {
    const { session, flags } = this;
    const ended = new Promise<void>((resolve) => {
      this.#listen(parts === undefined, resolve);
      session.subscribe((event) => {
        if (event.type === "request.opened") this.#settle(event.request);
        if (event.type === "turn.ended") this.#stopping = false;
        if (event.type === "session.closed") resolve();
      });
    });
    const stopListening = onSignal((signal) => (signal === "SIGINT" ? this.#interrupt(true) : this.#quit()));
    try {
      await (parts ? session.prompt(parts).catch((error) => this.#stopped || Promise.reject(error)) : ended);
      if (flags.wait !== false && !this.#stopped) await session.idle();
    } finally {
      this.#keyboard?.close();
      await session.close();
      stopListening();
    }
  }

  exitCode(conversation: boolean): number {
    const { state } = this.session;
    if (this.#stopped) return EXIT.interrupted;
    if (state.error) return exitCodeOf(state.error.code);
    const turns: Turn[] = state.thread()?.turns.slice(this.#earlierTurns) ?? [];
    const failed = conversation
      ? turns.at(-1)?.status === "failed"
      : turns.some(({ status, origin }) => status === "failed" || (origin === "user" && status !== "completed"));
    return failed ? EXIT.failedTurn : EXIT.success;
  }

  #listen(conversation: boolean, end: () => void): void {
    const { session, view } = this;
    if (!view.screen || !process.stdin.isTTY) return;
    this.#canAsk = true;
    this.#keyboard = new Keyboard(session, view.screen, {
      prompt: conversation ? (text) => void session.prompt(text).catch((error) => this.#tell(error)) : undefined,
      interrupt: () => this.#interrupt(!conversation),
      end: () => {
        this.#canAsk = false;
        for (const request of session.state.requests) this.#settle(request);
        end();
      },
    });
  }

  /** Answers a request that nobody will be asked about. */
  #settle(request: Request): void {
    const { approve = "ask" } = this.flags;
    const policy = request.kind === "approval" ? approve : "ask";
    if (policy === "ask" && this.#canAsk) return;
    const option = request.options.find(({ kind }) => kind === (policy === "allow" ? "allow" : "deny"));
    if (policy === "ask") {
      const how = request.kind === "approval" ? " Add --approve allow to allow everything." : "";
      this.view.note(`turnwise: declined, with no terminal to ask at: ${oneLine(request.title)}${how && "."}${how}`);
    }
    const answered = option ? this.session.answer(request.id, { optionId: option.id }) : this.session.interrupt();
    answered.catch((error) => this.#tell(error));
  }

  /** The first Ctrl-C stops the turn. With no turn to stop, or a second time, it ends the run. */
  #interrupt(final: boolean): void {
    const running = this.session.state.thread()?.turns.at(-1)?.status === "running";
    if (!running || this.#stopping) {
      this.#quit();
      return;
    }
    this.#stopping = true;
    this.#stopped ||= final;
    this.session.interrupt().catch(() => this.#quit());
  }

  #quit(): void {
    this.#stopped = true;
    void this.session.close();
  }

  #tell(error: unknown): void {
    if (this.session.state.status === "closed") return;
    this.view.note(`turnwise: ${oneLine(error instanceof TurnwiseError ? error.message : String(error), 500)}`);
  }
}

/** Closes the session when it is done, and gives the exit code. */
export async function drive(session: Session, parts: PromptPart[] | undefined, flags: DriveFlags): Promise<number> {
  const view = await watch(session.state, flags);
  const run = new Run(session, view, flags);
  try {
    await run.run(parts);
  } finally {
    view.close();
  }
  const { error } = session.state;
  const failure = error ?? (flags.json || flags.events ? session.state.thread()?.turns.at(-1)?.error : undefined);
  if (failure) process.stderr.write(`turnwise: ${printable(failure.message)}\n`);
  return run.exitCode(parts === undefined);
}
