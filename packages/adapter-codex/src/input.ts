import type { ImagePart, PromptPart } from "@turnwise/core";
import { fieldsOf, listOf, promptContent, stringOf } from "@turnwise/core/adapter";
import { repliesIn } from "./replies.ts";
import type { Input } from "./wire.ts";

const DATA_URL = /^data:([^;,]+);base64,/;

/** A prompt as Codex takes it. */
export function inputOf(parts: readonly PromptPart[]): Input {
  return parts.map((part) =>
    part.type === "text"
      ? { type: "text", text: part.text }
      : { type: "image", url: `data:${part.mediaType};base64,${part.data}` },
  );
}

function imageAt(url: unknown): ImagePart | undefined {
  if (typeof url !== "string") return undefined;
  const [head, mediaType] = DATA_URL.exec(url) ?? [];
  return head && mediaType ? { type: "image", mediaType, data: url.slice(head.length) } : undefined;
}

/** The inline images among a result's content blocks, whether MCP's, a dynamic tool's or the model's own. */
export function imagesOf(content: unknown): ImagePart[] | undefined {
  const images = listOf(content).flatMap((block): ImagePart | never[] => {
    const { type, data, mimeType, imageUrl, image_url } = fieldsOf(block);
    if (type === "image" && typeof data === "string")
      return { type, mediaType: stringOf(mimeType) ?? "image/png", data };
    return imageAt(imageUrl ?? image_url) ?? [];
  });
  return images.length > 0 ? images : undefined;
}

/** The text and the inline images of a user's message. Skills and mentions are named in its text already. */
export function contentOf(input: Input): { text: string; attachments?: ImagePart[] } {
  const parts: PromptPart[] = [];
  for (const { type, text, url } of input) {
    const image = type === "image" && imageAt(url);
    if (type === "text") parts.push({ type, text: readable(text ?? "") });
    else if (image) parts.push(image);
  }
  return promptContent(parts);
}

function readable(text: string): string {
  const replies = repliesIn(text);
  return replies ? replies.map(({ question, answer }) => `${question}\n${answer}`).join("\n\n") : text;
}
