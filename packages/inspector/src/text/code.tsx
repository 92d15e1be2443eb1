import bash from "highlight.js/lib/languages/bash";
import cpp from "highlight.js/lib/languages/cpp";
import css from "highlight.js/lib/languages/css";
import diff from "highlight.js/lib/languages/diff";
import go from "highlight.js/lib/languages/go";
import ini from "highlight.js/lib/languages/ini";
import java from "highlight.js/lib/languages/java";
import json from "highlight.js/lib/languages/json";
import python from "highlight.js/lib/languages/python";
import ruby from "highlight.js/lib/languages/ruby";
import rust from "highlight.js/lib/languages/rust";
import sql from "highlight.js/lib/languages/sql";
import typescript from "highlight.js/lib/languages/typescript";
import xml from "highlight.js/lib/languages/xml";
import yaml from "highlight.js/lib/languages/yaml";
import { createLowlight } from "lowlight";
import { memo, type ReactNode, useState } from "react";
import { Icon } from "../ui/icon.tsx";

/** Grammars take more than linear time on some input, so a longer block, or one with a longer line, stays plain. */
const MAX_LENGTH = 8000;
const MAX_LINE = 400;

const lowlight = createLowlight({
  bash,
  cpp,
  css,
  diff,
  go,
  ini,
  java,
  json,
  python,
  ruby,
  rust,
  sql,
  typescript,
  xml,
  yaml,
});
lowlight.registerAlias({ cpp: "c", typescript: ["javascript", "js", "jsx", "mjs", "cjs"] });

type Node = ReturnType<typeof lowlight.highlight>["children"][number];

function draw(node: Node, key: number): ReactNode {
  if (node.type !== "element") return node.type === "text" && node.value;
  return (
    <span key={key} className={String(node.properties.className).split(",")[0]}>
      {node.children.map(draw)}
    </span>
  );
}

function highlight(text: string, language: string): ReactNode {
  const small = text.length <= MAX_LENGTH && text.split("\n").every((line) => line.length <= MAX_LINE);
  return small && lowlight.registered(language) ? lowlight.highlight(language, text).children.map(draw) : text;
}

function CopyButton({ text }: { text: string }): ReactNode {
  const [outcome, setOutcome] = useState<"Copied" | "Could not copy">();
  const reset = (): void => setOutcome(undefined);
  const copy = (): void =>
    void navigator.clipboard.writeText(text).then(
      () => setOutcome("Copied"),
      () => setOutcome("Could not copy"),
    );
  return (
    <button type="button" className="small copy" aria-label={outcome ?? "Copy"} onClick={copy} onBlur={reset}>
      {outcome ?? <Icon name="copy" />}
    </button>
  );
}

/** A block of code, coloured if its language is a known one. */
export const Code = memo(function Code({ text, language }: { text: string; language: string }): ReactNode {
  return (
    <div className="code">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls must take the keyboard's focus */}
      <pre tabIndex={0}>{highlight(text, language)}</pre>
      <CopyButton text={text.replace(/\n$/, "")} />
    </div>
  );
});
