import type { ImagePart, PromptPart } from "@turnwise/core";
import { promptContent } from "@turnwise/core/adapter";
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

/** The text and the inline images of a user's message. Skills and mentions are named in its text already. */
export function contentOf(input: Input): { text: string; attachments?: ImagePart[] } {
  const parts: PromptPart[] = [];
  for (const { type, text, url } of input) {
    const image = type === "image" && url ? DATA_URL.exec(url) : null;
    if (type === "text") parts.push({ type, text: text ?? "" });
    else if (url && image?.[1]) parts.push({ type: "image", mediaType: image[1], data: url.slice(image[0].length) });
  }
  return promptContent(parts);
}
