/**
 * A far shell has only its program's stdout and stderr to report on. So a message is the byte 0xFF, which is never part
 * of UTF-8, a random tag, words and a newline. One short write puts it there whole, between the program's own bytes.
 */
import { randomUUID } from "node:crypto";

const FIRST_BYTE = 0xff;
const NEWLINE = 0x0a;
const NOTHING: Buffer = Buffer.alloc(0);

export function newTag(): string {
  return randomUUID().replaceAll("-", "");
}

/** Defines the shell function `say`, which prints its arguments as a message. */
export function defineSay(tag: string): string {
  return `say() { printf '\\377${tag}%s\\n' "$*"; }`;
}

/** Takes the chunks of one stream, and parts the messages from the other bytes. */
export function messageSplitter(
  tag: string,
  onBytes: (bytes: Buffer) => void,
  onMessage: (name: string, rest: string) => void,
): (chunk: Buffer) => void {
  const opening = Buffer.from([FIRST_BYTE, ...Buffer.from(tag)]);
  let held = NOTHING;

  /** Where a message begins, or may turn out to begin once more has come. */
  function startIn(bytes: Buffer): number {
    const whole = bytes.indexOf(opening);
    if (whole >= 0) return whole;
    const tail = bytes.subarray(-opening.length);
    const last = tail.lastIndexOf(FIRST_BYTE);
    const length = tail.length - last;
    return last >= 0 && tail.subarray(last).equals(opening.subarray(0, length)) ? bytes.length - length : bytes.length;
  }

  return (chunk) => {
    let bytes = held.length > 0 ? Buffer.concat([held, chunk]) : chunk;
    for (;;) {
      const start = startIn(bytes);
      if (start > 0) onBytes(bytes.subarray(0, start));
      const end = bytes.indexOf(NEWLINE, start);
      if (end < 0) {
        held = start < bytes.length ? bytes.subarray(start) : NOTHING;
        return;
      }
      const [name = "", ...rest] = bytes.toString("utf8", start + opening.length, end).split(" ");
      onMessage(name, rest.join(" "));
      bytes = bytes.subarray(end + 1);
    }
  };
}
