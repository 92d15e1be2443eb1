import type { ImagePart, Item, Snapshot, Thread } from "@turnwise/core";
import MarkdownIt, { type Env, type Token } from "markdown-it";
import { describeItem, describeQuestion, describeTurn, reasonOf, sourcesOf } from "./describe.ts";
import { oneLine, printable } from "./printable.ts";

/** Options of {@link toMarkdown}. */
export interface MarkdownOptions {
  /** Shows PNG, JPEG, GIF and WebP images, as data URLs. By default they are only counted. */
  images?: boolean;
}

interface Context extends MarkdownOptions {
  threads: Map<string, Thread>;
}

const parser = new MarkdownIt({ html: true });
/** Longer or deeper than this, a message is not parsed, or not to its end. */
const [MAX_LENGTH, MAX_DEPTH] = [1_000_000, 50];

/** A code block that nothing in `text` can close. */
function fenced(raw: string, language = ""): string {
  // Removing what lies between two runs of backticks joins them, so they are measured afterwards.
  const text = printable(raw);
  const longest = (text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text.replace(/\n$/, "")}\n${fence}`;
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

function list(lines: string[]): string {
  return lines.map((line) => `- ${literal(line)}`).join("\n");
}

function pictures(images: ImagePart[] | undefined, context: Context): string[] {
  return (context.images ? (images ?? []) : [])
    .filter(({ mediaType, data }) => /^image\/(png|jpeg|gif|webp)$/.test(mediaType) && !/[^A-Za-z\d+/=]/.test(data))
    .map(({ mediaType, data }) => `![](data:${mediaType};base64,${data})`);
}

function blocksOf(item: Item, context: Context): string[] {
  const reason = reasonOf(item);
  const isShown = item.kind === "tool" && item.output === reason;
  return [...contentOf(item, context), reason && !isShown ? `Reason: ${literal(oneLine(reason, 2000))}` : ""];
}

function contentOf(item: Item, context: Context): string[] {
  const { title, notes } = describeItem(item);
  const status = item.status === "running" ? [...notes, "running"] : notes;
  const heading = (text: string): string =>
    `**${literal(text)}**${status.length > 0 ? ` (${literal(status.join(", "))})` : ""}`;
  switch (item.kind) {
    case "user":
      return [heading("User"), message(item.text), ...pictures(item.attachments, context)];
    case "assistant":
      return [heading("Assistant"), message(item.text), list(sourcesOf(item.citations))];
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
      const asked = list((item.questions ?? []).map(describeQuestion));
      return [
        heading(`Tool: ${oneLine(item.server ? `${item.server}/${item.name}` : item.name)}`),
        ...(asked ? [asked] : [...input, item.output ? fenced(item.output) : ""]),
        ...pictures(item.images, context),
        list(sourcesOf(item.citations)),
      ];
    }
    case "plan": {
      const steps = item.steps.map(
        ({ status, text }) => `- [${status === "completed" ? "x" : " "}] ${literal(oneLine(text, 2000))}`,
      );
      return [heading("Plan"), item.text ? message(item.text) : "", steps.join("\n")];
    }
    case "subagent": {
      const items = context.threads.get(item.threadId)?.turns.flatMap((turn) => turn.items) ?? [];
      const silent = item.summary && !items.some(({ kind }) => kind === "assistant");
      const blocks = items
        .flatMap((child) => blocksOf(child, context))
        .concat(silent ? message(item.summary ?? "") : []);
      return [heading(title), blocks.length > 0 ? quoted(blocks.filter(Boolean).join("\n\n")) : ""];
    }
    case "compaction":
      return [heading(title), item.summary ? message(item.summary) : ""];
    case "notice":
      return [heading(`Notice (${item.level})`), message(item.text)];
    default:
      return [heading(title)];
  }
}

/** A whole session as Markdown. Nothing in it can run, hide or fetch anything in a viewer. */
export function toMarkdown({ info, threads, unsent = [] }: Snapshot, options: MarkdownOptions = {}): string {
  const context = { ...options, threads: new Map(threads.map((thread) => [thread.id, thread])) };
  const head = [
    `# ${literal(oneLine(info.title || `A session with ${info.agent}`))}`,
    literal(oneLine(`${info.agent} in ${info.cwd}`, 1000)),
  ];
  const turns = (threads[0]?.turns ?? []).flatMap((turn, i) => [
    `## Turn ${i + 1}`,
    ...turn.items.flatMap((item) => blocksOf(item, context)),
    ...(turn.output === undefined ? [] : ["**Output**", fenced(JSON.stringify(turn.output, null, 2), "json")]),
    `*${literal(describeTurn(turn))}*`,
  ]);
  const left = unsent.flatMap(({ parts, error }) => [
    `**Not sent** (${literal(oneLine(error.message, 500))})`,
    ...parts.flatMap((part) =>
      part.type === "text" ? message(part.text) : (pictures([part], context)[0] ?? "An image"),
    ),
  ]);
  return `${head.concat(turns, left).filter(Boolean).join("\n\n")}\n`;
}
