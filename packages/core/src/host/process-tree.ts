/**
 * Finds and ends all that a process started. Agents run their shells in sessions of their own, so a signal to the
 * process group misses them, and once their parent has died nothing links them to the agent. Two things find them:
 *
 * - A marker in the environment, which descendants inherit. It is looked for at the end, on Linux.
 * - Samples of the process table, for those that drop their environment and for other systems. One timer serves all
 *   trees. It slows down and stops when no root reads or writes, so an idle session costs nothing.
 */
import { execFile, spawnSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type ProcessEntry,
  type ProcessTable,
  readProcessTable,
  readProcessTableSync,
  SAMPLE_MS,
  withVariable,
} from "./process-table.ts";
import { systemProgram } from "./windows-program.ts";
import { within } from "./within.ts";

const TERM_GRACE_MS = 2000;
/** The same, while this process is exiting. */
const EXIT_GRACE_MS = 500;
/** The longest pause between samples, after which they stop. */
const LAST_PAUSE_MS = 2000;
/** An id that was in use this recently has not been given to another process. */
const ID_TRUSTED_MS = 5000;
const WINDOWS = process.platform === "win32";

const trees = new Set<ProcessTree>();
/** Processes to read afresh, because one that has ended stays listed until its parent reaps it. */
const doubted = new Set<number>();
let table: ProcessTable = new Map();
let tableAt = 0;
let lastSample: Promise<void> = Promise.resolve();
let nextSample: Promise<void> | undefined;
let timer: NodeJS.Timeout | undefined;
let pauseMs = SAMPLE_MS;

function useTable(next: ProcessTable): void {
  const earlier = table;
  table = next;
  tableAt = Date.now();
  const added = [...table.values()].filter((entry) => earlier.get(entry.pid) !== entry);
  for (const tree of trees) tree.update(added);
}

/** Resolves after a sample that began later than this call. Calls that wait together share one. */
function sample(): Promise<void> {
  nextSample ??= lastSample.then(async () => {
    nextSample = undefined;
    const known: ProcessTable = new Map(Date.now() - tableAt < ID_TRUSTED_MS ? table : []);
    for (const pid of doubted) known.delete(pid);
    doubted.clear();
    useTable(await readProcessTable(known));
  });
  lastSample = nextSample;
  return nextSample;
}

function sampleAfter(ms: number): void {
  clearTimeout(timer);
  pauseMs = ms;
  timer = setTimeout(() => {
    timer = undefined;
    void sample();
    if (ms < LAST_PAUSE_MS) sampleAfter(ms * 2);
  }, ms).unref();
}

function endAllAtExit(): void {
  if (WINDOWS) {
    for (const tree of trees) if (tree.alive) spawnSync(...taskkill(tree.root));
    return;
  }
  const anyAlive = (): boolean => {
    useTable(readProcessTableSync());
    return [...trees].some((tree) => tree.size > 0);
  };
  const deadline = Date.now() + EXIT_GRACE_MS;
  anyAlive();
  for (const tree of trees) tree.signal("SIGTERM");
  while (anyAlive() && Date.now() < deadline) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
  for (const tree of trees) tree.signal("SIGKILL");
}

function taskkill(pid: number): [string, string[], { windowsHide: true }] {
  return [systemProgram("taskkill.exe"), ["/pid", String(pid), "/t", "/f"], { windowsHide: true }];
}

function kill(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has ended already.
  }
}

export class ProcessTree {
  readonly #members: ProcessTable = new Map();
  /** The ids that make a process a member if its parent, group or session has one, and when each was last in use. */
  readonly #ids = new Map<number, number>();
  /** The last signal that each member got. */
  readonly #signalled = new Map<number, NodeJS.Signals>();
  #rootAlive = true;
  #rootStarted: number | undefined;

  /** `root` must lead a session of its own, and have the variable `marker` in its environment. */
  constructor(
    readonly root: number,
    private readonly marker: string,
  ) {
    if (trees.size === 0) process.on("exit", endAllAtExit);
    trees.add(this);
    this.noteActivity();
  }

  /** How many members the last sample showed. */
  get size(): number {
    return this.#members.size;
  }

  get alive(): boolean {
    return this.#rootAlive || this.size > 0;
  }

  /** The root has read or written, so it may be starting something. */
  noteActivity(): void {
    if (!WINDOWS && trees.has(this) && (!timer || pauseMs > SAMPLE_MS)) sampleAfter(SAMPLE_MS);
  }

  /** Drops the members that have ended, and takes in those of `candidates` that are related to the rest. */
  update(candidates: ProcessEntry[]): void {
    const members = this.#members;
    const ids = this.#ids;
    const now = Date.now();
    for (const [pid, { started }] of members) if (table.get(pid)?.started !== started) members.delete(pid);
    if (this.#rootAlive) ids.set(this.root, now);
    // An id is not given out again while it names a live process's group or session.
    for (const pid of members.keys()) {
      for (const id of [pid, ...(table.get(pid)?.relatives.slice(1) ?? [])]) if (ids.has(id)) ids.set(id, now);
    }
    for (const [id, usedAt] of ids) if (now - usedAt > ID_TRUSTED_MS) ids.delete(id);
    const root = this.#rootAlive ? table.get(this.root) : undefined;
    if (root) this.#add(root);
    this.#rootStarted ??= root?.started;
    for (let size = -1; size !== members.size; ) {
      size = members.size;
      for (const entry of candidates) if (entry.relatives.some((id) => ids.has(id))) this.#add(entry);
    }
  }

  /** Notes the descendants of this moment, before the root's end can orphan them. */
  async remember(): Promise<void> {
    if (WINDOWS) return;
    for (const pid of this.#members.keys()) doubted.add(pid);
    await sample();
  }

  rootEnded(): void {
    this.#rootAlive = false;
    this.#ids.set(this.root, Date.now());
    if (trees.has(this)) void this.remember();
  }

  /** Signals each member that has not had this signal, the root first, so that it can't react to the others' end. */
  signal(signal: NodeJS.Signals): void {
    // The group stands in for the members where there is no table.
    const group = this.#rootAlive && !this.#members.has(this.root) ? [-this.root] : [];
    for (const pid of [...group, ...this.#members.keys()]) {
      if (this.#signalled.get(pid) === signal) continue;
      this.#signalled.set(pid, signal);
      if (WINDOWS) execFile(...taskkill(this.root), () => {});
      else kill(pid, signal);
    }
  }

  /** Asks every member to end, makes those end that don't, and stops tracking. */
  async end(): Promise<void> {
    const unmarked = new WeakSet<ProcessEntry>();
    const look = async (): Promise<void> => {
      await this.remember();
      await this.#addMarked(unmarked);
    };
    // Reading about a process that is stuck in the kernel can hang.
    await within(TERM_GRACE_MS, look());
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      for (const deadline = Date.now() + TERM_GRACE_MS; this.alive && Date.now() < deadline; ) {
        this.signal(signal);
        await sleep(10);
        await within(TERM_GRACE_MS, look());
      }
    }
    trees.delete(this);
    if (trees.size > 0) return;
    clearTimeout(timer);
    timer = undefined;
    process.off("exit", endAllAtExit);
  }

  async #addMarked(unmarked: WeakSet<ProcessEntry>): Promise<void> {
    const since = this.#rootStarted ?? table.get(process.pid)?.started ?? 0;
    const others = [...table.values()].filter(
      (entry) => entry.started >= since && !this.#members.has(entry.pid) && !unmarked.has(entry),
    );
    const marked = await withVariable(others, this.marker);
    for (const entry of others) unmarked.add(entry);
    for (const entry of marked) this.#add(entry);
    if (marked.length > 0) this.update([...table.values()]);
  }

  #add(entry: ProcessEntry): void {
    this.#members.set(entry.pid, entry);
    this.#ids.set(entry.pid, Date.now());
  }
}
