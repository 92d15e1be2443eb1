/** Readers for values that the model or a tool made, whose shape nothing guarantees. */
import { type Fact, isRecord, listOf } from "@turnwise/core/adapter";

export type Fields = Readonly<Record<string, unknown>>;
export type Report = (fact: Fact) => void;

export const recordsOf = (value: unknown): Fields[] => listOf(value).filter(isRecord);

/** A name or a number as text. `String` would throw on some JSON, such as `{"toString":1}`. */
export const labelOf = (value: unknown): string =>
  typeof value === "string" ? value : typeof value === "number" ? String(value) : "?";

/** An ISO date as milliseconds since the epoch. */
export function timeOf(value: unknown): number | undefined {
  const time = typeof value === "string" ? Date.parse(value) : Number.NaN;
  return Number.isNaN(time) ? undefined : time;
}

/** The text of a message's or a tool result's `content`, which is a string or a list of blocks. */
export function textOf(content: unknown): string {
  if (typeof content === "string") return content;
  return recordsOf(content)
    .flatMap((block) => (block.type === "text" && typeof block.text === "string" ? [block.text] : []))
    .join("\n");
}

/** What stands between the first `<name>` and the next `</name>`, or with `greedy` the last one. */
export function tagged(text: string, name: string, greedy = false): string | undefined {
  const open = text.indexOf(`<${name}>`);
  if (open < 0) return undefined;
  const start = open + name.length + 2;
  const end = greedy ? text.lastIndexOf(`</${name}>`) : text.indexOf(`</${name}>`, start);
  return end < start ? undefined : text.slice(start, end);
}

/** A time in milliseconds since the epoch as an ISO date, if it is one. */
export function dateOf(time: unknown): string | undefined {
  const date = new Date(typeof time === "number" ? time : Number.NaN);
  return Number.isNaN(date.getTime()) ? undefined : date.toISOString();
}
