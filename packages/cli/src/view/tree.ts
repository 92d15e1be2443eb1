/** Threads as an indented tree of lines. */
import { styleText } from "node:util";
import type { Item, SessionState, Turn } from "@turnwise/core";
import { describeItem, describeTurn, describeUnsent } from "@turnwise/markdown/text";

type Colour = "dim" | "bold" | "red" | "green" | "yellow" | "cyan";
type Tree = Pick<SessionState, "thread">;

export interface Line {
  /** The branches and the mark before the text. */
  gutter: string;
  text: string;
  /** It names something that runs, so it stays in view when the screen is too small for all. */
  running?: boolean;
}

export interface Look {
  paint(colour: Colour, text: string): string;
  /** The mark of what runs. */
  spinner: string;
}

export function lookOf(stream: NodeJS.WriteStream): Look {
  const coloured = stream.isTTY && stream.hasColors();
  return {
    paint: (colour, text) => (coloured ? styleText(colour, text, { validateStream: false }) : text),
    spinner: "…",
  };
}

export function isWorking(item: Item): boolean {
  return item.status === "running" && !item.untracked;
}

function markOf(item: Item, { paint, spinner }: Look): string {
  if (item.status === "running") return item.untracked ? paint("dim", "?") : paint("cyan", spinner);
  if (item.status !== "completed") return item.status === "failed" ? paint("red", "✗") : paint("yellow", "■");
  if (item.resultUnknown) return paint("yellow", "?");
  if (item.superseded || (item.kind === "fileChange" && item.staged)) return paint("dim", "·");
  if (item.kind === "user") return paint("cyan", "›");
  if (item.kind === "assistant") return "●";
  return item.kind === "reasoning" || item.kind === "notice" ? paint("dim", "·") : paint("green", "✓");
}

function colourOf(item: Item, line: string, isTitle: boolean): Colour | undefined {
  if (item.kind === "user" || (item.kind === "subagent" && isTitle)) return "bold";
  if (item.kind === "assistant" || (isTitle && item.kind !== "reasoning")) return undefined;
  if (item.kind === "fileChange" && /^[+-]/.test(line)) return line.startsWith("+") ? "green" : "red";
  return "dim";
}

export function itemLines(tree: Tree, item: Item, look: Look, indent = ""): Line[] {
  const { title, notes, body } = describeItem(item);
  const painted = (line: string, isTitle: boolean): string => {
    const colour = colourOf(item, line, isTitle);
    return colour ? look.paint(colour, line) : line;
  };
  const note = notes.length > 0 ? look.paint("dim", `  (${notes.join(", ")})`) : "";
  const lines: Line[] = [
    { gutter: `${indent}${markOf(item, look)} `, text: painted(title, true) + note, running: isWorking(item) },
    ...body.map((line) => ({ gutter: `${indent}  `, text: painted(line, false) })),
  ];
  if (item.kind !== "subagent") return lines;
  const branch = `${indent}${look.paint("dim", "│")} `;
  const items = tree.thread(item.threadId)?.turns.flatMap((turn) => turn.items) ?? [];
  const silent = item.summary && !items.some(({ kind }) => kind === "assistant");
  const report: Item[] = silent
    ? [{ id: "", kind: "assistant", status: "completed", startedAt: 0, text: item.summary ?? "" }]
    : [];
  return lines.concat([...items, ...report].flatMap((child) => itemLines(tree, child, look, branch)));
}

export function turnLines(turn: Turn, { paint, spinner }: Look): Line[] {
  const running = turn.status === "running";
  const colour = turn.status === "failed" ? "red" : turn.status === "interrupted" ? "yellow" : "dim";
  const gutter = `${running ? paint("cyan", spinner) : paint(colour, "└")} `;
  return [
    { gutter, text: paint(colour, describeTurn(turn)), running },
    { gutter: "", text: "" },
  ];
}

/** Prints a whole session as it stands. */
export function printTree(state: SessionState, stream: NodeJS.WriteStream = process.stdout): void {
  const look = lookOf(stream);
  for (const turn of state.thread()?.turns ?? []) {
    const lines = turn.items.flatMap((item) => itemLines(state, item, look)).concat(turnLines(turn, look));
    stream.write(lines.map(({ gutter, text }) => `${(gutter + text).trimEnd()}\n`).join(""));
  }
  for (const prompt of state.unsent) stream.write(`${look.paint("yellow", "■")} ${describeUnsent(prompt)}\n`);
}
