import MarkdownIt, { type Token } from "markdown-it";
import { createElement, type ReactNode, useDeferredValue, useMemo } from "react";
import { excerpt } from "../ui/format.ts";
import { Code } from "./code.tsx";

/** A longer text, or one nested deeper, is shown as it is: the first would flood the page, and the parser cuts the second. */
export const MARKDOWN_LIMIT = 200_000;
const MAX_NESTING = 40;

const parser = new MarkdownIt({ html: false, linkify: true, maxNesting: MAX_NESTING });
parser.validateLink = isSafeLink;
// Many file names end as domains do: README.md, setup.py.
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
// A list item that begins with [ ] or [x] is a task.
parser.core.ruler.before("inline", "tasks", ({ tokens }) => {
  for (const [index, token] of tokens.entries()) {
    if (token.type !== "inline" || tokens[index - 2]?.type !== "list_item_open") continue;
    token.content = token.content.replace(/^\[([ x])\] /i, (_, mark) => (mark === " " ? "☐ " : "☑ "));
  }
});

/** Only addresses that leave the page and run nothing in it. A relative one would point at this server. */
export function isSafeLink(url: string): boolean {
  return /^(https?:\/\/|mailto:)/i.test(url);
}

export function link(href: unknown, key: number, children: ReactNode): ReactNode {
  return (
    <a key={key} href={String(href)} title={String(href)} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

function leaf(token: Token, key: number): ReactNode {
  switch (token.type) {
    case "inline":
      return draw(token.children ?? []);
    case "softbreak":
    case "hardbreak":
      return <br key={key} />;
    case "hr":
      return <hr key={key} />;
    case "code_inline":
      return <code key={key}>{token.content}</code>;
    case "fence":
    case "code_block":
      return <Code key={key} text={token.content} language={token.info.trim().split(/\s/, 1)[0] ?? ""} />;
    case "image":
      // Loading it would tell its host whatever the agent put in the address.
      return (
        <span key={key} className="unloaded-image">
          {link(token.attrGet("src"), key, token.content ? `Image: ${token.content}` : "Image")}
        </span>
      );
    default:
      return token.content;
  }
}

/** The tags come from the parser's own fixed set, and no attribute is copied but those named here. */
function branch(opening: Token, key: number, children: ReactNode[]): ReactNode {
  if (opening.hidden) return children;
  if (opening.tag === "a") return link(opening.attrGet("href"), key, children);
  const start = opening.attrGet("start") ?? undefined;
  const align = /left|center|right/.exec(String(opening.attrGet("style")))?.[0];
  const element = createElement(opening.tag, { key, start, "data-align": align }, children);
  if (opening.tag !== "table") return element;
  return (
    <div key={key} className="table-scroll">
      {element}
    </div>
  );
}

function draw(tokens: Token[]): ReactNode[] {
  const open: { opening: Token; siblings: ReactNode[] }[] = [];
  let nodes: ReactNode[] = [];
  for (const token of tokens) {
    if (token.nesting === 1) {
      if (open.push({ opening: token, siblings: nodes }) >= MAX_NESTING) throw new RangeError("Nested too deep.");
      nodes = [];
      continue;
    }
    const parent = token.nesting === -1 ? open.pop() : undefined;
    if (parent) {
      parent.siblings.push(branch(parent.opening, parent.siblings.length, nodes));
      nodes = parent.siblings;
    } else nodes.push(leaf(token, nodes.length));
  }
  return nodes;
}

function nodesOf(text: string): ReactNode {
  try {
    if (text.length <= MARKDOWN_LIMIT) return draw(parser.parse(text, {}));
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  return <p className="plain">{text}</p>;
}

/** The first words of a Markdown text, on one line and without its marks. */
export function previewOf(text: string, length = 160): string {
  const blocks = parser.parse(text.slice(0, length * 4), {});
  const words = blocks.map(
    ({ children, content }) => children?.map((token) => (token.tag === "br" ? " " : token.content)).join("") ?? content,
  );
  return excerpt(words.join(" "), length);
}

/** Markdown from an agent, as elements: no HTML string is ever made. While it streams, a slow draw skips deltas. */
export function Markdown({ text }: { text: string }): ReactNode {
  const shown = useDeferredValue(text);
  return <div className="markdown">{useMemo(() => nodesOf(shown), [shown])}</div>;
}
