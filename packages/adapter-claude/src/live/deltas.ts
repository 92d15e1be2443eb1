/**
 * Most of Claude Code's lines are a few characters of text in 300 bytes of envelope, and matching one costs a fraction
 * of parsing it. Each pattern covers a whole line, so whatever differs from it in any way takes the general path.
 */
import type { TextKind } from "../conversation/conversation.ts";

const START = String.raw`^\{"type":"stream_event","event":\{"type":"`;
const STRING = String.raw`"[^"\\\x00-\x1f]*(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})[^"\\\x00-\x1f]*)*"`;
const INDEX = String.raw`"index":(0|[1-9]\d?)`;
const END = String.raw`\}(?:,"(?:session_id|uuid|api_message_id|thinking_display)":"[\w-]*"|,"parent_tool_use_id":null)*\}$`;
const ESTIMATE = String.raw`(?:,"estimated_tokens":(?:null|[1-9]\d*))?`;
const DELTA = String.raw`content_block_delta",${INDEX},"delta":\{"type":"`;

const TEXT = new RegExp(
  String.raw`${START}${DELTA}(?:text_delta","text|thinking_delta","(t)hinking)":(${STRING})${ESTIMATE}\}${END}`,
);
const EMPTY_BLOCK = String.raw`\{"type":"(?:text","text":""|thinking","thinking":"","signature":""|tool_use","id":"[\w-]*","name":"[\w-]*","input":\{\})\}`;
const REQUESTING = String.raw`^\{"type":"system","subtype":"status","status":"requesting"(?:,"(?:session_id|uuid|written_at)":"[\w.:-]*")*\}$`;
const SILENT = new RegExp(
  String.raw`${START}(?:content_block_stop",${INDEX}|content_block_start",${INDEX},"content_block":${EMPTY_BLOCK}|message_stop"|${DELTA}input_json_delta","partial_json":${STRING}\})${END}|${REQUESTING}`,
);
/** A long line is rare, and would only make the patterns' stack deep. */
const MAX_LENGTH = 4096;

/** More text for one block of the root's message. */
export interface Delta {
  index: number;
  kind: TextKind;
  text: string;
}

export function deltaOf(line: string): Delta | undefined {
  const match = line.length > MAX_LENGTH ? null : TEXT.exec(line);
  if (!match) return undefined;
  // Parsing also copies the text, which would otherwise keep the whole chunk that it was read in alive.
  return { index: Number(match[1]), kind: match[2] ? "reasoning" : "assistant", text: JSON.parse(match[3] as string) };
}

/** Whether this line of the root says nothing, as when the whole block follows or came before. */
export const isSilent = (line: string): boolean => line.length <= MAX_LENGTH && SILENT.test(line);
