import { fieldsOf } from "@turnwise/core/adapter";
import { ENDS } from "../history.ts";
import { readAgentState } from "../item-wire.ts";
import type { Place, Report } from "../report.ts";
import type { Files } from "./files.ts";
import { type Spawner, ThreadReader } from "./reader.ts";

/** The subagents of an imported thread. Each has a file of its own, which is read where it was spawned. */
export class Children implements Spawner {
  readonly #report: Report;
  readonly #files: Files;
  readonly #met: Set<string>;
  /** The items of the children that have no turns on disk, by thread id. */
  readonly #missing = new Map<string, string>();
  /** What each thread spawned in its current turn, and when each child's first run ended. */
  readonly #spawned = new Map<ThreadReader, { id: string; end: number }[]>();

  constructor(report: Report, files: Files, rootId: string) {
    this.#report = report;
    this.#files = files;
    this.#met = new Set([rootId]);
  }

  async spawn(parent: ThreadReader, place: Place, id: string, threadId: string, description: string): Promise<void> {
    if (this.#met.has(threadId)) return;
    this.#met.add(threadId);
    this.#report({ type: "item", kind: "subagent", id, ...place, description, run: id, extras: { threadId } });
    const path = await this.#files.thread(threadId);
    const header = path === undefined ? undefined : await this.#files.header(path);
    const child = header && new ThreadReader(this.#report, header, this, id);
    if (child && path !== undefined) await this.#files.each(path, (row) => child.read(row));
    child?.finish();
    if (!child?.timeline.runs) this.#missing.set(threadId, id);
    if (child?.firstEnd === undefined) return;
    const spawned = this.#spawned.get(parent) ?? [];
    this.#spawned.set(parent, spawned);
    spawned.push({ id, end: child.firstEnd });
  }

  /** A child that ended after the turn that spawned it was background work. */
  turnEnded(parent: ThreadReader): void {
    for (const { id, end } of this.#spawned.get(parent) ?? []) {
      if (end > parent.now) this.#report({ type: "item", kind: "subagent", id, background: true });
    }
    this.#spawned.delete(parent);
  }

  /** Ends a child whose file is missing, by the state that its parent recorded. */
  noteStates(states: unknown): void {
    for (const [threadId, value] of Object.entries(fieldsOf(states))) {
      const id = this.#missing.get(threadId);
      if (id === undefined) continue;
      const state = readAgentState(value);
      const status = ENDS.get(state.status);
      if (!status) continue;
      this.#missing.delete(threadId);
      const message = state.message ?? undefined;
      const words = status === "completed" ? { summary: message } : { error: message };
      this.#report({ type: "item", kind: "subagent", id, ...words, status });
    }
  }
}
