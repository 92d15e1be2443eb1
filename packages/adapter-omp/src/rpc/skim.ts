/**
 * Most of the traffic is repetition. With each delta OMP sends the whole message so far, twice, and pi its usage, and
 * both repeat a message when its model call ends. This reads the start of such a line and leaves the rest unparsed.
 */
import type { Fields } from "../wire.ts";

const CHILD = String.raw`\{"type":"subagent_event","payload":\{"id":"([\w.-]+)","event":`;
const USAGE = String.raw`"usage":\{[^{}]*\{[^{}]*\}\},`;
/** The bound keeps the pattern's own stack small. A delta with more escapes is parsed in full. */
const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*){0,1000}"`;
const DELTA = String.raw`(text_delta|thinking_delta)","contentIndex":(\d{1,9}),"delta":(${STRING})[,}]`;
/** A call is read from its message's end, and a block begins with its first delta. */
const UNREAD = '(?:toolcall_(?:start|delta|end)|text_start|thinking_start)"';
const UPDATE = String.raw`message_update",(?:${USAGE})?"assistantMessageEvent":\{"type":"(?:${DELTA}|${UNREAD})`;
const HEAD = new RegExp(String.raw`^(?:${CHILD})?\{"type":"(?:${UPDATE}|turn_end",)`);

/** An event that says nothing. */
const NOTHING: Fields = { type: "turn_end" };

/** A message that means the same as the line's, or `undefined` if the line has to be parsed. */
export function skim(line: string): Fields | undefined {
  const head = line.endsWith("}") ? HEAD.exec(line) : null;
  if (!head) return undefined;
  const [, id, type, index, delta] = head;
  let event = NOTHING;
  try {
    if (delta)
      event = {
        type: "message_update",
        assistantMessageEvent: { type, contentIndex: Number(index), delta: JSON.parse(delta) },
      };
  } catch {
    return undefined;
  }
  return id === undefined ? event : { type: "subagent_event", payload: { id, event } };
}
