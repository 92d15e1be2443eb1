import { isRecord } from "@turnwise/core/adapter";
import type { ModelMessage, ModelRequest, ToolCall } from "./script.ts";

export type Json = Record<string, unknown>;

/** A reply with every default filled in. */
export interface Completion {
  id: string;
  model: string;
  reasoning: string[];
  text: string[];
  calls: (ToolCall & { id: string })[];
  usage: { inputTokens: number; outputTokens: number; cacheReadTokens: number };
}

/** A server-sent event's data, or a place where the server may wait: after a chunk, or after all the text. */
export type Piece = Json | "chunk" | "hold";

/** One vendor's wire format. */
export interface Api {
  name: ModelRequest["api"];
  path: RegExp;
  /** Whether each event's `type` is also its name in the stream. */
  namedEvents: boolean;
  /** The data of the event that closes a stream. */
  trailer?: string;
  read(body: Json, path: string): Pick<ModelRequest, "model" | "stream" | "system" | "messages" | "tools">;
  /** Whether the request wants JSON of a given shape, not a conversation's next message. */
  wantsJson(body: Json): boolean;
  whole(completion: Completion): Json;
  stream(completion: Completion): Iterable<Piece>;
  error(status: number, message: string): Json;
}

export function record(value: unknown): Json {
  return isRecord(value) ? value : {};
}

export function records(value: unknown): Json[] {
  return Array.isArray(value) ? value.filter(isRecord) : [];
}

export function string(value: unknown): string {
  return typeof value === "string" ? value : "";
}

/** The text of a message's content, which all of these APIs give as a string or as parts with `text`. */
export function textOf(content: unknown): string {
  if (typeof content === "string") return content;
  return records(content)
    .flatMap(({ text }) => (typeof text === "string" ? [text] : []))
    .join("\n");
}

export function message(role: ModelMessage["role"], content: unknown): ModelMessage {
  const images = records(content).flatMap((part) => {
    const url = string(record(part.image_url).url ?? part.image_url);
    const data = string(record(part.source).data ?? record(part.inlineData).data) || url.slice(url.indexOf(",") + 1);
    return data ? [data] : [];
  });
  return { role, text: textOf(content), images };
}
