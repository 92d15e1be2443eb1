/** What a message's or a result's content blocks hold beside text. */
import type { Citation, ImagePart } from "@turnwise/core";
import { fieldsOf, isRecord, stringOf } from "@turnwise/core/adapter";
import { type Fields, recordsOf } from "../values.ts";

export function imagesOf(content: unknown): ImagePart[] | undefined {
  if (!Array.isArray(content)) return undefined;
  const images = recordsOf(content).flatMap((block): ImagePart[] => {
    const source = fieldsOf(block.source);
    const mediaType = stringOf(source.media_type);
    const data = stringOf(source.data);
    return block.type === "image" && mediaType && data ? [{ type: "image", mediaType, data }] : [];
  });
  return images.length > 0 ? images : undefined;
}

/** Reads a text block's citations, or a search's hits. */
export function citationsOf(sources: unknown): Citation[] | undefined {
  if (!Array.isArray(sources)) return undefined;
  const citations = recordsOf(sources).flatMap((source) => {
    const url = stringOf(source.url ?? source.source);
    const title = stringOf(source.title ?? source.document_title);
    const text = stringOf(source.cited_text);
    return url || title || text ? [{ ...(url && { url }), ...(title && { title }), ...(text && { text }) }] : [];
  });
  return citations.length > 0 ? citations : undefined;
}

/** Leaves out what no reader can use: encrypted fields, and the bytes of a document. */
function readable(this: Fields, key: string, value: unknown): unknown {
  return key.startsWith("encrypted_") || (key === "data" && this.type === "base64") ? undefined : value;
}

function jsonOf(block: Fields): string {
  try {
    return JSON.stringify(block, readable);
  } catch {
    return "(A part of this result is nested too deeply to show.)";
  }
}

/** A result's text, with each block that is neither text nor an inline image as JSON. */
export function resultTextOf(content: unknown): string {
  if (typeof content === "string") return content;
  return recordsOf(isRecord(content) ? [content] : content)
    .filter((block) => !imagesOf([block]))
    .map((block) => stringOf(block.text) ?? jsonOf(block))
    .join("\n");
}
