import { setImmediate as nextTurn } from "node:timers/promises";
import { type Change, Compactor } from "@turnwise/core/store";
import type { Connection } from "./connection.ts";
import type { DiskSpace } from "./space.ts";
import type { Result, Statement } from "./worker.ts";
import { writeChange } from "./writes.ts";

const ANSWERS_PER_TURN = 8;
const FREQUENT_MS = 20;

interface Waiting {
  statements: Statement[];
  bytes: number;
  resolve(written: boolean): void;
  reject(error: unknown): void;
}

/** Each session then tells its subscribers, which for all of a large group at once would hold up the event loop. */
async function answer(group: Waiting[], results: Result[]): Promise<void> {
  let first = 0;
  for (const [index, { statements, resolve }] of group.entries()) {
    if (index > 0 && index % ANSWERS_PER_TURN === 0) await nextTurn();
    resolve(results[first] === 1);
    first += statements.length;
  }
}

/** What sessions write in one tick, or while the commit before is under way, shares a transaction and one wait for the disk. */
export class Commits {
  readonly #waiting: Waiting[] = [];
  #committing: Promise<void> | undefined;
  #lastAt = 0;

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

  /** Whether sessions are streaming, and would be kept waiting by other work on the database. */
  get areFrequent(): boolean {
    return this.#committing !== undefined || performance.now() - this.#lastAt < FREQUENT_MS;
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
        void answer(group, results);
      } catch (error) {
        for (const { reject } of group) reject(error);
      }
    }
    this.#committing = undefined;
    this.#lastAt = performance.now();
  }
}
