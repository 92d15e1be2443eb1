import type { Fact } from "@turnwise/core/adapter";
import type { Dialect } from "../wire.ts";
import { Jobs } from "./jobs.ts";
import type { Scope } from "./scope.ts";
import { Subagents } from "./subagents.ts";
import { Thread } from "./thread.ts";

/** The threads and jobs of one session. The live decoder and the importers both feed one. */
export class Conversation implements Scope {
  readonly dialect: Dialect;
  readonly report: (fact: Fact) => void;
  readonly root: Thread;
  readonly subagents: Subagents = new Subagents(this);
  readonly jobs: Jobs = new Jobs(this);
  aborted = false;
  costUsd = 0;
  onResultDue: (() => void) | undefined;
  #serial = 0;

  constructor(dialect: Dialect, report: (fact: Fact) => void) {
    this.dialect = dialect;
    this.report = report;
    this.root = new Thread(this);
  }

  newId(timestamp?: unknown): string {
    this.#serial += 1;
    return typeof timestamp === "number" ? `${timestamp.toString(36)}-${this.#serial}` : `n${this.#serial}`;
  }
}
