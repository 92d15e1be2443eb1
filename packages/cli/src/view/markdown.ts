import type { Item, Snapshot, Thread } from "@turnwise/core";
import MarkdownIt, { type Env, type Token } from "markdown-it";
import { describeItem, describeTurn } from "./describe.ts";
import { oneLine, printable } from "./text.ts";

const parser = new MarkdownIt({ html: true });
/** Longer or deeper than this, a message is not parsed, or not to its end. */
const [MAX_LENGTH, MAX_DEPTH] = [1_000_000, 50];

/** A code block that nothing in `text` can close. */
function fenced(text: string, language = ""): string {
  const longest = (text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${printable(text).replace(/\n$/, "")}\n${fence}`;
}

function literal(text: string): string {
  return text.replace(/[\\`*_[\]<>&#!|~]/g, "\\$&");
}

function isActive({ type, level, children }: Token): boolean {
  return type.startsWith("html") || type === "image" || level > MAX_DEPTH || children?.some(isActive) === true;
}

/** Whether a viewer would run, hide or fetch some of this. A link's definition reaches into other messages. */
function hasEffects(markdown: string): boolean {
  if (!/[<[]/.test(markdown)) return false;
  const found: Env = {};
  return markdown.length > MAX_LENGTH || parser.parse(markdown, found).some(isActive) || found.references !== undefined;
}

/**
 * A message is Markdown already, and stays so unless it holds HTML or an image. It is quoted, so that a fence that it
 * leaves open ends with it.
 */
function message(text: string): string {
  const markdown = quoted(printable(text).trim());
  return hasEffects(markdown) ? fenced(text.trim(), "markdown") : markdown;
}

function quoted(text: string): string {
  return text
    .split("\n")
    .map((line) => (line === "" ? ">" : `> ${line}`))
    .join("\n");
}

function blocksOf(item: Item, threads: Map<string, Thread>): string[] {
  const { title, notes } = describeItem(item);
  const status = item.status === "running" ? [...notes, "running"] : notes;
  const heading = (text: string): string =>
    `**${literal(text)}**${status.length > 0 ? ` (${literal(status.join(", "))})` : ""}`;
  switch (item.kind) {
    case "user":
      return [heading("User"), message(item.text)];
    case "assistant":
      return [heading("Assistant"), message(item.text)];
    case "reasoning":
      return [heading("Reasoning"), message(item.text)];
    case "command":
      return [
        heading("Command"),
        fenced(item.command, "sh"),
        ...[item.output, item.stderr].flatMap((text) => (text ? fenced(text) : [])),
      ];
    case "fileChange":
      return [heading(title), ...item.changes.flatMap(({ diff }) => (diff ? fenced(diff, "diff") : []))];
    case "tool": {
      const input = item.input === undefined ? [] : [fenced(JSON.stringify(item.input, null, 2), "json")];
      return [heading(`Tool: ${oneLine(item.name)}`), ...input, ...(item.output ? [fenced(item.output)] : [])];
    }
    case "plan": {
      const steps = item.steps.map(
        ({ status, text }) => `- [${status === "completed" ? "x" : " "}] ${literal(oneLine(text, 2000))}`,
      );
      return [heading("Plan"), item.text ? message(item.text) : "", steps.join("\n")];
    }
    case "subagent": {
      const items = threads.get(item.threadId)?.turns.flatMap((turn) => turn.items) ?? [];
      const silent = item.summary && !items.some(({ kind }) => kind === "assistant");
      const blocks = items
        .flatMap((child) => blocksOf(child, threads))
        .concat(silent ? message(item.summary ?? "") : []);
      return [heading(title), blocks.length > 0 ? quoted(blocks.filter(Boolean).join("\n\n")) : ""];
    }
    case "notice":
      return [heading(`Notice (${item.level})`), message(item.text)];
    default:
      return [heading(title)];
  }
}

export function toMarkdown({ info, threads }: Snapshot): string {
  const byId = new Map(threads.map((thread) => [thread.id, thread]));
  const head = [
    `# ${literal(oneLine(info.title ?? `A session with ${info.agent}`))}`,
    literal(oneLine(`${info.agent} in ${info.cwd}`, 1000)),
  ];
  const turns = (threads[0]?.turns ?? []).flatMap((turn, i) => [
    `## Turn ${i + 1}`,
    ...turn.items.flatMap((item) => blocksOf(item, byId)),
    `*${literal(describeTurn(turn))}*`,
  ]);
  return `${head.concat(turns).filter(Boolean).join("\n\n")}\n`;
}
