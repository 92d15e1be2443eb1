/** Subagents that show only as a tool call, because the agent has no child sessions or was not asked for them. */

import { fieldsOf, listOf, stringOf } from "@turnwise/core/adapter";
import type { AcpSubagent } from "../extensions/extension.ts";
import type { Link } from "../link.ts";
import { type Place, Thread } from "../thread.ts";
import type { ToolCall } from "../wire.ts";
import type { Call, EndStatus } from "./call.ts";

export const END_STATUS = new Map<unknown, EndStatus>([
  ["completed", "completed"],
  ["failed", "failed"],
  ["error", "failed"],
  ["errored", "failed"],
  ["notFound", "failed"],
  ["aborted", "interrupted"],
  ["cancelled", "interrupted"],
  ["interrupted", "interrupted"],
  ["shutdown", "interrupted"],
]);

interface Detail {
  description?: string;
  agentType?: string;
  prompt?: string;
  summary?: string;
}

/** One subagent of a call. */
export class Delegate {
  readonly id: string;
  readonly thread: Thread;
  readonly toolCallId: string;
  description: string | undefined;
  /** The agent will tell of its end in the background too. */
  tracked = false;
  readonly #place: Place | undefined;
  readonly #link: Link;
  readonly #parent: string | undefined;
  #prompt: string | undefined;
  #run = 1;

  constructor(link: Link, { thread: parent, toolCallId }: Call, place?: Place) {
    this.#link = link;
    this.#place = place;
    this.toolCallId = toolCallId;
    this.#parent = parent.name;
    this.id = parent.newItem(place);
    this.thread = new Thread(link, this.id);
    this.thread.parent = parent;
  }

  describe({ description, agentType, prompt, summary }: Detail): void {
    const { id } = this;
    const place = { thread: this.#parent, after: this.#place?.after };
    this.description = description ?? this.description;
    this.#link.report({ type: "item", id, ...place, kind: "subagent", description, agentType, summary });
    if (!prompt || prompt === this.#prompt) return;
    this.#prompt = prompt;
    const task = this.thread.itemNamed(`task ${this.#run}`);
    this.#link.report({ type: "item", id: task, thread: id, kind: "user", text: prompt, status: "completed" });
  }

  /** The call is over and the child works on. Most agents tell its end only if the parent happens to ask for it. */
  detach(): void {
    if (this.thread.detached || this.thread.idle) return;
    this.thread.detached = true;
    this.#link.report({ type: "item", id: this.id, kind: "subagent", background: true, untracked: !this.tracked });
  }

  /** The child was given more work. */
  rerun(prompt: string): void {
    if (this.thread.idle) this.#link.report({ type: "rerun", id: this.id, run: `${this.id}/${this.#run + 1}` });
    this.#run += 1;
    this.thread.idle = false;
    this.#prompt = undefined;
    this.describe({ prompt });
  }

  end(status: EndStatus | undefined, text: string | undefined): void {
    if (status === undefined || (this.thread.idle && text === undefined)) return;
    this.thread.idle = true;
    this.thread.abandonMessage();
    const outcome = status === "completed" ? { summary: text } : { error: text };
    this.#link.report({ type: "item", id: this.id, kind: "subagent", status, ...outcome });
  }
}

/** The subagents of one session that later calls may tell of, by the agent's names for them. */
export class Delegates {
  readonly #byName = new Map<string, Delegate>();
  readonly #bySession = new Map<unknown, Thread>();
  readonly #unended = new Set<Delegate>();

  started(delegate: Delegate): void {
    this.#unended.add(delegate);
  }

  /** The thread of a subagent whose updates come under a session id of its own. */
  threadOf(sessionId: unknown): Thread | undefined {
    return this.#bySession.get(sessionId);
  }

  /** Takes a session that nobody announced for that of the only running subagent with none, if there is just one. */
  adopt(sessionId: string): Thread | undefined {
    const known = new Set(this.#bySession.values());
    const [only, other] = [...this.#unended].filter(({ thread }) => !thread.idle && !known.has(thread));
    if (!only || other) return undefined;
    this.#bySession.set(sessionId, only.thread);
    return only.thread;
  }

  /** A thread's turn is over, and with it the subagents that it waited for. */
  turnEnded(thread: Thread): void {
    for (const each of this.#unended)
      if (each.thread.parent === thread && !each.thread.detached) this.#unended.delete(each);
  }

  running(): AcpSubagent[] {
    for (const each of this.#unended) if (each.thread.idle) this.#unended.delete(each);
    return Array.from(this.#unended, (delegate) => ({
      toolCallId: delegate.toolCallId,
      description: delegate.description,
      background: delegate.thread.detached,
      useSession: (sessionId) => void this.#bySession.set(sessionId, delegate.thread),
      expectEnd() {
        delegate.tracked = true;
      },
      end: (status, report) => delegate.end(END_STATUS.get(status) ?? "failed", report),
    }));
  }

  add(name: unknown, delegate: Delegate): void {
    if (typeof name === "string") this.#byName.set(name, delegate);
  }

  /** Looks for news of earlier subagents in a call that has ended, such as one that waited for them. */
  observe({ title, rawInput, rawOutput }: ToolCall): void {
    if (this.#byName.size === 0) return;
    const { agentsStates, receiverThreadIds, prompt } = fieldsOf(rawInput);
    if (title !== "spawnAgent" && typeof prompt === "string") {
      for (const name of listOf(receiverThreadIds)) this.#byName.get(stringOf(name) ?? "")?.rerun(prompt);
      return;
    }
    for (const [name, state] of Object.entries(fieldsOf(agentsStates))) {
      const { status, message } = fieldsOf(state);
      this.#byName.get(name)?.end(END_STATUS.get(status), stringOf(message));
    }
    for (const job of listOf(fieldsOf(fieldsOf(rawOutput).details).jobs)) {
      const { id, status, resultText: result, errorText } = fieldsOf(job);
      const text = stringOf(result ?? errorText);
      this.#byName.get(stringOf(id) ?? "")?.end(END_STATUS.get(status), (text && between(text, "output")) ?? text);
    }
  }
}

export function between(text: string, tag: string): string | undefined {
  const start = text.indexOf(`<${tag}>\n`);
  const end = text.lastIndexOf(`\n</${tag}>`);
  return start >= 0 && end > start ? text.slice(start + tag.length + 3, end) : undefined;
}
