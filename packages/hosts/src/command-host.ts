import { TurnwiseError } from "@turnwise/core";
import type { Environment } from "@turnwise/core/adapter";
import { checkName, checkStrings, checkWhole } from "./arguments.ts";
import { forwardThrough } from "./forward.ts";
import { type Route, runScript } from "./link.ts";
import { newTag } from "./messages.ts";
import { type ClosableHost, shellHost } from "./shell-host.ts";

const LONGEST_MS = 2 ** 31 - 1;
/** The prefix gets this variable. If it shows on the far side, the prefix passes its environment on. */
const TRACER = "TURNWISE_LOCAL_ENVIRONMENT";
/** What a program can't do without, and is kept from a prefix that passes its environment on. */
const BASIC = /^(PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|LANG)$/;
/** These describe the shell that was asked, or the tree that it is in. */
const OF_THE_SHELL = /^(_|PWD|OLDPWD|SHLVL|SHELLOPTS|BASHOPTS|TURNWISE_TREE_\w+)$/;

/** Prints, each with a NUL after it: where `printf` is, the folder, a program that opens a port, and the variables. */
const SURVEY = String.raw`printf '%s\0' "$(command -v printf)" "$PWD" "$(command -v socat || command -v nc)"
for turnwise_name in $(PATH=/usr/bin:/bin:$PATH; env | LC_ALL=C sed -n 's/^\([A-Za-z_][A-Za-z0-9_]*\)=.*/\1/p'); do
  eval "[ -z \"${"\\$"}{$turnwise_name+set}\" ] || printf '%s=%s\\0' $turnwise_name \"\$$turnwise_name\""
done`;

/** The options that every host behind a command takes. */
export interface LinkOptions {
  /** How long the command may take to reach a shell. The default is 20 s. */
  connectTimeoutMs?: number;
  /** A link that is silent for this long is lost, and both ends act on that. The default is 30 s, and the least 1 s. */
  silenceMs?: number;
  /** Merged over this process's environment for the local command. The far side gets none of it. */
  commandEnv?: Environment;
}

/** Options of {@link commandHost}. */
export interface CommandHostOptions extends LinkOptions {
  /** A command that runs the words after it on the host, with stdin, stdout and stderr attached and no terminal. */
  prefix: readonly string[];
}

function farEnvironment(entries: string[], local: Environment): Environment {
  const pairs = entries.map((entry) => [entry.slice(0, entry.indexOf("=")), entry.slice(entry.indexOf("=") + 1)]);
  const inherited = pairs.some(([name]) => name === TRACER);
  const isOwn = ([name = "", value]: string[]): boolean =>
    name !== "" && !OF_THE_SHELL.test(name) && (!inherited || BASIC.test(name) || local[name] !== value);
  return Object.fromEntries(pairs.filter(isOwn));
}

/** `tunnel` gives a command whose stdio is a connection to a port of the host. Without it, socat or nc is used there. */
export async function connect(
  name: string,
  { prefix, connectTimeoutMs = 20_000, silenceMs = 30_000, commandEnv }: CommandHostOptions,
  tunnel?: (port: number) => string[],
): Promise<ClosableHost> {
  checkWhole("connectTimeoutMs", connectTimeoutMs, 1, LONGEST_MS);
  checkWhole("silenceMs", silenceMs, 1000, LONGEST_MS);
  const env = { ...process.env, ...commandEnv, [TRACER]: "1" };
  const route: Route = { name, shell: () => [...prefix, "sh"], env, connectTimeoutMs, silenceMs };
  const [printf, cwd, dialer, ...entries] = (await runScript(route, newTag(), SURVEY)).split("\0");
  if (printf !== "printf") {
    const message = `The sh of ${name} has no built-in printf, so secrets would show on command lines.`;
    throw new TurnwiseError("unsupported", message);
  }
  const dial = (port: number): string[] =>
    dialer?.endsWith("socat") ? ["socat", "-", `TCP:127.0.0.1:${port}`] : ["nc", "127.0.0.1", String(port)];
  const toPort = tunnel ?? (dialer ? (port: number) => [...prefix, ...dial(port)] : undefined);
  return shellHost(route, {
    env: farEnvironment(entries, env),
    cwd,
    forward: toPort && ((port) => forwardThrough(toPort(port), env)),
  });
}

/**
 * A host behind a command such as `kubectl exec -i POD --`. It needs a POSIX shell there. Rejects with
 * `host_unreachable`, and the command's own words, if that shell can't be reached.
 */
export async function commandHost(options: CommandHostOptions): Promise<ClosableHost> {
  checkStrings("prefix", options?.prefix);
  checkName("The first word of prefix", options.prefix[0]);
  // The rest of the prefix may hold a token.
  return connect(`the host behind ${options.prefix[0]}`, options);
}
