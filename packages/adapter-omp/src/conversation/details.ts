/** What the `details` of OMP's own tools hold. */
import type { ItemOf, PlanStep } from "@turnwise/core";
import { stringOf } from "@turnwise/core/adapter";
import { type Fields, recordsOf, wordsOf } from "../wire.ts";

/** The list that a `todo` call leaves. */
export function stepsOf(details: Fields): PlanStep[] {
  const tasks = recordsOf(details.phases).flatMap((phase) => recordsOf(phase.tasks));
  return tasks
    .filter(({ status }) => status !== "abandoned")
    .map(({ content, status }) => ({
      text: stringOf(content) ?? "",
      status: status === "completed" ? "completed" : status === "in_progress" ? "running" : "pending",
    }));
}

/** The questions of an `ask` call, with the answers that it got. A single question's are the details themselves. */
export function questionsOf(args: Fields, details: Fields): ItemOf<"tool">["questions"] {
  const results = Array.isArray(details.results) ? recordsOf(details.results) : [details];
  return recordsOf(args.questions).map(({ question }, index) => {
    const { selectedOptions, customInput } = results[index] ?? {};
    const answers = [...wordsOf(selectedOptions), ...(typeof customInput === "string" ? [customInput] : [])];
    return { text: stringOf(question) ?? "", ...(answers.length > 0 && { answers }) };
  });
}
