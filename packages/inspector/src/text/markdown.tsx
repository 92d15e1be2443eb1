import { memo, type ReactNode, useDeferredValue } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { Boundary } from "../ui/boundary.tsx";

/** Parsing Markdown is worse than linear on some input, so a longer text is shown as it is. */
export const MARKDOWN_LIMIT = 40_000;

const plugins = [remarkGfm];

/** Only addresses that leave the page and run nothing in it. A relative one would point at this server. */
function outsideUrl(url: string): string | undefined {
  return /^(https?:\/\/|mailto:)/i.test(url) ? url : undefined;
}

function Link({ href, children }: { href?: string; children?: ReactNode }): ReactNode {
  if (!href) return <span>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

const components: Components = {
  a: ({ href, children }) => <Link href={href}>{children}</Link>,
  // Loading an image would tell its host whatever the agent put in the address.
  img: ({ src, alt }) => (
    <span className="unloaded-image">
      <Link href={typeof src === "string" ? src : undefined}>Image{alt && `: ${alt}`}</Link>
    </span>
  ),
  table: ({ children }) => (
    <div className="table-scroll">
      <table>{children}</table>
    </div>
  ),
};

const Parsed = memo(function Parsed({ text }: { text: string }): ReactNode {
  return (
    <ReactMarkdown remarkPlugins={plugins} components={components} urlTransform={outsideUrl}>
      {text}
    </ReactMarkdown>
  );
});

/** Markdown from an agent. HTML in it is shown as text. While it streams, a slow parse skips deltas to keep up. */
export function Markdown({ text }: { text: string }): ReactNode {
  const shown = useDeferredValue(text);
  const plain = <p className="plain">{shown}</p>;
  return (
    <div className="markdown">
      {shown.length > MARKDOWN_LIMIT ? (
        plain
      ) : (
        <Boundary fallback={plain}>
          <Parsed text={shown} />
        </Boundary>
      )}
    </div>
  );
}
