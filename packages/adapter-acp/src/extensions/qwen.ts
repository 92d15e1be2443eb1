/** Qwen Code's `_qwencode/*` methods and its marks in `_meta`. */
import { fieldsOf, stringOf } from "@turnwise/core/adapter";
import type { Fields } from "../values.ts";
import { readPermission } from "../wire.ts";
import type { AcpAsk, AcpExtension } from "./extension.ts";
import { agentName, chunkText, QUESTION_OPTIONS, questionsOfInput } from "./helpers.ts";

/** A question comes as a permission request, whose result has the answers beside the outcome. */
function askQuestion(params: Fields): AcpAsk | undefined {
  const { qwenInteractionKind, qwenQuestions } = fieldsOf(fieldsOf(params.toolCall)._meta);
  if (qwenInteractionKind !== "user_question") return undefined;
  const { toolCall, options } = readPermission(params);
  const submit = options.find(({ kind }) => kind === "allow_once")?.optionId;
  const decline = options.find(({ kind }) => kind === "reject_once")?.optionId;
  const questions = questionsOfInput(qwenQuestions, true).map((each, index) => ({ ...each, id: String(index) }));
  return {
    title: questions[0]?.text ?? "Question",
    options: QUESTION_OPTIONS,
    questions,
    call: toolCall ?? undefined,
    cancelled: { outcome: { outcome: "cancelled" } },
    write: ({ optionId, answers = {} }) => ({
      outcome: { outcome: "selected", optionId: optionId === "accept" ? submit : decline },
      answers: Object.fromEntries(Object.entries(answers).map(([id, labels]) => [id, labels.join(", ")])),
    }),
    read({ outcome, answers }) {
      const { optionId } = fieldsOf(outcome);
      const given = Object.entries(fieldsOf(answers)).map(([id, text]) => [id, [String(text)]]);
      return { optionId: optionId && (optionId === submit ? "accept" : "decline"), answers: Object.fromEntries(given) };
    },
  };
}

export const qwen: AcpExtension = (client) => {
  let ownTurn = false;

  function startTurn(): void {
    ownTurn = true;
    client.update({ sessionUpdate: "state_update", state: "running" });
  }

  return {
    call(call) {
      if (!call._meta) return undefined;
      const { toolName, subagentProgress } = fieldsOf(call._meta);
      const { type, executionMode } = fieldsOf(call.rawOutput);
      if (type === "task_execution" && executionMode === "background")
        client
          .subagents()
          .find(({ toolCallId }) => toolCallId === call.toolCallId)
          ?.expectEnd();
      if (subagentProgress) return { ...call, content: undefined };
      return typeof toolName === "string" ? { ...call, name: toolName } : undefined;
    },
    updates: {
      agent_message_chunk(update, sessionId) {
        if (!update._meta) return undefined;
        const { usage, parentToolCallId, source, backgroundTask } = fieldsOf(update._meta);
        if (usage) client.countUsage(usage, { sessionId, parentToolCallId });
        // It says twice, as if its model did, that a task has ended.
        if (source === "background_notification") return { sessionUpdate: "notice", title: chunkText(update) };
        if (source !== "background_task_completed") return undefined;
        const { toolUseId, status } = fieldsOf(backgroundTask);
        client.expectTurn();
        client
          .subagents()
          .find(({ toolCallId }) => toolCallId === toolUseId)
          ?.end(status);
        return null;
      },
    },
    results: {
      initialize(result): undefined {
        if (agentName(result) === "qwen-code") client.sendContextAsText();
      },
    },
    notifications: {
      "qwen/notify/session/mode-update": ({ sessionId, currentModeId }) =>
        client.update({ sessionUpdate: "current_mode_update", currentModeId }, sessionId),
      "qwen/notify/session/title-update": ({ sessionId, title }) =>
        client.update({ sessionUpdate: "session_info_update", title }, sessionId),
      "_qwencode/start_turn": startTurn,
      "_qwencode/end_turn"({ reason }) {
        if (ownTurn)
          client.update({ sessionUpdate: "state_update", state: "idle", stopReason: stringOf(reason) ?? "end_turn" });
        ownTurn = false;
      },
    },
    requests: {
      "session/request_permission"(params) {
        const ask = askQuestion(params);
        return ask && { ask };
      },
      "_qwencode/start_turn"() {
        startTurn();
        return { result: { accepted: true } };
      },
      // It asks for steers that wait, until it is told that there is no such method.
      "craft/drainMidTurnQueue": () => null,
    },
  };
};
