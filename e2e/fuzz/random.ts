import { createHash } from "node:crypto";

/** Choices that depend on a seed alone, so that a case's name is enough to run it again. */
export class Random {
  #pool: Buffer;
  #used = 0;

  constructor(seed: string) {
    this.#pool = createHash("sha512").update(seed).digest();
  }

  /** A whole number from 0 up to, and not including, `limit`. */
  below(limit: number): number {
    if (this.#used === this.#pool.length) {
      this.#pool = createHash("sha512").update(this.#pool).digest();
      this.#used = 0;
    }
    this.#used += 4;
    return Math.floor((this.#pool.readUInt32LE(this.#used - 4) / 2 ** 32) * limit);
  }

  pick<Value>(values: readonly Value[]): Value {
    return values[this.below(values.length)] as Value;
  }
}
