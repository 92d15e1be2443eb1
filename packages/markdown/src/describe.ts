/** What to say about an item or a turn, in printable text, for every view. */
import type { Citation, Item, ItemOf, Turn, UnsentPrompt } from "@turnwise/core";
import { count, linesOf, oneLine } from "./printable.ts";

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

export function describeQuestion({ text, answers }: { text: string; answers?: string[] }): string {
  return oneLine(text, 1000) + (answers ? ` → ${oneLine(answers.join(", "), 1000)}` : "");
}

export function sourcesOf(citations: Citation[] = []): string[] {
  const sources = citations.map(({ title, url, text }) =>
    oneLine([title, url].filter(Boolean).join(", ") || (text ?? ""), 500),
  );
  return [...new Set(sources)].filter(Boolean).map((source) => `source: ${source}`);
}

function content(item: Item): Omit<Description, "notes"> {
  switch (item.kind) {
    case "user":
      return prose(item.text);
    case "assistant": {
      const { title, body } = prose(item.text);
      return { title, body: [...body, ...sourcesOf(item.citations)] };
    }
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
      const asked = (item.questions ?? []).map(describeQuestion);
      if (asked.length > 0) return { title: oneLine(item.name), body: asked };
      const name = item.server ? `${item.server}/${item.name}` : item.name;
      const detail = item.title ?? (item.input === undefined ? "" : JSON.stringify(item.input));
      return {
        title: oneLine(detail === name ? name : `${name} ${detail}`),
        body: [...firstLines(linesOf(item.output ?? ""), 2), ...sourcesOf(item.citations)],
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

function describeStatus(item: Item): string | undefined {
  const { status, verdict } = item;
  const by = verdict && (verdict.by === "policy" ? "the policy" : oneLine(verdict.user ?? "") || "the app");
  if (verdict?.decision === "deny") return `denied by ${by}`;
  const exitCode = item.kind === "command" ? item.exitCode : null;
  const result = exitCode ? `exit ${exitCode}` : status !== "running" && status !== "completed" && status;
  return [by && `allowed by ${by}`, result].filter(Boolean).join(", ") || undefined;
}

/** Why an item failed or was denied, where it tells. */
export function reasonOf({ status, error, verdict }: Item): string | undefined {
  return status === "failed" || status === "declined" ? (verdict?.reason ?? error) : undefined;
}

/** An item in a few lines. Long output is shortened, and says so. */
export function describeItem(item: Item): Description {
  const { title, body } = content(item);
  const images = item.kind === "user" ? item.attachments : item.kind === "tool" ? item.images : undefined;
  const notes = [
    "background" in item && item.background && "background",
    images?.length && count(images.length, "image"),
    item.kind === "assistant" && item.progress && "progress",
    item.kind === "command" && item.truncated && "output cut",
    item.kind === "fileChange" && item.staged && "not applied",
    item.superseded && "superseded",
    item.inputChanged && "ran with other input",
    item.resultUnknown && "result unknown",
    item.status === "running" && item.untracked && "its end is not reported",
    describeStatus(item),
  ].filter((note) => typeof note === "string");
  const reason = item.status === "declined" || body.length === 0 ? reasonOf(item) : undefined;
  return { title, notes, body: reason ? [...body, oneLine(reason, 500)] : body };
}

/** A prompt that no turn took, and why. */
export function describeUnsent({ parts, error }: UnsentPrompt): string {
  const text = parts.map((part) => (part.type === "text" ? part.text : "[image]")).join(" ");
  return `not sent: ${oneLine(text)} (${oneLine(error.message, 500)})`;
}

/** One line on how a turn went. */
export function describeTurn({ status, origin, agent, retries, usage, error, startedAt, endedAt }: Turn): string {
  const seconds = ((endedAt ?? startedAt) - startedAt) / 1000;
  return [
    `${origin === "agent" ? "the agent's own turn" : "turn"} ${status}`,
    agent !== undefined && `by ${oneLine(agent)}`,
    seconds >= 0.05 && `${seconds.toFixed(1)} s`,
    usage && `${count(usage.inputTokens, "token")} in, ${usage.outputTokens} out`,
    retries && `asked again ${count(retries.length, "time")}`,
    error && oneLine(error.message, 500),
  ]
    .filter(Boolean)
    .join(" · ");
}
