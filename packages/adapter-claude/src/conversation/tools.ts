/** What the calls of Claude Code's own tools mean, by the tool's name and input. */
import type { ItemOf } from "@turnwise/core";
import { fieldsOf, stringOf } from "@turnwise/core/adapter";
import { type Fields, recordsOf } from "../values.ts";

export type CallKind = "command" | "fileChange" | "subagent" | "plan" | "tool" | "handback";

const KINDS = new Map<string, CallKind>([
  ["Bash", "command"],
  ["PowerShell", "command"],
  ["Write", "fileChange"],
  ["Edit", "fileChange"],
  ["MultiEdit", "fileChange"],
  ["NotebookEdit", "fileChange"],
  ["Agent", "subagent"],
  ["Task", "subagent"],
  ["TodoWrite", "plan"],
  ["TaskCreate", "plan"],
  ["TaskUpdate", "plan"],
  ["ExitPlanMode", "plan"],
  ["SubagentHandback", "handback"],
]);
const MCP_TOOL = /^mcp__(.+?)__(.+)$/s;
/** The input that best says what a call is about, in order of preference. */
const TITLES = ["file_path", "pattern", "url", "query", "skill", "description", "summary"];
const ABSOLUTE = /^(?:[\\/~]|[a-z]:)/i;

type Tool = ItemOf<"tool">;

export const kindOf = (name: string): CallKind => KINDS.get(name) ?? "tool";
export const titleOf = (input: Fields): string | undefined => TITLES.map((key) => stringOf(input[key])).find(Boolean);

export function namesOf(name: string): Pick<Tool, "name" | "server"> {
  const [, server, tool = name] = MCP_TOOL.exec(name) ?? [];
  return { name: tool, server };
}

const listed = (value: unknown): string[] | undefined => (typeof value === "string" ? [value] : undefined);

/** The files and addresses that a call reaches. `cwd` is the shell's folder, where a search starts by default. */
export function accessOf(name: string, input: Fields, cwd = "."): Pick<Tool, "reads" | "fetches"> | undefined {
  switch (name) {
    case "Read":
    case "NotebookRead":
    case "LSP":
      return { reads: listed(input.file_path ?? input.notebook_path ?? input.filePath) };
    case "Grep":
    case "LS":
      return { reads: [below(cwd, stringOf(input.path))] };
    case "Glob":
      return { reads: [below(below(cwd, stringOf(input.path)), fixedPartOf(stringOf(input.pattern) ?? ""))] };
    case "WebFetch":
    case "web_fetch":
      return { fetches: listed(input.url) };
    case "WebSearch":
    case "web_search":
      return { fetches: [] };
    case "Monitor":
      return { fetches: listed(fieldsOf(input.ws).url) };
    default:
      return undefined;
  }
}

/** A glob up to its first name with a wildcard. */
function fixedPartOf(glob: string): string {
  const wildcard = glob.search(/[*?[{]/);
  if (wildcard < 0) return glob;
  return glob.slice(0, Math.max(glob.lastIndexOf("/", wildcard), glob.lastIndexOf("\\", wildcard)) + 1);
}

function below(folder: string, path: string | undefined): string {
  if (!path) return folder;
  return folder === "." || ABSOLUTE.test(path) ? path : `${folder}/${path}`;
}

/** The questions of an `AskUserQuestion` call, with the answers that its result has by each question's text. */
export function askedOf(input: Fields, answers?: unknown): Tool["questions"] {
  return recordsOf(input.questions).map(({ question, multiSelect, options }) => {
    const text = stringOf(question) ?? "";
    const answer = stringOf(fieldsOf(answers)[text]);
    if (answer === undefined) return { text };
    const labels = recordsOf(options).flatMap(({ label }) => stringOf(label) || []);
    return { text, answers: multiSelect ? splitAnswer(answer, labels) : [answer] };
  });
}

/** Several choices are joined by commas, which a label or typed text can hold too. */
function splitAnswer(answer: string, labels: string[]): string[] {
  const unused = labels.sort((a, b) => b.length - a.length);
  const chosen: string[] = [];
  let rest = answer;
  while (rest !== "") {
    const index = unused.findIndex((label) => rest === label || rest.startsWith(`${label}, `));
    const [part = rest] = index < 0 ? [] : unused.splice(index, 1);
    chosen.push(part);
    rest = rest.slice(part.length + 2);
  }
  return chosen;
}
