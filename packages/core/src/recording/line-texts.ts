import { parseJson } from "../model/json.ts";
import { applyRedactions, type Redaction } from "./redact.ts";

/** A string in a JSON line, or the whole of any other line. */
export interface LineText {
  /** Its place in the line, with its quotes. */
  readonly start: number;
  readonly end: number;
  /** With JSON's escapes resolved. */
  readonly text: string;
  readonly role: "name" | "value" | "line";
  /** For a value, the name of its field or of its list. */
  readonly field: string;
  /** How many objects enclose it. */
  readonly depth: number;
  readonly redactions: Redaction[];
}

const COLON = /\s*:/y;

function closingQuote(line: string, opening: number): number {
  for (let quote = line.indexOf('"', opening + 1); ; quote = line.indexOf('"', quote + 1)) {
    let escapes = 0;
    while (line[quote - 1 - escapes] === "\\") escapes++;
    if (escapes % 2 === 0) return quote;
  }
}

/** The texts of a line, in order. */
export function textsOf(line: string): LineText[] {
  if (typeof parseJson(line) !== "object") {
    return [{ start: 0, end: line.length, text: line, role: "line", field: "", depth: 0, redactions: [] }];
  }
  const texts: LineText[] = [];
  const fields: string[] = [""];
  for (let at = 0; at < line.length; at++) {
    if (line[at] === "{") fields.push("");
    else if (line[at] === "}") fields.pop();
    else if (line[at] === '"') {
      const start = at;
      at = closingQuote(line, start);
      const text: string = JSON.parse(line.slice(start, at + 1));
      const depth = fields.length - 1;
      COLON.lastIndex = at + 1;
      const role = COLON.test(line) ? "name" : "value";
      if (role === "name") fields[depth] = text;
      texts.push({ start, end: at + 1, text, role, field: fields[depth] ?? "", depth, redactions: [] });
    }
  }
  return texts;
}

/** A line with the redactions of its texts. All else stays byte for byte, and JSON stays JSON. */
export function redactedLine(line: string, texts: readonly LineText[]): string {
  const changes = texts
    .filter(({ redactions }) => redactions.length > 0)
    .map(({ start, end, text, role, redactions }) => {
      const clean = applyRedactions(text, redactions);
      return { start, end, replacement: role === "line" ? clean : JSON.stringify(clean) };
    });
  return applyRedactions(line, changes);
}
