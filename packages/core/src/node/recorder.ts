import { closeSync, fstatSync, ftruncateSync, openSync, writeSync } from "node:fs";
import type { Frame } from "../contract/frame.ts";
import type { Environment } from "../contract/host.ts";
import { messageOf, TurnwiseError } from "../model/errors.ts";
import type { AgentOptions } from "../model/options.ts";
import type { RecordingHeader } from "../recording/format.ts";
import { type Entry, FrameRedactor } from "../recording/frame-redactor.ts";
import { createRedactor, type Redactor } from "../recording/redact.ts";

/**
 * Saves a session's frames, redacted. Each is on disk before the next, so a crash loses none. Where a frame completes a
 * secret that earlier ones began, the end of the file is written again.
 */
export class Recorder {
  readonly #redactor: Redactor;
  readonly #frames: FrameRedactor;
  readonly #offsets = new WeakMap<Entry, number>();
  /** A pipe or a terminal can't be written again. */
  readonly #seekable: boolean;
  #file: number | undefined;
  #size = 0;

  constructor(
    private readonly path: string,
    env: Environment,
    options: AgentOptions,
    homes: string[],
  ) {
    this.#redactor = createRedactor(env, options, homes);
    this.#frames = new FrameRedactor(this.#redactor);
    try {
      this.#file = openSync(path, "w", 0o600);
      this.#seekable = fstatSync(this.#file).isFile();
    } catch (cause) {
      throw new TurnwiseError("invalid_argument", `Can't record to ${path}: ${messageOf(cause)}`, { cause });
    }
  }

  /** Keeps a secret out of every later frame. */
  hide(secret: string): void {
    this.#redactor.hide(secret);
  }

  /** The same for the variables whose names mark them as secret. */
  hideEnvironment(env: Environment): void {
    this.#redactor.hideEnvironment(env);
  }

  /** Never throws. Says why, the one time that a write fails, and the recording stops there. */
  write(frame: RecordingHeader | Frame): string | undefined {
    if (this.#file === undefined) return undefined;
    try {
      const entries = this.#frames.push(frame);
      this.#save(this.#file, this.#seekable ? entries : entries.slice(-1));
      return undefined;
    } catch (error) {
      this.close();
      return `The recording in ${this.path} stops here: ${messageOf(error)}`;
    }
  }

  close(): void {
    const file = this.#file;
    this.#file = undefined;
    try {
      if (file !== undefined) closeSync(file);
    } catch {
      // Every frame has been written or reported, and the session's close must go on.
    }
  }

  #save(file: number, entries: Entry[]): void {
    const start = this.#offsets.get(entries[0] as Entry) ?? this.#size;
    const bytes = Buffer.from(entries.map(({ json }) => `${json}\n`).join(""));
    for (let done = 0; done < bytes.length; ) {
      done += writeSync(file, bytes, done, bytes.length - done, this.#seekable ? start + done : null);
    }
    if (start + bytes.length < this.#size) ftruncateSync(file, start + bytes.length);
    this.#size = start;
    for (const entry of entries) {
      this.#offsets.set(entry, this.#size);
      this.#size += Buffer.byteLength(entry.json) + 1;
    }
  }
}
