/** Most `user` rows are not prompts. These tell what the others are. */

import type { ImagePart } from "@turnwise/core";
import { tagged, textOf } from "../values.ts";
import { imagesOf } from "./content.ts";

const PREAMBLE = /^This session is being continued.*\n+(?:<system-reminder>[\s\S]*?<\/system-reminder>)?/;
/** What an editor, or Claude Code itself, puts before the words that a person typed. */
const ADDED = /\s*<(ide_\w+|system-reminder|terminal|browser|browser_instruction)(?: [^>]*)?>[\s\S]*?<\/\1>\s*/y;

/** A slash command as it was typed. */
export function slashCommandOf(text: string): string | undefined {
  if (!text.startsWith("<command-name>") && !text.startsWith("<command-message>")) return undefined;
  return `${tagged(text, "command-name") ?? ""} ${tagged(text, "command-args", true) ?? ""}`.trim();
}

/** What a slash command printed without asking the model. */
export function localOutputOf(text: string): string | undefined {
  if (!text.startsWith("<local-command-std")) return undefined;
  return (tagged(text, "local-command-stdout", true) ?? tagged(text, "local-command-stderr", true) ?? "").trim();
}

/** A compaction's summary, without the instructions around it. */
export function summaryOf(text: string): string {
  const start = text.indexOf("\nSummary:\n");
  const body = start < 0 ? text.replace(PREAMBLE, "") : text.slice(start + "\nSummary:\n".length);
  return body.slice(0, /\n(If you need specific details|Please continue the conversation)/.exec(body)?.index).trim();
}

/** A subagent's task, without the warning that a workflow puts before it. */
export function taskOf(text: string): string {
  const warning = /^\[Workflow harness.*text follows:\n/.exec(text);
  return warning ? text.slice(warning[0].length).replace(/^ {2}/gm, "") : text;
}

/** A prompt's text and images. */
export function promptOf(content: unknown): { text: string; attachments?: ImagePart[] } {
  const attachments = imagesOf(content);
  return attachments ? { text: textOf(content), attachments } : { text: textOf(content) };
}

/** What a person typed, out of a prompt in a transcript. */
export function typedIn(text: string): string {
  let start = 0;
  for (ADDED.lastIndex = 0; ADDED.test(text); ) start = ADDED.lastIndex;
  return text.slice(start);
}
