import type { Assignment, Word, WordPart } from "unbash";
import type { Arg } from "../action.ts";

function isFixed(part: WordPart): boolean {
  if (part.type === "DoubleQuoted") return part.parts.every(isFixed);
  return ["Literal", "SingleQuoted", "AnsiCQuoted", "Glob"].includes(part.type);
}

/** The word with everything that is quoted or escaped replaced, which leaves what the shell may expand. */
function unquoted({ text, parts }: Word): string {
  const pieces = parts?.map((part) => (part.type.endsWith("Quoted") ? "_" : part.text)) ?? [text];
  return pieces.join("").replace(/\\./gs, (escaped) => (escaped === "\\\n" ? "" : "_"));
}

function formOf(word: Word): Arg["form"] {
  const bare = unquoted(word);
  const braces = bare.includes("{") && bare.includes("}") && /,|\.\./.test(bare);
  // In zsh, `=name` is the path of that program.
  if (braces || word.parts?.every(isFixed) === false || /^(~[^/]|=\w)/.test(bare)) return "unknown";
  if (/[*?]/.test(bare) || (bare.includes("[") && bare.includes("]"))) return "glob";
  return bare.startsWith("~") ? "home" : "literal";
}

export function argOf(word: Word | Assignment): Arg {
  if (word.type === "Word") return { text: word.value, form: formOf(word) };
  return { text: word.text, form: "unknown" };
}

/** The name that a program has whatever its folder. Some file systems ignore case. */
export function programName(path: string): string {
  const name = path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1);
  return name.toLowerCase().replace(/\.(exe|cmd|bat)$/, "");
}

export function isOption({ text }: Arg): boolean {
  return text.length > 1 && text.startsWith("-");
}

export function wordSet(words: string): Set<string> {
  return new Set(words.split(/\s+/));
}
