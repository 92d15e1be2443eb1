/** Tool calls and their results in the words that the model saw, which is all that older rollouts keep of them. */
import { integerOf, isRecord, parseJson } from "@turnwise/core/adapter";
import type { EndStatus } from "../report.ts";
import { isCut } from "../shell.ts";

const HEADER =
  /^(?:(?:Chunk ID:|Wall time:|Duration:|Exit code:|Original token count:|Total output lines:|Process (?:exited with code|running with session ID)) [^\n]*\n){1,8}Output:(?:\n|$)/;
/** Some versions begin with the command, which may have several lines, and any text in them. */
const COMMAND_HEADER = /^Command: [\s\S]*?\n(?=(?:Chunk ID: \w+\n)?Wall time: [\d.]+ seconds\n)/;
const BLOCKED = /^(?:Command|Tool call) blocked by PreToolUse hook: /;
const CUT_HEADER =
  /^(?:Warning: truncated output \([^\n]*\)\n|Total output lines: \d+\n|\.\.\. \d+ bytes omitted \.\.\.\n){1,3}\n/;
const ABORTED = /^(?:Wall time: [^\n]*\n)?aborted(?: by user(?: after [\d.]+s)?)?$/;
const USER_SHELL =
  /^<user_shell_command>\n<command>\n([\s\S]*?)\n<\/command>\n<result>\n([\s\S]*)\n<\/result>\n<\/user_shell_command>$/;

export interface Result {
  /** What the command printed. Without it, the whole text is Codex's own word. */
  output?: string;
  truncated?: boolean | undefined;
  exitCode?: number | undefined;
  /** The process that still runs. */
  process?: string | undefined;
  /** How the call ended, where Codex's own word says so. */
  status?: EndStatus | undefined;
  /** Why a hook declined the call. */
  reason?: string;
}

/** Takes a result out of its wrapper. */
export function resultOf(whole: string): Result {
  const text = whole.replace(COMMAND_HEADER, "");
  const header = HEADER.exec(text)?.[0];
  if (header !== undefined) {
    const body = text.slice(header.length);
    const cut = isCut(body) || /…\d+ \w+ truncated…/.test(body) ? CUT_HEADER.exec(body)?.[0] : undefined;
    const code = /^(?:Exit code:|Process exited with code) (-?\d+)$/m.exec(header)?.[1];
    return {
      output: body.slice(cut?.length),
      truncated: cut !== undefined || header.includes("Total output lines") || isCut(body),
      exitCode: code === undefined ? undefined : Number(code),
      process: /^Process running with session ID (\S+)$/m.exec(header)?.[1],
    };
  }
  const json = text.startsWith('{"output"') ? parseJson(text) : undefined;
  if (isRecord(json) && typeof json.output === "string" && isRecord(json.metadata)) {
    const { exit_code: code } = json.metadata;
    return {
      output: json.output,
      truncated: isCut(json.output),
      exitCode: integerOf(code),
    };
  }
  if (ABORTED.test(text)) return { status: "interrupted" };
  if (BLOCKED.test(text)) return { status: "declined", reason: text.replace(BLOCKED, "") };
  return { status: text.length < 500 && text.includes("rejected by user") ? "declined" : undefined };
}

/** A command that the person ran with `!`, from the message that tells the model of it. */
export function userShellOf(text: string): { command: string; result: Result } | undefined {
  const [, command, result] = USER_SHELL.exec(text) ?? [];
  return command === undefined || result === undefined ? undefined : { command, result: resultOf(result) };
}
