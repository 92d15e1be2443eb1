/**
 * Finds what a recording must not hold. Time is linear and the stack small on any text: a pattern repeats without a
 * bound only a single class of characters, as `x{8}x*` and never `x{8,}`, and only where it can't start again inside.
 */
import type { Environment } from "../contract/host.ts";
import type { AgentOptions } from "../model/options.ts";
import { tokensIn } from "./token-patterns.ts";

export const HIDDEN = "[redacted]";
const NEUTRAL_HOME = "/home/user";
/** A shorter value would hit ordinary words. */
export const SHORTEST_SECRET = 8;
const SECRET_NAME = /KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH(?!OR_)|COOKIE/i;
/** The longest that a token, and the body of a private key, are taken to be. */
export const TOKEN_CHARS = 4096;
export const KEY_CHARS = 16_384;

/** A part of a text, and what stands in its place. */
export interface Redaction {
  start: number;
  end: number;
  replacement: string;
}

/** In text that holds JSON, a word can also start right after an escape such as `\n`. */
const START = String.raw`(?:(?<![\w-])|(?<=\\[nrt]))`;
const FIELD = "(?:api[_-]?key|(?:access|refresh|auth|id|session)[_-]?token|(?:client[_-]?)?secret|password|email)";
const SECRET_FIELD = new RegExp(`^${FIELD}$`, "i");
const PASSWORD = "(?:passw(?:or)?d|passphrase|_pass|_pwd)";
const SETTING = `(?:(?:api|access|private|secret)[_-]?key|token|secret|${PASSWORD})`;
const PLAIN = String.raw`[^\s"'\\]`;
/** A quote or backslash is part of a bare value only where more of the value follows. */
const MORE = String.raw`${PLAIN}*(?:(?:["']\w|\\[^\snrt"\\])${PLAIN}*){0,16}`;

function quoted(least: number): string {
  const inDouble = String.raw`"([^"\n]{${least}}[^"\n]*(?:(?<=\\)"[^"\n]*){0,16})`;
  return String.raw`(?:${inDouble}|'([^'\n]{${least}}[^'\n]*)|\\{1,7}"([^"\\\n]{${least}}[^"\\\n]*))`;
}

function assigned(name: string, least: number): string {
  return String.raw`${name}(?:(?:\\{0,7}["'])? {0,8}[:=] {0,8}${quoted(least)}|=(${PLAIN}{${least}}${MORE}))`;
}

/** In each, the secret is the group that took part, and it ends the match. */
const SHAPES = [
  ...[
    String.raw`${START}((?:sk-|[rs]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|npm_|hf_|AIza|ya29\.)[\w-]{16}[\w-]*)`,
    `${START}((?:AKIA|ASIA)[A-Z0-9]{16})`,
    String.raw`${START}(eyJ[\w-]{8}[\w-]*\.[\w-]{8}[\w-]*\.[\w-]*)`,
    String.raw`(?:Bearer|Authorization: Basic) ([\w.~+/=-]{8}[\w.~+/=-]*)`,
    String.raw`://[^\s:/@"\\]{0,256}:([^\s/"\\]{1,256})(?=@)`,
    assigned("KEY", SHORTEST_SECRET),
  ].map((source) => new RegExp(source, "g")),
  ...[
    assigned(SETTING, SHORTEST_SECRET),
    assigned(PASSWORD, 4),
    // With spaces and no quotes it may be prose or code, unless the value has a digit.
    String.raw`${SETTING}(?::| {1,8}=) {1,8}(?=${PLAIN}{0,64}\d)(${PLAIN}{8}${MORE})`,
    String.raw`"${FIELD}\\{0,7}": ?\\{0,7}"([^"\\]+)`,
  ].map((source) => new RegExp(source, "gi")),
];
const LONG_WORD = /(?<!\\)[\w.:+/=-]{20}[\w.:+/=-]*/g;
const KEY_HEADER = /PRIVATE KEY(?: BLOCK)?-----/g;
/** A diff's `+` is left in place. */
const BASE64 = /(?<!\\)[A-Za-z0-9/][A-Za-z0-9+/=]*|(?<=\\)[nrt]/g;
const LINE_END = /^(?:[\r\n"]|\\+[nr]|$)/;

function hidden(start: number, end: number): Redaction {
  return { start, end, replacement: HIDDEN };
}

/** Where the body of each private key starts. Its lines may be numbered, indented or part of a diff. */
export function keyBodies(text: string): { start: number; body: string }[] {
  const bodies: { start: number; body: string }[] = [];
  let covered = 0;
  for (const { 0: header, index } of text.matchAll(KEY_HEADER)) {
    if (index < covered || !text.slice(Math.max(0, index - 24), index).includes("BEGIN")) continue;
    const start = index + header.length;
    const [body = ""] = text.slice(start, start + KEY_CHARS).split("-----END", 1);
    bodies.push({ start, body });
    covered = start + body.length;
  }
  return bodies;
}

function* privateKeys(text: string): Generator<Redaction> {
  for (const { start, body } of keyBodies(text)) {
    let afterFullLine = false;
    for (const { 0: run, index } of body.matchAll(BASE64)) {
      const end = index + run.length;
      if (body[index - 1] === "\\") continue;
      // The last line of a key can be short.
      if (run.length < 16 && !(afterFullLine && LINE_END.test(body.slice(end, end + 9)))) continue;
      yield hidden(start + index, start + end);
      afterFullLine = run.length >= 60;
    }
  }
}

/** A text as it stands in JSON nested twice, once, and not at all. */
function spellings(text: string): string[] {
  const once = JSON.stringify(text).slice(1, -1);
  return [...new Set([JSON.stringify(once).slice(1, -1), once, text])];
}

function anyOf(texts: string[]): string {
  const longestFirst = texts.toSorted((a, b) => b.length - a.length);
  return longestFirst.map((text) => text.replace(/[^\w]/g, "\\$&")).join("|");
}

function homeRules(homes: string[]): [RegExp, string][] {
  const paths = homes.map((home) => home.replace(/[/\\]+$/, "")).filter((home) => home.length > 3);
  if (paths.length === 0) return [];
  // Agents also name folders after a path, with dashes for all but its letters and digits.
  const slug = (path: string): string => path.replace(/[^A-Za-z0-9]/g, "-");
  return [
    [new RegExp(`${START}(?:${anyOf(paths.flatMap(spellings))})(?![\\w-])`, "g"), NEUTRAL_HOME],
    [new RegExp(`(?<=[/\\\\]-?)(?:${anyOf(paths.map(slug))})(?!\\w)`, "g"), slug(NEUTRAL_HOME)],
  ];
}

/** Whether all of a JSON field's value is a secret, by the field's name. */
export function isSecretField(name: string): boolean {
  return SECRET_FIELD.test(name);
}

/** A text with its redactions made. Those that overlap become one. */
export function applyRedactions(text: string, redactions: readonly Redaction[]): string {
  let result = "";
  let done = 0;
  for (const { start, end, replacement } of redactions.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    if (start >= done) result += text.slice(done, start) + replacement;
    done = Math.max(done, end);
  }
  return result + text.slice(done);
}

/** Finds a session's keys, tokens and home path in a text. */
export class Redactor {
  readonly #secrets = new Set<string>();
  readonly #homes: [RegExp, string][];
  #longest = 0;

  constructor(homes: string[]) {
    this.#homes = homeRules(homes);
  }

  /** The length of the longest secret that it has been told. */
  get longest(): number {
    return this.#longest;
  }

  /** Adds a secret. A short one is found only as a word of its own. */
  hide(secret: string): void {
    for (const spelling of secret.trim() ? spellings(secret) : []) {
      this.#secrets.add(spelling);
      this.#longest = Math.max(this.#longest, spelling.length);
    }
  }

  /** Adds the values of the variables whose names mark them as secret. */
  hideEnvironment(env: Environment): void {
    for (const [name, value = ""] of Object.entries(env)) {
      if (SECRET_NAME.test(name) && value.length >= SHORTEST_SECRET) this.hide(value);
    }
  }

  find(text: string): Redaction[] {
    const found = [...this.#known(text), ...privateKeys(text)];
    for (const shape of SHAPES) {
      for (const match of text.matchAll(shape)) {
        const end = match.index + match[0].length;
        found.push(hidden(end - (match.findLast((group) => group !== undefined)?.length ?? 0), end));
      }
    }
    for (const { 0: word, index } of text.matchAll(LONG_WORD)) {
      if (word.length > TOKEN_CHARS) continue;
      for (const [start, end] of tokensIn(word)) found.push(hidden(index + start, index + end));
    }
    for (const [pattern, replacement] of this.#homes) {
      for (const { 0: path, index } of text.matchAll(pattern)) {
        found.push({ start: index, end: index + path.length, replacement });
      }
    }
    return found;
  }

  *#known(text: string): Generator<Redaction> {
    for (const secret of this.#secrets) {
      for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + secret.length)) {
        const end = at + secret.length;
        const inWord = /[\w-]/.test(text.charAt(at - 1) + text.charAt(end));
        if (secret.length >= SHORTEST_SECRET || !inWord) yield hidden(at, end);
      }
    }
  }
}

/** The redactor of a session with this environment and these options. */
export function createRedactor(env: Environment, { mcpServers = {} }: AgentOptions, homes: string[]): Redactor {
  const redactor = new Redactor(homes);
  redactor.hideEnvironment(env);
  for (const server of Object.values(mcpServers)) {
    const values = Object.values(("url" in server ? server.headers : server.env) ?? {});
    for (const value of values) if (value.length >= SHORTEST_SECRET) redactor.hide(value);
  }
  return redactor;
}
