/**
 * Recognizes a leading `$ <command>` (rule 12). The echo is a list of tokens, each with the spellings that agents use
 * for it: a line break as LF or CRLF, a word as it is or as a path resolved against the working directory.
 */
const SEPARATORS = /([\s"'`=<>|;&()])/;
const ABSOLUTE = /^(?:[/\\]|[A-Za-z]:[/\\])/;
const LINE_BREAK = ["\r\n", "\n"];
const OPTIONAL_LINE_BREAK = [...LINE_BREAK, ""];

function resolve(cwd: string, word: string): string {
  const separator = cwd.includes("\\") ? "\\" : "/";
  const segments = cwd.replace(/[/\\]+$/, "").split(separator);
  for (const segment of word.split(separator === "/" ? "/" : /[/\\]/)) {
    if (segment === "..") segments.length = Math.max(1, segments.length - 1);
    else if (segment !== "." && segment !== "") segments.push(segment);
  }
  return segments.join(separator) || separator;
}

/** Longest first, where one spelling begins with another. */
function spellings(token: string, cwd: string): string[] {
  if (token === "\n") return LINE_BREAK;
  if (cwd === "" || SEPARATORS.test(token) || ABSOLUTE.test(token)) return [token];
  const path = resolve(cwd, token);
  return token.endsWith("/") ? [token, `${path}/`, path] : [token, path];
}

/** Removes the echo, and one line break after it, from the start of a stream. It holds text back while in doubt. */
export class EchoFilter {
  readonly #tokens: string[];
  readonly #cwd: string;
  #next = 0;
  #held = "";
  #unmatched = "";
  #settled = false;

  constructor(command: string, cwd: string) {
    this.#tokens = ["$ ", ...command.split(SEPARATORS).filter(Boolean)];
    this.#cwd = cwd;
  }

  /** Whether `text` is the echo and nothing more. */
  static isEcho(text: string, command: string, cwd: string): boolean {
    const filter = new EchoFilter(command, cwd);
    filter.#unmatched = text;
    return filter.#match(filter.#tokens.length, true) === "whole" && filter.#unmatched === "";
  }

  /** Gives what is now known to be real output. With `last`, nothing is held back. */
  push(text: string, last = false): string {
    if (this.#settled) return text;
    this.#held += text;
    this.#unmatched += text;
    const match = this.#match(this.#tokens.length + 1, last);
    if (match === "partial") return "";
    const output = match === "whole" ? this.#unmatched : this.#held;
    this.#settled = true;
    this.#held = this.#unmatched = "";
    return output;
  }

  #match(count: number, last: boolean): "whole" | "partial" | "none" {
    for (; this.#next < count; this.#next++) {
      const token = this.#tokens[this.#next];
      const rest = this.#unmatched;
      const candidates = token === undefined ? OPTIONAL_LINE_BREAK : spellings(token, this.#cwd);
      const found = candidates.find((each) => rest.startsWith(each) || (!last && each.startsWith(rest)));
      if (found === undefined) return "none";
      if (found.length > rest.length) return "partial";
      this.#unmatched = rest.slice(found.length);
    }
    return "whole";
  }
}
