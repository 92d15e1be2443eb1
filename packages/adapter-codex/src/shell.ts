import type { Fact } from "@turnwise/core/adapter";
import type { WireCommand } from "./item-wire.ts";
import { type EndStatus, endStatus, type Report } from "./report.ts";

/**
 * The model may name the shell. One outside the system's folders could be any program, so it stays in the text that a
 * person or a policy approves.
 */
const POSIX_SHELL =
  /^(?:(?:\/usr(?:\/local)?|\/opt\/(?:homebrew|local)|\/home\/linuxbrew\/\.linuxbrew|\/run\/current-system\/sw|\/nix\/store\/\w[^/]*)?\/bin\/)?(?:ba|z|da)?sh$/;
const WINDOWS_SHELL =
  /^(?:[a-z]:\\(?:windows\\system32(?:\\windowspowershell\\v1\.0)?|program files\\powershell\\\w[^\\/]*)\\)?(?:pwsh|powershell|cmd)(?:\.exe)?$/i;
const WINDOWS_FLAGS = /^(?:(?:-NoLogo )?(?:-NoProfile )?-Command|\/c)$/i;
const PLAIN = /[\w@%+=:,./-]+/y;
const CUT =
  /\.\.\. (?:\d+ bytes omitted|command output truncated for persistence) \.\.\.|…\d+ (?:tokens|chars|bytes) truncated…|\[\.\.\. omitted \d+ of \d+ lines/;
/** Codex cuts only long output, so a short one that looks cut was printed that way. */
const SHORTEST_CUT = 4096;

/** The words of a command line that Codex quoted, or `undefined` if a shell would do more than unquote it. */
function split(line: string): string[] | undefined {
  const words: string[] = [];
  let word: string | undefined;
  for (let at = 0; at < line.length; at++) {
    const char = line[at];
    if (char === " ") {
      if (word !== undefined) words.push(word);
      word = undefined;
      continue;
    }
    word ??= "";
    if (char === "'") {
      const end = line.indexOf("'", at + 1);
      if (end < 0) return undefined;
      word += line.slice(at + 1, end);
      at = end;
    } else if (char === '"') {
      for (at++; line[at] !== '"'; at++) {
        const inner = line[at];
        if (inner === undefined || inner === "$" || inner === "`") return undefined;
        word += inner === "\\" && '$`"\\'.includes(line[at + 1] ?? " ") ? line[++at] : inner;
      }
    } else {
      PLAIN.lastIndex = at;
      if (!PLAIN.test(line)) return undefined;
      word += line.slice(at, PLAIN.lastIndex);
      at = PLAIN.lastIndex - 1;
    }
  }
  if (word !== undefined) words.push(word);
  return words;
}

function scriptOf(argv: readonly string[]): string | undefined {
  const [shell = "", flag] = argv;
  if (argv.length === 3 && (flag === "-lc" || flag === "-c") && POSIX_SHELL.test(shell)) return argv[2];
  return WINDOWS_SHELL.test(shell) && WINDOWS_FLAGS.test(argv.slice(1, -1).join(" ")) ? argv.at(-1) : undefined;
}

/** The command as the model wrote it: `ls -a` for `/bin/bash -lc 'ls -a'`. Anything else stays as it is. */
export function unwrap(line: string): string {
  const argv = split(line);
  return (argv && scriptOf(argv)) ?? line;
}

/** Like {@link unwrap}, for a command that is kept as a list of words. */
export function commandOf(argv: readonly string[]): string {
  const quote = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  return scriptOf(argv) ?? argv.map(quote).join(" ");
}

/** Whether Codex left out the middle of this output. Its mark stays, to show where. */
export function isCut(output: string): true | undefined {
  return (output.length >= SHORTEST_CUT && CUT.test(output)) || undefined;
}

/** What is known of a command apart from its item. */
interface Circumstances {
  /** The host had asked Codex to kill it. */
  stopped?: boolean | undefined;
  /** Its call had returned, or its turn had been cut short. */
  leftRunning?: boolean | undefined;
}

/** Reports how a command ended. */
export function endCommand(
  report: Report,
  id: string,
  command: Omit<WireCommand, "command">,
  { stopped, leftRunning }: Circumstances = {},
): void {
  const { aggregatedOutput: text, exitCode, processId } = command;
  // -1 is no exit code: Codex killed the process, could not start one, or its sandbox stopped it.
  const codeless = exitCode === -1;
  if (codeless && !processId && text?.startsWith("Failed to create")) {
    report({ type: "item.end", id, status: "failed", error: text });
    return;
  }
  // A process that nobody stopped, and that Codex timed within its call, ended by itself.
  const endedByItself = !stopped && !leftRunning && command.durationMs !== undefined;
  const killed = (codeless && Boolean(processId) && !endedByItself) || (stopped && (exitCode ?? 0) > 128);
  const status: EndStatus = killed ? "interrupted" : endStatus(command.status);
  const end: Fact = { type: "item.end", id, status };
  if (status === "declined") {
    if (text) end.error = text;
  } else {
    if (text) report({ type: "output", id, mode: "final", text, truncated: isCut(text) });
    if (typeof exitCode === "number" && !codeless && !killed) {
      report({ type: "exit", id, code: exitCode, source: "field" });
    }
  }
  report(end);
}
