import type { Citation } from "@turnwise/core";
import type { ReactNode } from "react";
import { excerpt } from "../ui/format.ts";
import { isSafeLink, link } from "./markdown.tsx";

/** The sources that a message or a result names. */
export function Citations({ citations = [] }: { citations: Citation[] | undefined }): ReactNode {
  if (citations.length === 0) return null;
  return (
    <ol className="citations" aria-label="Sources">
      {citations.map(({ url, title, text }, index) => (
        <li key={index}>
          {url && isSafeLink(url) ? link(url, index, title || url) : title || url}
          {text && <q>{excerpt(text)}</q>}
        </li>
      ))}
    </ol>
  );
}
