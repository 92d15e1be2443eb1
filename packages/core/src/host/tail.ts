import { QUIET_MS, type Signal } from "../contract/frame.ts";
import type { Host } from "../contract/host.ts";
import { type Line, LineSplitter, TOO_LONG, TOO_LONG_REASON } from "../kit/lines.ts";
import { messageOf, TurnwiseError } from "../model/errors.ts";
import { resolveInside } from "./paths.ts";
import { within } from "./within.ts";

const POLL_MS = 40;
const READ_BYTES = 1024 * 1024;
/** A read that takes longer counts as failed. The next one gets twice as long, for a link that is only slow. */
const READ_MS = 5000;
/** The longest pause before a failed read is tried again. */
const RETRY_MS = 2000;
/** Reads that fail for this long get a diagnostic, and stop holding up an item's end. They are still tried again. */
const PATIENCE_MS = 3000;
/** The longest that a file which keeps growing or failing can delay the exit, before its last read. */
const FINISH_MS = 2000;

/** What the files of one session share. */
export interface TailContext {
  readonly host: Host;
  readonly folders: readonly string[];
  /** The tail that reads each real path, so that a file with two names is read once. */
  readonly readers: Map<string, Tail>;
  receive(signal: Signal): void;
}

/** One followed file. It is streamed where the host can, and else polled. It never waits for another file. */
export class Tail {
  readonly #splitter = new LineSplitter();
  #real: string | undefined;
  #offset = 0;
  /** It may not be read, is read under another name, or has been read for the last time. */
  #off = false;
  #active = false;
  #running = false;
  /** Since when the file has had no new line, while a drain is under way. */
  #silentSince: number | undefined;
  #trouble: { since: number; reason: string; told: boolean } | undefined;
  #readMs = READ_MS;
  /** Ends the pause or the stream that the loop is in. */
  #wake: () => void = () => {};

  constructor(
    private readonly path: string,
    private readonly context: TailContext,
  ) {}

  /** Whether it is being followed or drained. */
  get active(): boolean {
    return this.#active;
  }

  watch(): void {
    this.#silentSince = undefined;
    this.#start();
  }

  /** Answers with a `quiet` frame once the file has had no new line for a while, and rests. */
  drain(): void {
    this.#silentSince = performance.now();
    this.#wake();
    this.#start();
  }

  /** Stops following. */
  stop(): void {
    this.#active = false;
    this.#wake();
  }

  /** Reads to the end, for the last time. */
  async finish(): Promise<void> {
    const deadline = performance.now() + FINISH_MS;
    for (let more = true; more; more &&= performance.now() < deadline) {
      more = (await this.#read(READ_MS)) || this.#trouble !== undefined;
      if (this.#trouble) await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
    this.#tellTrouble();
    this.#off = true;
    this.#deliver(this.#splitter.end());
  }

  #start(): void {
    this.#active = true;
    if (!this.#running) void this.#run();
  }

  async #run(): Promise<void> {
    this.#running = true;
    await this.#pause(0);
    while (this.#active) {
      const began = performance.now();
      if ((await this.#read(this.#readMs)) || !this.#active) continue;
      const failingMs = this.#trouble ? performance.now() - this.#trouble.since : 0;
      if (failingMs >= PATIENCE_MS) this.#tellTrouble();
      if (this.#silentSince === undefined) {
        if (!this.#trouble) await this.#stream();
      } else if (this.#trouble ? this.#trouble.told : began - this.#silentSince >= QUIET_MS) {
        this.#active = false;
        this.context.receive({ ch: "quiet", path: this.path });
      }
      if (this.#active) await this.#pause(Math.min(POLL_MS + failingMs, RETRY_MS));
    }
    this.#running = false;
  }

  #pause(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, ms);
      this.#wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  /** Reads once, and says whether there may be more already. */
  async #read(timeoutMs: number): Promise<boolean> {
    const since = performance.now();
    try {
      const reading = this.#readOnce();
      if (!(await within(timeoutMs, reading))) {
        this.#readMs = Math.min(timeoutMs * 2, 60_000);
        throw new Error(`a read got no answer within ${timeoutMs / 1000} s.`);
      }
      this.#trouble = undefined;
      return await reading;
    } catch (error) {
      if (error instanceof TurnwiseError && error.code === "invalid_argument") this.#refuse(error.message);
      else this.#trouble ??= { since, reason: messageOf(error), told: false };
      return false;
    }
  }

  async #readOnce(): Promise<boolean> {
    const real = await this.#find();
    if (real === undefined) return false;
    const offset = this.#offset;
    const bytes = await this.context.host.read(real, offset, READ_BYTES);
    if (bytes.length === 0) return false;
    await this.#checkUnchanged(real);
    this.#take(offset, bytes);
    return bytes.length === READ_BYTES;
  }

  /** Takes what the host streams, until a drain or a stop. After a failure, the next read finds out why. */
  async #stream(): Promise<void> {
    const { host, folders } = this.context;
    if (!host.follow || this.#off) return;
    const stop = new AbortController();
    const stopped = new Promise<void>((resolve) => {
      this.#wake = resolve;
    });
    const copy = async (): Promise<void> => {
      const path = this.#real ?? (await resolveInside(host, this.path, folders));
      if (stop.signal.aborted) return;
      const start = this.#offset;
      let offset = start;
      for await (const bytes of host.follow?.(path, start, stop.signal) ?? []) {
        if (offset === start) {
          // The file may have come since, as a link.
          if ((await this.#find()) !== path) return;
          await this.#checkUnchanged(path);
        }
        this.#take(offset, bytes);
        offset += bytes.length;
      }
    };
    // A host whose streams keep ending must not be asked for a new one at the rate of polling.
    const ended = copy()
      .catch(() => {})
      .then(() => stop.signal.aborted || within(RETRY_MS / 4, stopped));
    await Promise.race([ended, stopped]);
    stop.abort();
  }

  /** The file's real path, once it is there and may be read. */
  async #find(): Promise<string | undefined> {
    const { host, folders, readers } = this.context;
    if (this.#off) return undefined;
    if (this.#real !== undefined) return this.#real;
    if ((await host.realpath(this.path)) === undefined) return undefined;
    const real = await resolveInside(host, this.path, folders);
    if ((readers.get(real) ?? this) !== this) this.#off = true;
    else readers.set(real, this);
    this.#real = real;
    return this.#off ? undefined : real;
  }

  async #checkUnchanged(real: string): Promise<void> {
    if ((await this.context.host.realpath(real)) === real) return;
    throw new TurnwiseError("invalid_argument", "it was replaced by a link.");
  }

  /** A read that was given up can still answer, so bytes that have been taken may come again. */
  #take(offset: number, bytes: Uint8Array): void {
    const fresh = bytes.subarray(this.#offset - offset);
    if (this.#off || fresh.length === 0) return;
    this.#offset += fresh.length;
    this.#deliver(this.#splitter.push(fresh));
  }

  #deliver(lines: Line[]): void {
    const { path } = this;
    if (lines.length > 0 && this.#silentSince !== undefined) this.#silentSince = performance.now();
    for (const line of lines) {
      if (line === TOO_LONG) this.#skip("limit_exceeded", `A line of ${path} ${TOO_LONG_REASON}`);
      else this.context.receive({ ch: "file", path, line });
    }
  }

  #refuse(reason: string): void {
    if (!this.#off) this.#skip("file_refused", `Can't follow ${this.path}: ${reason}`);
    this.#off = true;
    this.#trouble = undefined;
  }

  #tellTrouble(): void {
    if (!this.#trouble || this.#trouble.told) return;
    this.#trouble.told = true;
    this.#skip("file_unreadable", `Can't read ${this.path}: ${this.#trouble.reason}`);
  }

  #skip(code: string, reason: string): void {
    this.context.receive({ ch: "skip", code, reason });
  }
}
