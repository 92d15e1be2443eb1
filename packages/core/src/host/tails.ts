import type { Signal } from "../contract/frame.ts";
import type { Host } from "../contract/host.ts";
import { LIMITS } from "../model/limits.ts";
import { Tail, type TailContext } from "./tail.ts";

/** Follows an agent's files. A file rests once it has been drained, and goes on from there if it is watched again. */
export class Tails {
  readonly #context: TailContext;
  readonly #all = new Map<string, Tail>();
  readonly #active = new Set<Tail>();
  #finishing: Promise<void> | undefined;

  constructor(host: Host, folders: readonly string[], receive: (signal: Signal) => void) {
    this.#context = { host, folders, receive, readers: new Map() };
  }

  watch(path: string): void {
    const tail = this.#all.get(path) ?? new Tail(path, this.#context);
    this.#all.set(path, tail);
    if (this.#finishing) return;
    for (const each of this.#active) if (!each.active) this.#active.delete(each);
    if (tail.active || this.#active.size < LIMITS.watchedFiles) {
      this.#active.add(tail);
      tail.watch();
    } else {
      const reason = `Over ${LIMITS.watchedFiles} files are watched, so ${path} is read at its end.`;
      this.#context.receive({ ch: "skip", code: "limit_exceeded", reason });
    }
  }

  /** Answers with a `quiet` frame once the file has had no new line for a while. */
  drain(path: string): void {
    if (!this.#finishing) this.#all.get(path)?.drain();
  }

  /** Reads every file to its end, and stops for good. */
  finish(): Promise<void> {
    this.#finishing ??= this.#finish();
    return this.#finishing;
  }

  async #finish(): Promise<void> {
    for (const tail of this.#all.values()) tail.stop();
    // A file's last lines can name more files, so the list may grow meanwhile.
    for (let done = 0; done < this.#all.size; ) {
      const batch = [...this.#all.values()].slice(done, done + LIMITS.watchedFiles);
      done += batch.length;
      await Promise.all(batch.map((tail) => tail.finish()));
    }
  }
}
