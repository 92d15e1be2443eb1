/** The programs and builtins that run other commands, and what they run. */
import { type Arg, isLiteral, literal, UNKNOWN, type UnclearAction, unclear } from "../action.ts";
import { type OptionList, readOptions } from "./options.ts";
import { assignment } from "./syntax.ts";
import { wordSet } from "./words.ts";

/** One thing that a command does beside running its own program. */
export type Inner =
  /** `start` is its index among the wrapper's arguments. */
  | { type: "command"; args: Arg[]; start: number; elsewhere?: boolean }
  | { type: "script"; source: string }
  /** It runs what it reads from standard input. */
  | { type: "input" }
  | UnclearAction;

/** Programs of the form `NAME [OPTIONS] COMMAND`, with the options that leave that command as it is. */
const PREFIXES = new Map<string, OptionList>(
  Object.entries({
    builtin: "",
    busybox: "",
    caffeinate: "-d -i -m -s -u -t= -w=",
    command: "-p -v -V",
    doas: "-n -u=",
    env: "-i -0 -v -u= --ignore-environment --null --unset=",
    exec: "-c -l",
    ionice: "-t -c= -n= --class= --classdata=",
    nice: "-0 -1 -2 -3 -4 -5 -6 -7 -8 -9 -n= --adjustment=",
    nocorrect: "",
    noglob: "",
    nohup: "",
    setsid: "-c -f -w --ctty --fork --wait",
    stdbuf: "-i= -o= -e= --input= --output= --error=",
    sudo: "-A -b -E -H -k -n -P -S -g= -p= -u= --group= --user= --non-interactive --preserve-env --set-home",
    time: "-p -v -f= --portability --verbose --format=",
    timeout: "-v -k= -s= --foreground --preserve-status --verbose --kill-after= --signal=",
    xargs: `-0 -r -t -x -d= -E= -I= -L= -n= -P= -s= --null --no-run-if-empty --verbose --delimiter= --max-args=
      --max-procs=`,
  }),
);

/** Programs that run a command which can't be told from their other arguments for certain. */
const RUNNERS = wordSet(`at batch bwrap chpst chroot chrt compgen complete csh entr fakeroot fc firejail fish flock gosu
  ltrace mapfile nsenter nu numactl parallel pkexec powershell prlimit proot pwsh readarray run0 runuser screen script
  setarch setpriv sg strace su systemd-run taskset tcsh tmux toybox trap unbuffer unshare valgrind watch xvfb-run`);

const SHELLS = wordSet("ash bash dash ksh mksh rbash sh zsh");
const SHELL_OPTIONS = "-c -e -l -s -u -v -x -o= --login --noprofile --norc --version";
const FIND_ACTIONS = wordSet("-exec -execdir -ok -okdir");

/** Everything that these arguments might run, for the deny rules to look at. */
function guesses(args: Arg[]): Inner[] {
  const inner = args.slice(1).flatMap(({ text }, index): Inner[] => [
    { type: "script", source: text.replace(/^(--[\w-]+=|-[Sc])/, "") },
    { type: "command", args: args.slice(index + 1), start: index + 1 },
  ]);
  return [unclear(`what ${args[0]?.text} runs`), { type: "input" }, ...inner];
}

function prefixed(name: string, args: Arg[], list: OptionList): Inner[] {
  const options = readOptions(args, list);
  if (!options) return guesses(args);
  const { given } = options;
  if (name === "command" && (given.has("-v") || given.has("-V"))) return [];
  const inner: Inner[] = [];
  let start = options.end + (name === "timeout" || (name === "env" && args[options.end]?.text === "-") ? 1 : 0);
  for (; (name === "env" || name === "sudo") && args[start]?.text.includes("="); start++) {
    inner.push(assignment(args[start]?.text.split("=")[0] ?? ""));
  }
  if (args.slice(1, start).some(({ form }) => form === "unknown" || form === "glob")) return guesses(args);
  const rest = name === "xargs" ? withInput(args.slice(start), given.get("-I")?.text) : args.slice(start);
  return rest.length > 0 ? [...inner, { type: "command", args: rest, start }] : inner;
}

/** The command that `xargs` or `find` runs, once words from its input are added or stand for `placeholder`. */
function withInput(args: Arg[], placeholder: string | undefined): Arg[] {
  if (args.length === 0) return [literal("echo"), UNKNOWN];
  if (placeholder === undefined) return [...args, UNKNOWN];
  return args.map((arg) => (arg.text.includes(placeholder) ? { ...arg, form: "unknown" } : arg));
}

function scriptOf(args: Arg[]): Inner[] {
  const script: Inner = { type: "script", source: args.map(({ text }) => text).join(" ") };
  return args.every(isLiteral) ? [script] : [unclear("a script that is put together as it runs"), script];
}

/** A script in a file is a program like any other, but one that comes through a pipe is not. */
function scriptFile(file: Arg | undefined): Inner[] {
  const isFile = file && (isLiteral(file) || file.form === "home") && !/^-$|(^|\/)(dev|proc)\//.test(file.text);
  return isFile ? [] : [unclear("a script from standard input or a variable"), { type: "input" }];
}

function shell(args: Arg[]): Inner[] {
  const options = readOptions(args, SHELL_OPTIONS);
  const first = options && args[options.end];
  const setting = options?.given.get("-o")?.text;
  if (!options || /^[+-]/.test(first?.text ?? "") || (setting && setting !== "pipefail")) return guesses(args);
  if (options.given.has("--version")) return [];
  if (options.given.has("-c")) return scriptOf(first ? [first] : [UNKNOWN]);
  return scriptFile(options.given.has("-s") ? undefined : first);
}

function find(args: Arg[]): Inner[] {
  const open = args.some(({ form, text }) => form === "unknown" || (form === "glob" && !/^[^-]*[./]/.test(text)));
  const inner: Inner[] = open ? [unclear("what find runs")] : [];
  for (let start = 1; start < args.length; start++) {
    const action = args[start - 1]?.text ?? "";
    if (!FIND_ACTIONS.has(action)) continue;
    let end = start;
    while (end < args.length && args[end]?.text !== ";" && !(args[end]?.text === "+" && args[end - 1]?.text === "{}")) {
      end++;
    }
    const command = withInput(args.slice(start, end), "{}");
    inner.push({ type: "command", args: command, start, elsewhere: action.endsWith("dir") });
    start = end;
  }
  return inner;
}

/** What the program of this name runs when it is given these arguments. */
export function innerOf(name: string, args: Arg[]): Inner[] {
  const list = PREFIXES.get(name);
  if (list !== undefined) return prefixed(name, args, list);
  if (SHELLS.has(name)) return shell(args);
  if (RUNNERS.has(name) || (name === "jobs" && args.length > 2)) return guesses(args);
  if (name === "eval") return scriptOf(args.slice(args[1]?.text === "--" ? 2 : 1));
  if (name === "source" || name === ".") return [unclear("a script in this shell", false), ...scriptFile(args[1])];
  return name === "find" ? find(args) : [];
}
