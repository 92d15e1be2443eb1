/** What Claude Code asks the host, in the model's terms, and the answer that it takes to each. */
import { type Question, type RequestOption, TurnwiseError } from "@turnwise/core";
import {
  type CommandOf,
  contentOfForm,
  type FactOf,
  fieldsOf,
  isRecord,
  questionsOfForm,
  stringOf,
} from "@turnwise/core/adapter";
import { stripColours } from "@turnwise/core/kit";
import { proposedChanges } from "../conversation/edits.ts";
import { kindOf, namesOf, titleOf } from "../conversation/tools.ts";
import { type Fields, labelOf } from "../values.ts";
import { type Permission, type PermissionUpdate, readElicitation, readQuestions } from "../wire.ts";

const ALLOW: RequestOption = { id: "allow", kind: "allow", label: "Allow" };
const DENY: RequestOption = { id: "deny", kind: "deny", label: "Deny" };
const ANSWER: RequestOption = { id: "answer", kind: "answer", label: "Answer" };
const SKIP: RequestOption = { id: "deny", kind: "deny", label: "Don't answer" };

/** What the model hears of a denial that has no reason. */
export const NO_REASONS = { approval: "The user denied this action.", question: "The user chose not to answer." };

export interface Ask {
  request: Omit<FactOf<"request">, "type" | "id" | "thread">;
  /** The subagent that asks. */
  agentId?: string | null;
  respond(answer: CommandOf<"answer">): Fields;
}

/** Whether Claude Code, its plan mode or an `ask` rule in its settings wants a person to decide. */
export function needsPerson(permission: Permission): boolean {
  return (
    permission.requires_user_interaction === true ||
    permission.auto_mode_unchecked === true ||
    permission.classifier_approvable === false ||
    permission.decision_reason_type === "rule" ||
    permission.decision_reason_type === "mode" ||
    isRecord(permission.matched_ask_rule)
  );
}

/** `oldText` is the file that the call overwrites. */
export function approvalOf(permission: Permission, oldText: string | undefined): Ask {
  const { input, tool_use_id: item, agent_id: agentId } = permission;
  const standing = standingPermissions(permission);
  const always = {
    id: "always",
    kind: "allowAlways",
    label: `Always allow: ${standing.map(describe).join(", ")}`,
  } as const;
  const options = standing.length > 0 ? [ALLOW, always, DENY] : [ALLOW, DENY];
  return {
    request: {
      kind: "approval",
      item: item ?? undefined,
      ...wordingOf(permission, oldText),
      input,
      options,
      server: permission.mcp_server?.name ?? namesOf(permission.tool_name).server,
      needsPerson: needsPerson(permission) || undefined,
      defaultDeny: permission.default_to_no === true || undefined,
      nonBlocking: permission.non_blocking === true || undefined,
    },
    agentId,
    respond({ option, message, updatedInput = input }) {
      if (option.kind === "deny") return { behavior: "deny", message: message || NO_REASONS.approval };
      if (!isRecord(updatedInput)) throw new TurnwiseError("invalid_argument", "updatedInput must be an object.");
      return {
        behavior: "allow",
        updatedInput,
        ...(option.kind === "allowAlways" && { updatedPermissions: standing }),
      };
    },
  };
}

export function questionOf({ input, tool_name: name, tool_use_id: item, agent_id: agentId }: Permission): Ask {
  const questions = questionsOf(input);
  const title = questions[0]?.text ?? name;
  return {
    request: { kind: "question", item: item ?? undefined, title, questions, options: [ANSWER, SKIP] },
    agentId,
    respond({ option, message, answers = {} }) {
      if (option.kind === "deny") return { behavior: "deny", message: message || NO_REASONS.question };
      const given = questions.flatMap(({ id, text }) => (answers[id]?.length ? [[text, answers[id].join(", ")]] : []));
      return { behavior: "allow", updatedInput: { ...input, answers: Object.fromEntries(given) } };
    },
  };
}

/** An MCP server's own request. With no field to fill in, it asks only for consent, as to open a page. */
export function elicitationOf(request: Fields): Ask {
  const { mcp_server_name: server, message: title, url, requested_schema: form } = readElicitation(request);
  const questions = questionsOfForm(form, title);
  const detail = [`From the MCP server "${server}".`, url].filter(Boolean).join("\n");
  return {
    request:
      questions.length > 0
        ? { kind: "question", title, detail, server, questions, options: [ANSWER, SKIP] }
        : { kind: "approval", title, detail, server, options: [ALLOW, DENY] },
    respond({ option, answers = {} }) {
      if (option.kind === "deny") return { action: "decline" };
      return { action: "accept", ...(form && { content: contentOfForm(form, answers) }) };
    },
  };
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

function wordingOf(permission: Permission, oldText: string | undefined): { title: string; detail: string | undefined } {
  const { tool_name: name, input, title } = permission;
  const kind = kindOf(name);
  const reason = reasonOf(permission);
  if (kind === "command") {
    const detail = [title, reason ?? stringOf(input.description)].filter(Boolean).join("\n");
    return { title: stringOf(input.command) ?? name, detail: detail || undefined };
  }
  if (name === "ExitPlanMode") return { title: title || "Carry out this plan", detail: stringOf(input.plan) };
  const [change] = kind === "fileChange" ? proposedChanges(name, input, oldText) : [];
  const subject = change?.path ?? titleOf(input);
  const tool = permission.display_name ?? name;
  return { title: title || (subject ? `${tool} ${subject}` : tool), detail: change?.diff ?? reason };
}

function reasonOf({
  decision_reason: given,
  decision_reason_type: type,
  matched_ask_rule: matched,
}: Permission): string | undefined {
  const { tool_name: tool, rule_content: content } = fieldsOf(matched);
  const rule = tool ? ` ${labelOf(tool)}${content ? `(${labelOf(content)})` : ""}` : "";
  const byRule = matched || (type === "rule" && !given) ? `The settings' rule${rule} asks for approval.` : undefined;
  return [stripColours(stringOf(given) ?? ""), byRule].filter(Boolean).join("\n") || undefined;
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
