import type { Checks } from "./checks.ts";
import type { FileChanges } from "./file-changes.ts";
import { readAgentMessage, readCommand, readMcpCall } from "./item-wire.ts";
import { PART_BREAK, reportItem } from "./items.ts";
import type { MessageStream } from "./message-stream.ts";
import type { Prompts } from "./prompts.ts";
import type { Questions } from "./questions.ts";
import { itemId, type Report } from "./report.ts";
import type { Requests } from "./requests.ts";
import type { Params } from "./rpc.ts";
import { endCommand } from "./shell.ts";
import type { OpenItem, Thread } from "./thread.ts";
import type { Threads } from "./threads.ts";
import { readDelta, readItemEvent, readItemRef, type WireItem } from "./wire.ts";

/** A plan has no deltas in the model. Reporting it whole only when it has grown by this much keeps the cost linear. */
const PLAN_GROWTH = 1.1;

interface Parts {
  report: Report;
  threads: Threads;
  prompts: Prompts;
  requests: Requests;
  questions: Questions;
  messages: MessageStream;
  checks: Checks;
  fileChanges: FileChanges;
}

/** Items as they stream: their start, their deltas and their end. */
export class LiveItems {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** A model may stream a summary, its raw reasoning or both. The first to come is shown until the item ends. */
  reasoning(thread: Thread, params: Params, stream: "summaryIndex" | "contentIndex"): void {
    const { turnId, itemId: own, delta } = readDelta(params);
    const id = itemId(turnId, own);
    const open = thread.open.get(id);
    const part = open?.part;
    if (delta === "" || (part && part.stream !== stream)) return;
    const index = params[stream];
    if (open) open.part = { stream, index };
    const text = part && part.index !== index ? PART_BREAK + delta : delta;
    this.#parts.report({ type: "text", kind: "reasoning", id, ...thread.place(turnId), delta: text });
  }

  output(thread: Thread, params: Params): void {
    const { turnId, itemId: own, delta } = readDelta(params);
    this.#parts.report({ type: "output", id: thread.itemId(turnId, own), mode: "append", text: delta });
  }

  plan(thread: Thread, params: Params): void {
    const { turnId, itemId: own, delta } = readDelta(params);
    const id = itemId(turnId, own);
    const draft = thread.open.get(id)?.draft;
    if (!draft) return;
    draft.text += delta;
    if (draft.text.length < draft.shown * PLAN_GROWTH) return;
    draft.shown = draft.text.length;
    this.#parts.report({ type: "item", kind: "plan", id, text: draft.text });
  }

  patch(thread: Thread, params: Params): void {
    const { turnId, itemId: own } = readItemRef(params);
    this.#parts.fileChanges.update(thread, turnId, thread.itemId(turnId, own), params);
  }

  started(thread: Thread, params: Params): void {
    const { turnId, item } = readItemEvent(params);
    if (item.type === "userMessage") return;
    const { report, threads, checks, fileChanges } = this.#parts;
    if (item.type !== "contextCompaction") thread.inherited = false;
    // A child's activity comes at any time, and says nothing of what the model is doing.
    if (thread.betweenCalls && item.type !== "subAgentActivity") {
      thread.betweenCalls = false;
      thread.detachCommands(report);
    }
    // A message starts with its first text, so that an empty one never shows.
    if (item.type === "agentMessage") return;
    checks.started(thread, turnId, item);
    const id = thread.itemId(turnId, item.id);
    const place = thread.place(turnId);
    if (item.type === "fileChange") fileChanges.started(thread, turnId, id, item);
    else if (item.type === "collabAgentToolCall") threads.collabCall(thread, place, id, item, false);
    else if (item.type === "subAgentActivity") threads.activity(thread, place, id, item, false);
    else {
      thread.open.set(id, opened(item));
      if (item.type !== "reasoning") reportItem(report, place, id, item, false);
      if (item.type === "contextCompaction") {
        const manual = thread.knows(turnId) && place.turn === undefined;
        report({ type: "item", kind: "compaction", id, trigger: manual ? "manual" : "auto" });
      }
    }
  }

  completed(thread: Thread, params: Params): void {
    const { turnId, item } = readItemEvent(params);
    const { report, threads, prompts, requests, questions, fileChanges } = this.#parts;
    const id = thread.itemId(turnId, item.id);
    const place = thread.place(turnId);
    if (item.type === "collabAgentToolCall") threads.collabCall(thread, place, id, item, true);
    else if (item.type === "subAgentActivity") threads.activity(thread, place, id, item, true);
    else if (item.type === "agentMessage") {
      this.#parts.messages.ended(thread);
      if (turnId === thread.turn) thread.said = readAgentMessage(item).text || thread.said;
      reportItem(report, place, id, item, true);
      if (!thread.parent) questions.asked(turnId, item);
    } else if (item.type !== "userMessage" || thread.parent || !prompts.echoes(item)) {
      const open = thread.open.get(id);
      thread.open.delete(id);
      // An interrupt makes Codex call the item declined, although nobody answered.
      if ("status" in item && item.status === "declined" && requests.withdraw(id)) {
        report({ type: "item.end", id, status: "interrupted" });
        fileChanges.forget(id);
      } else if (item.type === "fileChange") fileChanges.completed(thread, turnId, id, item);
      else if (open?.type === "commandExecution") {
        const leftRunning = open.background || thread.cancelled || turnId !== thread.turn;
        endCommand(report, id, readCommand(item), { stopped: open.stopped, leftRunning });
      } else reportItem(report, place, id, item, true);
    }
  }

  /** When a turn is over, only its commands can still change. */
  turnEnded(thread: Thread): void {
    for (const [id, { type, draft }] of thread.open) {
      if (draft) this.#parts.report({ type: "item", kind: "plan", id, text: draft.text });
      if (type === "fileChange") this.#parts.fileChanges.forget(id);
      if (type !== "commandExecution") thread.open.delete(id);
    }
    this.#parts.messages.ended(thread);
    this.#parts.fileChanges.turnEnded(thread);
  }
}

function opened(item: WireItem): OpenItem {
  const open: OpenItem = { type: item.type };
  if (item.type === "commandExecution") open.processId = readCommand(item).processId ?? undefined;
  else if (item.type === "mcpToolCall") open.call = readMcpCall(item);
  else if (item.type === "plan") open.draft = { text: "", shown: 0 };
  return open;
}
