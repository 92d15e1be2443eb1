import * as z from "zod";
import { type Frame, frameSchema } from "../contract/frame.ts";
import { wire } from "../contract/wire.ts";
import { messageOf, TurnwiseError } from "../model/errors.ts";
import { isRecord } from "../model/json.ts";

const headerSchema = z.object({
  /** The version of the format. */
  recording: z.literal(1),
  /** Picks the adapter. */
  protocol: z.string(),
  agent: z.string().optional(),
  version: z.string().optional(),
  argv: z.array(z.string()).optional(),
  cwd: z.string().optional(),
  /** The adapter's own options. */
  options: z.record(z.string(), z.unknown()).optional(),
  /** The time of `t: 0`, in milliseconds since the epoch. */
  startedAt: z.number().optional(),
  about: z.string().optional(),
});
/** A recording's first line. */
export type RecordingHeader = z.infer<typeof headerSchema>;

/** All that a host saw and did in one session. */
export interface Recording {
  header: RecordingHeader;
  frames: Frame[];
}

const readHeader = wire(headerSchema);
const readFrame = wire(frameSchema);

/** Reads a recording one line at a time. A line that is no frame becomes a `skip` frame, and so a diagnostic. */
export class RecordingReader {
  header: RecordingHeader | undefined;
  #number = 0;
  #t = 0;

  constructor(private readonly name = "The text") {}

  read(line: string): Frame | undefined {
    // Trimming also takes off a byte order mark and a carriage return.
    const text = line.trim();
    if (text === "" || !this.header) {
      if (text !== "") this.header = this.#parseHeader(text);
      this.#number++;
      return undefined;
    }
    let value: unknown;
    try {
      value = JSON.parse(text);
      const frame = readFrame(value);
      this.#number++;
      this.#t = frame.t;
      return frame;
    } catch (error) {
      if (isRecord(value) && "recording" in value) this.refuse(`line ${this.#number + 1} begins a second recording`);
      return this.skip(`is not a frame, and was skipped: ${messageOf(error)}`);
    }
  }

  skip(why: string): Frame {
    const reason = `Line ${++this.#number} of the recording ${why}`;
    return { t: this.#t, ch: "skip", code: "invalid_recording", reason };
  }

  refuse(why: string): never {
    throw new TurnwiseError("invalid_recording", `${this.name} is not a recording that turnwise can read: ${why}.`);
  }

  #parseHeader(line: string): RecordingHeader {
    let value: unknown;
    try {
      value = JSON.parse(line);
    } catch {
      this.refuse("its first line is not JSON in UTF-8");
    }
    if (!isRecord(value) || !("recording" in value)) this.refuse('its first line lacks "recording": 1');
    if (typeof value.recording === "number" && value.recording > 1) {
      this.refuse(`it has format ${value.recording}, which needs a newer turnwise`);
    }
    try {
      return readHeader(value);
    } catch (error) {
      this.refuse(`its header is wrong (${messageOf(error)})`);
    }
  }
}

/** Reads the text of a recording. Throws `invalid_recording` if it is none. */
export function parseRecording(text: string): Recording {
  const reader = new RecordingReader();
  const frames = text.split("\n").flatMap((line) => reader.read(line) ?? []);
  return { header: reader.header ?? reader.refuse("it is empty"), frames };
}
