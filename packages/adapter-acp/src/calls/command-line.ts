/** Which calls are shell commands, and what their command is. */

import { fieldsOf, listOf, stringOf } from "@turnwise/core/adapter";
import type { ToolCall } from "../wire.ts";

/** Where a command runs and what for, in the place of its output (Gemini). */
export const CONTEXT_LINE = /^\[(?:current working directory|in) ([^\n]*?)\](?: \(([^\n]*)\))?(?: \[background\])?$/;
/** Input fields that can stream in ahead of the command. */
const SIDE_FIELD = /^(?:cwd|work(?:ing)?_?dir\w*|dir\w*|\w*description|explanation|timeout\w*|\w*background)$/i;
const COMMAND_FIELD = /^(?:commands?|cmds?|(?:shell_?)?command(?:_?line)?|cmdline|script|argv)$/i;
const SHELL_TOOL = /^(?:\w+_)?(?:bash|shell|terminal|exec|execute|commands?)(?:_\w+)?$/i;

function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function lineOf(command: unknown, args?: unknown): string | undefined {
  if (typeof command === "string" && listOf(args).length === 0) return command;
  if (typeof command !== "string" && !Array.isArray(command)) return undefined;
  const words = [command, listOf(args)].flat().filter((word) => typeof word === "string");
  const [shell = "", flag = "", script] = words;
  return words.length === 3 && shell.endsWith("sh") && /^-l?c$/.test(flag) ? script : words.map(quoted).join(" ");
}

/** The command in an input: a line, a program's arguments, or a list of either, which gives one line each. */
export function commandOf(rawInput: unknown): string | undefined {
  if (typeof rawInput === "string" || Array.isArray(rawInput)) return lineOf(rawInput) || undefined;
  const input = fieldsOf(rawInput);
  const key = input.command == null ? Object.keys(input).find((each) => COMMAND_FIELD.test(each)) : "command";
  if (key === undefined) return undefined;
  const value = input[key];
  if (!key.endsWith("s") || !Array.isArray(value)) return lineOf(value, input.args);
  return value.map((each) => lineOf(each) ?? lineOf(fieldsOf(each).command, fieldsOf(each).args)).join("\n");
}

/** An input of an unknown shape that must hold the command: its only text, or else all of it as JSON. */
export function unknownCommandOf(rawInput: unknown): string | undefined {
  const fields = Object.entries(fieldsOf(rawInput)).filter(([key]) => !SIDE_FIELD.test(key));
  const texts = fields.flatMap(([, value]) => stringOf(value) ?? []);
  return fields.length === 0 ? undefined : texts.length === 1 ? texts[0] : JSON.stringify(rawInput);
}

/** Whether a call is a shell command. An `execute` call is one, and not every command has that kind. */
export function isCommand({ kind, name, status, title, rawInput, content }: ToolCall): boolean {
  if (kind === "execute") {
    if (content?.some((block) => fieldsOf(block).type === "terminal")) return true;
    // An interpreter's cell is no shell's command.
    const { language } = fieldsOf(rawInput);
    if (typeof language === "string" && !/sh(?:ell)?$/.test(language)) return false;
    // History can have the tool's name in the place of the command.
    const ended = status === "completed" || status === "failed";
    return Boolean(rawInput) || !ended || !/^(?:Shell|Bash|Terminal)$/.test(title ?? "");
  }
  const command = kind && kind !== "other" ? undefined : commandOf(rawInput);
  // Other tools have a `command` too, such as an editor's `view`.
  if (command === undefined || fieldsOf(rawInput).path !== undefined) return false;
  return SHELL_TOOL.test(name ?? title ?? "") || title?.includes(command.slice(0, 20).split("\n")[0] ?? "") === true;
}

export function commandInTitle(title: string): string {
  return title.replace(/^\$ /, "").replace(/^`([^`]+)`$/, "$1");
}
