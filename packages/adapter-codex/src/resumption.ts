import type { DecoderContext } from "@turnwise/core/adapter";
import { History } from "./history.ts";
import { compare } from "./reconcile.ts";
import type { Report } from "./report.ts";
import type { Params, Rpc } from "./rpc.ts";
import { type PastTurn, readTurnPage } from "./wire.ts";

const TURNS_PER_PAGE = 10;

/** Loads the earlier turns of a thread and of its subagents, and brings the session and Codex into agreement. */
export class Resumption {
  readonly #history: History;
  /** The threads whose turns are still to come. */
  readonly #loading = new Set<string>();
  readonly #report: Report;
  readonly #rpc: Rpc;
  readonly #rootId: string;

  constructor(report: Report, rpc: Rpc, rootId: string, turns: PastTurn[]) {
    this.#report = report;
    this.#rpc = rpc;
    this.#rootId = rootId;
    this.#history = new History(report);
    this.#history.add(rootId, turns);
  }

  get loaded(): boolean {
    return this.#loading.size === 0;
  }

  load(threadId: string, cursor?: string): void {
    this.#loading.add(threadId);
    const page = { itemsView: "full", sortDirection: "asc", limit: TURNS_PER_PAGE, cursor };
    this.#rpc.call("thread/turns/list", { threadId, ...page });
  }

  /** Without a result, the thread has no more turns to give. */
  page(threadId: string, result: Params = { data: [] }): void {
    const { data, nextCursor } = readTurnPage(result);
    for (const child of this.#history.add(threadId, data)) {
      if (!this.#history.has(child) && !this.#loading.has(child)) this.load(child);
    }
    if (nextCursor) this.load(threadId, nextCursor);
    else this.#loading.delete(threadId);
  }

  /** Reports the earlier turns. It gives the first of those that Codex must forget. */
  report(previous: DecoderContext["previous"], fork: boolean): string | undefined {
    const turns = this.#history.turnsOf(this.#rootId);
    if (!previous) {
      this.#history.replay(turns);
      return undefined;
    }
    const { facts, later, forgetFrom } = compare(previous, turns, fork);
    for (const fact of facts) this.#report(fact);
    this.#history.show(later);
    return forgetFrom;
  }
}
