import { LIMITS, TurnwiseError } from "@turnwise/core";
import { fieldsOf, type ImportContext, type Row, stringOf } from "@turnwise/core/adapter";
import { Conversation } from "../conversation/conversation.ts";
import { wasAborted } from "../conversation/shell.ts";
import type { Child } from "../conversation/subagents.ts";
import { isSkillPrompt, type Thread, wakes } from "../conversation/thread.ts";
import { usageOf } from "../conversation/usage.ts";
import {
  type Dialect,
  type Fields,
  readAssistant,
  readInput,
  readToolEvent,
  readToolResult,
  textOf,
  wordOf,
} from "../wire.ts";
import { type Boundaries, type Cause, ChildBoundaries, RootBoundaries } from "./boundaries.ts";
import { isUsage, liveBranch } from "./branch.ts";

/** Entries that hold settings and bookkeeping, and nothing that was said or done. */
const BOOKKEEPING = new Set<unknown>([
  "model_change",
  "thinking_level_change",
  "service_tier_change",
  "mode_change",
  "custom",
  "label",
  "session_info",
  "title_change",
  "session_init",
  "context_edit",
  "ttsr_injection",
  "credential_pin",
  "reset_boundary",
]);

/** One file, and the thread that it holds. */
interface Source {
  thread: Thread;
  boundaries: Boundaries;
  depth: number;
}

/** An entry of the live branch, with the id that its items get. */
interface Entry {
  id: string;
  row: Row;
}

/** Reads one session, and the files of its subagents. */
export class SessionReader {
  readonly #context: ImportContext;
  readonly #conversation: Conversation;
  /** The children's files that have not been read, by name. Names in a transcript are never made into paths. */
  readonly #files = new Map<string, string>();
  #title: string | undefined;

  constructor(dialect: Dialect, context: ImportContext) {
    this.#context = context;
    this.#conversation = new Conversation(dialect, (fact) => context.report(fact));
  }

  async read(): Promise<void> {
    const { path } = this.#context;
    const conversation = this.#conversation;
    if (conversation.dialect === "omp") await this.#findChildren(path);
    await this.#readFile(path, { thread: conversation.root, boundaries: new RootBoundaries(conversation), depth: 0 });
    const used = conversation.root.contextTokens;
    const context = used === undefined ? undefined : { used };
    conversation.report({ type: "info", title: this.#title, costUsd: conversation.costUsd || undefined, context });
  }

  /** A session's children are in a folder of its name, and theirs in folders below that. */
  async #findChildren(session: string): Promise<void> {
    if (!session.endsWith(".jsonl")) return;
    for (const path of await this.#context.list(session.slice(0, -".jsonl".length), { deep: true })) {
      const name = /([^\\/]+)\.jsonl$/.exec(path)?.[1];
      if (name !== undefined && !this.#files.has(name)) this.#files.set(name, path);
    }
  }

  async #readFile(path: string, source: Source): Promise<void> {
    const live = await liveBranch(this.#context.rows(path));
    const prefix = source.thread.id === undefined ? "" : `${source.thread.id}/`;
    // The text of an aborted command doesn't say that it was aborted, so results wait for the message after them.
    let results: Entry[] = [];
    let number = -1;
    for await (const row of this.#context.rows(path)) {
      number += 1;
      if (source.depth === 0) await this.#describe(row);
      const entry = { id: prefix + (stringOf(row.id) ?? `row${number}`), row };
      if (row.type === "usage") this.#conversation.spend(source.thread.id, entry.id, row);
      // OMP's side calls are not on the wire, so they stay out of the turns here too.
      else if (isUsage(row)) this.#conversation.costUsd += usageOf(row.usage)?.costUsd ?? 0;
      if (!live.has(number) || isUsage(row) || BOOKKEEPING.has(row.type)) continue;
      const { role, stopReason } = fieldsOf(row.message);
      if (role === "toolResult") results.push(entry);
      else {
        if (results.length > 0) await this.#readResults(results, source, stopReason === "aborted");
        results = [];
        if (role !== "assistant" && causeOf(row) !== "aside") await this.#readOrphans(source);
        this.#guard(entry, () => this.#readEntry(entry, source));
      }
    }
    await this.#readResults(results, source, false);
    await this.#readOrphans(source);
    source.boundaries.finish();
  }

  /** The session's identity and title, which hold whatever branch they are on. */
  async #describe(row: Row): Promise<void> {
    const { path, report } = this.#context;
    if (row.type === "session_info") this.#title = stringOf(row.name);
    else if (row.type === "title" || row.type === "title_change" || row.type === "session") {
      this.#title = stringOf(row.title) || this.#title;
    }
    if (row.type !== "session") return;
    this.#date(row);
    report({ type: "info", agentSessionId: stringOf(row.id), resumeToken: path });
    // A branch is a new file beside the old one, whose folder keeps the children from before.
    const origin = stringOf(row.parentSession)?.split(/[\\/]/).at(-1);
    if (this.#conversation.dialect === "omp" && origin && !origin.startsWith(".")) {
      await this.#findChildren(path.replace(/[^\\/]+$/, () => origin));
    }
  }

  #readEntry({ id, row }: Entry, { thread, boundaries }: Source): void {
    const message = messageOf(row);
    const cause = causeOf(row);
    const enter = (): void => {
      boundaries.before(cause);
      this.#date(row);
      boundaries.enter(id, cause);
    };
    if (cause === "reply") {
      const assistant = readAssistant(message);
      enter();
      thread.begin(id);
      thread.assistant(assistant);
    } else if (cause !== "aside") {
      const input = readInput(message);
      enter();
      if (cause !== "wake") boundaries.user(id, input, message.role === "user" ? stringOf(row.id) : undefined);
      else if (message.role === "user") thread.user(id, input);
      else thread.custom(id, input);
    } else if (message.role === "bashExecution") {
      enter();
      thread.execution(id, message);
    } else if (message.role === "pythonExecution") {
      enter();
      thread.script(id, message);
    } else if (row.type === "compaction") {
      enter();
      thread.beginCompaction(id);
      thread.endCompaction("completed", row);
    } else if (row.type === "branch_summary") {
      thread.notice(id, "info", stringOf(row.summary) ?? "", "branch_summary");
      this.#conversation.spend(thread.id, id, row);
    } else if (isCustom(message)) {
      thread.custom(id, readInput(message));
    } else if (typeof message.role !== "string") {
      const code = row.type === "message" ? "malformed_message" : "unknown_message";
      throw new TurnwiseError(code, `an entry of type "${wordOf(row.type)}" can't be read`);
    }
  }

  async #readResults(results: Entry[], source: Source, aborted: boolean): Promise<void> {
    const { thread, boundaries } = source;
    for (const entry of results) {
      const message = fieldsOf(entry.row.message);
      if (message.toolName === "task") {
        const children = this.#conversation.subagents.ofCall(
          thread.id,
          wordOf(message.toolCallId),
          fieldsOf(message.details),
        );
        for (const child of children) await this.#readChild(child, child.name, source);
      }
      this.#guard(entry, () => {
        const { toolCallId, toolName } = readToolEvent(message);
        const result = readToolResult(message);
        this.#date(entry.row);
        boundaries.enter(entry.id, "result");

        // The row with the call may have been corrupt.
        thread.calls.open(toolCallId, toolName, undefined, undefined, entry.id);
        const stopped = aborted && wasAborted(textOf(result.content), this.#conversation.dialect, toolName);
        thread.calls.end(toolCallId, toolName, result, message.isError === true, stopped);
        this.#conversation.spend(thread.id, entry.id, message);
      });
    }
  }

  /** The children of a call that never returned have no name on record, but most get the one that was asked for. */
  async #readOrphans(source: Source): Promise<void> {
    const { thread } = source;
    for (const [callId, call] of thread.calls.waiting()) {
      if (call.kind !== "subagent") continue;
      for (const child of this.#conversation.subagents.ofCall(thread.id, callId, {})) {
        await this.#readChild(child, child.name ?? child.requestedName, source);
      }
    }
  }

  async #readChild(child: Child, name: string | undefined, parent: Source): Promise<void> {
    const path = this.#files.get(name ?? "");
    if (name === undefined || path === undefined || parent.depth >= LIMITS.subagentDepth) return;
    this.#files.delete(name);
    const boundaries = new ChildBoundaries(this.#conversation, child);
    await this.#readFile(path, { thread: child.thread, boundaries, depth: parent.depth + 1 });
  }

  /** An entry that can't be read costs only itself. */
  #guard({ id }: Entry, read: () => void): void {
    try {
      read();
    } catch (error) {
      if (!(error instanceof TurnwiseError) || !error.code.endsWith("_message")) throw error;
      this.#context.report({
        type: "diagnostic",
        code: error.code,
        message: `entry ${id} was skipped: ${error.message}`,
      });
    }
  }

  #date({ timestamp }: Row): void {
    const at = Date.parse(stringOf(timestamp) ?? "");
    if (!Number.isNaN(at)) this.#context.report({ type: "time", at });
  }
}

/** A custom message is an entry of its own type, with the message's fields at the top. */
function messageOf(row: Row): Fields {
  return row.type === "custom_message" ? row : fieldsOf(row.message);
}

function isCustom({ type, role }: Fields): boolean {
  return type === "custom_message" || role === "custom" || role === "hookMessage";
}

function causeOf(row: Row): Cause {
  const message = messageOf(row);
  const { role, customType, attribution, steering } = message;
  if (role === "assistant") return "reply";
  if (role === "user") return attribution === "agent" ? "wake" : steering ? "steer" : "prompt";
  if (!isCustom(message)) return "aside";
  if (isSkillPrompt(message)) return "prompt";
  return wakes(customType) ? "wake" : "aside";
}
