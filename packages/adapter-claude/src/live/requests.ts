import { type Question, type RequestOption, TurnwiseError } from "@turnwise/core";
import { type CommandOf, type DecoderContext, isRecord } from "@turnwise/core/adapter";
import { kindOf, titleOf } from "../conversation/calls.ts";
import type { Conversation } from "../conversation/conversation.ts";
import { proposedChanges } from "../conversation/edits.ts";
import type { EndStatus } from "../conversation/outcome.ts";
import { type Fields, fieldsOf, labelOf, stringOf } from "../values.ts";
import { type Permission, type PermissionUpdate, readPermission, readQuestions } from "../wire.ts";
import { controlError, controlSuccess, type RequestId } from "./lines.ts";

const ALLOW: RequestOption = { id: "allow", kind: "allow", label: "Allow" };
const DENY: RequestOption = { id: "deny", kind: "deny", label: "Deny" };
const ANSWER: RequestOption = { id: "answer", kind: "answer", label: "Answer" };
const SKIP: RequestOption = { id: "deny", kind: "deny", label: "Don't answer" };

interface Pending {
  wireId: RequestId;
  permission: Permission;
  questions: Question[] | undefined;
}

/** Approvals and questions, which both come as `can_use_tool`. */
export class Requests {
  readonly #context: DecoderContext;
  readonly #conversation: Conversation;
  readonly #pending = new Map<string, Pending>();

  constructor(context: DecoderContext, conversation: Conversation) {
    this.#context = context;
    this.#conversation = conversation;
  }

  /** The agent asks something. It waits for an answer, so what can't be put to the app gets an error. */
  asked(wireId: RequestId, request: unknown): void {
    const { subtype } = fieldsOf(request);
    if (subtype !== "can_use_tool") {
      const message = `unknown control request: ${labelOf(subtype)}`;
      this.#context.write(controlError(wireId, message));
      this.#context.report({ type: "diagnostic", code: "unknown_message", message });
      return;
    }
    try {
      this.#open(wireId, readPermission(request));
    } catch (error) {
      this.#context.write(controlError(wireId, `malformed request: ${String(error)}`));
      throw error;
    }
  }

  answer({ request, option, updatedInput, message, answers }: CommandOf<"answer">): void {
    const pending = this.#pending.get(request);
    if (!pending) throw new TurnwiseError("not_found", "Claude Code no longer waits for this answer.");
    const { wireId, permission, questions } = pending;
    if (option.kind === "deny") {
      const reason = message || (questions ? "The user chose not to answer." : "The user denied this action.");
      this.#context.write(controlSuccess(wireId, { behavior: "deny", message: reason }));
      return;
    }
    let input = updatedInput ?? permission.input;
    if (!isRecord(input)) throw new TurnwiseError("invalid_argument", "updatedInput must be an object.");
    if (questions) {
      const given = questions.flatMap(({ id, text }) =>
        answers?.[id]?.length ? [[text, answers[id].join(", ")]] : [],
      );
      input = { ...input, answers: Object.fromEntries(given) };
    }
    const updatedPermissions = option.kind === "allowAlways" ? standingPermissions(permission) : undefined;
    this.#context.write(controlSuccess(wireId, { behavior: "allow", updatedInput: input, updatedPermissions }));
  }

  /** The host answered. `answer` is `undefined` for an error. */
  answered(wireId: RequestId, answer: Fields | null | undefined): void {
    const pending = this.#pending.get(String(wireId));
    if (!pending) return;
    if (answer?.behavior !== "allow") {
      this.#close(wireId, "denied");
      return;
    }
    if (isRecord(answer.updatedInput))
      this.#conversation.calls.revise(pending.permission.tool_use_id, answer.updatedInput);
    this.#close(wireId, pending.questions ? "answered" : "allowed");
  }

  withdrawn(wireId: RequestId): void {
    this.#close(wireId, "cancelled");
  }

  /** A call has its result, so someone else has settled its request. */
  settled(call: string, status: EndStatus): void {
    for (const { wireId, permission } of this.#pending.values()) {
      if (permission.tool_use_id !== call) continue;
      this.#close(wireId, status === "declined" ? "denied" : status === "interrupted" ? "cancelled" : "allowed");
    }
  }

  #open(wireId: RequestId, permission: Permission): void {
    const { tool_name: name, input } = permission;
    const id = String(wireId);
    const questions = name === "AskUserQuestion" ? questionsOf(input) : undefined;
    const about = {
      id,
      item: permission.tool_use_id ?? undefined,
      thread: this.#conversation.subagents.byAgentId(permission.agent_id)?.id,
    };
    this.#pending.set(id, { wireId, permission, questions });
    if (questions) {
      const title = questions[0]?.text ?? name;
      this.#context.report({ type: "request", ...about, kind: "question", title, questions, options: [ANSWER, SKIP] });
      return;
    }
    const always = standingPermissions(permission);
    const label = `Always allow: ${always.map(describe).join(", ")}`;
    const options =
      always.length > 0 ? [ALLOW, { id: "always", kind: "allowAlways", label } as const, DENY] : [ALLOW, DENY];
    this.#context.report({ type: "request", ...about, kind: "approval", ...wordingOf(permission), input, options });
  }

  #close(wireId: RequestId, outcome: "allowed" | "denied" | "answered" | "cancelled"): void {
    const id = String(wireId);
    if (this.#pending.delete(id)) this.#context.report({ type: "request.end", id, outcome });
  }
}

function questionsOf(input: Fields): Question[] {
  return readQuestions(input).questions.map(({ question, header, multiSelect, options }, index) => ({
    id: `q${index + 1}`,
    text: question,
    ...(header && { header }),
    choices: (options ?? []).map(({ label, description }) => (description ? { label, description } : { label })),
    multiple: multiSelect === true,
    freeText: true,
  }));
}

function wordingOf(permission: Permission): { title: string; detail: string | undefined } {
  const { tool_name: name, input } = permission;
  const kind = kindOf(name);
  const reason = stringOf(permission.decision_reason);
  if (kind === "command")
    return { title: stringOf(input.command) ?? name, detail: reason ?? stringOf(input.description) };
  if (name === "ExitPlanMode") return { title: "Carry out this plan", detail: stringOf(input.plan) };
  const [change] = kind === "fileChange" ? proposedChanges(name, input) : [];
  const subject = change?.path ?? titleOf(input);
  const tool = permission.display_name ?? name;
  return { title: subject ? `${tool} ${subject}` : tool, detail: change?.diff ?? reason };
}

/** What "always" grants. A change of mode covers far more than this call, so it is taken only where no rule is offered. */
function standingPermissions(permission: Permission): PermissionUpdate[] {
  const offered = permission.suppress_always_allow_rule ? [] : permission.permission_suggestions;
  const narrow = offered?.filter(({ type }) => type !== "setMode") ?? [];
  return narrow.some(({ type }) => type === "addRules") ? narrow : (offered ?? []);
}

function describe({ type, mode, rules, directories }: PermissionUpdate): string {
  const names = rules?.map(({ toolName, ruleContent }) => (ruleContent ? `${toolName}(${ruleContent})` : toolName));
  return (names ?? directories)?.join(", ") ?? (mode ? `${mode} mode` : type);
}
