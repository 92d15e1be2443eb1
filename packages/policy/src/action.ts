/** What a call does, in the terms that rules speak of. */

/** One word of a command, after the shell has removed its quotes. */
export interface Arg {
  text: string;
  /**
   * `literal` is exactly `text`. `home` starts with the home folder, `glob` stands for the files that it matches, and
   * `unknown` for any number of any words.
   */
  form: "literal" | "home" | "glob" | "unknown";
}

/** The folders that a relative path may start from, each absolute or relative to `cwd`. `undefined` is an unknown one. */
export type Folders = readonly (string | undefined)[];

export interface CommandAction {
  type: "command";
  args: Arg[];
  folders: Folders;
  /** The commands that run this one, such as `sudo npm test`, each with the index at which this one starts in it. */
  wrappers: { args: Arg[]; start: number }[];
}

export interface FileAction {
  type: "read" | "write";
  path: Arg;
  folders: Folders;
  /**
   * `certain` needs an allow rule. The others are arguments, which only deny rules apply to: `likely` for a program
   * that is known to open what it is given, and `named` for any other.
   */
  use: "certain" | "likely" | "named";
  /** If the path is a folder, the action reaches all that is in it. */
  deep?: boolean;
  /** The action doesn't happen if one of these paths exists. */
  unlessFound?: Arg[];
}

export interface FetchAction {
  type: "fetch";
  /** Absent for a web search. */
  url?: string;
  use: "certain" | "named";
}

/** Something that no rule allows. */
export interface UnclearAction {
  type: "unclear";
  what: string;
  /** It could run something that a rule denies. */
  mayHide: boolean;
}

export type Action = CommandAction | FileAction | FetchAction | UnclearAction;

/** Whether a deny rule applies to an action. */
export type Match = "yes" | "maybe" | "no";

export function literal(text: string): Arg {
  return { text, form: "literal" };
}

export const UNKNOWN: Arg = { text: "…", form: "unknown" };

export function isLiteral({ form }: Arg): boolean {
  return form === "literal";
}

export function unclear(what: string, mayHide = true): UnclearAction {
  return { type: "unclear", what, mayHide };
}

export function strongest(matches: Match[]): Match {
  return matches.includes("yes") ? "yes" : matches.includes("maybe") ? "maybe" : "no";
}
