/**
 * Finds and ends all that a process started. Agents run their shells in sessions of their own, so a signal to the
 * process group misses them, and once the agent has died nothing links them to it. So while a tree is alive, one timer
 * for all trees samples the process table and remembers who belongs to which.
 */
import { spawnSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { type ProcessTable, readProcessTable, SAMPLE_MS } from "./process-table.ts";

const TERM_GRACE_MS = 2000;
const WINDOWS = process.platform === "win32";

const trees = new Set<ProcessTree>();
let table: ProcessTable = new Map();
let timer: NodeJS.Timeout | undefined;

function sample(): void {
  const earlier = table;
  table = readProcessTable(earlier);
  const added = [...table].filter(([pid, relatives]) => earlier.get(pid) !== relatives);
  for (const tree of trees) tree.update(added);
}

function killAll(): void {
  if (!WINDOWS) sample();
  for (const tree of trees) tree.signal("SIGKILL");
}

function kill(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has ended already.
  }
}

export class ProcessTree {
  readonly #members: Set<number>;
  #rootAlive = true;

  /** `root` must lead a session of its own, so that no group or session of a member holds anyone else. */
  constructor(private readonly root: number) {
    this.#members = new Set([root]);
    if (trees.size === 0) {
      process.on("exit", killAll);
      if (!WINDOWS) timer = setInterval(sample, SAMPLE_MS).unref();
    }
    trees.add(this);
  }

  /** Takes in each process whose parent, group or session is a member's. */
  update(candidates: [number, number[]][]): void {
    const members = this.#members;
    for (let size = 0; size !== members.size; ) {
      size = members.size;
      for (const [pid, relatives] of candidates) if (relatives.some((id) => members.has(id))) members.add(pid);
    }
    // An id is not given out again while it names a live member's group or session.
    const inUse = new Set(
      [...members].flatMap((pid) => (table.has(pid) ? [pid, ...(table.get(pid)?.slice(1) ?? [])] : [])),
    );
    for (const pid of members) if (!inUse.has(pid) && !(pid === this.root && this.#rootAlive)) members.delete(pid);
  }

  /** Notes the descendants of this moment, before the root's end can orphan them. */
  remember(): void {
    if (!WINDOWS) sample();
  }

  rootEnded(): void {
    this.#rootAlive = false;
  }

  signal(signal: NodeJS.Signals): void {
    if (WINDOWS) {
      if (this.#rootAlive) spawnSync("taskkill", ["/pid", String(this.root), "/t", "/f"], { windowsHide: true });
      return;
    }
    for (const pid of this.#members) if (table.has(pid)) kill(pid, signal);
    if (this.#members.has(this.root)) kill(-this.root, signal);
  }

  /** Asks every member to end, makes those end that don't, and stops tracking. */
  async end(): Promise<void> {
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      const deadline = Date.now() + TERM_GRACE_MS;
      if (!this.#isAlive()) break;
      this.signal(signal);
      do await sleep(20);
      while (this.#isAlive() && Date.now() < deadline);
    }
    trees.delete(this);
    if (trees.size > 0) return;
    clearInterval(timer);
    process.off("exit", killAll);
    table = new Map();
  }

  #isAlive(): boolean {
    if (WINDOWS) return this.#rootAlive;
    // Members are read afresh, because one that has ended stays listed until its parent reaps it.
    for (const pid of this.#members) table.delete(pid);
    sample();
    return this.#rootAlive || [...this.#members].some((pid) => table.has(pid));
  }
}
