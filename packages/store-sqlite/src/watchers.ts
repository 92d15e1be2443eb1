import type { Connection } from "./connection.ts";

const POLL_MS = 25;

/** SQLite tells no one of another process's commit. While anyone watches, this polls a counter in shared memory. */
export class Watchers {
  readonly #sessions = new Map<string, { wakes: Set<() => void>; revision?: string }>();
  #timer: NodeJS.Timeout | undefined;
  #dataVersion: number | undefined;

  constructor(private readonly db: Connection) {}

  add(id: string, wake: () => void): () => void {
    const session = this.#sessions.get(id) ?? { wakes: new Set(), revision: "" };
    this.#sessions.set(id, session);
    session.wakes.add(wake);
    // A poll that fails is made good by the next, and a follower's own reads report a lasting fault.
    this.#timer ??= setInterval(() => this.db.use(() => this.#poll()).catch(() => {}), POLL_MS).unref();
    return () => {
      if (session.wakes.delete(wake) && session.wakes.size === 0) this.#sessions.delete(id);
      if (this.#sessions.size === 0) this.stop();
    };
  }

  wake(id: string): void {
    for (const wake of this.#sessions.get(id)?.wakes ?? []) wake();
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #poll(): void {
    const version = this.db.first<[number]>("PRAGMA data_version")?.[0];
    if (version === this.#dataVersion) return;
    for (const [id, session] of this.#sessions) {
      const revision = this.db.first<[string]>("SELECT revision FROM sessions WHERE id = ?", [id])?.[0];
      if (revision !== session.revision) this.wake(id);
      session.revision = revision;
    }
    this.#dataVersion = version;
  }
}
