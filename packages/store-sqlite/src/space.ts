import { randomBytes } from "node:crypto";
import { existsSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { TurnwiseError } from "@turnwise/core";
import type { Database } from "./database.ts";

const KIB = 1024;
/** What writes leave free, and the size of the reserve. */
const RESERVE_BYTES = 256 * KIB;
/** What a transaction takes besides its rows, and how many times a row's size: it is in the log, the table and indexes. */
const [TRANSACTION_BYTES, COPIES] = [128 * KIB, 3];
const CHECK_EVERY_BYTES = 16 * KIB * KIB;
const LOW_BYTES = 4 * CHECK_EVERY_BYTES;

/**
 * SQLite needs room even to delete, since every change goes through its log. So writes stop a little before the disk is
 * full, while the log still fits in the main file. In case something else fills the disk, a small file is kept in reserve.
 */
export class DiskSpace {
  readonly #reserve: string;
  /** How much may be written before the disk is looked at again. */
  #allowance = 0;

  constructor(
    private readonly db: Database,
    folder: string,
  ) {
    this.#reserve = join(folder, "reserve");
  }

  /** Rejects if there is no room to write this much. */
  async require(rowBytes: number): Promise<void> {
    const needed = rowBytes * COPIES + TRANSACTION_BYTES;
    this.#allowance -= needed;
    if (this.#allowance >= 0) return;
    if (this.isLow()) await this.db.checkpoint();
    this.#allowance = Math.min(this.#freeBytes() - RESERVE_BYTES - needed, CHECK_EVERY_BYTES);
    if (this.#allowance >= 0) return;
    const message = `The store at ${this.db.path} failed: its disk is full. Delete sessions, or free other space.`;
    throw new TurnwiseError("store_error", message);
  }

  isLow(): boolean {
    return this.#freeBytes() < LOW_BYTES;
  }

  /** Makes what room it can. */
  async free(): Promise<void> {
    try {
      rmSync(this.#reserve, { force: true });
    } catch {
      // A read-only disk can't be given room.
    }
    await this.db.checkpoint();
  }

  /** Sets the reserve aside, if it is missing and there is room to spare. */
  keepReserve(): void {
    if (existsSync(this.#reserve) || this.#freeBytes() < RESERVE_BYTES + TRANSACTION_BYTES) return;
    try {
      // Random, since a file system that compresses would keep no room for zeros.
      writeFileSync(this.#reserve, randomBytes(RESERVE_BYTES), { mode: 0o600 });
    } catch {
      // The store works without it.
    }
  }

  #freeBytes(): number {
    try {
      const { blocks, bfree, bavail, bsize } = statfsSync(dirname(this.db.path));
      if (blocks > 0) return (process.getuid?.() === 0 ? bfree : bavail) * bsize;
    } catch {
      // Like a file system that reports no size, this leaves a full disk for SQLite to notice.
    }
    return Number.POSITIVE_INFINITY;
  }
}
