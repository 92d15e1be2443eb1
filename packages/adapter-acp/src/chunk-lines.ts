import { fieldsOf, parseJson } from "@turnwise/core/adapter";
import type { Fields } from "./values.ts";

/** While lines keep missing, only one in this many is studied. */
const RETRY = 16;

function contentOf(message: unknown): Record<string, unknown> {
  return fieldsOf(fieldsOf(fieldsOf(fieldsOf(message).params).update).content);
}

/**
 * Most of a stream is the chunks of messages, and the lines of one message differ only in their text. Once one has been
 * parsed, the next needs two comparisons and the parse of one string, a fraction of the cost of the whole line.
 */
export class ChunkLines {
  #known: { head: string; tail: string; message: Fields; content: Record<string, unknown> } | undefined;
  #misses = 0;

  /** What `JSON.parse` would give, if the line is like the one that was learned. The next call changes the result. */
  read(line: string): Fields | undefined {
    if (!this.#known) return undefined;
    const { head, tail, message, content } = this.#known;
    const end = line.length - tail.length;
    if (line.slice(end) !== tail || line.slice(0, head.length) !== head) return undefined;
    const text = parseJson(line.slice(head.length, end));
    if (typeof text !== "string") return undefined;
    this.#misses = 0;
    content.text = text;
    return message;
  }

  /** Studies a chunk's line that `read` did not know. */
  learn(line: string, text: unknown): void {
    if (typeof text !== "string" || this.#misses++ % RETRY !== 0) return;
    const literal = JSON.stringify(text);
    const start = line.lastIndexOf(literal);
    if (start < 0) return;
    const head = line.slice(0, start);
    const tail = line.slice(start + literal.length);
    // The same characters may stand elsewhere in the line. Putting others there shows whether this is the text's place.
    const other = text === "a" ? "b" : "a";
    const message = fieldsOf(parseJson(`${head}"${other}"${tail}`));
    const content = contentOf(message);
    if (content.text === other) this.#known = { head, tail, message, content };
  }
}
