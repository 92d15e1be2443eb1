import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Lease } from "@turnwise/core/store";
import Database from "libsql";
import { isBusy } from "./connection.ts";

const TOKEN = /^[0-9a-f-]{36}$/;
const LITTER_AGE_MS = 60_000;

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
      // A read takes a shared lock, so two processes that probe at once don't take each other for the holder.
      probe.exec("SELECT 1 FROM sqlite_schema");
    } catch (error) {
      if (isBusy(error)) return true;
      throw error;
    } finally {
      probe.close();
    }
    removeQuietly(file);
    return false;
  }

  /** Removes the files of dead processes that no session names. A new file may not be locked yet, and is left. */
  sweep(): void {
    if (this.folder === undefined || !existsSync(this.folder)) return;
    for (const token of readdirSync(this.folder)) {
      const stats = statSync(join(this.folder, token), { throwIfNoEntry: false });
      if (stats && Date.now() - stats.mtimeMs > LITTER_AGE_MS) this.isHeld(token);
    }
  }

  releaseAll(): void {
    for (const token of this.#held.keys()) this.#release(token);
  }

  #release(token: string): void {
    const db = this.#held.get(token);
    this.#held.delete(token);
    if (!db || this.folder === undefined) return;
    db.close();
    removeQuietly(join(this.folder, token));
  }
}

function lock(folder: string, token: string): Database.Database {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(join(folder, token), "", { flag: "wx", mode: 0o600 });
  const db = new Database(join(folder, token));
  db.exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
  return db;
}
