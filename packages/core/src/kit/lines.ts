import { LIMITS } from "../model/limits.ts";

const LF = 0x0a;
const decoder = new TextDecoder();

/** Stands for a line that was past the size limit. */
export const TOO_LONG = Symbol("too long");
export type Line = string | typeof TOO_LONG;

export const TOO_LONG_REASON = `is over the limit of ${LIMITS.lineBytes / 2 ** 20} MiB, and was skipped.`;

/** Splits bytes on LF alone, so that any chunking gives the same lines. A line past the limit is not kept. */
export class LineSplitter {
  #pieces: Uint8Array[] = [];
  #bytes = 0;

  /** The lines that this chunk completes. A line that is too long is reported as soon as it is. */
  push(chunk: Uint8Array): Line[] {
    // A whole line could hide in a chunk larger than the limit.
    if (chunk.length > LIMITS.lineBytes) {
      return this.push(chunk.subarray(0, LIMITS.lineBytes)).concat(this.push(chunk.subarray(LIMITS.lineBytes)));
    }
    const first = chunk.indexOf(LF);
    if (first < 0) return this.#keep(chunk);
    const last = chunk.lastIndexOf(LF);
    const head = [...this.#keep(chunk.subarray(0, first)), ...this.#take()];
    const middle = first < last ? decoder.decode(chunk.subarray(first + 1, last)).split("\n") : [];
    return head.concat(middle, this.#keep(chunk.subarray(last + 1)));
  }

  /** A last line that has no line break. */
  end(): Line[] {
    return this.#bytes > 0 ? this.#take() : [];
  }

  #keep(bytes: Uint8Array): Line[] {
    const fitted = this.#bytes <= LIMITS.lineBytes;
    this.#bytes += bytes.length;
    if (this.#bytes <= LIMITS.lineBytes) {
      this.#pieces.push(bytes);
      return [];
    }
    this.#pieces = [];
    return fitted ? [TOO_LONG] : [];
  }

  #take(): Line[] {
    const lines = this.#bytes > LIMITS.lineBytes ? [] : [decoder.decode(this.#joined())];
    this.#pieces = [];
    this.#bytes = 0;
    return lines;
  }

  #joined(): Uint8Array {
    const joined = new Uint8Array(this.#bytes);
    let offset = 0;
    for (const piece of this.#pieces) {
      joined.set(piece, offset);
      offset += piece.length;
    }
    return joined;
  }
}

/** The lines of a stream, a chunk's worth at a time. */
export async function* linesOf(stream: AsyncIterable<Uint8Array>): AsyncGenerator<Line[]> {
  const splitter = new LineSplitter();
  for await (const chunk of stream) yield splitter.push(chunk);
  yield splitter.end();
}
