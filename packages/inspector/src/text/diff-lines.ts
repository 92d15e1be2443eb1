/** One line of a unified diff, with its number in the file after the change, or before it for a removed line. */
export interface DiffLine {
  kind: "hunk" | "add" | "remove" | "same" | "note";
  text: string;
  number?: number;
}

const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
const FILE_HEADER = /^(--- |\+\+\+ |diff |index |Index: |={10,})/;

/** Reads a unified diff for display. Agents also send fragments with no hunk header, whose lines get no numbers. */
export function diffLines(diff: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let before = 0;
  let after = 0;
  /** How many lines are left in the current hunk, on its two sides together. Within it, `--- x` is a removed line. */
  let owed = 0;
  for (const line of diff.replace(/\r?\n$/, "").split(/\r?\n/)) {
    const hunk = HUNK.exec(line);
    if (hunk) {
      before = Number(hunk[1]);
      after = Number(hunk[3]);
      owed = Number(hunk[2] ?? 1) + Number(hunk[4] ?? 1);
      if (lines.length > 0) lines.push({ kind: "hunk", text: line });
    } else if (line.startsWith("\\")) {
      lines.push({ kind: "note", text: line.slice(1).trim() });
    } else if (owed > 0 || !FILE_HEADER.test(line)) {
      const kind = line.startsWith("+") ? "add" : line.startsWith("-") ? "remove" : "same";
      const text = /^[-+ ]/.test(line) ? line.slice(1) : line;
      lines.push(owed > 0 ? { kind, text, number: kind === "remove" ? before : after } : { kind, text });
      if (kind !== "add") before++;
      if (kind !== "remove") after++;
      owed -= kind === "same" ? 2 : 1;
    }
  }
  return lines;
}
