import { fieldsOf, parseJson, sameJson } from "../model/json.ts";

/** How many messages may stream at once, as with subagents, and each keep its template. */
const TEMPLATES = 8;
/** While no template matches, only one line in this many is studied. */
const STUDY_EVERY = 16;
/** The bound keeps the pattern's stack small. A text with more escapes gets the plain parse. */
const STRING = /"[^"\\]*(?:\\.[^"\\]*){0,1000}"/y;
const SCALAR = /"[\w .:+-]*"|-?(?:0|[1-9]\d*)(?:\.\d+)?|null|true|false/y;

/** A line as fixed pieces, with a gap for a value between each two. */
interface Template<Value> {
  pieces: string[];
  /** The gap after this piece holds the text. */
  textGap: number;
  /** The line goes on after the last piece, with fields that are left unread. */
  openEnded: boolean;
  value: Value;
}

/** The fields that may differ between two deltas of one message, beside the text. Name none that the adapter reads. */
export interface DeltaLinesOptions {
  /** Fields with a number or a plain word, such as a time or a UUID. */
  varying?: readonly string[];
  /** Large fields at the end of the line, such as a copy of the whole message. They are skipped, unchecked. */
  trailing?: readonly string[];
}

function textAt(message: unknown, path: readonly string[]): unknown {
  return path.reduce((value, key) => fieldsOf(value)[key], message);
}

/** Another field may have the text's name. Putting other texts between `head` and `rest` shows if this is its place. */
function isTextAt(head: string, rest: string, path: readonly string[]): boolean {
  return ["a", "b"].every((probe) => textAt(parseJson(`${head}"${probe}"${rest}`), path) === probe);
}

function fieldPattern(names: readonly string[], value: string): RegExp | undefined {
  const keys = names.map((name) => JSON.stringify(name).replace(/\W/g, "\\$&"));
  return keys.length > 0 ? new RegExp(`([{,] ?(?:${keys.join("|")}): ?)${value}`, "g") : undefined;
}

/**
 * The fast path for deltas. Most of a stream is lines that differ from the one before only in their text, so once one
 * has been parsed, the next needs a few comparisons and the parse of one string. The shape is learned from the lines
 * themselves: one that differs in any other way, its key order too, is left to the plain parse.
 */
export class DeltaLines<Value> {
  readonly #varying: RegExp | undefined;
  readonly #trailing: RegExp | undefined;
  readonly #trailingNames: ReadonlySet<string>;
  #templates: Template<Value>[] = [];
  #misses = 0;

  constructor({ varying = [], trailing = [] }: DeltaLinesOptions = {}) {
    this.#varying = fieldPattern(varying, `(?:${SCALAR.source})(?=[,}])`);
    this.#trailing = fieldPattern(trailing, "");
    this.#trailingNames = new Set(trailing);
  }

  /** The text of a line that is like a learned one, with that one's value. Parse any other line yourself. */
  read(line: string): { text: string; value: Value } | undefined {
    for (const template of this.#templates) {
      const text = match(template, line);
      if (text === undefined) continue;
      this.#misses = 0;
      return { text, value: template.value };
    }
    return undefined;
  }

  /**
   * Studies a delta's line that `read` did not know. `path` leads to its text, and `value` is what `read` will give for
   * lines like it, such as the message's id.
   */
  learn(line: string, path: readonly string[], value: Value): void {
    if (this.#misses++ % STUDY_EVERY !== 0) return;
    const template = this.#templateOf(line, path, value);
    if (template) this.#templates = [template, ...this.#templates.slice(0, TEMPLATES - 1)];
  }

  /** Forgets all lines, for when their values are out of date. */
  forget(): void {
    this.#templates = [];
    this.#misses = 0;
  }

  #templateOf(line: string, path: readonly string[], value: Value): Template<Value> | undefined {
    const key = `${JSON.stringify(path.at(-1))}:`;
    const keyAt = line.indexOf(key);
    if (keyAt < 0) return undefined;
    const start = line.indexOf('"', keyAt + key.length);
    STRING.lastIndex = start;
    if (!STRING.test(line)) return undefined;
    const head = line.slice(0, start);
    const rest = line.slice(STRING.lastIndex);
    const name = key.slice(0, -1);
    const isOnly = line.indexOf(name) === keyAt && !rest.includes(name) && !head.includes("\\") && !rest.includes("\\");
    if (!(isOnly && start === keyAt + key.length) && !isTextAt(head, rest, path)) return undefined;
    const shortened = this.#withoutTrailing(`${head}""`, rest, path.length);
    const before = this.#split(head);
    const pieces = [...before, ...this.#split(shortened ?? rest)];
    return { pieces, textGap: before.length - 1, openEnded: shortened !== undefined, value };
  }

  /** The part of `rest` up to the value of the first trailing field, if only trailing fields follow from there. */
  #withoutTrailing(head: string, rest: string, depth: number): string | undefined {
    const [found] = this.#trailing ? rest.matchAll(this.#trailing) : [];
    if (!found) return undefined;
    const needed: unknown = JSON.parse(head + rest, (key, each) => (this.#trailingNames.has(key) ? undefined : each));
    for (let braces = 1; braces <= depth; braces++) {
      const closed = parseJson(head + rest.slice(0, found.index) + "}".repeat(braces));
      if (sameJson(closed, needed)) return rest.slice(0, found.index + found[0].length);
    }
    return undefined;
  }

  #split(text: string): string[] {
    const pieces: string[] = [];
    let at = 0;
    for (let found = this.#varying?.exec(text); found; found = this.#varying?.exec(text)) {
      pieces.push(text.slice(at, found.index + (found[1] as string).length));
      at = found.index + found[0].length;
    }
    pieces.push(text.slice(at));
    return pieces;
  }
}

function match({ pieces, textGap, openEnded }: Template<unknown>, line: string): string | undefined {
  let at = 0;
  let literal = "";
  for (let i = 0; ; i++) {
    const piece = pieces[i] as string;
    if (line.slice(at, at + piece.length) !== piece) return undefined;
    at += piece.length;
    if (i === pieces.length - 1) break;
    const gap = i === textGap ? STRING : SCALAR;
    gap.lastIndex = at;
    if (!gap.test(line)) return undefined;
    if (i === textGap) literal = line.slice(at, gap.lastIndex);
    at = gap.lastIndex;
  }
  if (openEnded ? !line.endsWith("}") : at !== line.length) return undefined;
  // Parsing also copies the text, which would otherwise keep the whole chunk that it was read in alive.
  return parseJson(literal) as string | undefined;
}
