const PIECES_PER_BLOCK = 256;

/**
 * Text that grows at its end and may be dropped at its start, at a cost that follows the change and not the whole.
 * Plain `+=` would keep a rope node and a string header for every delta, several times the size of the text.
 */
export class TextBuffer {
  #blocks: string;
  #pieces: string[] = [];
  /** The pieces up to `#joined`, as one rope. Only a read builds it. */
  #tail = "";
  #joined = 0;
  #length: number;
  #dropped = 0;

  constructor(text = "") {
    this.#blocks = text;
    this.#length = text.length;
  }

  append(text: string, drop = 0): void {
    this.#pieces.push(text);
    this.#length += text.length - drop;
    this.#dropped += drop;
    if (this.#pieces.length >= PIECES_PER_BLOCK || this.#dropped > this.#length) this.#compact();
  }

  toString(): string {
    if (this.#dropped > 0) this.#compact();
    const pieces = this.#pieces;
    if (pieces.length === this.#joined + 1) this.#tail += pieces[this.#joined];
    else this.#tail += pieces.slice(this.#joined).join("");
    this.#joined = pieces.length;
    return this.#blocks + this.#tail;
  }

  #compact(): void {
    this.#blocks = (this.#blocks + this.#pieces.join("")).slice(this.#dropped);
    this.#pieces = [];
    this.#tail = "";
    this.#joined = 0;
    this.#dropped = 0;
  }
}
