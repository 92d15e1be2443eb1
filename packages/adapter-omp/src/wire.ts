/** The messages that OMP and pi share, on the wire and on disk. Each schema lists only what is read. */
import type { ImagePart, PromptPart } from "@turnwise/core";
import { isRecord, listOf, wire } from "@turnwise/core/adapter";
import * as z from "zod";

/** Which agent speaks. OMP's protocol descends from pi's, so one decoder reads both. */
export type Dialect = "omp" | "pi";

/** A JSON object whose fields have not been checked. */
export type Fields = Record<string, unknown>;

const string = z.string().optional();
const count = z.number().nullish();

const block = z.object({
  type: z.string(),
  text: string,
  thinking: string,
  id: string,
  name: string,
  arguments: z.unknown().optional(),
  intent: string,
  data: string,
  mimeType: string,
  from: z.unknown().optional(),
  to: z.unknown().optional(),
  block: z.unknown().optional(),
});
const content = z.union([z.array(block), z.string()]);
type Content = z.input<typeof content>;

export const readAssistant = wire(
  z.object({
    content: z.array(block),
    provider: string,
    model: string,
    usage: z.unknown().optional(),
    rawStopReason: z.unknown().optional(),
    stopDetails: z.unknown().optional(),
    stopReason: string,
    errorMessage: string,
    errorStatus: count,
  }),
);
export type AssistantMessage = ReturnType<typeof readAssistant>;

/** A message of role `user` or `custom`. */
export const readInput = wire(
  z.object({
    content,
    attribution: string,
    steering: z.boolean().optional(),
    customType: string,
    display: z.boolean().optional(),
    details: z.unknown().optional(),
  }),
);
export type InputMessage = ReturnType<typeof readInput>;

export const readToolResult = wire(
  z.object({ content: content.nullish(), details: z.unknown().optional(), structuredContent: z.unknown().optional() }),
);
export type ToolResult = ReturnType<typeof readToolResult>;

export const readToolEvent = wire(z.object({ toolCallId: z.string(), toolName: z.string() }));

/** A command that a person ran outside the model's turn. */
export const readExecution = wire(
  z.object({
    command: z.string(),
    output: z.string(),
    exitCode: z.number().int().nullish(),
    cancelled: z.boolean().optional(),
    truncated: z.boolean().optional(),
  }),
);

export const readSubagentPayload = wire(
  z.object({
    id: z.string(),
    status: z.string(),
    index: z.number().optional(),
    agent: string,
    description: string,
    parentToolCallId: string,
    detached: z.boolean().optional(),
  }),
);
export type Lifecycle = ReturnType<typeof readSubagentPayload>;

export const readResponse = wire(
  z.object({
    id: z.union([z.string(), z.number()]).nullish(),
    command: z.string(),
    success: z.boolean(),
    data: z.unknown().optional(),
    error: string,
  }),
);

/** The text blocks of a message or result. */
export function textOf(value: Content | null | undefined, separator = "\n"): string {
  if (typeof value === "string") return value;
  let text: string | undefined;
  for (const each of value ?? []) {
    if (each.type === "text" && each.text !== undefined)
      text = text === undefined ? each.text : text + separator + each.text;
  }
  return text ?? "";
}

/** The images of a message. On disk OMP keeps a large one elsewhere and leaves a reference, which is passed over. */
export function imagesOf(content: Content | null | undefined): ImagePart[] | undefined {
  if (!content || typeof content === "string") return undefined;
  const images = content.flatMap(({ type, data, mimeType }): ImagePart[] =>
    type === "image" && data && mimeType && !data.startsWith("blob:") ? [{ type, mediaType: mimeType, data }] : [],
  );
  return images.length > 0 ? images : undefined;
}

/** Parts as the agents take them. */
export function contentOf(parts: readonly PromptPart[]): Fields[] {
  return parts.map((part) =>
    part.type === "text" ? part : { type: "image", data: part.data, mimeType: part.mediaType },
  );
}

// A tool's arguments come from the model, and an extension can replace any tool, so the shape of arguments and details
// is never promised. These read them without failing the call.

export function recordsOf(value: unknown): Fields[] {
  return listOf(value).filter(isRecord);
}

/** An id, or a value for a message. `String` can throw on an object that came from JSON. */
export function wordOf(value: unknown): string {
  return typeof value === "string" || typeof value === "number" ? String(value) : "?";
}

export function wordsOf(value: unknown): string[] {
  return listOf(value).map(wordOf);
}
