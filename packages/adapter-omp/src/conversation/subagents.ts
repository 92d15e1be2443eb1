import { numberOf, stringOf } from "@turnwise/core/adapter";
import { type Fields, type Lifecycle, recordsOf } from "../wire.ts";
import type { EndStatus, Scope, SubagentCalls, ThreadId } from "./scope.ts";
import { Thread } from "./thread.ts";

/** One subagent. */
export interface Child {
  item: string;
  thread: Thread;
  parent: ThreadId;
  /** OMP's id for it, such as `Lead.Finder`, once that is known. */
  name?: string;
  /** The name that the model asked for, which OMP uses unless it is taken. */
  requestedName?: string;
  description: string;
  background: boolean;
  state: "launched" | "started" | "ended";
  runs: number;
  /** The app has stopped this run, so no result will wake the agent. */
  stopped?: boolean;
  /** What it passed to `yield` in this run. */
  yielded?: { summary?: string; error?: string };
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
export class Subagents implements SubagentCalls {
  readonly #scope: Scope;
  readonly #byName = new Map<string, Child>();
  readonly #byThread = new Map<ThreadId, Child>();
  readonly #byCall = new Map<string, Child[]>();
  /** How many have not ended. */
  running = 0;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  launch(parent: ThreadId, callId: string, id: string, args: Fields): string | undefined {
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
  ofCall(parent: ThreadId, callId: string, details: Fields): Child[] {
    const children = this.#byCall.get(callKey(parent, callId)) ?? [];
    for (const { id, index } of [...recordsOf(details.progress), ...recordsOf(details.results)]) {
      const child = children[numberOf(index) ?? -1];
      if (child && typeof id === "string") this.#name(child, id);
    }
    return children;
  }

  progress(parent: ThreadId, callId: string, details: Fields): void {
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
      this.#scope.report({ type: "item", id: child.item, kind: "subagent", description });
    }
    return child;
  }

  returned(parent: ThreadId, callId: string, details: Fields, call: { status: EndStatus; text: string }): void {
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
    if (payload.agent) this.#scope.report({ type: "item", id: child.item, kind: "subagent", agentType: payload.agent });
  }

  /** The child of this name. One that no `task` call launched, such as an `eval` script's, gets an item now. */
  named(name: string): Child {
    let child = this.#byName.get(name);
    if (!child) {
      child = this.#add(this.#parentOf(name), this.#scope.newId(), name);
      this.#name(child, name);
    }
    return child;
  }

  ofItem(item: ThreadId): Child | undefined {
    return this.#byThread.get(item);
  }

  /** The host has ordered a stop of the subagent or job of this name. */
  stopping(name: string): void {
    const child = this.#byName.get(name);
    if (child) child.stopped = true;
  }

  /** The agent says that nothing runs. */
  endAll(): void {
    for (const child of this.#byThread.values()) this.end(child, child.yielded ? "completed" : "interrupted");
  }

  inBackground(thread: ThreadId): boolean {
    let child = this.#byThread.get(thread);
    while (child && !child.background) child = this.#byThread.get(child.parent);
    return child !== undefined;
  }

  /** A run begins. A child that has ended can be woken by a message. */
  start(child: Child): void {
    if (child.state === "ended") {
      child.runs += 1;
      child.yielded = undefined;
      child.stopped = false;
      this.running += 1;
      this.#scope.report({ type: "rerun", id: child.item, run: `${child.item}#${child.runs}` });
    }
    child.state = "started";
  }

  /** A list as the `type` marks one part of a report that is still to be finished. */
  yielded(thread: ThreadId, { data, error, type, useLastTurn }: Fields): void {
    const child = this.#byThread.get(thread);
    if (!child || Array.isArray(type)) return;
    child.yielded = { summary: useLastTurn ? child.thread.lastText : stringOf(data), error: stringOf(error) };
  }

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

  /** A child that had started reports its own end. */
  cancelled(jobId: string): void {
    const child = this.#byName.get(jobId);
    if (child?.state === "launched") this.end(child, "interrupted");
  }

  /** Ends the current run, once. OMP calls a child that gave up `aborted`, as it does one that was stopped. */
  end(child: Child, status: EndStatus, error?: string): void {
    const { report, jobs } = this.#scope;
    const { item: id, yielded, thread } = child;
    if (child.state === "ended") return;
    child.state = "ended";
    this.running -= 1;
    jobs.abandon(id);
    const { status: _last, ...detail } = thread.takeEnding();
    if (detail.model !== undefined) report({ type: "turn", thread: id, ...detail });
    if (yielded?.summary) report({ type: "item", id, kind: "subagent", summary: yielded.summary });
    if (child.background && child.parent === undefined && !child.stopped) this.#scope.onResultDue?.();
    if (yielded?.error !== undefined) report({ type: "item.end", id, status: "failed", error: yielded.error });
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
    if (!reported || child.yielded?.error !== undefined) return;
    const own = child.yielded?.summary;
    const same = own && (cut || [own, JSON.stringify(own)].some((each) => squeezed(each) === squeezed(reported)));
    this.#scope.report({ type: "item", id: child.item, kind: "subagent", summary: same ? own : reported });
  }

  #add(parent: ThreadId, item: string, description: string, agentType?: string): Child {
    const thread = new Thread(this.#scope, item);
    const child: Child = { item, thread, parent, description, background: false, state: "launched", runs: 1 };
    this.#byThread.set(item, child);
    this.running += 1;
    this.#scope.report({ type: "item", id: item, thread: parent, kind: "subagent", description, agentType });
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
    this.#scope.report({ type: "item", id: child.item, kind: "subagent", background: true });
  }

  /** A grandchild's name begins with its parent's. */
  #parentOf(name: string): ThreadId {
    const dot = name.lastIndexOf(".");
    return dot > 0 ? this.#byName.get(name.slice(0, dot))?.item : undefined;
  }
}

function callKey(parent: ThreadId, callId: string): string {
  return `${parent ?? ""} ${callId}`;
}

function squeezed(text: string): string {
  return text.replace(/\s+/g, "");
}
