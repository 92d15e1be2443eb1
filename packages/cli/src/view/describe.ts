/** What to say about an item or a turn, in printable text, for every view. */
import type { Item, ItemOf, Turn } from "@turnwise/core";
import { count, linesOf, oneLine } from "./text.ts";

const OUTPUT_LINES = 8;
const DIFF_LINES = 20;
const STEP_MARKS = { pending: "[ ]", running: "[>]", completed: "[x]" };

/** An item's first line, the words that qualify it, and the lines below it. */
export interface Description {
  title: string;
  notes: string[];
  body: string[];
}

function lastLines(text: string): string[] {
  const lines = linesOf(text);
  const hidden = lines.length - OUTPUT_LINES;
  return hidden > 1 ? [`… ${count(hidden, "earlier line")}`, ...lines.slice(hidden)] : lines;
}

function firstLines(lines: string[], limit: number): string[] {
  const hidden = lines.length - limit;
  return hidden > 1 ? [...lines.slice(0, limit), `… ${count(hidden, "more line")}`] : lines;
}

function prose(text: string, label = ""): Omit<Description, "notes"> {
  const [title = "", ...body] = linesOf(text.trimStart());
  return { title: label + title, body };
}

function fileChange({ changes }: ItemOf<"fileChange">): Omit<Description, "notes"> {
  const names = changes.map(
    ({ path, operation = "edit", movedTo }) => `${operation} ${path}${movedTo ? ` to ${movedTo}` : ""}`,
  );
  const diffs = changes.flatMap(({ diff = "" }) => linesOf(diff.slice(Math.max(0, diff.search(/^@@/m)))));
  return { title: oneLine(names.join(", ")) || "edit", body: firstLines(diffs, DIFF_LINES) };
}

function content(item: Item): Omit<Description, "notes"> {
  switch (item.kind) {
    case "user":
    case "assistant":
      return prose(item.text);
    case "reasoning":
      return { title: `thinking: ${oneLine(item.text)}`, body: [] };
    case "notice":
      return prose(item.text, `${item.level}: `);
    case "command":
      return {
        title: `$ ${oneLine(item.command, 500)}`,
        body: [...lastLines(item.output), ...lastLines(item.stderr ?? "")],
      };
    case "fileChange":
      return fileChange(item);
    case "subagent":
      return { title: `subagent${item.description ? `: ${oneLine(item.description)}` : ""}`, body: [] };
    case "tool": {
      const name = item.server ? `${item.server}/${item.name}` : item.name;
      const detail = item.title ?? (item.input === undefined ? "" : JSON.stringify(item.input));
      return {
        title: oneLine(detail === name ? name : `${name} ${detail}`),
        body: firstLines(linesOf(item.output ?? ""), 2),
      };
    }
    case "plan": {
      const steps = item.steps.map(({ status, text }) => `${STEP_MARKS[status]} ${oneLine(text)}`);
      return { title: "plan", body: [...linesOf(item.text ?? ""), ...steps] };
    }
    case "compaction":
      return { title: "compaction", body: [] };
    default:
      return { title: oneLine(String((item as Item).kind)), body: [] };
  }
}

export function describeItem(item: Item): Description {
  const { title, body } = content(item);
  const exitCode = item.kind === "command" ? item.exitCode : null;
  const notes = [
    "background" in item && item.background && "background",
    item.kind === "user" && item.attachments?.length && count(item.attachments.length, "image"),
    item.kind === "command" && item.truncated && "output cut",
    item.status === "running" && item.untracked && "its end is not reported",
    exitCode ? `exit ${exitCode}` : item.status !== "running" && item.status !== "completed" && item.status,
  ].filter((note) => typeof note === "string");
  const error = item.error && item.status === "failed" && body.length === 0 ? [oneLine(item.error)] : [];
  return { title, notes, body: [...body, ...error] };
}

export function describeTurn({ status, origin, usage, error, startedAt, endedAt }: Turn): string {
  const seconds = ((endedAt ?? startedAt) - startedAt) / 1000;
  return [
    `${origin === "agent" ? "the agent's own turn" : "turn"} ${status}`,
    seconds >= 0.05 && `${seconds.toFixed(1)} s`,
    usage && `${count(usage.inputTokens, "token")} in, ${usage.outputTokens} out`,
    error && oneLine(error.message, 500),
  ]
    .filter(Boolean)
    .join(" · ");
}
