import { type Failure, LIMITS } from "@turnwise/core";
import { fieldsOf, type ImportContext, type Row, stringOf } from "@turnwise/core/adapter";
import type { Call } from "../conversation/calls.ts";
import { type Conversation, hasResults, isConversationRow } from "../conversation/conversation.ts";
import type { Lane } from "../conversation/lane.ts";
import { type EndStatus, isInterruption, statusOfTask } from "../conversation/outcome.ts";
import { reportSummaryCode } from "../conversation/shell.ts";
import { agentIdOf, isAcknowledgement, type Launch, lastRun, type Subagent } from "../conversation/subagents.ts";
import { taskOf } from "../conversation/user-text.ts";
import { type Fields, labelOf, recordsOf, tagged, textOf } from "../values.ts";
import type { Message } from "../wire.ts";
import type { ChildFiles } from "./child-files.ts";
import { date, hasCalls, messageOf, notificationOf } from "./rows.ts";

/** How far a subagent's rows have been read. */
interface Cursor {
  readonly subagent: Subagent;
  readonly depth: number;
  /** The rest of its file, while that may hold another run. */
  rows?: AsyncIterator<Row>;
  /** The row that begins the next run. */
  next?: Row;
  /** How the run would have ended, had it ended with the last row. */
  state: EndStatus;
  /** The last row was a tool result, so a message that follows joins the run. */
  busy: boolean;
  last?: { timestamp: unknown };
  /** The parent's transcript has told how this run ended. */
  ended: boolean;
}

const COORDINATOR = /^The coordinator sent a message.*\n([\s\S]*?)\n\nAddress this before/;

/** The calls in a transcript and all that they started: subagents, workflows and background commands. */
export class Work {
  readonly #context: ImportContext;
  readonly #conversation: Conversation;
  readonly #files: ChildFiles;
  readonly #cursors = new Map<Subagent, Cursor>();
  /** `Agent` calls that no rows have been found for yet. */
  readonly #unlinked = new Set<Call>();
  /** The subagent that each inline row belongs to. The rows of one that no live call launched have none. */
  readonly #inline = new Map<unknown, Cursor | undefined>();
  #lastInline: Cursor | undefined;

  constructor(context: ImportContext, conversation: Conversation, files: ChildFiles) {
    this.#context = context;
    this.#conversation = conversation;
    this.#files = files;
  }

  /** Reads an assistant row of any thread, and returns its failure. */
  assistant(row: Message, lane: Lane): Failure | undefined {
    const failure = this.#conversation.assistant(row, lane);
    this.#conversation.usage(row, lane);
    for (const block of typeof row.message.content === "string" ? [] : row.message.content) {
      const call = block.type === "tool_use" ? this.#conversation.calls.get(block.id) : undefined;
      if (call?.kind === "subagent" && call.input) this.#unlinked.add(call);
    }
    return failure;
  }

  /** Reads the tool results of a row, each after the rows of the subagent that gave it. */
  async results(row: Message): Promise<void> {
    const { calls, subagents, report } = this.#conversation;
    for (const [call, outcome] of this.#conversation.results(row)) {
      const subagent = subagents.byItem(call.id);
      if (subagent && this.#unlinked.delete(call)) {
        if (isAcknowledgement(outcome)) subagents.setBackground(subagent, true);
        await this.#link(call, subagent, agentIdOf(outcome));
        date(report, row);
      }
      const message = stringOf(call.input?.message);
      calls.finish(call, outcome);
      if (subagent && !isAcknowledgement(outcome)) this.#cursor(subagent).ended = true;
      if (outcome.data) await this.#started(call, outcome.data, message);
      date(report, row);
    }
  }

  /** A row of the oldest layout, in which subagents write to their parent's file. */
  async inline(row: Row): Promise<void> {
    if (this.#inline.has(row.uuid)) return;
    const cursor = row.parentUuid ? this.#inlineParent(row) : this.#inlineRoot(row);
    this.#inline.set(row.uuid, cursor);
    if (!cursor) return;
    this.#lastInline = cursor;
    await this.#read(cursor, row);
  }

  /** Takes in the text of a task notification. */
  async notified(text: string, row: Row): Promise<void> {
    const { calls, subagents, report } = this.#conversation;
    const task = tagged(text, "task-id");
    const status = statusOfTask(tagged(text, "status"));
    if (!status) return;
    const summary = tagged(text, "summary") ?? "";
    const result = tagged(text, "result", true);
    const subagent = subagents.byAgentId(task);
    const call = calls.byTask(task) ?? calls.get(tagged(text, "tool-use-id"));
    if (subagent) {
      const cursor = this.#cursor(subagent);
      if (cursor.ended && cursor.next) await this.#rerun(cursor, undefined);
      date(report, row);
      if (status === "completed") subagents.summarize(subagent, lastRun(subagent), "notification", result);
      if (!cursor.ended) subagents.end(lastRun(subagent), status, status === "failed" ? summary : undefined);
      cursor.ended = true;
    } else if (call?.kind === "command") {
      calls.moveToBackground(call);
      reportSummaryCode(report, call.id, summary);
      calls.end(call.id, status);
    } else if (call?.kind === "tool") {
      if (result) report({ type: "item", kind: "tool", id: call.id, output: result });
      calls.end(call.id, status, summary);
    }
  }

  /** Reads the subagent that answered a slash command in the root's place, if one did. */
  async delegated(command: string, promptId: unknown): Promise<void> {
    const agentId = await this.#files.ofPrompt(promptId);
    if (agentId !== undefined) await this.#readUncalled(agentId, {}, { description: command, background: false });
  }

  /** Reads the subagents of a thread's calls that never got a result. */
  async abandoned(thread?: string): Promise<void> {
    for (const call of this.#unlinked) {
      const subagent = this.#conversation.subagents.byItem(call.id);
      if (call.thread === thread && subagent && this.#unlinked.delete(call))
        await this.#link(call, subagent, undefined);
    }
  }

  /** Reads the runs that the parent's transcript doesn't tell of, and ends those whose own rows show their end. */
  async close(): Promise<void> {
    for (const cursor of this.#cursors.values()) {
      while (cursor.next) await this.#rerun(cursor, undefined);
      this.#conclude(cursor);
    }
  }

  #cursor(subagent: Subagent): Cursor {
    let cursor = this.#cursors.get(subagent);
    if (cursor) return cursor;
    const { calls, subagents } = this.#conversation;
    const parent = subagents.byItem(calls.get(subagent.id)?.thread);
    const depth = parent ? this.#cursor(parent).depth + 1 : 1;
    cursor = { subagent, depth, state: "interrupted", busy: false, ended: false };
    this.#cursors.set(subagent, cursor);
    return cursor;
  }

  async #link(call: Call, subagent: Subagent, named: string | undefined): Promise<void> {
    await this.#open(subagent, named ?? (await this.#files.agentOf(call.id, stringOf(call.input?.prompt))));
  }

  async #open(subagent: Subagent, agentId: string | undefined): Promise<Cursor> {
    const cursor = this.#cursor(subagent);
    this.#conversation.subagents.name(subagent, agentId);
    const path = agentId && cursor.depth <= LIMITS.subagentDepth ? await this.#files.claim(agentId) : undefined;
    if (path) cursor.rows = this.#context.rows(path)[Symbol.asyncIterator]();
    await this.#readRun(cursor);
    return cursor;
  }

  /** Calls other than `Agent` start subagents too. */
  async #started(call: Call, data: Fields, message: string | undefined): Promise<void> {
    const { subagents } = this.#conversation;
    const lane = { thread: call.thread, turn: call.turn };
    const woken = subagents.byAgentId(stringOf(data.resumedAgentId));
    if (woken) await this.#rerun(this.#cursor(woken), message);
    else if (call.name === "Skill" && typeof data.agentId === "string") {
      await this.#readUncalled(data.agentId, lane, { description: `/${labelOf(data.commandName)}`, background: false });
    } else if (call.name === "Workflow" && typeof data.runId === "string") {
      for (const { agentId, meta } of await this.#files.ofWorkflow(data.runId)) {
        await this.#readUncalled(agentId, lane, { description: stringOf(meta?.description), background: true });
      }
    }
  }

  /** Reads a subagent that has no `Agent` call, and so no result that tells of its end. */
  async #readUncalled(agentId: string, lane: Lane, launch: Launch): Promise<void> {
    const { subagents } = this.#conversation;
    if (subagents.byAgentId(agentId)) return;
    this.#conclude(await this.#open(subagents.launch(`agent:${agentId}`, lane, launch), agentId));
  }

  async #rerun(cursor: Cursor, prompt: string | undefined): Promise<void> {
    const { next, subagent } = cursor;
    const text = textOf(fieldsOf(next?.message).content);
    this.#conclude(cursor);
    if (next) date(this.#context.report, next);
    this.#conversation.subagents.rerun(subagent, prompt ?? COORDINATOR.exec(text)?.[1]);
    Object.assign(cursor, { next: undefined, state: "interrupted", busy: false, ended: false });
    if (next) await this.#read(cursor, next);
    await this.#readRun(cursor);
  }

  #conclude(cursor: Cursor): void {
    if (cursor.ended) return;
    cursor.ended = true;
    if (cursor.last) date(this.#context.report, cursor.last);
    this.#conversation.subagents.end(lastRun(cursor.subagent), cursor.state);
  }

  /** Reads up to the end of the file, or to a message that reached the subagent after it had stopped. */
  async #readRun(cursor: Cursor): Promise<void> {
    let spoke = false;
    for (let step = await cursor.rows?.next(); step && !step.done; step = await cursor.rows?.next()) {
      const row = step.value;
      if (row.type === "user" && row.origin && spoke && !cursor.busy) {
        cursor.next = row;
        break;
      }
      spoke ||= row.type === "assistant";
      await this.#read(cursor, row);
    }
    if (!cursor.next) cursor.rows = undefined;
    await this.abandoned(cursor.subagent.id);
  }

  async #read(cursor: Cursor, row: Row): Promise<void> {
    const conversation = this.#conversation;
    const notification = notificationOf(row);
    if (notification !== undefined) return this.notified(notification, row);
    if (!isConversationRow(row)) return;
    const run = lastRun(cursor.subagent);
    const lane = { thread: run.thread, turn: run.turn };
    cursor.last = { timestamp: row.timestamp };
    date(conversation.report, row);
    if (row.type === "system") conversation.compaction(conversation.idOf(row), row, lane);
    const message = row.type === "system" ? undefined : messageOf(conversation.report, row);
    if (!message) return;
    const text = textOf(message.message.content);
    if (row.type === "assistant") {
      const failure = this.assistant(message, lane);
      cursor.busy = false;
      cursor.state = failure ? "failed" : text && !hasCalls(message) ? "completed" : "interrupted";
      if (text) conversation.subagents.said(cursor.subagent, run, text);
    } else if (hasResults(message)) {
      cursor.busy = true;
      await this.results(message);
    } else if (isInterruption(text)) Object.assign(cursor, { busy: false, state: "interrupted" });
    else if (!run.promptItem && run.index === 0 && !row.isCompactSummary)
      conversation.subagents.assign(run, taskOf(text));
  }

  /** Where a corrupt line took the parent, a result still names its call, and anything else follows the row before. */
  #inlineParent(row: Row): Cursor | undefined {
    if (this.#inline.has(row.parentUuid)) return this.#inline.get(row.parentUuid);
    const { calls, subagents } = this.#conversation;
    const [block] = recordsOf(fieldsOf(row.message).content);
    const owner = subagents.byItem(calls.get(stringOf(block?.tool_use_id))?.thread);
    return owner ? this.#cursor(owner) : this.#lastInline;
  }

  /** Nothing but its task ties an inline subagent to its call. */
  #inlineRoot(row: Row): Cursor | undefined {
    const { subagents } = this.#conversation;
    const text = textOf(fieldsOf(row.message).content);
    const call = [...this.#unlinked].find((each) => each.input?.prompt === text);
    const subagent = subagents.byItem(call?.id);
    if (!call || !subagent) return undefined;
    this.#unlinked.delete(call);
    subagents.name(subagent, stringOf(row.agentId));
    return this.#cursor(subagent);
  }
}
