import type { ImagePart, PromptPart } from "../model/item.ts";

/** A prompt's parts as a user item holds them, and as a `prompt.sent` fact takes them. */
export function promptContent(parts: readonly PromptPart[]): { text: string; attachments?: ImagePart[] } {
  const text = parts
    .filter((part) => part.type === "text")
    .map((part) => part.text)
    .join("\n");
  const attachments = parts.filter((part) => part.type === "image");
  return attachments.length > 0 ? { text, attachments } : { text };
}

/** The reverse of {@link promptContent}. */
export function promptParts({ text, attachments = [] }: { text: string; attachments?: ImagePart[] }): PromptPart[] {
  return [{ type: "text", text }, ...attachments];
}
