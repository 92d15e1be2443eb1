import { type ReactNode, useState } from "react";
import { VList } from "virtua";
import { plural } from "../ui/format.ts";
import type { DiffLine } from "./diff-lines.ts";

const PREVIEW_LINES = 14;
const INLINE_LINES = 200;
const SIGNS = { add: "+", remove: "−", same: "", hunk: "", note: "" };

function line({ kind, text, number }: DiffLine, index: number) {
  return (
    <div key={index} className="diff-line" data-kind={kind}>
      <span className="diff-number">{number}</span>
      <span className="diff-sign">{SIGNS[kind]}</span>
      <span>{text}</span>
    </div>
  );
}

/** A diff's first lines, and the rest on request: in place, or in a virtual list of its own if there are many. */
export function Diff({ lines }: { lines: DiffLine[] }): ReactNode {
  const [whole, setWhole] = useState(false);
  const long = lines.length > PREVIEW_LINES + 2;
  return (
    <>
      {whole && lines.length > INLINE_LINES ? (
        <VList className="diff" style={{ height: "60vh" }} data={lines} tabIndex={0}>
          {line}
        </VList>
      ) : (
        <div className="diff">{(long && !whole ? lines.slice(0, PREVIEW_LINES) : lines).map(line)}</div>
      )}
      {long && (
        <button type="button" className="reveal" aria-expanded={whole} onClick={() => setWhole(!whole)}>
          {whole ? "Show less" : `Show ${plural(lines.length - PREVIEW_LINES, "more line")}`}
        </button>
      )}
    </>
  );
}
