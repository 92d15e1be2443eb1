import type { Signal } from "../contract/frame.ts";
import type { Host } from "../contract/host.ts";
import { type Line, LineSplitter, TOO_LONG, TOO_LONG_REASON } from "../kit/lines.ts";
import { QUIET_MS } from "../machine/feeds.ts";
import { messageOf } from "../model/errors.ts";
import { LIMITS } from "../model/limits.ts";
import { resolveInside } from "./paths.ts";

const POLL_MS = 40;
const READ_BYTES = 1024 * 1024;
/** The longest that files which keep growing can delay the exit. */
const FINISH_MS = 2000;

interface Tail {
  readonly path: string;
  readonly splitter: LineSplitter;
  real?: string;
  offset: number;
  /** Since when the file has had no new line, while a drain is under way. */
  silentSince?: number;
  /** It may not be read, or is read under another name. */
  off?: boolean;
}

/**
 * Follows an agent's files. It polls, which works on every host and for a file that is not there yet. A file rests
 * once it has been drained, and goes on from the same place if it is watched again.
 */
export class Tails {
  readonly #all = new Map<string, Tail>();
  readonly #active = new Set<Tail>();
  readonly #realPaths = new Set<string>();
  #timer: NodeJS.Timeout | undefined;
  #polling: Promise<void> | undefined;
  #finished = false;

  constructor(
    private readonly host: Host,
    private readonly folders: readonly string[],
    private readonly receive: (signal: Signal) => void,
  ) {}

  watch(path: string): void {
    const tail = this.#all.get(path) ?? { path, splitter: new LineSplitter(), offset: 0 };
    this.#all.set(path, tail);
    tail.silentSince = undefined;
    if (this.#active.has(tail) || this.#active.size < LIMITS.watchedFiles) this.#activate(tail);
    else this.#skip("limit_exceeded", `Over ${LIMITS.watchedFiles} files are watched, so ${path} is read at its end.`);
  }

  /** Answers with a `quiet` frame once the file has had no new line for a while. */
  drain(path: string): void {
    const tail = this.#all.get(path);
    if (!tail) return;
    tail.silentSince = performance.now();
    this.#activate(tail);
  }

  /** Reads every file to its end, and stops for good. */
  async finish(): Promise<void> {
    if (this.#finished) return;
    this.#finished = true;
    clearTimeout(this.#timer);
    await this.#polling;
    const deadline = performance.now() + FINISH_MS;
    for (const tail of this.#all.values()) {
      while ((await this.#read(tail)) && performance.now() < deadline);
      this.#deliver(tail, tail.splitter.end());
    }
  }

  #activate(tail: Tail): void {
    this.#active.add(tail);
    this.#schedule(0);
  }

  #schedule(delay: number): void {
    if (this.#finished || this.#timer || this.#active.size === 0) return;
    this.#timer = setTimeout(() => {
      this.#polling = this.#poll();
    }, delay);
  }

  async #poll(): Promise<void> {
    let more = false;
    for (const tail of [...this.#active]) {
      const began = performance.now();
      if (await this.#read(tail)) more = true;
      else if (tail.silentSince !== undefined && began - tail.silentSince >= QUIET_MS) {
        this.#active.delete(tail);
        this.receive({ ch: "quiet", path: tail.path });
      }
    }
    this.#timer = undefined;
    this.#schedule(more ? 0 : POLL_MS);
  }

  /** Reads once, and says whether there may be more already. */
  async #read(tail: Tail): Promise<boolean> {
    if (tail.off) return false;
    try {
      tail.real ??= await this.#find(tail);
      if (tail.real === undefined) return false;
      const bytes = await this.host.read(tail.real, tail.offset, READ_BYTES);
      if (bytes.length === 0) return false;
      if ((await this.host.realpath(tail.real)) !== tail.real) throw new Error("it was replaced by a link.");
      tail.offset += bytes.length;
      this.#deliver(tail, tail.splitter.push(bytes));
      return bytes.length === READ_BYTES;
    } catch (error) {
      tail.off = true;
      this.#skip("file_refused", `Can't follow ${tail.path}: ${messageOf(error)}`);
      return false;
    }
  }

  async #find(tail: Tail): Promise<string | undefined> {
    if ((await this.host.realpath(tail.path)) === undefined) return undefined;
    const real = await resolveInside(this.host, tail.path, this.folders);
    tail.off = this.#realPaths.has(real);
    this.#realPaths.add(real);
    return tail.off ? undefined : real;
  }

  #deliver(tail: Tail, lines: Line[]): void {
    if (lines.length > 0 && tail.silentSince !== undefined) tail.silentSince = performance.now();
    for (const line of lines) {
      if (line === TOO_LONG) this.#skip("limit_exceeded", `A line of ${tail.path} ${TOO_LONG_REASON}`);
      else this.receive({ ch: "file", path: tail.path, line });
    }
  }

  #skip(code: string, reason: string): void {
    this.receive({ ch: "skip", code, reason });
  }
}
