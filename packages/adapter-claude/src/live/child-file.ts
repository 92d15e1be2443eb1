import { type Conversation, hasResults } from "../conversation/conversation.ts";
import type { Lane } from "../conversation/lane.ts";
import type { Run, Subagent } from "../conversation/subagents.ts";
import { type Fields, textOf, timeOf } from "../values.ts";
import { readMessage } from "../wire.ts";

/**
 * A subagent's transcript, as it grows. It has every row in order, but lags behind stdout, and nothing in it names a
 * run. So a row that could begin the next run waits, with all after it, until stdout has told when this run ended.
 */
export class ChildFile {
  readonly #conversation: Conversation;
  readonly #subagent: Subagent;
  readonly #since: number | undefined;
  readonly #seen = new Set<unknown>();
  #held: Fields[] = [];
  #run: Run;
  #lane: Lane;
  #begun = false;

  /** Rows from before `since` are an earlier process's. */
  constructor(conversation: Conversation, subagent: Subagent, since: number | undefined) {
    this.#conversation = conversation;
    this.#subagent = subagent;
    this.#since = since;
    [this.#run] = subagent.runs;
    this.#lane = laneOf(this.#run);
  }

  push(row: Fields): void {
    if (row.uuid !== undefined && this.#seen.has(row.uuid)) return;
    this.#seen.add(row.uuid);
    if (this.#since !== undefined && (timeOf(row.timestamp) ?? 0) < this.#since) return;
    if (this.#held.length > 0 || !this.#assign(row)) this.#held.push(row);
    else this.#read(row);
  }

  /** Reads the rows that waited, as far as their run is now known. With `all`, no more will be known. */
  release(all = false): void {
    const held = this.#held;
    this.#held = [];
    for (const row of held) {
      if (this.#held.length === 0 && (this.#assign(row) || all)) this.#read(row);
      else this.#held.push(row);
    }
  }

  /** Whether the file has come as far as this message. */
  reached(uuid: string): boolean {
    return this.#seen.has(uuid) && this.#held.every((row) => row.uuid !== uuid);
  }

  /** Moves on to the row's run. False if that can't be told yet. */
  #assign(row: Fields): boolean {
    if (!this.#begun || row.type !== "user" || !row.origin) return true;
    const { endedAt, index } = this.#run;
    if (endedAt !== undefined && (timeOf(row.timestamp) ?? Number.POSITIVE_INFINITY) < endedAt) return true;
    const next = this.#subagent.runs[index + 1];
    if (!next) return false;
    this.#run = next;
    this.#lane = laneOf(next);
    this.#begun = false;
    return true;
  }

  #read(row: Fields): void {
    const conversation = this.#conversation;
    if (row.type === "system") {
      conversation.compaction(conversation.idOf(row), row, this.#lane);
      return;
    }
    const message = readMessage(row);
    if (row.type === "assistant") {
      this.#begun = true;
      conversation.assistant(message, this.#lane);
      conversation.usage(message, this.#lane);
      const text = textOf(message.message.content);
      if (text) conversation.subagents.said(this.#subagent, this.#run, text);
    } else if (hasResults(message)) {
      for (const [call, outcome] of conversation.results(message)) conversation.calls.finish(call, outcome);
    }
    const { until } = this.#run;
    if (until && until === message.uuid) conversation.report({ type: "marker", id: this.#subagent.id, marker: until });
  }
}

const laneOf = ({ thread, turn, promptItem }: Run): Lane => ({ thread, turn, after: promptItem ?? null });
