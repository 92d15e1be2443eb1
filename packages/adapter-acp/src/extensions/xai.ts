/** Grok Build's `_x.ai/*` methods and `_meta["x.ai/tool"]`. */
import { fieldsOf, isRecord, listOf, stringOf } from "@turnwise/core/adapter";
import type { Fields } from "../values.ts";
import type { AcpAsk, AcpCall, AcpExtension } from "./extension.ts";
import { CONSENT_OPTIONS, callOf, QUESTION_OPTIONS, questionsOfInput, textBlock } from "./helpers.ts";

/** The id of a prompt that the agent gave itself when background work ended. */
const OWN_PROMPT = /^\w+-completed-/;
const KINDS = new Map<unknown, string>([
  ["execute", "execute"],
  ["edit", "edit"],
  ["write", "edit"],
]);

/** A method comes with or without its `_`, and its parameters may be wrapped with the method's name once more. */
function method<Result>(name: string, handle: (params: Fields) => Result): Record<string, typeof handle> {
  const unwrapping = (params: Fields): Result =>
    handle(params.method && isRecord(params.params) ? params.params : params);
  return { [`_x.ai/${name}`]: unwrapping, [`x.ai/${name}`]: unwrapping };
}

/** Answers go by the question's text. */
function askQuestion(params: Fields): AcpAsk {
  const questions = questionsOfInput(params.questions, true);
  return {
    title: questions[0]?.text ?? "Question",
    options: QUESTION_OPTIONS,
    questions,
    call: callOf(params),
    cancelled: { outcome: "cancelled" },
    write({ optionId, answers = {} }) {
      const given = questions.flatMap(({ id, text }) => (Object.hasOwn(answers, id) ? [[text, answers[id]]] : []));
      // A decline and a cancel are one outcome.
      if (optionId === "decline") return { outcome: "cancelled", _meta: { declined: true } };
      return { outcome: "accepted", answers: Object.fromEntries(given) };
    },
    read({ outcome, answers, _meta }) {
      if (outcome !== "accepted") return { optionId: fieldsOf(_meta).declined && "decline" };
      const given = questions.map(({ id, text }) => [id, listOf(fieldsOf(answers)[text]).map(String)]);
      return { optionId: "accept", answers: Object.fromEntries(given) };
    },
  };
}

function askPlan(params: Fields): AcpAsk {
  return {
    title: "Leave plan mode and carry out this plan?",
    detail: stringOf(params.planContent),
    options: CONSENT_OPTIONS,
    call: callOf(params),
    cancelled: { outcome: "cancelled" },
    write: ({ optionId, message = "" }) =>
      optionId === "accept" ? { outcome: "approved" } : { outcome: "cancelled", feedback: message },
    read({ outcome, feedback }) {
      if (outcome === "approved") return { optionId: "accept" };
      return { optionId: feedback !== undefined && "decline", message: stringOf(feedback) || undefined };
    },
  };
}

/** The content of these results is written for the model, or is missing. */
function withPlainResult(call: AcpCall): AcpCall {
  const { type, output } = fieldsOf(call.rawOutput);
  if (type === "BackgroundTaskStarted") return { ...call, content: [], rawOutput: { background: true } };
  if (type === "SubagentCompleted" && typeof output === "string") return { ...call, content: [textBlock(output)] };
  if (type !== "MCP") return call;
  const { OkayOutput: text, Error: error } = fieldsOf(output);
  return (text ?? error) === undefined ? call : { ...call, rawOutput: { output: text, error } };
}

export const xai: AcpExtension = (client) => {
  const children = new Map<unknown, string>();
  /** The calls of background commands, by task id. */
  const tasks = new Map<unknown, unknown>();
  let present = false;
  let ownTurn = false;

  function queueChanged({ sessionId, runningPromptId }: Fields): void {
    if (!OWN_PROMPT.test(String(runningPromptId)) || client.running || children.has(sessionId)) return;
    ownTurn = true;
    client.update({ sessionUpdate: "state_update", state: "running" });
  }

  function taskStarted({ update }: Fields): void {
    tasks.set(fieldsOf(update).task_id, fieldsOf(update).tool_call_id);
  }

  function taskEnded({ sessionId, update }: Fields): void {
    const { task_id: id, output, exit_code: exitCode, signal, truncated } = fieldsOf(fieldsOf(update).task_snapshot);
    const toolCallId = tasks.get(id);
    const rawOutput = { output, exitCode, signal, truncated };
    if (tasks.delete(id))
      client.update({ sessionUpdate: "tool_call_update", toolCallId, status: "completed", rawOutput }, sessionId);
  }

  function notified({ sessionId, update: value }: Fields): void {
    const update = fieldsOf(value);
    const { child_session_id: child } = update;
    if (update.sessionUpdate === "response_completed") {
      const usage = fieldsOf(update.usage);
      const cached = {
        cachedReadTokens: usage.cache_read_input_tokens,
        cachedWriteTokens: usage.cache_creation_input_tokens,
      };
      client.countUsage(
        { inputTokens: usage.input_tokens, outputTokens: usage.output_tokens, ...cached },
        { sessionId },
      );
    } else if (update.sessionUpdate === "turn_completed" && ownTurn && !children.has(sessionId)) {
      ownTurn = false;
      const error = { message: update.agent_result };
      client.update({ sessionUpdate: "state_update", state: "idle", stopReason: stringOf(update.stop_reason), error });
    } else if (update.sessionUpdate === "subagent_spawned" && typeof child === "string") {
      const taken = new Set(children.values());
      const free = client.subagents().filter(({ toolCallId }) => !taken.has(toolCallId));
      const subagent = free.find(({ description }) => description === update.description) ?? free[0];
      if (subagent) children.set(child, subagent.toolCallId);
      subagent?.useSession(child);
    } else if (update.sessionUpdate === "subagent_finished") {
      const subagent = client.subagents().find(({ toolCallId }) => toolCallId === children.get(child));
      if (update.will_wake === true) client.expectTurn();
      subagent?.end(update.status, stringOf(update.output ?? update.error));
      children.delete(child);
    }
  }

  return {
    call(call) {
      const exact = call.rawOutput ? withPlainResult(call) : call;
      if (present && call.status === "completed")
        client
          .subagents()
          .find(({ toolCallId }) => toolCallId === call.toolCallId)
          ?.expectEnd();
      const tool = call._meta && fieldsOf(call._meta)["x.ai/tool"];
      if (!isRecord(tool)) return exact;
      // Every MCP tool is called through this one.
      const { tool_name: inner, tool_input: rawInput } = fieldsOf(call.rawInput);
      if (tool.kind === "use_tool" && inner) return { ...exact, kind: "other", name: `mcp__${inner}`, rawInput };
      return { ...exact, name: stringOf(tool.name), kind: call.kind ?? KINDS.get(tool.kind) };
    },
    results: {
      initialize(result) {
        const { grokShell, agentVersion: version } = fieldsOf(result._meta);
        present = grokShell === true;
        if (!present) return undefined;
        client.declare({ denyMessage: true });
        client.sendContextAsText();
        return { agentInfo: { version }, ...result };
      },
    },
    notifications: {
      ...method("session_notification", notified),
      ...method("queue/changed", queueChanged),
      ...method("task_backgrounded", taskStarted),
      ...method("task_completed", taskEnded),
    },
    requests: {
      ...method("ask_user_question", (params) => ({ ask: askQuestion(params) })),
      ...method("exit_plan_mode", (params) => ({ ask: askPlan(params) })),
    },
    denial: (message) => (present ? { followup_message: message } : undefined),
  };
};
