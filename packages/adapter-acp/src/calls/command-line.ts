/** Which calls are shell commands, and what their command is. */

import { fieldsOf, stringOf } from "@turnwise/core/adapter";
import type { Fields } from "../values.ts";
import type { ToolCall } from "../wire.ts";

/** Where a command runs and what for, in the place of its output (Gemini). */
export const CONTEXT_LINE = /^\[(?:current working directory|in) ([^\n]*?)\](?: \(([^\n]*)\))?(?: \[background\])?$/;
/** Input fields that can stream in ahead of the command. */
const SIDE_FIELDS = new Set(["cwd", "workdir", "description", "command_description", "timeout", "run_in_background"]);

function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

export function commandOf(input: Fields): string | undefined {
  const command = input.command ?? input.cmd;
  if (!Array.isArray(command)) return stringOf(command);
  const words = command.filter((word) => typeof word === "string");
  const [shell = "", flag = "", script] = words;
  return words.length === 3 && shell.endsWith("sh") && /^-l?c$/.test(flag) ? script : words.map(quoted).join(" ");
}

/** Whether a call is a shell command. Not every `execute` call is, and not every command has that kind. */
export function isCommand({ kind, status, title, rawInput, content, _meta }: ToolCall): boolean {
  const input = fieldsOf(rawInput);
  const command = commandOf(input);
  if (kind !== "execute") {
    // Other tools have a `command` too, such as an editor's `view`.
    const titled = command !== undefined && title?.includes(command.slice(0, 20).split("\n")[0] ?? "") === true;
    return (!kind || kind === "other") && titled && input.path === undefined;
  }
  if (command !== undefined || content?.some((block) => fieldsOf(block).type === "terminal")) return true;
  if (fieldsOf(_meta).is_mcp_tool_call || !title) return false;
  // History can have the tool's name in the place of the command.
  if (!rawInput && (status === "completed" || status === "failed") && /^(?:Shell|Bash|Terminal)$/.test(title))
    return false;
  return Object.keys(input).every((key) => SIDE_FIELDS.has(key));
}

export function commandInTitle(title: string): string {
  return title.replace(/^\$ /, "").replace(/^`([^`]+)`$/, "$1");
}
