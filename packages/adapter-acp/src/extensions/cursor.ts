/** Cursor's `cursor/*` methods. */
import { fieldsOf, listOf, stringOf } from "@turnwise/core/adapter";
import type { Fields } from "../values.ts";
import type { AcpAsk, AcpExtension } from "./extension.ts";
import { CONSENT_OPTIONS, callOf, QUESTION_OPTIONS, questionsOfInput } from "./helpers.ts";

const CANCELLED = { outcome: { outcome: "cancelled" } };
const OPTION_IDS = new Map<unknown, string>([
  ["answered", "accept"],
  ["accepted", "accept"],
  ["skipped", "decline"],
  ["rejected", "decline"],
]);

function askQuestion(params: Fields): AcpAsk {
  const questions = questionsOfInput(params.questions, false);
  const optionsOf = (id: unknown): Fields[] =>
    listOf(fieldsOf(listOf(params.questions)[questions.findIndex((each) => each.id === id)]).options).map(fieldsOf);
  const translate = (id: unknown, values: unknown, from: string, to: string): string[] =>
    listOf(values).flatMap((value) => stringOf(optionsOf(id).find((option) => option[from] === value)?.[to]) ?? []);
  return {
    title: stringOf(params.title) ?? questions[0]?.text ?? "Question",
    options: QUESTION_OPTIONS,
    questions,
    call: callOf(params),
    cancelled: CANCELLED,
    write({ optionId, answers = {}, message }) {
      if (optionId === "decline") return { outcome: { outcome: "skipped", reason: message } };
      const chosen = Object.entries(answers).map(([questionId, labels]) => ({
        questionId,
        selectedOptionIds: translate(questionId, labels, "label", "id"),
      }));
      return { outcome: { outcome: "answered", answers: chosen } };
    },
    read(result) {
      const { outcome, answers, reason } = fieldsOf(result.outcome);
      const labels = listOf(answers)
        .map(fieldsOf)
        .map(({ questionId: id, selectedOptionIds }) => [id, translate(id, selectedOptionIds, "id", "label")]);
      return { optionId: OPTION_IDS.get(outcome), answers: Object.fromEntries(labels), message: stringOf(reason) };
    },
  };
}

function askPlan(params: Fields): AcpAsk {
  return {
    title: stringOf(params.name) || "Accept this plan?",
    detail: [params.overview, params.plan].filter(stringOf).join("\n\n") || undefined,
    options: CONSENT_OPTIONS,
    call: callOf(params),
    cancelled: CANCELLED,
    write: ({ optionId, message }) => ({
      outcome: optionId === "accept" ? { outcome: "accepted" } : { outcome: "rejected", reason: message },
    }),
    read({ outcome: verdict }) {
      const { outcome, reason } = fieldsOf(verdict);
      return { optionId: OPTION_IDS.get(outcome), message: stringOf(reason) };
    },
  };
}

/** The texts of a file that is new, or gone, begin with what is left of a diff's header lines. */
function withoutHeaders(value: unknown): unknown {
  const block = fieldsOf(value);
  const { type, oldText, newText } = block;
  if (type !== "diff" || typeof oldText !== "string" || typeof newText !== "string") return value;
  if (/^-- \/dev\/null\n?$/.test(oldText))
    return { ...block, oldText: null, newText: newText.replace(/^\+\+ b\/.*\n?/, "") };
  if (!/^\+\+ \/dev\/null\n?$/.test(newText)) return value;
  return { ...block, oldText: oldText.replace(/^-- a\/.*\n?/, ""), newText: "", _meta: { kind: "delete" } };
}

export const cursor: AcpExtension = (client) => {
  const todos = new Map<unknown, Fields>();

  function updateTodos({ todos: changed, merge }: Fields, text?: string): void {
    if (merge !== true) todos.clear();
    for (const todo of listOf(changed).map(fieldsOf)) {
      const earlier = todos.get(todo.id);
      todos.set(todo.id ?? todo, { ...earlier, ...todo, content: todo.content || (earlier?.content ?? "") });
    }
    client.update({ sessionUpdate: "plan", entries: [...todos.values()], content: text });
  }

  function describeTask({ toolCallId, description, prompt, subagentType }: Fields): void {
    const { custom } = fieldsOf(subagentType);
    const rawInput = { description, prompt, subagent_type: stringOf(subagentType) ?? stringOf(custom) };
    client.update({ sessionUpdate: "tool_call_update", toolCallId, name: "task", rawInput });
  }

  return {
    call(call) {
      const name = stringOf(fieldsOf(call.rawInput)._toolName);
      const named = name ? { ...call, name } : call;
      const diffs = call.content?.some((block) => fieldsOf(block).type === "diff");
      return diffs ? { ...named, content: call.content?.map(withoutHeaders) } : named;
    },
    notifications: { "cursor/update_todos": updateTodos, "cursor/task": describeTask, "cursor/generate_image"() {} },
    requests: {
      "cursor/ask_question": (params) => ({ ask: askQuestion(params) }),
      "cursor/create_plan"(params) {
        updateTodos(params, stringOf(params.plan));
        return { ask: askPlan(params) };
      },
      "cursor/update_todos"(params) {
        updateTodos(params);
        return { result: { outcome: { outcome: "accepted", todos: [...todos.values()] } } };
      },
      "cursor/task"(params) {
        if (!callOf(params)) return undefined;
        describeTask(params);
        return { result: { outcome: { outcome: "completed" } } };
      },
      // It tells of an image that the call has already made.
      "cursor/generate_image": () => null,
    },
  };
};
