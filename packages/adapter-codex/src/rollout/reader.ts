import { TurnwiseError } from "@turnwise/core";
import { isRecord, parseJson, type Row, stringOf } from "@turnwise/core/adapter";
import { spawnsOf } from "../history.ts";
import { headline, reportItem, textOf } from "../items.ts";
import { itemId, jsonOf, type Place, type Report, wordOf } from "../report.ts";
import { contextOf, Meter, type Spent, usageFact } from "../usage.ts";
import { ToolCalls } from "./calls.ts";
import { isBookkeeping } from "./ignored.ts";
import { Reasoning } from "./reasoning.ts";
import { userShellOf } from "./results.ts";
import { type Header, readOutput, readTokenCount, readTurnEnd, readUsageRecord, tokensOf } from "./rows.ts";
import { Timeline } from "./timeline.ts";
import { agentStatesOf, itemOfEvent, type Recorded } from "./to-wire.ts";

const UUID_V7 = /^[0-9a-f]{8}-[0-9a-f]{4}-7/;
const SAMPLE = 500;
/** What Codex tells the model before a compaction's summary. */
const SUMMARY_PREFACE = /^Another language model [^\n]*:\n/;

type Step = Promise<void> | void;

/** Reads the subagents that a thread's rows name. */
export interface Spawner {
  spawn(parent: ThreadReader, place: Place, id: string, threadId: string, description: string): Promise<void>;
  turnEnded(parent: ThreadReader): void;
  noteStates(states: unknown): void;
}

/**
 * Reads the rows of one thread. A rollout has each message twice: as an event, which is what a person saw, and as a
 * response item, which is what the model saw, among context that nobody typed. So messages come from the events.
 */
export class ThreadReader {
  /** The time of the latest row, and of the end of the first turn. */
  now = 0;
  firstEnd: number | undefined;
  readonly timeline: Timeline;
  readonly #report: Report;
  readonly #header: Header;
  readonly #child: boolean;
  readonly #children: Spawner;
  readonly #calls: ToolCalls;
  readonly #reasoning: Reasoning;
  readonly #meter = new Meter();
  readonly #unknown = new Set<string>();
  #rows = 0;
  /** The turn was copied from the thread that this one was forked from, which has its usage too. */
  #inherited = false;
  /** The turn is not this thread's to show: a parent's in a child's file, or a second copy. */
  #skipping: boolean;
  /** Messages that came as events, and whose response items are still to come. */
  #unpaired = 0;
  /** A message with no event. The next row tells if it was a compaction's summary, or if its event was only late. */
  #eventless: Recorded | undefined;
  #context: ReturnType<typeof contextOf>;

  constructor(report: Report, header: Header, children: Spawner, item?: string) {
    this.#report = report;
    this.#header = header;
    this.#child = item !== undefined;
    this.#children = children;
    this.#skipping = this.#child && Boolean(header.forked_from_id);
    this.timeline = new Timeline(report, item);
    this.#calls = new ToolCalls(report, this.timeline);
    this.#reasoning = new Reasoning((id, summary) => this.#calls.record({ type: "reasoning", id, summary }, undefined));
  }

  read(row: Row): Step {
    const { type, payload, ordinal, timestamp } = row;
    this.#rows++;
    if (typeof ordinal === "number" && ordinal < (this.#header.subagent_history_start_ordinal ?? 0)) return;
    const at = typeof timestamp === "string" ? Date.parse(timestamp) : Number.NaN;
    if (!Number.isNaN(at)) {
      this.now = at;
      this.#report({ type: "time", at });
    }
    try {
      return isRecord(payload) ? this.#row(wordOf(type), payload) : this.#unread(wordOf(type), row);
    } catch (error) {
      if (!(error instanceof TurnwiseError || error instanceof TypeError)) throw error;
      const message = `Row ${this.#rows} of thread ${this.#header.id} was skipped: ${error.message}`;
      this.#report({ type: "diagnostic", code: "malformed_message", message });
    }
  }

  #flush(): void {
    if (this.#eventless) this.#said(this.#eventless);
    this.#eventless = undefined;
  }

  finish(): void {
    this.#flush();
    this.timeline.finish();
    if (!this.#child) this.#report({ type: "info", context: this.#context });
  }

  #row(type: string, payload: Row): Step {
    const { timeline } = this;
    if (this.#eventless) {
      if (type === "compacted" || (type === "event_msg" && payload.message === this.#eventless.text)) {
        this.#eventless = undefined;
      } else if (type === "response_item" || (type === "event_msg" && payload.type !== "token_count")) this.#flush();
    }
    if (type === "event_msg") return this.#event(payload);
    if (this.#skipping) return;
    if (type === "response_item") return this.#response(payload);
    if (type === "turn_context") timeline.model = stringOf(payload.model) ?? timeline.model;
    else if (type === "token_usage_record") this.#modelCall(payload);
    else if (type === "compacted") {
      const id = itemId(timeline.id, `row-${this.#rows}`);
      const summary = textOf(payload.message)?.replace(SUMMARY_PREFACE, "") || undefined;
      const item = { type: "item", kind: "compaction", id, summary, status: "completed" } as const;
      timeline.later((place) => this.#report({ ...item, ...place }), true);
    } else this.#unread(type, payload);
  }

  #event(event: Row): Step {
    const { timeline } = this;
    const { type } = event;
    if (type === "token_count") return this.#tokens(event);
    if (type === "task_started" || type === "turn_started") return this.#turnStarted(event.turn_id);
    if (this.#skipping) return;
    if (type === "task_complete" || type === "turn_complete" || type === "turn_aborted") {
      const { turn_id: id, error } = readTurnEnd(event);
      if (error) timeline.error = { message: error.message, codexErrorInfo: error.codex_error_info };
      this.#children.turnEnded(this);
      timeline.end(id, type === "turn_aborted" ? "interrupted" : "completed");
      if (timeline.runs > 0) this.firstEnd ??= this.now;
    } else if (type === "error" && typeof event.message === "string") {
      timeline.error = { message: event.message, codexErrorInfo: event.codex_error_info };
    } else if (type === "agent_reasoning") this.#reasoning.event(`row-${this.#rows}`, event.text);
    else if (type === "thread_rolled_back") {
      if (!this.#child) timeline.rollBack(Number(wordOf(event.num_turns)));
    } else if (type === "thread_name_updated") {
      if (!this.#child && typeof event.thread_name === "string")
        this.#report({ type: "info", title: event.thread_name });
    } else {
      const item = itemOfEvent(event, `row-${this.#rows}`);
      if (item) return this.#item(item, stringOf(event.turn_id));
      if (type !== "user_message") this.#unread(`event_msg/${wordOf(type)}`, event);
    }
  }

  #turnStarted(turnId: unknown): void {
    const id = stringOf(turnId);
    const { id: threadId, forked_from_id: source } = this.#header;
    // Ids of this kind begin with the time, and a thread's own turns are younger than it is.
    this.#inherited =
      Boolean(source) && id !== undefined && UUID_V7.test(id) && UUID_V7.test(threadId) && id < threadId;
    this.#skipping = (this.#inherited && this.#child) || (id !== undefined && this.timeline.knows(id));
    this.#unpaired = 0;
    this.#reasoning.reset();
    if (!this.#skipping) this.timeline.start(id);
  }

  #tokens(event: Row): void {
    const { info } = readTokenCount(event);
    if (!info) return;
    const total = tokensOf(info.total_token_usage);
    const last = tokensOf(info.last_token_usage);
    const { id, model } = this.timeline;
    this.#context = contextOf(last, info.model_context_window);
    if (this.#skipping || this.#inherited) this.#meter.skip(total);
    else {
      const spent = this.#meter.count(id, model, total, last);
      if (!this.#meter.hasCalls(id)) this.#spend(spent);
    }
  }

  #modelCall(record: Row): void {
    const { thread_id: threadId, response_id: responseId, model, usage } = readUsageRecord(record);
    if (this.#inherited || (threadId && threadId !== this.#header.id)) return;
    const { timeline } = this;
    this.#spend(this.#meter.countCall(timeline.id, model ?? timeline.model, responseId ?? undefined, tokensOf(usage)));
  }

  #spend(spent: Spent | undefined): void {
    if (spent) this.timeline.later((place) => this.#report(usageFact(place, spent)));
  }

  #item(item: Recorded, turnId: string | undefined): Step {
    const { timeline } = this;
    // The `compacted` row stands for it, in every version.
    if (item.type === "contextCompaction") return;
    if (item.type === "userMessage") {
      const place = timeline.prompt();
      timeline.closing = undefined;
      return reportItem(this.#report, place, itemId(timeline.id, item.id), item, true);
    }
    if (item.type === "agentMessage") {
      this.#unpaired++;
      return this.#said(item);
    }
    if (item.type === "reasoning") this.#reasoning.recorded(item.id, item.summary);
    if (item.type.endsWith("ReviewMode")) timeline.review(item.type === "enteredReviewMode", turnId);
    const [spawn] = spawnsOf(item);
    if (spawn) {
      const call = this.#calls.get(item.id);
      if (call) call.recorded = true;
      return this.#spawn(item.id, spawn.threadId, spawn.description);
    }
    this.#children.noteStates(item.agentsStates);
    if (item.type !== "subAgentActivity" || item.kind !== "completed") this.#calls.record(item, turnId);
    else this.#children.noteStates({ [wordOf(item.agentThreadId)]: { status: "completed" } });
  }

  #said(item: Recorded): void {
    const place = this.timeline.place();
    this.timeline.closing = wordOf(item.text);
    reportItem(this.#report, place, itemId(this.timeline.id, item.id), item, true);
  }

  #spawn(callId: string, threadId: string, description: string): Promise<void> {
    const place = this.timeline.place();
    return this.#children.spawn(this, place, itemId(this.timeline.id, callId), threadId, description);
  }

  #response(payload: Row): Step {
    const { type } = payload;
    const own = payload.id ?? payload.call_id;
    const id = typeof own === "string" && own !== "" ? own : `row-${this.#rows}`;
    if (type === "message") this.#message(payload, id);
    else if (type === "reasoning") this.#reasoning.response(id, payload);
    else if (type === "function_call" || type === "custom_tool_call") {
      this.timeline.closing = undefined;
      this.#calls.call(payload);
    } else if (type === "local_shell_call")
      this.#calls.start(wordOf(payload.call_id ?? id), "local_shell", payload.action);
    else if (type === "tool_search_call")
      this.#calls.start(wordOf(payload.call_id ?? id), "tool_search", payload.arguments);
    else if (type === "function_call_output" || type === "custom_tool_call_output" || type === "tool_search_output") {
      return this.#output(payload);
    } else if (type === "web_search_call") this.#calls.search(id, payload.action);
    else this.#unread(`response_item/${wordOf(type)}`, payload);
  }

  #message({ role, content, phase }: Row, id: string): void {
    if (role === "assistant") {
      // This copy is used only where the event is missing. A proposed plan has an item of its own.
      const text = this.#unpaired > 0 ? undefined : textOf(content);
      this.#unpaired = Math.max(0, this.#unpaired - 1);
      if (text && !text.includes("<proposed_plan>")) this.#eventless = { type: "agentMessage", id, text, phase };
    } else if (role === "user" && this.#header.history_mode !== "paginated") {
      const shell = userShellOf(textOf(content) ?? "");
      if (!shell || this.#calls.wasRecorded("userShell")) return;
      const place = this.timeline.place(undefined, "user");
      const item = itemId(this.timeline.id, id);
      this.#report({ type: "item", kind: "command", id: item, ...place, command: shell.command });
      this.#calls.commandResult(item, shell.result, "");
    }
  }

  #output(payload: Row): Step {
    const { call_id: callId, output } = readOutput(payload);
    const call = this.#calls.take(callId);
    if (!call) return;
    if (call.recorded) return this.#calls.result(call, output);
    const json = call.kind !== "command" && typeof output === "string" && /^\{"(?:agent_id|status)"/.test(output);
    const result = json ? parseJson(output) : undefined;
    if (call.kind === "spawn" && isRecord(result) && typeof result.agent_id === "string") {
      const task = call.input?.message ?? textOf(call.input?.items);
      return this.#spawn(callId, result.agent_id, headline(stringOf(task)));
    }
    if (isRecord(result)) this.#children.noteStates(agentStatesOf(result.status));
    this.#calls.result(call, output);
  }

  /** Tells of each unknown type of row once, with a sample. */
  #unread(type: string, payload: Row): void {
    if (isBookkeeping(type) || this.#unknown.has(type)) return;
    this.#unknown.add(type);
    const sample = jsonOf(payload)?.slice(0, SAMPLE) ?? "";
    const message = `Rows of type ${type} are not known and were skipped: ${sample}`;
    this.#report({ type: "diagnostic", code: "unknown_message", message });
  }
}
