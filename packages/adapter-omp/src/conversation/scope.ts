/** What a thread and its calls need of their conversation. Subagents own threads in turn, so this is an interface. */
import type { FileChange, ItemStatus, Usage } from "@turnwise/core";
import type { Fact } from "@turnwise/core/adapter";
import type { Dialect, Fields } from "../wire.ts";

/** The id of the subagent item that owns a thread, or `undefined` for the root. */
export type ThreadId = string | undefined;

export type EndStatus = Exclude<ItemStatus, "running">;

/** One tool call. */
export interface Call {
  /** Its item. For a `task`, which has an item for each subagent, the first of them. */
  item: string;
  kind: "command" | "fileChange" | "subagent" | "plan" | "tool";
  name: string;
  args: Fields;
  /** The plain name, if it is one of the app's tools. */
  appTool?: string;
  /** The extension told of it, and no message has yet. */
  unclaimed?: boolean;
  ended: boolean;
  /** An approval has been matched to this call. */
  asked: boolean;
  /** A command's last view, and whether that lacks the start of the output. */
  streamed: string;
  cut: boolean;
  changes?: FileChange[];
}

/** What calls and jobs tell of subagents. */
export interface SubagentCalls {
  /** Starts the items of a `task` call and returns the first, if its arguments name any task. */
  launch(parent: ThreadId, callId: string, id: string, args: Fields): string | undefined;
  /** The details of a `task` call that runs, or whose children do. */
  progress(parent: ThreadId, callId: string, details: Fields): void;
  /** The result of a `task` call: its children's reports, or the word that they go on in the background. */
  returned(parent: ThreadId, callId: string, details: Fields, call: { status: EndStatus; text: string }): void;
  /** The result of a child's `yield`. */
  yielded(thread: ThreadId, details: Fields): void;
  /** A background job's result, which for a subagent is a `<task-result>` element. */
  delivered(jobId: string, text: string): void;
  /** The job of this id was cancelled. */
  cancelled(jobId: string): void;
  /** Whether the thread's subagent, or one above it, runs in the background. */
  inBackground(thread: ThreadId): boolean;
}

/** What calls, messages and subagents tell of background jobs. */
export interface JobResults {
  /** A call goes on as a job. */
  add(jobId: string, call: Call, owner: ThreadId, timeoutSeconds: number | undefined): void;
  /** An `async-result` message, which has the results of one or more jobs in its text. */
  deliver(text: string, details: Fields): void;
  /** The details of a call with which the model has fetched or cancelled jobs. */
  collect(details: Fields): void;
  /** OMP cancels a subagent's jobs when it ends, and reports nothing more of them. */
  abandon(owner: ThreadId): void;
}

/** What the threads of one session share. */
export interface Scope {
  readonly dialect: Dialect;
  readonly report: (fact: Fact) => void;
  readonly subagents: SubagentCalls;
  readonly jobs: JobResults;
  /** The host has aborted the current run, which explains results that don't say so themselves. */
  aborted: boolean;
  /** What `~` means to the agent, where the extension has told. */
  readonly home: string | undefined;
  /** The names under which the model is offered the app's tools. */
  readonly appTools: ReadonlySet<string>;
  /** Called just before background work of the root ends: its result is about to wake the agent. */
  onResultDue: (() => void) | undefined;
  /** Counts and returns the `usage` of a message, a result or an entry, if it has any. */
  spend(
    thread: ThreadId,
    id: string,
    source: { usage?: unknown; provider?: unknown; model?: unknown },
  ): Usage | undefined;
  /** An id for something that has none on the wire. A message's timestamp keeps it apart from an earlier process's. */
  newId(timestamp?: unknown): string;
}
