/**
 * Redacts a session's frames. A secret can be split over frames, as streamed text is, and shows only when its last
 * piece has come. So the latest frames are kept, the pieces of each streamed text are joined, and frames are revised.
 */
import type { Frame, LineFrame } from "../contract/frame.ts";
import type { RecordingHeader } from "./format.ts";
import { type LineText, redactedLine, textsOf } from "./line-texts.ts";
import {
  applyRedactions,
  HIDDEN,
  isSecretField,
  KEY_CHARS,
  keyBodies,
  type Redaction,
  type Redactor,
  SHORTEST_SECRET,
  TOKEN_CHARS,
} from "./redact.ts";

/** How far back frames can be revised. */
const KEPT_FRAMES = 2048;
const KEPT_CHARS = 4 * 2 ** 20;
/** How much of a streamed text is enough to know a secret by its setting, such as `PASSWORD = "`. */
const CONTEXT_CHARS = 128;
/** Fields that say which message a piece belongs to. The id of the line itself differs for each piece. */
const OWNER_FIELD = /^(?!event_?id$)(?:id|.{0,40}(?:_id|Id|ID))$/;
const NOT_TEXT = /^(?:type|kind|method|jsonrpc|role|uuid|id)$|(?:_id|Id|ID)$/;

/** An entry of the recording. */
export interface Entry {
  /** As it goes into the file. */
  json: string;
}

interface Kept extends Entry {
  readonly frame: Frame | RecordingHeader;
  readonly texts: LineText[];
  readonly streams: string[];
}

/** The end of a text that comes in pieces, and where in it each piece starts. The first may start before it. */
interface Stream {
  text: string;
  pieces: { start: number; of: LineText; kept: Kept }[];
}

/** Adds a redaction, and says whether it hides anything more. */
function redact({ redactions }: LineText, redaction: Redaction): boolean {
  if (redactions.some(({ start, end }) => start <= redaction.start && end >= redaction.end)) return false;
  redactions.push(redaction);
  return true;
}

export class FrameRedactor {
  readonly #kept: Kept[] = [];
  readonly #streams = new Map<string, Stream>();
  #chars = 0;

  constructor(private readonly redactor: Redactor) {}

  /** The entries to write: those from the earliest that this frame revises, and at last its own. */
  push(frame: Frame | RecordingHeader): Entry[] {
    const texts = "line" in frame ? textsOf((frame as LineFrame).line) : [];
    const kept: Kept = { frame, texts, streams: [], json: "" };
    const changed = new Set([kept]);
    for (const text of texts) this.#redactAlone(text);
    for (const [key, text] of this.#piecesOf(kept)) this.#join(key, text, kept, changed);
    for (const each of changed) each.json = this.#serialize(each);
    this.#kept.push(kept);
    const entries = changed.size > 1 ? this.#kept.slice(this.#kept.findIndex((each) => changed.has(each))) : [kept];
    this.#chars += sizeOf(kept);
    while (this.#kept.length > KEPT_FRAMES || (this.#chars > KEPT_CHARS && this.#kept.length > 1)) this.#dropOldest();
    return entries;
  }

  #redactAlone({ text, role, field, redactions }: LineText): void {
    if (role === "value" && text !== "" && isSecretField(field)) {
      redactions.push({ start: 0, end: text.length, replacement: HIDDEN });
    } else if (role !== "name" || text.length >= SHORTEST_SECRET) {
      for (const redaction of this.redactor.find(text)) redactions.push(redaction);
    }
  }

  /** The texts that may go on from an earlier frame, by a key that is the same for the pieces of one text. */
  #piecesOf({ frame, texts }: Kept): Map<string, LineText> {
    const values = texts.filter(({ role }) => role !== "name");
    const owners = values.filter(({ field, depth }) => OWNER_FIELD.test(field) && !(field === "id" && depth === 1));
    const { ch, path = "" } = frame as { ch?: string; path?: string };
    const owner = [ch, path, ...owners.slice(0, 8).map(({ text }) => text.slice(0, 100))].join("\n");
    const pieces = values.filter(({ field, text }) => text !== "" && !NOT_TEXT.test(field));
    return new Map(pieces.map((text) => [`${owner}\n${text.depth}\n${text.field}`, text]));
  }

  #join(key: string, piece: LineText, kept: Kept, changed: Set<Kept>): void {
    let stream = this.#streams.get(key);
    const last = stream?.pieces.at(-1)?.of.text ?? "";
    // Some agents repeat the whole text so far with each piece.
    const repeats =
      piece.text.startsWith(last) &&
      (/\S\s+\S/.test(last.slice(0, CONTEXT_CHARS)) || (last.length >= SHORTEST_SECRET && piece.text !== last));
    if (!stream || repeats) stream = { text: "", pieces: [] };
    this.#streams.set(key, stream);
    kept.streams.push(key);
    const before = piece.role === "line" && stream.text !== "" ? `${stream.text}\n` : stream.text;
    stream.pieces.push({ start: before.length, of: piece, kept });
    if (before !== "") {
      const joined = before + piece.text.slice(0, KEY_CHARS);
      for (const redaction of this.redactor.find(joined)) spread(redaction, joined, stream, changed);
    }
    stream.text = before + piece.text;
    this.#trim(stream);
  }

  /** Keeps only as much of a stream as a secret that goes on in the next piece could need. */
  #trim(stream: Stream): void {
    const { text } = stream;
    const recent = Math.max(0, text.length - KEY_CHARS);
    const key = keyBodies(text.slice(recent)).at(-1);
    const inKey = key && recent + key.start + key.body.length === text.length;
    let from = text.length - Math.max(CONTEXT_CHARS, this.redactor.longest);
    if (inKey) from = Math.min(from, recent + key.start - CONTEXT_CHARS);
    for (const limit = from - TOKEN_CHARS; from > Math.max(0, limit) && text.charCodeAt(from) > 32; ) from--;
    if (from <= 0) return;
    stream.text = text.slice(from);
    stream.pieces = stream.pieces.filter(({ start, of }) => start + of.text.length > from);
    for (const piece of stream.pieces) piece.start -= from;
  }

  #dropOldest(): void {
    const oldest = this.#kept.shift() as Kept;
    this.#chars -= sizeOf(oldest);
    for (const key of oldest.streams) {
      const stream = this.#streams.get(key);
      if (stream) stream.pieces = stream.pieces.filter(({ kept }) => kept !== oldest);
      if (stream?.pieces.length === 0) this.#streams.delete(key);
    }
  }

  #serialize({ frame, texts }: Kept): string {
    return JSON.stringify(frame, (name, value: unknown) => {
      if (typeof value !== "string" || name === "ch") return value;
      if (name === "line" && texts.length > 0) return redactedLine(value, texts);
      return isSecretField(name) ? HIDDEN : applyRedactions(value, this.redactor.find(value));
    });
  }
}

function sizeOf({ frame }: Kept): number {
  return "line" in frame ? (frame as LineFrame).line.length : 0;
}

/** Makes a redaction of the joined text in each piece that it touches. The first gets the replacement. */
function spread({ start, end, replacement }: Redaction, joined: string, stream: Stream, changed: Set<Kept>): void {
  for (const piece of stream.pieces) {
    const from = Math.max(start, piece.start);
    const to = Math.min(end, piece.start + piece.of.text.length);
    const part = { start: from - piece.start, end: to - piece.start, replacement: from === start ? replacement : "" };
    if (from >= to || !redact(piece.of, part)) continue;
    changed.add(piece.kept);
    // The same frame may also hold the text so far, which ends in the secret's beginning.
    const beginning = joined.slice(start, to);
    for (const text of piece.kept.texts) {
      if (text === piece.of || text.role === "name" || beginning.length < 4 || !text.text.endsWith(beginning)) continue;
      redact(text, { start: text.text.length - beginning.length, end: text.text.length, replacement });
    }
  }
}
