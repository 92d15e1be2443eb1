import { stripVTControlCharacters } from "node:util";

/** Control characters but tab and line feed, and the marks that reorder text. */
const UNPRINTABLE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Text with no escape sequence or control character, and with LF as its line break. */
export function printable(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/\r+\n?/g, "\n")
    .replace(UNPRINTABLE, "");
}

/** Printable text on one line of at most `length` characters. */
export function oneLine(text: string, length = 200): string {
  const line = printable(text.slice(0, length * 4))
    .replace(/\s+/g, " ")
    .trim();
  return line.length > length ? `${line.slice(0, length - 1)}…` : line;
}

/** The lines of printable text, without the blank ones at its end. */
export function linesOf(text: string): string[] {
  const trimmed = printable(text).trimEnd();
  return trimmed === "" ? [] : trimmed.replaceAll("\t", "    ").split("\n");
}

/** Such as `1 line` and `1,200 lines`. */
export function count(n: number, noun: string): string {
  return `${String(n).replace(/\B(?=(\d{3})+$)/g, ",")} ${noun}${n === 1 ? "" : "s"}`;
}
