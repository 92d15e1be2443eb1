/** The projected table: one row for each thing that a snapshot holds. With `head.ts`, this is the stored format. */
import { createHash } from "node:crypto";
import type { Failure } from "../model/errors.ts";
import type { EventOf } from "../model/event.ts";
import type { Item } from "../model/item.ts";
import type { Request } from "../model/request.ts";
import type { Diagnostic, QueuedPrompt, SessionInfo } from "../model/session.ts";
import type { Turn } from "../model/thread.ts";
import { TextBuffer } from "../state/text-buffer.ts";
import type { PartRow, StoredPart } from "./driver.ts";
import { escaped, wordsOf } from "./head.ts";

const ABRIDGED_LENGTH = 1024;
const MAX_KEY_LENGTH = 256;

export type Part =
  | { kind: "info"; info: SessionInfo }
  | { kind: "thread"; id: string; parentItemId: string }
  /** `previous` is the root turn before a root turn. `imported` tells a transcript's turn from a live run's. */
  | { kind: "turn"; threadId: string; turn: Omit<Turn, "items">; previous?: string; imported?: boolean }
  /** `seq` is the last event that `item` includes. `bytes`, the size of the whole output, marks an abridged item. */
  | { kind: "item"; threadId: string; turnId: string; item: Item; seq: number; bytes?: number }
  | { kind: "request"; request: Request }
  /** `seq` is that of its `prompt.queued`, and `queued` is there while it is queued or, with `error`, unsent. */
  | { kind: "prompt"; seq: number; queued?: QueuedPrompt; turnId?: string; error?: Failure }
  | { kind: "diagnostic"; diagnostic: Diagnostic };
export type PartOf<Kind extends Part["kind"]> = Extract<Part, { kind: Kind }>;

export interface Placed<Value extends Part = Part> {
  key: string;
  position: string;
  part: Value;
}

export function keyOf(kind: Part["kind"], id = ""): string {
  const text = escaped(id);
  return text.length <= MAX_KEY_LENGTH
    ? `${kind}:${text}`
    : `${kind}#${createHash("sha256").update(text).digest("hex")}`;
}

/** Above every position. */
export const END = "~";

/**
 * Where a part sorts: by the event that added it, or just below the part that it was put `before`, and above all that
 * were put there earlier. Nothing is ever renumbered.
 */
export function positionOf(seq: number, before = END): string {
  const digits = seq.toString(36);
  return `${before.slice(0, -1)}${String.fromCharCode(64 + digits.length)}${digits}${END}`;
}

export function byPosition(a: { position: string }, b: { position: string }): number {
  return a.position < b.position ? -1 : 1;
}

export function isLive(part: Part): boolean {
  if (part.kind === "item") return part.item.status === "running";
  if (part.kind === "turn") return part.turn.status === "running";
  if (part.kind === "prompt") return part.queued !== undefined;
  return part.kind !== "thread";
}

/** The last `length` units of `text`, less half a character. */
function tailOf(text: string, length: number): string {
  return text.length <= length ? text : text.slice(-length).replace(/^\p{Cs}/u, "");
}

interface Output {
  output: string;
  stderr?: string;
}

/** What comes `before` the ends that an abridged item keeps. Format 1 has the whole output instead. */
type Body = { before: Output } | Output;

/** Takes the long output out of an ended item. A running one stays whole, since deltas are still applied to it. */
export function abridge(part: PartOf<"item">): { part: PartOf<"item">; body?: Body } {
  const { item } = part;
  if (item.status === "running" || (item.kind !== "command" && item.kind !== "tool")) return { part };
  const { output = "" } = item;
  const stderr = item.kind === "command" ? item.stderr : undefined;
  if (Math.max(output.length, stderr?.length ?? 0) <= ABRIDGED_LENGTH) return { part };
  const tails = { output: tailOf(output, ABRIDGED_LENGTH), ...(stderr && { stderr: tailOf(stderr, ABRIDGED_LENGTH) }) };
  const bytes = Buffer.byteLength(output) + Buffer.byteLength(stderr ?? "");
  const before = {
    output: output.slice(0, output.length - tails.output.length),
    stderr: stderr?.slice(0, stderr.length - (tails.stderr?.length ?? 0)),
  };
  return { part: { ...part, item: { ...item, ...tails }, bytes }, body: { before } };
}

function wholeOutput(tails: Partial<Output>, body: Body): Output {
  if (!("before" in body)) return body;
  const { output, stderr } = body.before;
  return { output: output + tails.output, ...(stderr !== undefined && { stderr: stderr + tails.stderr }) };
}

export function encodePart({ key, position, part }: Placed): PartRow {
  const live = isLive(part);
  if (part.kind !== "item") return { key, position, live, data: JSON.stringify(part), body: null, search: null };
  const { item } = part;
  const { part: short, body } = abridge(part);
  const search = item.kind === "user" || item.kind === "assistant" ? wordsOf(item.text).join(" ") : null;
  return { key, position, live, data: JSON.stringify(short), body: body ? JSON.stringify(body) : null, search };
}

export function decodePart({ key, position, data, body }: StoredPart): Placed {
  const part: Part = JSON.parse(data);
  if (part.kind === "item" && body !== null) {
    Object.assign(part.item, wholeOutput(part.item as Partial<Output>, JSON.parse(body)));
    delete part.bytes;
  }
  return { key, position, part };
}

export type Revision = EventOf<"item.delta" | "item.updated" | "item.ended">;

/** The fields that JSON keeps, and so the log. */
export function defined<Fields extends object>(fields: Fields): Partial<Fields> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Partial<Fields>;
}

/** The item after these events, as `SessionState` would have it. */
export function revise(original: Item, revisions: Revision[]): Item {
  const item: Item & Partial<Record<EventOf<"item.delta">["field"], string>> = { ...original };
  const buffers = new Map<EventOf<"item.delta">["field"], TextBuffer>();
  for (const event of revisions) {
    if (event.type === "item.delta") {
      if (!buffers.has(event.field)) buffers.set(event.field, new TextBuffer(item[event.field]));
      buffers.get(event.field)?.append(event.text, event.drop);
    } else if (event.type === "item.ended") {
      item.status = event.status;
      item.endedAt = event.at;
    } else {
      Object.assign(item, defined(event.patch));
      for (const field of buffers.keys()) if (event.patch[field] !== undefined) buffers.delete(field);
      if (item.status === "running" && "endedAt" in item) delete item.endedAt;
    }
  }
  for (const [field, buffer] of buffers) item[field] = buffer.toString();
  return item;
}
