import { FILE_HEADERS_ONLY, formatPatch, structuredPatch } from "diff";

/** Finding the shortest diff is quadratic in its length. Past this many changed lines, the file is replaced whole. */
const MAX_EDITS = 1000;

/** One hunk of a unified diff. Each line begins with a space, `+`, `-` or `\`. */
export interface DiffHunk {
  oldStart: number;
  oldLines: number;
  newStart: number;
  newLines: number;
  lines: string[];
}

/** A unified diff from hunks that the agent computed. */
export function diffOfHunks(path: string, hunks: DiffHunk[]): string {
  const names = { oldFileName: path, newFileName: path, oldHeader: undefined, newHeader: undefined };
  return formatPatch({ ...names, hunks: hunks.map((hunk) => ({ ...hunk })) }, FILE_HEADERS_ONLY);
}

/** A unified diff from a file's text before and after. Use `""` for a file that is new, or gone. */
export function diffOfTexts(path: string, before: string, after: string): string {
  const options = { context: 3, maxEditLength: MAX_EDITS };
  const patch = before && after ? structuredPatch(path, path, before, after, "", "", options) : undefined;
  return diffOfHunks(path, patch?.hunks ?? [replacement(before, after)]);
}

function replacement(before: string, after: string): DiffHunk {
  const removed = side("-", before);
  const added = side("+", after);
  return {
    oldStart: 1,
    oldLines: removed.count,
    newStart: 1,
    newLines: added.count,
    lines: [...removed.lines, ...added.lines],
  };
}

function side(sign: string, text: string): { lines: string[]; count: number } {
  const lines = text.split("\n").map((line) => sign + line);
  if (lines.at(-1) === sign) return { lines: lines.slice(0, -1), count: lines.length - 1 };
  return { lines: [...lines, "\\ No newline at end of file"], count: lines.length };
}
