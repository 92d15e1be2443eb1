import { isRecord } from "@turnwise/core/adapter";
import { errorDetail } from "./failures.ts";
import { readActivity, readAgentState, readCollabCall, readCommand } from "./item-wire.ts";
import { headline, reportItem, taskName, textOf } from "./items.ts";
import { type EndStatus, itemId, type Place, type Report, tolerating, turnStatus } from "./report.ts";
import { endCommand } from "./shell.ts";
import type { PastTurn, WireItem } from "./wire.ts";

interface Spawn {
  threadId: string;
  description: string;
}

const PAST_ITEM = "an item of an earlier turn";

/** How a child ended, by the name of the state in which its parent saw it. */
export const ENDS = new Map<string, EndStatus>([
  ["completed", "completed"],
  ["errored", "failed"],
  ["interrupted", "interrupted"],
  ["shutdown", "interrupted"],
]);

/** The agents that an item spawned. */
export function spawnsOf(item: WireItem): Spawn[] {
  if (item.type === "subAgentActivity") {
    const { kind, agentThreadId, agentPath } = readActivity(item);
    return kind === "started" ? [{ threadId: agentThreadId, description: taskName(agentPath) }] : [];
  }
  if (item.type !== "collabAgentToolCall") return [];
  const { tool, receiverThreadIds, prompt } = readCollabCall(item);
  return tool === "spawnAgent"
    ? receiverThreadIds.map((threadId) => ({ threadId, description: headline(prompt) }))
    : [];
}

/** Reports the earlier turns of a resumed or forked thread, each child where it was spawned. */
export class History {
  /** The turns that have been loaded, by thread id. */
  readonly #turns = new Map<string, PastTurn[]>();
  /** How children ended, as their parents saw it. It stands in where a child's own turns are missing. */
  readonly #seen = new Map<string, { status: EndStatus; summary: string | undefined }>();
  readonly #report: Report;
  readonly #shown = new Set<string>();

  constructor(report: Report) {
    this.#report = report;
  }

  has(threadId: string): boolean {
    return this.#turns.has(threadId);
  }

  /** Takes more of a thread's turns, and gives the ids of the threads that they spawned. */
  add(threadId: string, more: PastTurn[]): string[] {
    const turns = this.#turns.get(threadId) ?? [];
    const spawned: string[] = [];
    this.#turns.set(threadId, turns);
    for (const turn of more) {
      const readable = (item: WireItem): boolean => {
        this.#observe(item);
        for (const spawn of spawnsOf(item)) spawned.push(spawn.threadId);
        return true;
      };
      const items = turn.items.filter((item) => tolerating(this.#report, PAST_ITEM, () => readable(item)));
      turns.push({ ...turn, items });
    }
    return spawned;
  }

  turnsOf(threadId: string): readonly PastTurn[] {
    return this.#turns.get(threadId) ?? [];
  }

  /** Reports turns of the root that a session drops if it has its own. */
  replay(turns: readonly PastTurn[]): void {
    if (turns.length === 0) return;
    this.#report({ type: "history", replaying: true });
    try {
      this.show(turns);
    } finally {
      this.#report({ type: "history", replaying: false });
    }
  }

  /** Reports turns of the root as new ones. */
  show(turns: readonly PastTurn[]): void {
    for (const turn of turns) this.#rootTurn(turn);
  }

  #observe(item: WireItem): void {
    if (item.type === "subAgentActivity") {
      const { kind, agentThreadId } = readActivity(item);
      const status = ENDS.get(kind);
      if (status) this.#seen.set(agentThreadId, { status, summary: undefined });
    } else if (item.type === "collabAgentToolCall") {
      for (const [threadId, value] of Object.entries(readCollabCall(item).agentsStates ?? {})) {
        const state = readAgentState(value);
        const status = ENDS.get(state.status);
        if (status) this.#seen.set(threadId, { status, summary: state.message ?? undefined });
      }
    }
  }

  #rootTurn(turn: PastTurn): void {
    const { id, items, error } = turn;
    // A manual compaction is a turn to Codex, and an item of the last turn to turnwise.
    if (items.length > 0 && items.every((item) => item.type === "contextCompaction")) {
      this.#items({ thread: undefined, turn: undefined }, turn);
      return;
    }
    const byUser = (item: unknown): boolean =>
      isRecord(item) && (item.type === "userMessage" || item.source === "userShell");
    this.#date(items[0]?.startedAtMs, turn.startedAt);
    this.#report({ type: "turn.start", id, origin: items.some(byUser) ? "user" : "agent" });
    this.#items({ thread: undefined, turn: id }, turn);
    this.#report({ type: "turn.end", id, status: turnStatus(turn.status), ...errorDetail(error), checkpoint: id });
  }

  #items(place: Place, turn: PastTurn): void {
    for (const [index, item] of turn.items.entries()) {
      const next = turn.items[index + 1]?.startedAtMs ?? Number.POSITIVE_INFINITY;
      const leftRunning = turn.status !== "completed" || (item.completedAtMs ?? 0) > next;
      tolerating(this.#report, PAST_ITEM, () => this.#item(place, itemId(turn.id, item.id), item, leftRunning));
    }
    // A turn's times are in whole seconds, which could put its end before that of its last item.
    const last = turn.items.at(-1)?.completedAtMs ?? 0;
    this.#date(Math.max(last, (turn.completedAt ?? 0) * 1000), undefined);
  }

  #item(place: Place, id: string, item: WireItem, leftRunning: boolean): void {
    const spawns = spawnsOf(item);
    this.#date(item.startedAtMs, undefined);
    for (const [index, spawn] of spawns.entries()) this.#child(place, index ? `${id}/${index}` : id, spawn);
    if (spawns.length > 0) return;
    if (item.type === "commandExecution") reportItem(this.#report, place, id, item, false);
    this.#date(item.completedAtMs, undefined);
    const done = !("status" in item && item.status === "inProgress");
    if (item.type !== "commandExecution") reportItem(this.#report, place, id, item, done);
    else if (done) endCommand(this.#report, id, readCommand(item), { leftRunning });
  }

  #child(place: Place, id: string, { threadId, description }: Spawn): void {
    if (this.#shown.has(threadId)) return;
    this.#shown.add(threadId);
    this.#report({ type: "item", kind: "subagent", id, ...place, description, run: id, extras: { threadId } });
    const turns = this.#turns.get(threadId) ?? [];
    if (turns.length === 0) {
      const { status, summary } = this.#seen.get(threadId) ?? { status: "interrupted" };
      this.#report({ type: "item", kind: "subagent", id, summary, status, run: id });
    }
    for (const [index, turn] of turns.entries()) {
      const run = index === 0 ? id : turn.id;
      if (index > 0) this.#report({ type: "rerun", id, run });
      this.#items({ thread: id, turn: run }, turn);
      const status = turnStatus(turn.status);
      const said = status === "completed" ? turn.items.findLast((item) => item.type === "agentMessage") : undefined;
      const { error, stopReason } = errorDetail(turn.error);
      if (error) this.#report({ type: "turn", thread: id, turn: run, error, stopReason });
      const summary = said && "text" in said ? textOf(said.text) : undefined;
      this.#report({ type: "item", kind: "subagent", id, summary, status, error: error?.message, run });
    }
  }

  #date(ms: number | null | undefined, seconds: number | null | undefined): void {
    const at = ms || (seconds ?? 0) * 1000;
    if (at) this.#report({ type: "time", at });
  }
}
