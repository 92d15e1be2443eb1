import type { Failure } from "@turnwise/core";
import { readActivity, readAgentState, readCollabCall } from "./item-wire.ts";
import { headline, reportItem, taskName } from "./items.ts";
import { type EndStatus, type Place, type Report, tolerating } from "./report.ts";
import type { Params } from "./rpc.ts";
import { Thread } from "./thread.ts";
import type { WireItem } from "./wire.ts";

/** Notifications kept for threads that no item has named. Codex's internal threads never get named. */
const MAX_EARLY = 10_000;
const GONE = new Map<string, EndStatus>([
  ["errored", "failed"],
  ["shutdown", "interrupted"],
  ["notFound", "interrupted"],
]);

type Deliver = (method: string, params: Params) => void;

/** The tree of threads on one connection, and the subagent items that own its children. */
export class Threads {
  root: Thread | undefined;
  readonly #byId = new Map<string, Thread>();
  readonly #byItem = new Map<string, Thread>();
  readonly #early = new Map<string, [method: string, params: Params][]>();
  #earlyCount = 0;
  readonly #addressed = new Map<string, () => void>();
  /** The subagent items whose threads Codex has yet to name, each with the `stop` commands that wait for that. */
  readonly #spawning = new Map<string, string[]>();
  readonly #report: Report;
  readonly #deliver: Deliver;

  constructor(report: Report, deliver: Deliver) {
    this.#report = report;
    this.#deliver = deliver;
  }

  get(id: unknown): Thread | undefined {
    return typeof id === "string" ? this.#byId.get(id) : undefined;
  }

  ownedBy(item: string): Thread | undefined {
    return this.#byItem.get(item);
  }

  /** A subagent item is about to be shown, before Codex has named its thread. */
  expectSpawn(item: string): void {
    if (!this.#spawning.has(item) && !this.#byItem.has(item)) this.#spawning.set(item, []);
  }

  /** Codex has made no thread for this item, and won't. */
  spawnFailed(item: string): void {
    for (const stop of this.#spawning.get(item) ?? []) this.#report({ type: "reply", id: stop });
    this.#spawning.delete(item);
  }

  /** Says whether this item is a subagent that is still being spawned. */
  stopWhenSpawned(item: string, commandId: string): boolean {
    return this.#spawning.get(item)?.push(commandId) !== undefined;
  }

  all(): Iterable<Thread> {
    return this.#byId.values();
  }

  add(id: string, parent?: Thread, item?: string): Thread {
    const thread = new Thread(id, parent, item);
    this.#byId.set(id, thread);
    if (item === undefined) this.root = thread;
    else this.#byItem.set(item, thread);
    return thread;
  }

  /** Keeps a notification until its thread is named. Past the limit, those of the oldest such thread are dropped. */
  hold(id: string, method: string, params: Params): void {
    const held = this.#early.get(id) ?? [];
    this.#early.set(id, held);
    held.push([method, params]);
    this.#earlyCount++;
    if (method === "turn/started") this.#addressed.get(id)?.();
    if (this.#earlyCount <= MAX_EARLY) return;
    const [oldest = id] = this.#early.keys();
    const message = `dropped ${this.#take(oldest).length} messages of thread ${oldest}, which no item names`;
    this.#report({ type: "diagnostic", code: "limit_exceeded", message });
  }

  release(thread: Thread): void {
    for (const [method, params] of this.#take(thread.id)) {
      tolerating(this.#report, `an earlier ${method}`, () => this.#deliver(method, params));
    }
  }

  #take(id: string): [string, Params][] {
    const held = this.#early.get(id) ?? [];
    this.#early.delete(id);
    this.#earlyCount -= held.length;
    return held;
  }

  /** A call of the first multi-agent tool set. A spawn names its child only as it completes. */
  collabCall(parent: Thread, place: Place, id: string, item: WireItem, done: boolean): void {
    const { tool, status, prompt, model, receiverThreadIds: targets, agentsStates } = readCollabCall(item);
    const description = headline(prompt);
    if (tool === "spawnAgent") {
      if (targets.length === 0) {
        this.expectSpawn(id);
        this.#report({
          type: "item",
          kind: "subagent",
          id,
          thread: place.thread,
          turn: place.turn,
          description,
          run: id,
        });
      }
      for (const [index, target] of targets.entries()) {
        this.#spawn(parent, place, index === 0 ? id : `${id}/${index}`, target, description, model);
      }
      if (done && targets.length === 0) {
        this.#report({ type: "item.end", id, status: status === "interrupted" ? status : "failed" });
        this.spawnFailed(id);
      }
    } else {
      reportItem(this.#report, place, id, item, done);
      if (prompt && targets[0] !== undefined) this.#address(parent, place, id, targets[0], description);
    }
    if (!done) return;
    for (const [target, value] of Object.entries(agentsStates ?? {})) {
      const child = this.get(target);
      // A child that never got a turn has no `turn/completed` to end it.
      if (!child?.starting) continue;
      const state = readAgentState(value);
      const gone = tool === "closeAgent" && status === "completed" ? "interrupted" : GONE.get(state.status);
      if (gone) this.endRun(child, gone, state.message ? { code: "agent_error", message: state.message } : undefined);
    }
  }

  /** An event of the second multi-agent tool set. */
  activity(parent: Thread, place: Place, id: string, item: WireItem, done: boolean): void {
    const { kind, agentThreadId, agentPath, model } = readActivity(item);
    if (kind === "started") this.#spawn(parent, place, id, agentThreadId, taskName(agentPath), model);
    else reportItem(this.#report, place, id, item, done);
    if (kind === "interacted") this.#address(parent, place, id, agentThreadId, taskName(agentPath));
    const child = this.get(agentThreadId);
    if (kind === "interrupted" && child?.starting) this.endRun(child, "interrupted");
  }

  /** An agent of an earlier process that gets a message becomes a new subagent here, if the message starts a turn. */
  #address(parent: Thread, place: Place, id: string, threadId: string, description: string): void {
    if (this.#byId.has(threadId)) return;
    const adopt = (): void => this.#spawn(parent, place, `${id}/agent`, threadId, description);
    if (this.#early.get(threadId)?.some(([method]) => method === "turn/started")) adopt();
    else this.#addressed.set(threadId, adopt);
  }

  #spawn(parent: Thread, place: Place, id: string, threadId: string, description: string, model?: string | null): void {
    if (this.#byId.has(threadId)) return;
    const extras = { threadId };
    this.expectSpawn(id);
    this.#report({
      type: "item",
      kind: "subagent",
      id,
      thread: place.thread,
      turn: place.turn,
      description,
      run: id,
      extras,
    });
    const child = this.add(threadId, parent, id);
    child.run = id;
    child.model = model || undefined;
    child.starting = true;
    const stops = this.#spawning.get(id) ?? [];
    this.#spawning.delete(id);
    if (stops.length > 0 || parent.stops) child.stops = stops;
    parent.busy.add(child);
    this.release(child);
  }

  /** Each turn of a child is one run of its subagent. */
  startRun(child: Thread, turnId: string): void {
    if (!child.starting && child.item !== undefined) {
      child.run = turnId;
      this.#report({ type: "rerun", id: child.item, run: turnId });
    }
    child.starting = false;
    child.parent?.busy.add(child);
    this.#report({ type: "turn", ...child.name(turnId, child.run), model: child.model });
  }

  endRun(child: Thread, status: EndStatus, error?: Failure, stopReason?: string): void {
    const { item: id, run, said: summary, stops } = child;
    if (id === undefined || !child.parent?.busy.delete(child)) return;
    if (error) this.#report({ type: "turn", thread: id, turn: run, error, stopReason });
    if (status === "completed" && summary !== undefined) this.#report({ type: "item", kind: "subagent", id, summary });
    this.#report({ type: "item.end", id, status, error: error?.message, run, survived: true });
    child.starting = false;
    child.stops = undefined;
    for (const stop of stops ?? []) this.#report({ type: "reply", id: stop });
  }
}
