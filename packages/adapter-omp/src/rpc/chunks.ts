import { LIMITS } from "@turnwise/core";
import { wire } from "@turnwise/core/adapter";
import * as z from "zod";
import type { Fields } from "../wire.ts";

const size = z.number().int().min(0);
const readChunk = wire(z.object({ chunkId: z.string(), index: size, count: size, byteLength: size, data: z.string() }));

interface Sequence {
  id: string;
  count: number;
  byteLength: number;
  next: number;
  bytes: number;
  text: string;
  decoder: TextDecoder;
}

/** Tells of a frame that could not be put together. `head` is as much of its start as came. */
export type OnLost = (code: "limit_exceeded" | "protocol_error", message: string, head: string) => void;

/** Joins the `rpc_chunk` frames in which OMP sends a frame over 1 MiB. They come in order, one frame at a time. */
export class Chunks {
  /** The largest frame that is put together, in bytes. OMP's `ready` frame can lower it. */
  limit: number = LIMITS.lineBytes;
  readonly #onLost: OnLost;
  #sequence: Sequence | undefined;
  /** The frame whose remaining chunks are passed over, since its loss has been reported. */
  #lost: string | undefined;

  constructor(onLost: OnLost) {
    this.#onLost = onLost;
  }

  /** Takes one chunk, and returns the frame's line with the last. */
  push(frame: Fields): string | undefined {
    const { chunkId: id, index, count, byteLength, data } = readChunk(frame);
    if (this.#sequence && this.#sequence.id !== id) this.interrupt();
    if (id === this.#lost && index > 0) return undefined;
    this.#sequence ??= { id, count, byteLength, next: 0, bytes: 0, text: "", decoder: new TextDecoder() };
    const sequence = this.#sequence;
    if (index !== sequence.next) return this.#lose(`chunk ${index} came in place of chunk ${sequence.next}`);

    let bytes: Uint8Array;
    try {
      bytes = fromBase64(data);
    } catch {
      return this.#lose(`chunk ${index} is not base64`);
    }
    sequence.next += 1;
    sequence.bytes += bytes.length;
    // A slice can end inside a character.
    sequence.text += sequence.decoder.decode(bytes, { stream: true });
    if (sequence.byteLength > this.limit) {
      return this.#lose(`its ${sequence.byteLength} bytes are over the limit of ${this.limit}`, "limit_exceeded");
    }
    const last = sequence.next >= sequence.count;
    if (last ? sequence.bytes !== sequence.byteLength : sequence.bytes >= sequence.byteLength || bytes.length === 0) {
      return this.#lose(`its chunks don't add up to the ${sequence.byteLength} bytes announced`);
    }
    if (!last) return undefined;
    this.#sequence = undefined;
    return sequence.text;
  }

  /** Another frame has come, so one that is unfinished will stay so. */
  interrupt(): void {
    if (this.#sequence) this.#lose(`only ${this.#sequence.next} of its ${this.#sequence.count} chunks came`);
  }

  #lose(reason: string, code: Parameters<OnLost>[0] = "protocol_error"): undefined {
    const sequence = this.#sequence;
    this.#sequence = undefined;
    this.#lost = sequence?.id;
    this.#onLost(code, `a chunked frame was dropped: ${reason}`, sequence?.text.slice(0, 512) ?? "");
    return undefined;
  }
}

function fromBase64(data: string): Uint8Array {
  const binary = atob(data);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index += 1) bytes[index] = binary.charCodeAt(index);
  return bytes;
}
