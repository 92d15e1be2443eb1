import type { Usage } from "@turnwise/core";
import type { Fact } from "@turnwise/core/adapter";
import type { Dialect, Fields } from "../wire.ts";
import { Jobs } from "./jobs.ts";
import type { Scope, ThreadId } from "./scope.ts";
import { Subagents } from "./subagents.ts";
import { Thread } from "./thread.ts";
import { modelOf, usageOf } from "./usage.ts";

/** The threads and jobs of one session. The live decoder and the importers both feed one. */
export class Conversation implements Scope {
  readonly dialect: Dialect;
  readonly report: (fact: Fact) => void;
  readonly root: Thread;
  readonly subagents: Subagents = new Subagents(this);
  readonly jobs: Jobs = new Jobs(this);
  aborted = false;
  home: string | undefined;
  appTools: ReadonlySet<string> = new Set();
  /** What the model calls of all threads have cost. */
  costUsd = 0;
  /** Called after each model call that has spent something. */
  onSpent: (() => void) | undefined;
  onResultDue: (() => void) | undefined;
  #serial = 0;

  constructor(dialect: Dialect, report: (fact: Fact) => void) {
    this.dialect = dialect;
    this.report = report;
    this.root = new Thread(this);
  }

  spend(thread: ThreadId, id: string, source: Fields): Usage | undefined {
    const usage = usageOf(source.usage);
    if (!usage) return undefined;
    this.costUsd += usage.costUsd ?? 0;
    this.report({ type: "usage", id, thread, usage, model: modelOf(source) });
    this.onSpent?.();
    return usage;
  }

  newId(timestamp?: unknown): string {
    this.#serial += 1;
    return typeof timestamp === "number" ? `${timestamp.toString(36)}-${this.#serial}` : `n${this.#serial}`;
  }
}
