import { setImmediate as nextTurn } from "node:timers/promises";
import { type Change, Compactor } from "@turnwise/core/store";
import type { Connection } from "./connection.ts";
import type { DiskSpace } from "./space.ts";
import type { Statement } from "./worker.ts";
import { writeChange } from "./writes.ts";

interface Waiting {
  statements: Statement[];
  bytes: number;
  resolve(written: boolean): void;
  reject(error: unknown): void;
}

/** What sessions write in one tick, or while the commit before is under way, shares a transaction and one wait for the disk. */
export class Commits {
  readonly #waiting: Waiting[] = [];
  #committing: Promise<void> | undefined;

  constructor(
    private readonly db: Connection,
    private readonly space: DiskSpace | undefined,
  ) {}

  async write(change: Change): Promise<boolean> {
    const pack = await Compactor.pack(change);
    let bytes = pack?.data.length ?? change.events.reduce((sum, line) => sum + line.length, 0);
    for (const { data, body, search } of change.put) bytes += data.length + (body?.length ?? 0) + (search?.length ?? 0);
    return new Promise((resolve, reject) => {
      this.#waiting.push({ statements: writeChange(change, pack), bytes, resolve, reject });
      this.#committing ??= this.#commitAll(pack !== undefined);
    });
  }

  async idle(): Promise<void> {
    await this.#committing;
  }

  /** A large commit is worth a transaction of its own, so it doesn't wait for others. */
  async #commitAll(isLarge: boolean): Promise<void> {
    if (!isLarge) await nextTurn();
    while (this.#waiting.length > 0) {
      const group = this.#waiting.splice(0);
      try {
        await this.space?.require(group.reduce((sum, { bytes }) => sum + bytes, 0));
        const results = await this.db.write(
          group.flatMap(({ statements }) => statements),
          { durable: true },
        );
        let first = 0;
        for (const { statements, resolve } of group) {
          resolve(results[first] === 1);
          first += statements.length;
        }
      } catch (error) {
        for (const { reject } of group) reject(error);
      }
    }
    this.#committing = undefined;
  }
}
