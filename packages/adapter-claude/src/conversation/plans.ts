import type { PlanStep } from "@turnwise/core";
import { fieldsOf, stringOf } from "@turnwise/core/adapter";
import { type Fields, labelOf, recordsOf } from "../values.ts";
import type { Outcome } from "./outcome.ts";

function stepOf(text: unknown, status: unknown): PlanStep {
  const state = status === "in_progress" ? "running" : status === "completed" ? "completed" : "pending";
  return { text: stringOf(text) ?? "", status: state };
}

/** The list that a `TodoWrite` call holds whole. */
export const todoSteps = (input: Fields): PlanStep[] =>
  recordsOf(input.todos).map((todo) => stepOf(todo.content, todo.status));

/** The list that `TaskCreate` and `TaskUpdate` change one entry at a time. */
export class TaskList {
  #steps = new Map<string, PlanStep>();

  get steps(): PlanStep[] {
    return [...this.#steps.values()];
  }

  create(input: Fields, { data, text }: Outcome): void {
    const id = fieldsOf(data?.task).id ?? /^Task #(\S+) created/.exec(text)?.[1];
    if (id !== undefined) this.#steps.set(labelOf(id), stepOf(input.subject, "pending"));
  }

  update(input: Fields, { data }: Outcome): void {
    if (data?.success === false) return;
    const id = labelOf(input.taskId);
    // An entry from before a resume is known only by its number, until the model lists them all.
    const old = this.#steps.get(id) ?? stepOf(`Task #${id}`, "pending");
    const step = stepOf(input.subject ?? old.text, input.status);
    if (input.status === "deleted") this.#steps.delete(id);
    else this.#steps.set(id, input.status === undefined ? { ...step, status: old.status } : step);
  }

  replace(tasks: unknown): void {
    this.#steps = new Map(recordsOf(tasks).map((task) => [labelOf(task.id), stepOf(task.subject, task.status)]));
  }
}
