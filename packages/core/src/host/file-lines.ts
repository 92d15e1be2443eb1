import { createReadStream } from "node:fs";
import { type Line, linesOf } from "../kit/lines.ts";
import { messageOf, TurnwiseError } from "../model/errors.ts";

/** A file's lines, a chunk's worth at a time. Rejects with `not_found` or `invalid_argument`. */
export async function* fileLines(
  path: string,
  decompress = (bytes: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> => bytes,
): AsyncGenerator<Line[]> {
  try {
    yield* linesOf(decompress(createReadStream(path)));
  } catch (cause) {
    const missing = (cause as NodeJS.ErrnoException).code === "ENOENT";
    const message = missing ? `There is no file ${path}.` : `Can't read ${path}: ${messageOf(cause)}`;
    throw new TurnwiseError(missing ? "not_found" : "invalid_argument", message, { cause });
  }
}
