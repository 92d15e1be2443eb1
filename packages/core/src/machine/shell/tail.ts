const BEYOND_ASCII = /[\u0080-\uffff]/;

/** Each half of a surrogate pair counts 2, so that a pair split over chunks still counts 4. */
function unitBytes(unit: number): number {
  if (unit < 0x80) return 1;
  return unit < 0x800 || (unit >= 0xd800 && unit <= 0xdfff) ? 2 : 3;
}

function isSecondHalf(unit: number): boolean {
  return unit >= 0xdc00 && unit <= 0xdfff;
}

function byteLength(text: string): number {
  if (!BEYOND_ASCII.test(text)) return text.length;
  let bytes = 0;
  for (let i = 0; i < text.length; i++) bytes += unitBytes(text.charCodeAt(i));
  return bytes;
}

/** The end of `text` that fits in `limit` UTF-8 bytes, from a character boundary. */
export function tailOf(text: string, limit: number): string {
  if (text.length * 3 <= limit) return text;
  let start = text.length;
  for (let room = limit; start > 0; start--) {
    room -= unitBytes(text.charCodeAt(start - 1));
    if (room < 0) break;
  }
  if (start === 0) return text;
  // A plain slice would keep the whole of a huge string alive.
  return structuredClone(text.slice(isSecondHalf(text.charCodeAt(start)) ? start + 1 : start));
}

/** Works out how much to drop from the start of a growing text, at a cost that follows the growth (rule 14). */
export class Window {
  #chunks: { text: string; bytes: number }[] = [];
  #first = 0;
  #offset = 0;
  #bytes = 0;

  constructor(private readonly limit: number) {}

  /** Adds text, and gives the number of UTF-16 units that must leave the start. */
  push(text: string): number {
    const bytes = byteLength(text);
    this.#chunks.push({ text, bytes });
    this.#bytes += bytes;
    let dropped = 0;
    for (let chunk = this.#chunks[this.#first]; chunk; chunk = this.#chunks[this.#first]) {
      const unit = chunk.text.charCodeAt(this.#offset);
      const excess = this.#bytes - this.limit;
      if (excess <= 0 && !(dropped > 0 && isSecondHalf(unit))) break;
      const left = chunk.text.length - this.#offset;
      const units = Math.min(left, chunk.bytes === chunk.text.length ? excess : 1);
      this.#bytes -= units * unitBytes(unit);
      this.#offset += units;
      dropped += units;
      if (units === left) this.#shift();
    }
    return dropped;
  }

  #shift(): void {
    this.#offset = 0;
    if (++this.#first * 2 < this.#chunks.length) return;
    this.#chunks = this.#chunks.slice(this.#first);
    this.#first = 0;
  }
}
