/** Takes an open session through one prompt or a conversation, and says how that went. */
import { type Request, type Session, type Turn, TurnwiseError } from "@turnwise/core";
import { EXIT, exitCodeOfRun } from "./exit.ts";
import type { DriveFlags } from "./flags.ts";
import type { RunPrompt } from "./inputs.ts";
import { onSignal } from "./signals.ts";
import { Keyboard } from "./view/keyboard.ts";
import { isForPrograms, printJson, type Watch, watch } from "./view/output.ts";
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

  async run(prompt: RunPrompt | undefined): Promise<void> {
    const { session, flags } = this;
    const ended = new Promise<void>((resolve) => {
      this.#listen(prompt === undefined, resolve);
      session.subscribe((event) => {
        if (event.type === "request.opened") this.#answer(event.request);
        if (event.type === "turn.ended") this.#stopping = false;
        if (event.type === "session.closed") resolve();
      });
    });
    const stopListening = onSignal((signal) => (signal === "SIGINT" ? this.#interrupt(true) : this.#quit()));
    try {
      await (prompt ? this.#send(prompt) : ended);
      if (flags.wait !== false && !this.#stopped) await session.idle();
    } finally {
      this.#keyboard?.close();
      await session.close();
      stopListening();
    }
  }

  /** The turns of this run. */
  get turns(): Turn[] {
    return this.session.state.thread()?.turns.slice(this.#earlierTurns) ?? [];
  }

  exitCode(conversation: boolean): number {
    if (this.#stopped) return EXIT.interrupted;
    // In a conversation the person has seen how each turn went, and may have interrupted some.
    const turns = conversation ? this.turns.slice(-1).filter(({ status }) => status === "failed") : this.turns;
    return exitCodeOfRun(this.session.state, turns);
  }

  async #send({ parts, output }: RunPrompt): Promise<void> {
    try {
      await this.session.prompt(parts, { output });
    } catch (error) {
      const isLate = this.exitCode(false) === EXIT.timedOut;
      if (isLate) this.#tell(error);
      else if (!this.#stopped) throw error;
    }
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
        for (const request of session.state.requests) this.#answer(request);
        end();
      },
    });
  }

  /** Answers a request that nobody will be asked about. */
  #answer(request: Request): void {
    const { approve = "ask" } = this.flags;
    const isRoutine = request.kind === "approval" && !(request.needsPerson && approve === "allow");
    const policy = isRoutine ? approve : "ask";
    if (policy === "ask" && this.#canAsk) return;
    const option = request.options.find(({ kind }) => kind === (policy === "allow" ? "allow" : "deny"));
    if (policy === "ask") {
      const how =
        request.kind === "approval" && !request.needsPerson ? " Add --approve allow to allow everything." : "";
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

/** What `--print` and `--schema` ask for. */
export function printAnswer(turns: Turn[], { json, events, print, schema }: DriveFlags): void {
  const typed = turns.find((turn) => turn.output !== undefined);
  const text = turns.at(-1)?.text;
  if (typed && !json && !events) printJson(typed.output);
  else if (text && print && schema === undefined) process.stdout.write(`${printable(text).trimEnd()}\n`);
}

/** Closes the session when it is done, and gives the exit code. */
export async function drive(session: Session, prompt: RunPrompt | undefined, flags: DriveFlags): Promise<number> {
  const view = await watch(session.state, flags);
  const run = new Run(session, view, flags);
  const { agent, auth } = session.state.info;
  if (auth?.loggedIn === false) view.note(`turnwise: ${oneLine(`${agent} is not logged in. ${auth.hint ?? ""}`, 500)}`);
  try {
    await run.run(prompt);
  } finally {
    view.close();
  }
  printAnswer(run.turns, flags);
  const failure =
    session.state.error ?? (isForPrograms(flags) ? run.turns.findLast(({ error }) => error)?.error : undefined);
  if (failure) process.stderr.write(`turnwise: ${printable(failure.message)}\n`);
  return run.exitCode(prompt === undefined);
}
