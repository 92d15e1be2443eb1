/** The calls that start subagents, and what their results say of those. */

import { fieldsOf, integerOf, listOf, stringOf } from "@turnwise/core/adapter";
import { textsOf } from "../content.ts";
import type { Link } from "../link.ts";
import type { Thread } from "../thread.ts";
import type { Fields } from "../values.ts";
import type { ToolCall } from "../wire.ts";
import { type Call, type CallItem, claudeMeta, type EndStatus } from "./call.ts";
import { between, Delegate, type Delegates, END_STATUS } from "./delegate.ts";
import { isLaunch, resultJson, resultText } from "./results.ts";

const DELEGATING = /^Delegating to agent '(.*)'$/;
const SUBAGENT_TOOL = /^(?:task|(?:(?:spawn|run|invoke|new)_?)?(?:sub_?)?agent|delegate(?:_task)?)$/i;
const TASK_TAG = /^<task id="[^"]*" state="(\w+)">/;

/** A child's report among the blocks that carry it, without the notes that come before. */
export function reportOf(texts: string[]): string | undefined {
  return texts.filter((text) => !text.trimStart().startsWith("<tools-used-before-summary>")).join("\n") || undefined;
}

/** The tasks of a call that starts one subagent for each (Oh My Pi). */
function tasksOf(input: Fields): Fields[] {
  const tasks = input.tasks ? listOf(input.tasks).map(fieldsOf) : typeof input.agent === "string" ? [input] : [];
  return tasks.every(({ task, assignment }) => typeof (task ?? assignment) === "string") ? tasks : [];
}

function agentTypeOf(input: Fields): string | undefined {
  return stringOf(input.subagent_type ?? input.agent_type ?? input.subagentType ?? input.agentType);
}

function promptOf(input: Fields): string | undefined {
  return stringOf(input.prompt ?? input.task);
}

export function isDelegation({ kind, name, title, rawInput }: ToolCall): boolean {
  if (kind && kind !== "think" && kind !== "other") return false;
  const input = fieldsOf(rawInput);
  if (input.receiverThreadIds) return title === "spawnAgent";
  if (typeof input.subagent_type === "string" || tasksOf(input).length > 0) return true;
  if (agentTypeOf(input) !== undefined && promptOf(input) !== undefined) return true;
  if (SUBAGENT_TOOL.test(name ?? title?.split(": ", 1)[0] ?? ""))
    return Boolean(name) || kind === "think" || promptOf(input) !== undefined;
  return kind === "think" && DELEGATING.test(title ?? "");
}

/** A result of an unknown shape, unless it has only counts and flags. */
function unknownReport(rawOutput: unknown): string | undefined {
  const json = resultJson(rawOutput);
  return json && /[:[]"[^"]/.test(json) ? json : undefined;
}

/** A call that starts one subagent, or several. */
export class DelegationItem implements CallItem {
  readonly #delegates: Delegates;
  readonly #children: [Delegate, ...Delegate[]];
  readonly #batch: boolean;
  #report: string | undefined;
  #described = false;
  #inBackground = false;

  constructor(link: Link, call: Call, first: ToolCall, delegates: Delegates) {
    this.#delegates = delegates;
    const tasks = tasksOf(fieldsOf(first.rawInput));
    this.#batch = tasks.length > 0;
    this.#children = [new Delegate(link, call, call.place), ...tasks.slice(1).map(() => new Delegate(link, call))];
    for (const child of this.#children) delegates.started(child);
    for (const [index, { name, description, agent, task, assignment }] of tasks.entries()) {
      const prompt = stringOf(task ?? assignment);
      this.#children[index]?.describe({
        description: stringOf(description ?? name) ?? prompt,
        agentType: stringOf(agent),
        prompt,
      });
    }
  }

  preview(update: ToolCall): void {
    if (!this.#batch) this.#updateSingle(update, undefined);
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
    const prompt = promptOf(input);
    const named = DELEGATING.exec(update.title ?? "")?.[1];
    if (update.rawInput || !this.#described) {
      const description = stringOf(input.description) ?? (input.receiverThreadIds ? prompt : named);
      const label =
        description ?? (child.description || input.task === undefined ? undefined : prompt?.split("\n", 1)[0]);
      child.describe({ description: label, agentType: agentTypeOf(input) ?? named, prompt });
      this.#described = true;
    }
    const response = fieldsOf(claudeMeta(update).toolResponse);
    this.#report = reportOf(textsOf(response.content)) ?? this.#report;
    if (response.isAsync === true) child.detach();
    this.#inBackground ||= input.run_in_background === true || input.mode === "background";
    if (end === undefined) return;
    for (const name of listOf(input.receiverThreadIds)) this.#delegates.add(name, child);
    const text =
      (end === "completed" && reportOf(textsOf(update.content))) ||
      (resultText(update) ?? unknownReport(update.rawOutput));
    const state = TASK_TAG.exec(text ?? "")?.[1];
    const launched =
      this.#inBackground ||
      isLaunch(update.rawOutput) ||
      input.receiverThreadIds ||
      state === "running" ||
      text?.startsWith("Async agent launched");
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
