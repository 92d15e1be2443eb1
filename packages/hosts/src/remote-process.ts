import { Readable } from "node:stream";
import { TurnwiseError } from "@turnwise/core";
import type { Exit, HostProcess, ProcessSpec } from "@turnwise/core/adapter";
import { Link, type Route, runScript, type StreamName, settlesWithin } from "./link.ts";
import { newTag } from "./messages.ts";
import { controlScript, END_INPUT_COMMAND, inputCommand, startScript, treeFunctions } from "./scripts.ts";

/** Output that waits for its reader. Past this, the program waits. */
const BUFFERED_BYTES = 1024 * 1024;
/** While a program is being ended, its output is not held back, and what nobody reads past this is dropped. */
const CLOSING_BYTES = 16 * BUFFERED_BYTES;
/** Input goes one piece at a time, so that heartbeats pass between the pieces. */
const PIECE_CHARACTERS = 128 * 1024;
const BEATS_PER_SILENCE = 6;
/** How long the far side may take to end a tree and say so. */
const STOP_MS = 10_000;
/** How long a link may take to end by itself after that. */
const HANG_UP_MS = 1000;
/** How long a close waits for the attempt to end the tree over a new link. The attempt goes on after that. */
const NEW_LINK_MS = 3000;

function deferred<Value = void>(): { promise: Promise<Value>; resolve(value: Value): void; reject(e: Error): void } {
  let resolve: (value: Value) => void = () => {};
  let reject: (error: Error) => void = () => {};
  const promise = new Promise<Value>((...settle) => {
    [resolve, reject] = settle;
  });
  // Avoids an unhandled rejection before the caller awaits.
  promise.catch(() => {});
  return { promise, resolve, reject };
}

/** A program at the far end of a link of its own. `scripts.ts` has the other half. */
export class RemoteProcess implements HostProcess {
  readonly stdout = this.#output("stdout");
  readonly stderr = this.#output("stderr");
  readonly #tag = newTag();
  readonly #link: Link;
  readonly #pid = deferred<number | TurnwiseError>();
  readonly #exit = deferred<Exit>();
  readonly #stopped = deferred();
  readonly #stdoutBegun = deferred();
  readonly #stdoutEnded = deferred();
  /** The streams that carry the program's bytes at this moment. */
  readonly #open = new Set<StreamName>();
  #input = "";
  #inputState: "open" | "ending" | "ended" = "open";
  #pieceUnderWay = false;
  #heartbeat: NodeJS.Timeout | undefined;
  #silentBeats = 0;
  #lingering = false;
  #stopping = false;
  #treeEnded = false;
  #closing: Promise<void> | undefined;
  /** Set when the link has ended. It resolves when nothing more can be done to end the tree. */
  #finished: Promise<void> | undefined;

  constructor(
    private readonly route: Route,
    private readonly spec: ProcessSpec,
    private readonly onFinish: () => void,
    agentSocket?: string,
  ) {
    this.#link = new Link(route, this.#tag, startScript(this.#tag, spec, agentSocket), {
      bytes: (stream, bytes) => this.#onBytes(stream, bytes),
      message: (name, rest) => this.#onMessage(name, rest),
    });
  }

  /** The local command's id. The program's own would name a stranger on this machine. */
  get pid(): number | undefined {
    return this.#link.child.pid;
  }

  get exited(): Promise<Exit> {
    return this.#exit.promise;
  }

  /** Resolves once the program has been found, and lets it run. */
  async start(): Promise<void> {
    const link = this.#link;
    const answer = this.#pid.promise.then((pid) => (typeof pid === "number" ? this.#stdoutBegun.promise : undefined));
    await link.connected(answer);
    const pid = await this.#pid.promise;
    if (typeof pid !== "number") {
      link.end();
      throw pid;
    }
    link.send(controlScript(this.#tag, pid));
    const { silenceMs } = this.route;
    if (silenceMs !== undefined) {
      this.#heartbeat = setInterval(() => this.#beat(silenceMs), silenceMs / BEATS_PER_SILENCE).unref();
      this.#beat(silenceMs);
    }
    void link.ended.then((how) => this.#finish(link.withLastWords(how)));
    void Promise.all([this.exited, this.#stdoutEnded.promise]).then(
      () => this.#linger(),
      () => {},
    );
  }

  write(text: string): void {
    if (this.#inputState !== "open" || this.#lingering) return;
    this.#input += text;
    this.#sendInput();
  }

  endInput(): void {
    if (this.#inputState === "open") this.#inputState = "ending";
    this.#sendInput();
  }

  close(graceMs = 0): Promise<void> {
    this.#closing ??= this.#close(graceMs);
    return this.#closing;
  }

  /** Whether the program keeps this process alive. */
  hold(held: boolean): void {
    if (!this.#finished) this.#link.hold(held);
  }

  async #close(graceMs: number): Promise<void> {
    const link = this.#link;
    this.hold(true);
    if (graceMs > 0) {
      // The program's exit would orphan its children.
      link.send("members");
      this.endInput();
      await settlesWithin(graceMs, this.exited);
    }
    this.#inputState = "ended";
    this.#stopping = true;
    link.send("exit");
    link.child.stdout.resume();
    link.child.stderr.resume();
    const reported = Promise.all([this.#stopped.promise, this.exited, this.#stdoutEnded.promise]);
    if (await settlesWithin(STOP_MS, Promise.race([reported, link.ended]))) {
      link.child.stdin.end();
      await settlesWithin(HANG_UP_MS, link.ended);
    }
    const cause = `it did not confirm the end of the program within ${STOP_MS / 1000} s.`;
    await settlesWithin(NEW_LINK_MS, this.#finish(cause));
  }

  #output(stream: StreamName): Readable {
    const resume = (): void => void this.#link.child[stream].resume();
    return new Readable({ highWaterMark: BUFFERED_BYTES, read: resume }).once("close", resume);
  }

  #onBytes(stream: StreamName, bytes: Buffer): void {
    this.#silentBeats = 0;
    const output = this[stream];
    if (!this.#open.has(stream) || output.destroyed || output.readableLength > CLOSING_BYTES) return;
    if (!output.push(bytes) && !this.#stopping) this.#link.child[stream].pause();
  }

  #endOutput(stream: StreamName): void {
    if (this.#open.delete(stream)) this[stream].push(null);
    this.#link.child[stream].resume();
  }

  #onMessage(name: string, rest: string): void {
    this.#silentBeats = 0;
    const { command, cwd, env } = this.spec;
    switch (name) {
      case "no-folder":
        this.#pid.resolve(new TurnwiseError("invalid_argument", `There is no folder ${cwd} on ${this.route.name}.`));
        break;
      case "no-program": {
        const where = command.includes("/") || env.PATH === undefined ? "" : ` (PATH is ${env.PATH})`;
        const message = `There is no program "${command}" on ${this.route.name}${where}.`;
        this.#pid.resolve(new TurnwiseError("agent_not_found", message));
        break;
      }
      case "pid":
        this.#open.add("stderr");
        this.#pid.resolve(Number(rest));
        break;
      case "stdout":
        this.#open.add("stdout");
        this.#stdoutBegun.resolve();
        break;
      case "taken":
        this.#pieceUnderWay = false;
        this.#sendInput();
        break;
      case "stdout-end":
        this.#endOutput("stdout");
        this.#stdoutEnded.resolve();
        break;
      case "exit": {
        const [code, signal] = rest.split(" ");
        const cause = this.#link.withLastWords(`its shell failed with code ${code}.`);
        this.#pid.resolve(new TurnwiseError("unsupported", `Can't start a program on ${this.route.name}: ${cause}`));
        this.#endOutput("stderr");
        this.#exit.resolve(signal ? { code: null, signal: `SIG${signal}` } : { code: Number(code), signal: null });
        break;
      }
      case "stopped":
        this.#treeEnded = true;
        this.#stopped.resolve();
        break;
      case "silent":
        void this.#finish("no heartbeat from this process reached it in time, so it ended the program.");
    }
  }

  #sendInput(): void {
    if (this.#pieceUnderWay || this.#inputState === "ended") return;
    if (this.#input !== "") {
      const endsInPair = (this.#input.codePointAt(PIECE_CHARACTERS - 1) ?? 0) > 0xffff;
      const length = PIECE_CHARACTERS + Number(endsInPair);
      this.#link.send(inputCommand(this.#input.slice(0, length)));
      this.#input = this.#input.slice(length);
      this.#pieceUnderWay = true;
    } else if (this.#inputState === "ending") {
      this.#inputState = "ended";
      this.#link.send(END_INPUT_COMMAND);
    }
  }

  /** Silence is counted in beats, so that a stall of this process is not blamed on the link. */
  #beat(silenceMs: number): void {
    const { stdout, stderr } = this.#link.child;
    // An answer may be waiting behind output that nobody has read.
    if (stdout.isPaused() || stderr.isPaused()) this.#silentBeats = 0;
    if (++this.#silentBeats > BEATS_PER_SILENCE) {
      void this.#finish(`it was silent for ${silenceMs / 1000} s.`);
    } else if (!this.#stopping) {
      this.#link.send(`${this.#lingering ? "linger; " : ""}watch ${Math.ceil(silenceMs / 1000) + 1}`);
    }
  }

  /** The program has exited. Its link stays only while something that it started is there for `close` to end. */
  #linger(): void {
    this.#lingering = true;
    this.#input = "";
    if (this.#closing) return;
    this.#link.send("linger");
    this.hold(false);
  }

  /** Ends the link. `cause` is reported only if the program's end has not been. */
  #finish(cause: string): Promise<void> {
    if (this.#finished) return this.#finished;
    clearInterval(this.#heartbeat);
    this.#inputState = "ended";
    const lost = new TurnwiseError("host_unreachable", `Lost contact with ${this.route.name}: ${cause}`);
    this.#exit.reject(lost);
    // Stdout and the exit travel apart, and output that is cut short must not pass for all of it.
    if (this.#open.has("stdout") && !this.#open.has("stderr")) this.stdout.on("error", () => {}).destroy(lost);
    this.#endOutput("stdout");
    this.#endOutput("stderr");
    this.#link.end();
    this.#finished = (this.#treeEnded ? Promise.resolve() : this.#stopOverNewLink()).then(this.onFinish);
    return this.#finished;
  }

  /** The far side may not have been told of the loss. If this can't reach it either, its own timer ends the tree. */
  async #stopOverNewLink(): Promise<void> {
    const route = { ...this.route, connectTimeoutMs: STOP_MS };
    await runScript(route, newTag(), `${treeFunctions(this.#tag)}\nknown=\nstop`).catch(() => {});
  }
}
