import type { Fact } from "@turnwise/core/adapter";
import type { Dialect } from "../wire.ts";
import { Jobs } from "./jobs.ts";
import { Subagents } from "./subagents.ts";
import { Thread } from "./thread.ts";

/** What the threads of one session share. The live decoder and the importers both feed one. */
export class Conversation {
  readonly dialect: Dialect;
  readonly report: (fact: Fact) => void;
  readonly root: Thread;
  readonly subagents: Subagents = new Subagents(this);
  readonly jobs: Jobs = new Jobs(this);
  /** The host has aborted the current run, which explains results that don't say so themselves. */
  aborted = false;
  /** What the model calls of all threads have cost. */
  costUsd = 0;
  /** Called just before background work of the root ends: its result is about to wake the agent. */
  onResultDue: (() => void) | undefined;
  #serial = 0;

  constructor(dialect: Dialect, report: (fact: Fact) => void) {
    this.dialect = dialect;
    this.report = report;
    this.root = new Thread(this);
  }

  /** An id for something that has none on the wire. A message's timestamp keeps it apart from an earlier process's. */
  newId(timestamp?: unknown): string {
    this.#serial += 1;
    return typeof timestamp === "number" ? `${timestamp.toString(36)}-${this.#serial}` : `n${this.#serial}`;
  }
}
