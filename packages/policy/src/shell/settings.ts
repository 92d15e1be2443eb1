/** Commands that change what later words mean. */
import { type Arg, isLiteral, type UnclearAction, unclear } from "../action.ts";
import { readOptions } from "./options.ts";
import { assignment } from "./syntax.ts";
import { isOption, wordSet } from "./words.ts";

const REDEFINING = wordSet("alias bind enable getopts hash let setopt shopt");
const ASSIGNING = wordSet("declare export local read readonly typeset unset");
const HARMLESS_SETTING = /^([+-][euvx]*o?|pipefail|errexit|nounset|xtrace)$/;

/** The options that git takes before its subcommand. */
export const GIT_OPTIONS = `-p -P -v -h -C= -c= --paginate --no-pager --git-dir= --work-tree= --namespace= --bare --version
  --help --no-replace-objects --no-optional-locks --literal-pathspecs`;

/** Git's settings can name programs, and an alias can stand for any subcommand. */
function git(args: Arg[]): UnclearAction[] {
  const options = readOptions(args, GIT_OPTIONS);
  const settings = args.slice(1, options?.end).filter((_, index) => args[index]?.text === "-c");
  const harmless = settings.every(({ text }) => /^(user|color|advice)\./.test(text));
  return options && harmless ? [] : [unclear("a setting of git")];
}

/** Why no rule can allow this command, if it changes the meaning of others. */
export function unclearSettings(name: string, args: Arg[]): UnclearAction[] {
  const rest = args.slice(1);
  const whole = [unclear(`what ${name} changes`)];
  if (name === "git") return git(args);
  if (REDEFINING.has(name)) return whole;
  if (name === "set") return rest.every((arg) => isLiteral(arg) && HARMLESS_SETTING.test(arg.text)) ? [] : whole;
  if (ASSIGNING.has(name)) {
    if (rest.some((arg) => isOption(arg) && arg.text !== "-r")) return whole;
    return rest.filter((arg) => !isOption(arg)).map(({ text }) => assignment(text.split("=")[0] ?? ""));
  }
  // With these options the builtin takes a variable's name, in which an array's index can run a command.
  const mayBe = (option: RegExp, arg: Arg | undefined): boolean =>
    arg !== undefined && (option.test(arg.text) || (!isLiteral(arg) && !/^[\w%]/.test(arg.text)));
  if (name === "printf") return mayBe(/^-v/, rest[0]) ? whole : [];
  if (name === "wait") return rest.some((arg) => /^-\w*p/.test(arg.text)) ? whole : [];
  if (name !== "test" && name !== "[") return [];
  if (rest.some(({ text }) => /^-[vR]$/.test(text))) return whole;
  return rest.some(({ form }) => form === "unknown") ? [unclear(`${name} on a variable`, false)] : [];
}
