import { LIMITS } from "@turnwise/core";
import { type DecoderContext, type LineFrame, parseLine, stringOf } from "@turnwise/core/adapter";
import { type Conversation, isConversationRow } from "../conversation/conversation.ts";
import type { Lane } from "../conversation/lane.ts";
import { type EndStatus, statusOfTask } from "../conversation/outcome.ts";
import { lastRun, type Run, type Subagent } from "../conversation/subagents.ts";
import { type Fields, timeOf } from "../values.ts";
import type { TaskLine } from "../wire.ts";
import { ChildFile } from "./child-file.ts";
import { agentIdOfPath, transcriptIn } from "./paths.ts";

interface Child {
  readonly subagent: Subagent;
  readonly file: ChildFile;
  readonly paths: Set<string>;
  /** By `run_id`. */
  readonly runs: Map<string, Run>;
}

/** Follows subagents through their tasks on stdout and through their transcripts. */
export class Children {
  /** Where this session's subagents write their transcripts. */
  folder: string | undefined;
  readonly #context: DecoderContext;
  readonly #conversation: Conversation;
  readonly #children = new Map<string, Child>();
  /** Rows of transcripts whose task has not started yet, by agent id. */
  readonly #early = new Map<string, { path: string; rows: Fields[] }>();
  #earlyRows = 0;

  constructor(context: DecoderContext, conversation: Conversation) {
    this.#context = context;
    this.#conversation = conversation;
  }

  /** A `task_started` line: a launch, or more work for a subagent that had finished. */
  start(line: TaskLine, folder = this.folder): { subagent: Subagent; run: Run } {
    const known = this.#children.get(line.task_id);
    const child = known ?? this.#register(line);
    const { subagent } = child;
    const { subagents } = this.#conversation;
    const key = runKey(line);
    let run = child.runs.get(key);
    if (run) return { subagent, run };
    run = known ? subagents.rerun(subagent, line.prompt ?? undefined) : subagent.runs[0];
    child.runs.set(key, run);
    if (typeof line.is_backgrounded === "boolean") subagents.setBackground(subagent, line.is_backgrounded);
    if (folder) this.#watch(child, transcriptIn(folder, line.task_id));
    this.#catchUp(child, line.task_id);
    return { subagent, run };
  }

  /** Notes when a run ended, which tells its rows from the next run's. */
  stopped(agentId: string, run: Run, at: number | undefined): void {
    run.endedAt ??= at ?? Number.NEGATIVE_INFINITY;
    this.#children.get(agentId)?.file.release();
  }

  end(line: TaskLine, subagent: Subagent, run: Run, status: EndStatus): void {
    const { subagents, report } = this.#conversation;
    const child = this.#children.get(line.task_id);
    const { summary } = line;
    run.until ??= line.report_message_uuids?.at(-1);
    this.stopped(line.task_id, run, timeOf(line.written_at));
    this.follow(line.task_id, line.output_file);
    subagents.summarize(subagent, run, "handback", line.handback_report?.text);
    // Without a report to give, the summary repeats the description.
    const reported = status === "completed" && (line.summary_is_report || summary !== subagent.description);
    if (reported) subagents.summarize(subagent, run, "notification", summary);
    if (run.until && child?.file.reached(run.until)) report({ type: "marker", id: subagent.id, marker: run.until });
    subagents.end(run, status, status === "failed" ? (summary ?? line.patch?.error ?? undefined) : undefined);
  }

  /** The agents of a workflow are announced only in its progress, and write only to their transcripts. */
  workflow(line: TaskLine, folder: string | undefined): string[] {
    const { subagents } = this.#conversation;
    return (line.workflow_progress ?? []).flatMap(({ agentId, label, state, promptPreview, resultPreview }) => {
      if (!agentId) return [];
      const task = { task_id: agentId, parent_task_id: line.parent_task_id, run_id: agentId };
      const launch = { ...task, description: label, prompt: promptPreview, is_backgrounded: true };
      const { subagent, run } = this.start(launch, folder ?? "");
      const status = state === "done" ? "completed" : state === "error" ? "failed" : statusOfTask(state);
      if (status && run.endedAt === undefined) {
        this.stopped(agentId, run, timeOf(line.written_at));
        subagents.summarize(subagent, run, "notification", resultPreview);
        subagents.end(run, status);
      }
      return [agentId];
    });
  }

  /**
   * Follows a path that the agent named. It is a link to the transcript, which the host reads only once, and it
   * finds the file where the session has moved. A replay has no host, and takes the frames that it is given.
   */
  follow(agentId: string | undefined, path: string | null | undefined): void {
    const child = agentId === undefined ? undefined : this.#children.get(agentId);
    if (child && path && this.#context.folders.length > 0) this.#watch(child, path);
  }

  /** A line of a transcript. */
  line(frame: LineFrame & { path: string }): void {
    const row = parseLine(frame, this.#context);
    const agentId = row && (stringOf(row.agentId) ?? agentIdOfPath(frame.path));
    if (!row || agentId === undefined) return;
    const child = this.#children.get(agentId);
    if (child && this.#context.folders.length === 0) this.#watch(child, frame.path);
    if (!isConversationRow(row)) return;
    if (child) {
      child.file.push(row);
      return;
    }
    if (this.#earlyRows >= LIMITS.waitingFacts) {
      const message = `more than ${LIMITS.waitingFacts} rows belong to no subagent that has started`;
      this.#context.report({ type: "diagnostic", code: "limit_exceeded", message });
      return;
    }
    const early = this.#early.get(agentId) ?? { path: frame.path, rows: [] };
    this.#early.set(agentId, early);
    early.rows.push(row);
    this.#earlyRows++;
  }

  /** The agent is gone, so no row has anything left to wait for. */
  flush(): void {
    for (const { file } of this.#children.values()) file.release(true);
  }

  #register(line: TaskLine): Child {
    const { subagents, calls } = this.#conversation;
    const call = calls.get(line.tool_use_id);
    const launched = subagents.byItem(line.tool_use_id);
    const subagent = launched ?? this.#launch(line, call ?? this.#laneOf(line.parent_task_id));
    subagents.name(subagent, line.task_id);
    // A subagent that a message wakes may have run in an earlier process, whose rows are still in its file.
    const woken = !launched && (call?.name === "SendMessage" || (!call && line.prompt === undefined));
    const since = woken ? (timeOf(call?.timestamp ?? line.written_at) ?? Number.POSITIVE_INFINITY) : undefined;
    const child = { subagent, file: new ChildFile(this.#conversation, subagent, since), paths: new Set<string>() };
    const registered = { ...child, runs: new Map<string, Run>() };
    this.#children.set(line.task_id, registered);
    return registered;
  }

  /** A subagent that no `Agent` call of this process started: a skill's, a workflow's, or an earlier process's. */
  #launch(line: TaskLine, { thread, turn }: Lane): Subagent {
    const launch = {
      description: line.description ?? undefined,
      agentType: line.subagent_type ?? undefined,
      prompt: line.prompt ?? undefined,
      background: line.is_backgrounded === true,
    };
    return this.#conversation.subagents.launch(`agent:${runKey(line)}`, { thread, turn }, launch);
  }

  #laneOf(agentId: string | null | undefined): Lane {
    const parent = this.#conversation.subagents.byAgentId(agentId);
    return parent ? lastRun(parent) : {};
  }

  #catchUp(child: Child, agentId: string): void {
    child.file.release();
    const early = this.#early.get(agentId);
    if (!early) return;
    this.#early.delete(agentId);
    this.#earlyRows -= early.rows.length;
    this.#watch(child, early.path);
    for (const row of early.rows) child.file.push(row);
  }

  #watch({ subagent, paths }: Child, path: string): void {
    if (paths.has(path)) return;
    paths.add(path);
    this.#context.report({ type: "watch", id: subagent.id, path });
  }
}

/** What tells one run of a task from another. Older versions have no `run_id`. */
export const runKey = (line: TaskLine): string => line.run_id ?? line.tool_use_id ?? line.task_id;
