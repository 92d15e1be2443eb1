import { fieldsOf, integerOf, stringOf } from "@turnwise/core/adapter";
import { type Fields, recordsOf } from "../wire.ts";
import { endCommand } from "./calls.ts";
import type { Call, JobResults, Scope, ThreadId } from "./scope.ts";
import { isCut, jobOutcome } from "./shell.ts";

interface Job {
  call: Call;
  owner: ThreadId;
  timeoutSeconds: number | undefined;
}

/** What comes with a result's text. */
interface Delivery {
  cut: boolean;
  /** It went through OMP's prompt formatter. */
  tidied: boolean;
  failed?: boolean;
  code?: number;
}

/** OMP's background jobs. A result is delivered as a message, unless the model has fetched it with a tool. */
export class Jobs implements JobResults {
  readonly #scope: Scope;
  readonly #running = new Map<string, Job>();

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  get size(): number {
    return this.#running.size;
  }

  add(jobId: string, call: Call, owner: ThreadId, timeoutSeconds: number | undefined): void {
    // Each process numbers its jobs from the start, and a session on disk can span several.
    this.cancel(jobId);
    this.#running.set(jobId, { call, owner, timeoutSeconds });
    const kind = call.kind === "command" ? "command" : "tool";
    this.#scope.report({ type: "item", id: call.item, kind, background: true });
  }

  deliver(text: string, details: Fields): void {
    const jobs = recordsOf(details.jobs);
    const results = split(text, jobs);
    for (const [index, job] of jobs.entries()) {
      this.#finish(stringOf(job.jobId) ?? "", results[index], { cut: isCut(job.meta), tidied: true });
    }
  }

  collect(details: Fields): void {
    // A read or write of `proc://` has the same fields one level down.
    const { jobs, job: single, cancelled } = fieldsOf(details.proc ?? details);
    for (const job of recordsOf(jobs ?? [single])) {
      const id = stringOf(job.id) ?? "";
      const result = stringOf(job.resultText) ?? stringOf(job.errorText);
      if (job.status === "cancelled") this.cancel(id);
      else if (job.status !== "running" && result !== undefined) {
        const failed = job.status === "failed";
        this.#finish(id, result, { cut: isCut(job.meta), tidied: false, failed, code: integerOf(job.exitCode) });
      }
    }
    for (const job of recordsOf(cancelled)) if (job.status === "cancelled") this.cancel(stringOf(job.id) ?? "");
  }

  /** The id of the job that this item shows. */
  ofItem(item: string): string | undefined {
    return [...this.#running].find(([, job]) => job.call.item === item)?.[0];
  }

  /** The agent says that nothing runs, so these have ended in a way that it did not tell. */
  endAll(): void {
    for (const id of [...this.#running.keys()]) this.#finish(id, undefined, { cut: false, tidied: false });
  }

  abandon(owner: ThreadId): void {
    for (const [id, job] of this.#running) if (job.owner === owner) this.cancel(id);
  }

  #finish(id: string, result: string | undefined, how: Delivery): void {
    const job = this.#running.get(id);
    if (!job) {
      this.#scope.subagents.delivered(id, result ?? "");
      return;
    }
    this.#running.delete(id);
    const { item, kind, streamed } = job.call;
    if (result === undefined) {
      const fields = { kind: kind === "command" ? kind : "tool", resultUnknown: true } as const;
      this.#scope.report({ type: "item", id: item, ...fields, status: "completed" });
    } else if (kind === "command") {
      const outcome = jobOutcome(result, { ...how, streamed, timeoutSeconds: job.timeoutSeconds });
      if (how.code !== undefined) {
        outcome.exit = { code: how.code, source: "field" };
        outcome.status = how.code === 0 ? "completed" : "failed";
        if (outcome.output === undefined) Object.assign(outcome, { output: result, error: undefined });
      } else if (how.failed && outcome.status === "completed") {
        Object.assign(outcome, { status: "failed", exit: undefined });
      }
      endCommand(this.#scope, item, outcome);
    } else {
      const status = how.failed ? "failed" : "completed";
      this.#scope.report({ type: "item", id: item, kind: "tool", output: result, status });
    }
  }

  /** The job or the background subagent of this id was cancelled. */
  cancel(id: string): void {
    const job = this.#running.get(id);
    this.#running.delete(id);
    if (job) this.#scope.report({ type: "item.end", id: job.call.item, status: "interrupted" });
    else this.#scope.subagents.cancelled(id);
  }
}

/** Each job's part of a delivery. With several, each has a heading with its id and label, in the order of `jobs`. */
function split(text: string, jobs: Fields[]): (string | undefined)[] {
  const intro = /Resume your work using the results? below\./.exec(text);
  const close = text.lastIndexOf("\n</system-notice>");
  const body = text.slice(intro ? intro.index + intro[0].length : 0, close < 0 ? undefined : close);
  if (jobs.length === 1) return [intro ? body.slice(1) : body];

  let from = 0;
  const headings = jobs.map((job) => {
    const start = body.indexOf(`\n── Job ${stringOf(job.jobId)} `, from);
    const end = start < 0 ? -1 : body.indexOf(" ──\n", start);
    if (end < 0) return undefined;
    from = end + " ──".length;
    return { start, end: from + 1 };
  });
  return headings.map((heading, index) => heading && body.slice(heading.end, headings[index + 1]?.start));
}
