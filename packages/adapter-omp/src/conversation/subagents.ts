import type { ItemStatus } from "@turnwise/core";
import { numberOf, stringOf } from "@turnwise/core/adapter";
import { type Fields, type Lifecycle, recordsOf } from "../wire.ts";
import type { Conversation } from "./conversation.ts";
import { Thread } from "./thread.ts";

type EndStatus = Exclude<ItemStatus, "running">;

/** One subagent. */
export interface Child {
  item: string;
  thread: Thread;
  parent: Thread;
  /** OMP's id for it, such as `Lead.Finder`, once that is known. */
  name?: string;
  /** The name that the model asked for, which OMP uses unless it is taken. */
  requestedName?: string;
  description: string;
  background: boolean;
  state: "launched" | "started" | "ended";
  runs: number;
  /** What it passed to `yield` in this run. */
  verdict?: { summary?: string; error?: string };
}

const STATUSES = new Map<unknown, EndStatus>([
  ["completed", "completed"],
  ["failed", "failed"],
  ["aborted", "interrupted"],
  ["cancelled", "interrupted"],
]);

/**
 * OMP's subagents. A `task` call gives each of its tasks an item at once, in the call's order. OMP names the children
 * later, by the call and their index in it, and from then on speaks of them by name alone.
 */
export class Subagents {
  readonly #conversation: Conversation;
  readonly #byName = new Map<string, Child>();
  readonly #byThread = new Map<Thread, Child>();
  readonly #byCall = new Map<string, Child[]>();
  /** How many have not ended. */
  running = 0;

  constructor(conversation: Conversation) {
    this.#conversation = conversation;
  }

  /** Starts the items of a `task` call and returns the first, if its arguments name any task. */
  launch(parent: Thread, callId: string, id: string, args: Fields): string | undefined {
    const tasks = Array.isArray(args.tasks) ? recordsOf(args.tasks) : typeof args.task === "string" ? [args] : [];
    const children = tasks.map((task, index) => {
      const requestedName = stringOf(task.name);
      const description = stringOf(task.description) ?? requestedName ?? stringOf(task.task)?.split("\n", 1)[0] ?? "";
      const child = this.#add(parent, `${id}.${index}`, description, stringOf(task.agent) ?? stringOf(args.agent));
      child.requestedName = requestedName;
      return child;
    });
    this.#byCall.set(callKey(parent, callId), children);
    return children[0]?.item;
  }

  /** The children of a `task` call, under the names that its details give them. */
  ofCall(parent: Thread, callId: string, details: Fields): Child[] {
    const children = this.#byCall.get(callKey(parent, callId)) ?? [];
    for (const { id, index } of [...recordsOf(details.progress), ...recordsOf(details.results)]) {
      const child = children[numberOf(index) ?? -1];
      if (child && typeof id === "string") this.#name(child, id);
    }
    return children;
  }

  /** The details of a `task` call that runs, or whose children do. */
  progress(parent: Thread, callId: string, details: Fields): void {
    this.ofCall(parent, callId, details);
    for (const entry of recordsOf(details.progress)) {
      const child = this.describe(entry);
      const status = STATUSES.get(entry.status);
      // A child that has started reports its own end, after its last events.
      if (child?.state === "launched" && status) this.end(child, status);
    }
  }

  /** Takes the label from a progress entry. A side model writes it, so it comes after the start. */
  describe({ id, description }: Fields): Child | undefined {
    const child = this.#byName.get(id as string);
    if (child && typeof description === "string" && description && description !== child.description) {
      child.description = description;
      this.#conversation.report({ type: "item", id: child.item, kind: "subagent", description });
    }
    return child;
  }

  /** The result of a `task` call: its children's reports, or the word that they go on in the background. */
  returned(parent: Thread, callId: string, details: Fields, call: { status: EndStatus; text: string }): void {
    const children = this.ofCall(parent, callId, details);
    const reported = new Set<Child>();
    for (const result of recordsOf(details.results)) {
      const child = this.describe(result);
      if (!child) continue;
      reported.add(child);
      if (child.runs > 1) continue;
      this.#summarize(child, stringOf(result.output), result.truncated === true);
      const status = result.aborted ? "interrupted" : result.exitCode === 0 && !result.error ? "completed" : "failed";
      const error = stringOf(result.abortReason) ?? stringOf(result.error) ?? stringOf(result.stderr);
      this.end(child, status, error || undefined);
    }
    const detached = details.async !== undefined && call.status === "completed";
    for (const child of children) {
      if (reported.has(child)) continue;
      if (detached) this.#detach(child);
      // OMP refuses a call, as for an unknown agent type, with a result that it does not mark as an error.
      else if (child.state === "launched")
        this.end(child, call.status === "completed" ? "failed" : call.status, call.text);
    }
    this.progress(parent, callId, details);
  }

  /** A `subagent_lifecycle` frame. */
  lifecycle(payload: Lifecycle): void {
    const { id: name, index, parentToolCallId: callId = "" } = payload;
    const slot = this.#byCall.get(callKey(this.#parentOf(name), callId))?.[index ?? 0];
    // After a rewind a name can be given out again.
    if (slot?.state === "launched" && this.#byName.get(name)?.state !== "started") this.#name(slot, name);
    const child = this.named(name);
    this.describe(payload);
    if (payload.status !== "started") {
      this.end(child, STATUSES.get(payload.status) ?? "failed");
      return;
    }
    this.start(child);
    if (payload.detached) this.#detach(child);
    if (payload.agent)
      this.#conversation.report({ type: "item", id: child.item, kind: "subagent", agentType: payload.agent });
  }

  /** The child of this name. One that no `task` call launched, such as an `eval` script's, gets an item now. */
  named(name: string): Child {
    let child = this.#byName.get(name);
    if (!child) {
      child = this.#add(this.#parentOf(name), this.#conversation.newId(), name);
      this.#name(child, name);
    }
    return child;
  }

  /** Whether the thread's subagent, or one above it, runs in the background. */
  inBackground(thread: Thread): boolean {
    let child = this.#byThread.get(thread);
    while (child && !child.background) child = this.#byThread.get(child.parent);
    return child !== undefined;
  }

  /** A run begins. A child that has ended can be woken by a message. */
  start(child: Child): void {
    if (child.state === "ended") {
      child.runs += 1;
      child.verdict = undefined;
      this.running += 1;
      this.#conversation.report({ type: "rerun", id: child.item, run: `${child.item}#${child.runs}` });
    }
    child.state = "started";
  }

  /** The result of a child's `yield`. A list as its `type` marks one part of a report that is still to be finished. */
  yielded(thread: Thread, { data, error, type, useLastTurn }: Fields): void {
    const child = this.#byThread.get(thread);
    if (!child || Array.isArray(type)) return;
    child.verdict = { summary: useLastTurn ? thread.lastText : stringOf(data), error: stringOf(error) };
  }

  /** A background job's result, which for a subagent is a `<task-result>` element. */
  delivered(jobId: string, text: string): void {
    const tag = /<task-result id="([^"<]*)"[^<>\n]* status="([^"]*)"/.exec(text);
    const child = this.#byName.get(tag?.[1] ?? jobId);
    // Only a first run is a job, and its result can be read after a message has woken the child again.
    if (!child || child.runs > 1) return;
    if (!tag) {
      this.end(child, "failed", text || undefined);
      return;
    }
    const open = /\n<(output|preview)\b[^>\n]*>\n/.exec(text);
    const close = open ? text.lastIndexOf(`\n</${open[1]}>`) : -1;
    if (open && close >= 0)
      this.#summarize(child, text.slice(open.index + open[0].length, close), open[1] === "preview");
    const reason = /<abort-reason>([^\n]{0,4096}?)(?: — the agent is still live|<\/abort-reason>)/.exec(text)?.[1];
    this.end(child, STATUSES.get(tag[2]) ?? "failed", reason);
  }

  /** The model cancelled the job of this id. A child that had started reports its own end. */
  cancelled(jobId: string): void {
    const child = this.#byName.get(jobId);
    if (child?.state === "launched") this.end(child, "interrupted");
  }

  /** Ends the current run, once. OMP calls a child that gave up `aborted`, as it does one that was stopped. */
  end(child: Child, status: EndStatus, error?: string): void {
    const { report, jobs, root } = this.#conversation;
    const { item: id, verdict, thread } = child;
    if (child.state === "ended") return;
    child.state = "ended";
    this.running -= 1;
    jobs.abandon(thread);
    const { status: _last, ...detail } = thread.takeEnding();
    if (detail.model !== undefined) report({ type: "turn", thread: id, ...detail });
    if (verdict?.summary) report({ type: "item", id, kind: "subagent", summary: verdict.summary });
    if (child.background && child.parent === root) this.#conversation.onResultDue?.();
    if (verdict?.error !== undefined) report({ type: "item.end", id, status: "failed", error: verdict.error });
    else
      report({
        type: "item.end",
        id,
        status,
        error: status === "completed" ? undefined : (error ?? detail.error?.message),
      });
  }

  /** OMP's copy of a report may be tidied, quoted as JSON or cut. Where it is that, the child's own words stay. */
  #summarize(child: Child, reported: string | undefined, cut: boolean): void {
    if (!reported || child.verdict?.error !== undefined) return;
    const own = child.verdict?.summary;
    const same = own && (cut || [own, JSON.stringify(own)].some((each) => squeezed(each) === squeezed(reported)));
    this.#conversation.report({ type: "item", id: child.item, kind: "subagent", summary: same ? own : reported });
  }

  #add(parent: Thread, item: string, description: string, agentType?: string): Child {
    const thread = new Thread(this.#conversation, item);
    const child: Child = { item, thread, parent, description, background: false, state: "launched", runs: 1 };
    this.#byThread.set(thread, child);
    this.running += 1;
    this.#conversation.report({ type: "item", id: item, thread: parent.id, kind: "subagent", description, agentType });
    return child;
  }

  #name(child: Child, name: string): void {
    if (child.name !== undefined) return;
    child.name = name;
    this.#byName.set(name, child);
  }

  #detach(child: Child): void {
    if (child.background) return;
    child.background = true;
    this.#conversation.report({ type: "item", id: child.item, kind: "subagent", background: true });
  }

  /** A grandchild's name begins with its parent's. */
  #parentOf(name: string): Thread {
    const dot = name.lastIndexOf(".");
    return (dot > 0 ? this.#byName.get(name.slice(0, dot))?.thread : undefined) ?? this.#conversation.root;
  }
}

function callKey(parent: Thread, callId: string): string {
  return `${parent.id ?? ""} ${callId}`;
}

function squeezed(text: string): string {
  return text.replace(/\s+/g, "");
}
