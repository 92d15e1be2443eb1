import { parse } from "unbash";
import { type Arg, type CommandAction, isLiteral, literal, type Match } from "./action.ts";
import { invalidRule } from "./rule-set.ts";
import { readOptions } from "./shell/options.ts";
import { GIT_OPTIONS } from "./shell/settings.ts";
import { argOf, isOption, programName } from "./shell/words.ts";

function wordsOf(command: string): Arg[] {
  const { commands, errors } = parse(command);
  const node = commands.length === 1 && !commands[0]?.background && !errors?.length ? commands[0]?.command : undefined;
  const simple = node?.type === "Command" && node.prefix.length === 0 && node.redirects.length === 0;
  const words = simple && node.name ? [node.name, ...node.args].map(argOf) : [];
  if (words.length > 0 && words.every(({ form }) => form === "literal" || form === "home")) return words;
  return invalidRule({ command }, "give one program and its first arguments, with no wildcard, variable or operator");
}

/** Whether these arguments hold an option. Short ones may be in any order and cluster, and long ones cut short. */
function hasOption(args: Arg[], option: string): boolean {
  const given = args.filter(isOption).map(({ text }) => text);
  if (given.includes(option)) return true;
  if (option.startsWith("--")) {
    return given.some((text) => text.startsWith(`${option}=`) || (text.length > 3 && option.startsWith(text)));
  }
  const letters = given.filter((text) => !text.startsWith("--")).join("");
  return [...option.slice(1)].every((letter) => letters.includes(letter));
}

/** The arguments that may be the subcommand. After an option, a word may be that option's value instead. */
function subcommandsOf(name: string, args: Arg[]): Arg[] {
  const known = name === "git" ? readOptions(args, GIT_OPTIONS) : undefined;
  if (known) return args.slice(known.end, known.end + 1);
  const mayTakeValue = (arg: Arg | undefined): boolean => arg !== undefined && /^-[^=]+$/.test(arg.text);
  const last = args.findIndex((arg, at) => at > 0 && !/^[+-]/.test(arg.text) && !mayTakeValue(args[at - 1]));
  return args.slice(1, last < 0 ? undefined : last + 1);
}

/** A `command` rule. It allows narrowly, by the exact words, and denies widely, by what they mean. */
export class CommandRule {
  readonly #words: Arg[];

  constructor(command: string) {
    this.#words = wordsOf(command);
  }

  /** A rule that spells out a wrapper and what it runs, such as `sudo apt update`, allows both. */
  allows({ args, wrappers, folders }: CommandAction): boolean {
    const words = this.#words;
    const isRelative = /^[^/~].*\//.test(words[0]?.text ?? "");
    if (isRelative && folders.some((folder) => folder !== ".")) return false;
    return [{ args, start: 0 }, ...wrappers].some(
      ({ args, start }) =>
        words.length > start && words.every(({ text, form }, at) => args[at]?.text === text && args[at].form === form),
    );
  }

  /** `names` are the program's own, and those of what it links to. */
  denies(given: Arg[], names: string[]): Match {
    const [program, ...wanted] = this.#words;
    const name = programName(program?.text ?? "");
    // Git has a program for each of its subcommands, such as `git-push`.
    const dashed = name === "git" ? names.find((each) => each.startsWith("git-")) : undefined;
    if (!names.includes(name) && !dashed) return "no";
    const args = dashed ? [literal(name), literal(dashed.slice("git-".length)), ...given.slice(1)] : given;

    const [first] = wanted;
    if (first && /^[a-z][\w:-]*$/.test(first.text)) {
      const candidates = subcommandsOf(name, args);
      if (!candidates.some(({ text }) => text === first.text)) return candidates.every(isLiteral) ? "no" : "maybe";
    }
    const rest = args.slice(1);
    const has = (word: Arg): boolean =>
      isOption(word) ? hasOption(rest, word.text) : rest.some(({ text }) => text === word.text);
    if (wanted.every(has)) return "yes";
    return rest.some(({ form }) => form === "unknown" || form === "glob") ? "maybe" : "no";
  }
}
