import Anser from "anser";
import { type CSSProperties, memo, type ReactNode } from "react";

/** Past this many coloured runs, the earlier ones are drawn as one plain run. */
const MAX_RUNS = 2000;

/** What Anser would leave in the text: titles and hyperlinks, two-byte escapes, and a sequence cut off at the end. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters to remove
const OTHER_ESCAPES = /\x1b(?:\][^\x07\x1b\n]*\x07?|[()][\dA-Z]|[\\78=>M]|\[?[\d;?]*$)/g;

/** One of the 16 named colours, which follow the theme, or any other as it is. */
function colorOf(name: string | null, exact: string | null): string | undefined {
  if (!name) return undefined;
  return name.startsWith("ansi-palette-") || name === "ansi-truecolor" ? `rgb(${exact})` : `var(--${name})`;
}

/** What a terminal would leave of each line: a carriage return starts it again, as progress bars do. */
function lastOverwrites(text: string): string {
  if (!text.includes("\r")) return text;
  return text
    .split("\n")
    .map((line) => line.split("\r").findLast(Boolean) ?? "")
    .join("\n");
}

export function withoutEscapes(text: string): string {
  return text.includes("\u001b") ? Anser.ansiToText(text.replace(OTHER_ESCAPES, "")) : text;
}

/** Terminal output with its colours. Other escape sequences are dropped, and hyperlinks stay text. */
export const Ansi = memo(function Ansi({ text }: { text: string }): ReactNode {
  const settled = lastOverwrites(text.replace(OTHER_ESCAPES, ""));
  if (!settled.includes("\u001b")) return settled;
  const options = { remove_empty: true };
  const runs = Anser.ansiToJson(settled, { ...options, use_classes: true });
  const exact = Anser.ansiToJson(settled, options);
  const first = Math.max(0, runs.length - MAX_RUNS);
  const nodes: ReactNode[] = [
    runs
      .slice(0, first)
      .map((run) => run.content)
      .join(""),
  ];
  for (const [index, run] of runs.entries()) {
    if (index < first) continue;
    const style: CSSProperties = {
      color: colorOf(run.fg, exact[index]?.fg ?? null),
      backgroundColor: colorOf(run.bg, exact[index]?.bg ?? null),
    };
    nodes.push(
      <span key={index} className={run.decorations.map((name) => `ansi-${name}`).join(" ")} style={style}>
        {run.content}
      </span>,
    );
  }
  return nodes;
});
