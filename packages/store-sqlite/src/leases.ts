import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Lease } from "@turnwise/core/store";
import Database from "libsql";
import { isBusy } from "./errors.ts";

const TOKEN = /^[0-9a-f-]{36}$/;
const STALE_FILE_MS = 60_000;
const [PROBE_MS, PROBES_AT_ONCE] = [1000, 16];

function removeQuietly(file: string): void {
  try {
    rmSync(file);
  } catch {
    // It is gone, or Windows keeps it while another process is looking at it. An unlocked file means nothing.
  }
}

/**
 * A lease is a lock on an empty file, which the system drops at the instant its process ends. Unlike a heartbeat it
 * outlasts a sleeping laptop, and unlike a pid it is never reused. Node has no file locks, so SQLite takes them.
 */
export class Leases {
  readonly #held = new Map<string, Database.Database | undefined>();
  readonly #watched = new Map<string, { wakes: Set<() => void>; probe?: Database.Database }>();
  #timer: NodeJS.Timeout | undefined;

  /** With no `folder`, no other process can see the database, and nothing is locked. */
  constructor(private readonly folder: string | undefined) {}

  take(): Lease {
    const token = randomUUID();
    this.#held.set(token, this.folder === undefined ? undefined : lock(this.folder, token));
    return { token, release: async () => this.#release(token) };
  }

  isHeld(token: string): boolean {
    if (this.#held.has(token)) return true;
    if (this.folder === undefined || !TOKEN.test(token)) return false;
    const file = join(this.folder, token);
    if (!statSync(file, { throwIfNoEntry: false })) return false;
    const probe = new Database(file);
    try {
      if (isLocked(probe)) return true;
    } finally {
      probe.close();
    }
    removeQuietly(file);
    return false;
  }

  /** Nothing reports the end of another process, so some of the watched locks are tried each second, in turn. */
  watch(token: string, wake: () => void): () => void {
    const watched = this.#watched.get(token) ?? { wakes: new Set() };
    this.#watched.set(token, watched);
    watched.wakes.add(wake);
    if (!this.#held.has(token)) this.#timer ??= setInterval(() => this.#probeSome(), PROBE_MS).unref();
    return () => {
      if (!watched.wakes.delete(wake) || watched.wakes.size > 0) return;
      watched.probe?.close();
      this.#watched.delete(token);
    };
  }

  /** Removes the files of dead processes that no session names. A new file may not be locked yet, and is left. */
  sweep(): void {
    if (this.folder === undefined || !existsSync(this.folder)) return;
    for (const token of readdirSync(this.folder)) {
      const stats = statSync(join(this.folder, token), { throwIfNoEntry: false });
      if (stats && Date.now() - stats.mtimeMs > STALE_FILE_MS) this.isHeld(token);
    }
  }

  releaseAll(): void {
    for (const token of this.#held.keys()) this.#release(token);
  }

  #probeSome(): void {
    const others = [...this.#watched].filter(([token]) => !this.#held.has(token));
    let anyEnded = false;
    for (const [index, [token, watched]] of others.entries()) {
      // A process that has died may have held many.
      if (index >= PROBES_AT_ONCE && !anyEnded) break;
      this.#watched.delete(token);
      this.#watched.set(token, watched);
      try {
        if (!watched.probe && this.isHeld(token)) watched.probe = new Database(join(this.folder as string, token));
        if (watched.probe && isLocked(watched.probe)) continue;
      } catch {
        // The follower's own check reports the fault.
      }
      anyEnded = true;
      for (const wake of watched.wakes) wake();
    }
    if (others.length > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #release(token: string): void {
    const db = this.#held.get(token);
    this.#held.delete(token);
    db?.close();
    if (db && this.folder !== undefined) removeQuietly(join(this.folder, token));
    for (const wake of this.#watched.get(token)?.wakes ?? []) wake();
  }
}

function isLocked(probe: Database.Database): boolean {
  try {
    // A read takes a shared lock, so two processes that probe at once don't take each other for the holder.
    probe.exec("SELECT 1 FROM sqlite_schema");
    return false;
  } catch (error) {
    if (isBusy(error)) return true;
    throw error;
  }
}

function lock(folder: string, token: string): Database.Database {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(join(folder, token), "", { flag: "wx", mode: 0o600 });
  const db = new Database(join(folder, token));
  db.exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
  return db;
}
