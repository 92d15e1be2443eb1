import type { PromptPart } from "@turnwise/core";
import { fieldsOf, listOf, stringOf } from "@turnwise/core/adapter";

/** A content block as text. What is not text becomes a Markdown link or image, so that it is not lost. */
export function textOfBlock(value: unknown): string {
  const block = fieldsOf(value);
  switch (block.type) {
    case "text":
      return stringOf(block.text) ?? "";
    case "resource_link":
      return `[${stringOf(block.name) ?? ""}](${stringOf(block.uri) ?? ""})`;
    case "resource": {
      const { text, uri } = fieldsOf(block.resource);
      return stringOf(text) ?? `<${stringOf(uri) ?? ""}>`;
    }
    case "image":
    case "audio":
      return `![${block.type}](data:${stringOf(block.mimeType) ?? ""};base64,${stringOf(block.data) ?? ""})`;
    default:
      return stringOf(block.name) ?? "";
  }
}

/** The texts among content blocks, or among a tool call's content, which wraps each block. */
export function textsOf(content: unknown): string[] {
  const texts: string[] = [];
  for (const each of listOf(content)) {
    const outer = fieldsOf(each);
    const block = outer.type === "content" ? fieldsOf(outer.content) : outer;
    const text = block.type === "resource" ? fieldsOf(block.resource).text : block.type === "text" && block.text;
    if (typeof text === "string") texts.push(text);
  }
  return texts;
}

export function partOfBlock(value: unknown): PromptPart {
  const { type, mimeType, data } = fieldsOf(value);
  return type === "image" && typeof mimeType === "string" && typeof data === "string"
    ? { type, mediaType: mimeType, data }
    : { type: "text", text: textOfBlock(value) };
}

export function blockOfPart(
  part: PromptPart,
): { type: "text"; text: string } | { type: "image"; mimeType: string; data: string } {
  return part.type === "text" ? part : { type: "image", mimeType: part.mediaType, data: part.data };
}
