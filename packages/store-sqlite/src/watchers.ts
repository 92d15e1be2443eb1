import { type FSWatcher, watch, writeFileSync } from "node:fs";
import { utimes } from "node:fs/promises";
import { join } from "node:path";
import type { Connection } from "./connection.ts";

const SIGNAL = "changed";
/** Signals that come this close together share one look at the database. */
const CHECK_DELAY_MS = 10;
const POLL_MS = 25;

type Wake = (id?: string) => void;

/**
 * SQLite tells no one of another process's commit. So after each, the writer touches a file, which the system reports
 * to those who watch it, and they read from the table `changes` which sessions it was.
 */
export class Watchers {
  /** By session. Those of every session are under `undefined`. */
  readonly #wakes = new Map<string | undefined, Set<Wake>>();
  #watcher: FSWatcher | undefined;
  #timer: NodeJS.Timeout | undefined;
  #polling = false;
  #signalTimer: NodeJS.Timeout | undefined;
  #unsignalled = false;
  /** SQLite's count of the commits of other connections, and the last change that the watchers have heard of. */
  #seen = { version: 0, change: 0 };

  /** With no `folder`, no other process can write the database. */
  constructor(
    private readonly db: Connection,
    private readonly folder: string | undefined,
  ) {}

  async prepare(): Promise<void> {
    if (this.folder === undefined) return;
    this.#seen = await this.#latest();
    try {
      writeFileSync(join(this.folder, SIGNAL), "", { flag: "a", mode: 0o600 });
    } catch {
      // Where not even an empty file can be made, no commit can be.
    }
  }

  add(id: string | undefined, wake: Wake): () => void {
    const wakes = this.#wakes.get(id) ?? new Set();
    if (this.#wakes.size === 0 && this.folder !== undefined) this.#start(this.folder);
    this.#wakes.set(id, wakes.add(wake));
    return () => {
      if (wakes.delete(wake) && wakes.size === 0) this.#wakes.delete(id);
      if (this.#wakes.size === 0) this.stop();
    };
  }

  /** Tells every process of a change that this one has committed. */
  announce(id: string): void {
    this.#wake(id);
    this.#unsignalled = true;
    if (!this.#signalTimer) void this.flush();
  }

  stop(): void {
    this.#wakes.clear();
    this.#watcher?.close();
    clearTimeout(this.#timer);
    this.#watcher = this.#timer = undefined;
  }

  /** Tells the other processes of the changes that they have not been told of. */
  async flush(): Promise<void> {
    clearTimeout(this.#signalTimer);
    this.#signalTimer = undefined;
    if (this.folder === undefined || !this.#unsignalled) return;
    this.#unsignalled = false;
    // The next changes wait for as long as a watcher would.
    this.#signalTimer = setTimeout(() => void this.flush(), CHECK_DELAY_MS);
    const now = new Date();
    await utimes(join(this.folder, SIGNAL), now, now).catch(() => {});
  }

  #wake(id: string): void {
    for (const key of [id, undefined]) for (const wake of this.#wakes.get(key) ?? []) wake(id);
  }

  #start(folder: string): void {
    // The system limits how many files a user may watch.
    const poll = (): void => {
      this.#polling = true;
      this.#checkSoon();
    };
    this.#polling = false;
    try {
      this.#watcher = watch(folder, { persistent: false }, () => this.#checkSoon()).on("error", poll);
      this.#checkSoon();
    } catch {
      poll();
    }
  }

  #checkSoon(ms = CHECK_DELAY_MS): void {
    this.#timer ??= setTimeout(async () => {
      this.#timer = undefined;
      // A follower's own read reports the fault, or finds what this check missed.
      await this.#check().catch(() => {
        for (const wakes of this.#wakes.values()) for (const wake of wakes) wake();
      });
      if (this.#polling && this.#wakes.size > 0) this.#checkSoon(POLL_MS);
    }, ms).unref();
  }

  async #check(): Promise<void> {
    const latest = await this.#latest();
    const seen = this.#seen;
    this.#seen = latest;
    if (latest.version === seen.version) return;
    for (const [id] of await this.db.all<[string]>("SELECT id FROM changes WHERE number > ?", [seen.change]))
      this.#wake(id);
  }

  async #latest(): Promise<{ version: number; change: number }> {
    const sql = "SELECT data_version, (SELECT coalesce(max(number), 0) FROM changes) FROM pragma_data_version";
    const [[version, change] = [0, 0]] = await this.db.all<[number, number]>(sql);
    return { version, change };
  }
}
