/** Subagents that show only as a tool call, because the agent has no child sessions or was not asked for them. */

import { fieldsOf, integerOf, listOf, stringOf } from "@turnwise/core/adapter";
import { textsOf } from "../content.ts";
import type { Link } from "../link.ts";
import { Thread } from "../thread.ts";
import type { Fields } from "../values.ts";
import type { ToolCall } from "../wire.ts";
import { type Call, type CallItem, claudeMeta, type EndStatus } from "./call.ts";
import { resultText } from "./tool.ts";

const DELEGATING = /^Delegating to agent '(.*)'$/;
const TASK_TAG = /^<task id="[^"]*" state="(\w+)">/;

const END_STATUS = new Map<unknown, EndStatus>([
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

/** A child's report among the blocks that carry it, without the notes that come before. */
export function reportOf(texts: string[]): string | undefined {
  return texts.filter((text) => !text.trimStart().startsWith("<tools-used-before-summary>")).join("\n") || undefined;
}

/** The tasks of a call that starts one subagent for each (Oh My Pi). */
function tasksOf(input: Fields): Fields[] {
  const tasks = input.tasks ? listOf(input.tasks).map(fieldsOf) : typeof input.agent === "string" ? [input] : [];
  return tasks.every(({ task, assignment }) => typeof (task ?? assignment) === "string") ? tasks : [];
}

export function isDelegation({ kind, name, title, rawInput }: ToolCall): boolean {
  if (kind && kind !== "think" && kind !== "other") return false;
  const input = fieldsOf(rawInput);
  if (input.receiverThreadIds) return title === "spawnAgent";
  if (typeof input.subagent_type === "string" || tasksOf(input).length > 0) return true;
  return kind === "think" && (/^(?:task|agent)$/i.test(name ?? title ?? "") || DELEGATING.test(title ?? ""));
}

interface Detail {
  description?: string;
  agentType?: string;
  prompt?: string;
  summary?: string;
}

/** One subagent of a call. */
class Delegate {
  readonly id: string;
  readonly thread: Thread;
  readonly #link: Link;
  readonly #parent: string | undefined;
  #prompt: string | undefined;
  #run = 1;

  constructor(link: Link, parent: Thread) {
    this.#link = link;
    this.#parent = parent.name;
    this.id = parent.newItem();
    this.thread = new Thread(link, this.id);
    this.thread.parent = parent;
  }

  describe({ description, agentType, prompt, summary }: Detail): void {
    const { id } = this;
    this.#link.report({ type: "item", id, thread: this.#parent, kind: "subagent", description, agentType, summary });
    if (!prompt || prompt === this.#prompt) return;
    this.#prompt = prompt;
    const task = this.thread.itemNamed(`task ${this.#run}`);
    this.#link.report({ type: "item", id: task, thread: id, kind: "user", text: prompt, status: "completed" });
  }

  /** The call is over and the child works on. Its end is told only if the parent happens to ask for it. */
  detach(): void {
    if (this.thread.detached || this.thread.idle) return;
    this.thread.detached = true;
    this.#link.report({ type: "item", id: this.id, kind: "subagent", background: true, untracked: true });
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

function between(text: string, tag: string): string | undefined {
  const start = text.indexOf(`<${tag}>\n`);
  const end = text.lastIndexOf(`\n</${tag}>`);
  return start >= 0 && end > start ? text.slice(start + tag.length + 3, end) : undefined;
}

/** A call that starts one subagent, or several. */
export class DelegationItem implements CallItem {
  readonly #delegates: Delegates;
  readonly #children: [Delegate, ...Delegate[]];
  readonly #batch: boolean;
  #report: string | undefined;
  #described = false;

  constructor(link: Link, call: Call, first: ToolCall, delegates: Delegates) {
    this.#delegates = delegates;
    const tasks = tasksOf(fieldsOf(first.rawInput));
    this.#batch = tasks.length > 0;
    this.#children = [new Delegate(link, call.thread), ...tasks.slice(1).map(() => new Delegate(link, call.thread))];
    for (const [index, { name, description, agent, task, assignment }] of tasks.entries()) {
      const prompt = stringOf(task ?? assignment);
      this.#children[index]?.describe({
        description: stringOf(description ?? name) ?? prompt,
        agentType: stringOf(agent),
        prompt,
      });
    }
  }

  get id(): string {
    return this.#children[0].id;
  }

  /** Where the child's own calls go, if the agent shows them. */
  get thread(): Thread {
    return this.#children[0].thread;
  }

  update(update: ToolCall, end: EndStatus | undefined): void {
    if (this.#batch) this.#updateBatch(update, end);
    else this.#updateSingle(update, end);
  }

  #updateSingle(update: ToolCall, end: EndStatus | undefined): void {
    const [child] = this.#children;
    const input = fieldsOf(update.rawInput);
    const prompt = stringOf(input.prompt);
    const named = DELEGATING.exec(update.title ?? "")?.[1];
    if (update.rawInput || !this.#described) {
      const description = stringOf(input.description) ?? (input.receiverThreadIds ? prompt : named);
      child.describe({ description, agentType: stringOf(input.subagent_type) ?? named, prompt });
      this.#described = true;
    }
    const response = fieldsOf(claudeMeta(update).toolResponse);
    this.#report = reportOf(textsOf(response.content)) ?? this.#report;
    if (response.isAsync === true) child.detach();
    if (end === undefined) return;
    for (const name of listOf(input.receiverThreadIds)) this.#delegates.add(name, child);
    const text = (end === "completed" && reportOf(textsOf(update.content))) || resultText(update);
    const state = TASK_TAG.exec(text ?? "")?.[1];
    const launched = input.receiverThreadIds || state === "running" || text?.startsWith("Async agent launched");
    if (end === "completed" && (launched || child.thread.detached)) child.detach();
    else if (state && text)
      child.end(END_STATUS.get(state) ?? end, between(text, "task_result") ?? between(text, "task_error"));
    else child.end(end, (end === "completed" && this.#report) || text);
  }

  #updateBatch(update: ToolCall, end: EndStatus | undefined): void {
    const details = fieldsOf(fieldsOf(update.rawOutput).details);
    for (const progress of listOf(details.progress).map(fieldsOf)) {
      this.#childOf(progress)?.end(END_STATUS.get(progress.status), undefined);
    }
    for (const result of listOf(details.results).map(fieldsOf)) {
      const status = result.aborted === true ? "interrupted" : result.exitCode === 0 ? "completed" : "failed";
      const yielded = fieldsOf(listOf(fieldsOf(result.extractedToolData).yield).at(-1)).data;
      const text =
        status === "completed"
          ? (stringOf(yielded) ?? result.output)
          : (result.error ?? result.abortReason ?? result.stderr);
      this.#childOf(result)?.end(status, stringOf(text));
    }
    if (end === undefined) return;
    const reported = listOf(details.results).length > 0;
    // With neither results nor a job, the call never started its children, whatever it calls itself.
    const status = end === "completed" && !reported && !details.progress ? "failed" : end;
    for (const child of this.#children) {
      if (child.thread.idle) continue;
      if (fieldsOf(details.async).state === "running") child.detach();
      else child.end(status, reported ? undefined : resultText(update));
    }
  }

  #childOf({ index, id, description }: Fields): Delegate | undefined {
    const child = this.#children[integerOf(index) ?? 0];
    if (!child) return undefined;
    this.#delegates.add(id, child);
    if (typeof description === "string") child.describe({ description });
    return child;
  }
}
