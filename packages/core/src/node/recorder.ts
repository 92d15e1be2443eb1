import { closeSync, openSync, writeFileSync } from "node:fs";
import type { Frame } from "../contract/frame.ts";
import { messageOf, TurnwiseError } from "../model/errors.ts";
import type { RecordingHeader } from "../recording/format.ts";

/** Saves a session's frames, redacted. Each is on disk before the next, so a crash loses none. */
export class Recorder {
  #file: number | undefined;
  readonly #secrets: string[] = [];

  constructor(
    private readonly path: string,
    private readonly redact: (text: string) => string,
  ) {
    try {
      this.#file = openSync(path, "w", 0o600);
    } catch (cause) {
      throw new TurnwiseError("invalid_argument", `Can't record to ${path}: ${messageOf(cause)}`, { cause });
    }
  }

  /** Keeps a secret out of every later frame. */
  hide(secret: string): void {
    if (secret) this.#secrets.push(secret);
  }

  /** Says why, the one time that a write fails. The recording stops there. */
  write(entry: RecordingHeader | Frame): string | undefined {
    if (this.#file === undefined) return undefined;
    const line = JSON.stringify(entry, (_key, value: unknown) =>
      typeof value === "string"
        ? this.redact(this.#secrets.reduce((text, each) => text.replaceAll(each, "[redacted]"), value))
        : value,
    );
    try {
      writeFileSync(this.#file, `${line}\n`);
      return undefined;
    } catch (error) {
      this.close();
      return `The recording in ${this.path} stops here: ${messageOf(error)}`;
    }
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }
}
