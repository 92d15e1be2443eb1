/** What Codex asks the host: how each request is shown, and how it is answered. */
import type { FileChange, ItemOf, Question, RequestOption } from "@turnwise/core";
import {
  type CommandOf,
  contentOfForm,
  type FactOf,
  fieldsOf,
  isRecord,
  listOf,
  questionsOfForm,
  wire,
} from "@turnwise/core/adapter";
import * as z from "zod";
import { itemId, jsonOf, wordOf } from "./report.ts";
import type { Params } from "./rpc.ts";
import { unwrap } from "./shell.ts";
import type { Thread } from "./thread.ts";

const text = z.string();
const maybeText = text.nullish();
const anything = z.unknown().optional();
const aboutItem = { turnId: text, itemId: text, reason: maybeText };

const readCommandApproval = wire(
  z.object({
    ...aboutItem,
    kind: maybeText,
    approvalId: maybeText,
    command: maybeText,
    cwd: maybeText,
    networkApprovalContext: z.object({ host: text }).nullish(),
    additionalPermissions: anything,
    availableDecisions: z.array(z.unknown()).nullish(),
  }),
);
const readChangeApproval = wire(z.object({ ...aboutItem, grantRoot: maybeText }));
const readPermissions = wire(z.object({ ...aboutItem, permissions: z.record(text, z.unknown()) }));
const readQuestions = wire(
  z.object({
    ...aboutItem,
    isBlocking: z.boolean().nullish(),
    questions: z.array(
      z.object({
        id: text,
        header: maybeText,
        question: text,
        isOther: z.boolean().optional(),
        isSecret: z.boolean().optional(),
        options: z.array(z.object({ label: text, description: maybeText })).nullish(),
      }),
    ),
  }),
);
const readElicitation = wire(
  z.object({ serverName: text, mode: text, message: text, url: maybeText, requestedSchema: anything, _meta: anything }),
);

/** One way to settle a request, with the result that Codex gets for it. */
interface Choice extends RequestOption {
  result: Params | ((answers: NonNullable<CommandOf<"answer">["answers"]>) => Params);
}

export interface Ask {
  fields: Pick<
    FactOf<"request">,
    "kind" | "title" | "detail" | "input" | "questions" | "server" | "needsPerson" | "nonBlocking"
  >;
  choices: Choice[];
  /** The item that it is about, which Codex may not have started. */
  item?: string | undefined;
  /** It asks for nothing but the call itself, so a policy's verdict on that call answers it, with the first choice. */
  plain?: boolean;
  /** The call has no item on the wire, so the request stands for it. */
  tool?: { name: string; input: unknown };
}

/** What is known beside a request. */
interface Surroundings {
  thread: Thread | undefined;
  changesOf(item: string): FileChange[];
  /** A command may ask in order to leave the sandbox, which its request doesn't always say. */
  mayEscalate: boolean;
}

/** The item that a request names. */
export function itemOf({ turnId, itemId: own }: Params, thread: Thread | undefined): string | undefined {
  return thread?.itemId(wordOf(turnId), wordOf(own));
}

function choice(id: string, kind: Choice["kind"], label: string, result: Choice["result"]): Choice {
  return { id, kind, label, result };
}

/** The rule that a decision saves, if it saves one. */
function ruleOf(decision: unknown): { kind: Choice["kind"]; label: string } | undefined {
  if (!isRecord(decision)) return undefined;
  const { acceptWithExecpolicyAmendment: exec, applyNetworkPolicyAmendment: network } = decision;
  if (isRecord(exec) && Array.isArray(exec.execpolicy_amendment)) {
    return {
      kind: "allowAlways",
      label: `Always allow commands that begin ${exec.execpolicy_amendment.map(wordOf).join(" ")}`,
    };
  }
  if (!isRecord(network) || !isRecord(network.network_policy_amendment)) return undefined;
  const { host, action } = network.network_policy_amendment;
  if (action === "allow") return { kind: "allowAlways", label: `Always allow ${wordOf(host)}` };
  return { kind: "denyAlways", label: `Always deny ${wordOf(host)}` };
}

/** The mildest of each kind comes first. `decline` works whether or not Codex offers it. */
function decisions(offered: unknown[] = ["accept", "acceptForSession", "cancel"]): Choice[] {
  const plain = (decision: string, kind: Choice["kind"], label: string): Choice[] =>
    decision === "decline" || offered.includes(decision) ? [choice(decision, kind, label, { decision })] : [];
  const rules = offered.flatMap((decision, index) => {
    const rule = ruleOf(decision);
    return rule ? [choice(`rule-${index}`, rule.kind, rule.label, { decision })] : [];
  });
  return [
    ...plain("accept", "allow", "Allow"),
    ...plain("acceptForSession", "allowAlways", "Allow for this session"),
    ...rules,
    ...plain("decline", "deny", "Deny"),
    ...plain("cancel", "deny", "Deny and stop the turn"),
  ];
}

function commandApproval(params: Params, { thread, mayEscalate }: Surroundings): Ask {
  const request = readCommandApproval(params);
  const command = request.command ? unwrap(request.command) : undefined;
  const host = request.networkApprovalContext?.host;
  const kind = request.kind === "command" ? undefined : request.kind;
  const given = { command, cwd: request.cwd, host, permissions: request.additionalPermissions, kind };
  const input = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined && value !== null));
  const needsPerson = kind === "humanCommand" || undefined;
  const title = host ? `Connect to ${host}` : (command ?? "Run a command");
  return {
    fields: { kind: "approval", title, detail: request.reason ?? undefined, input, needsPerson },
    choices: decisions(request.availableDecisions ?? undefined),
    // This id marks a step of a command that runs already, such as input for it. Denying that declines no command.
    item: request.approvalId ? undefined : itemOf(params, thread),
    plain: !(mayEscalate || request.reason || kind || host || request.additionalPermissions),
  };
}

function changeApproval(params: Params, { thread, changesOf }: Surroundings): Ask {
  const request = readChangeApproval(params);
  const item = itemOf(params, thread);
  const changes = item === undefined ? [] : changesOf(item);
  const paths = changes.flatMap(({ path, movedTo }) => (movedTo ? [path, movedTo] : [path]));
  const grant = request.grantRoot && `This also allows writes under ${request.grantRoot}.`;
  const detail = [request.reason, grant, ...changes.map(({ diff }) => diff)].filter(Boolean).join("\n");
  const title = `Change ${paths.join(", ") || "files"}`;
  return {
    fields: { kind: "approval", title, detail: detail || undefined, input: { paths } },
    choices: decisions(),
    plain: !request.grantRoot,
    item,
  };
}

function permissionsApproval(params: Params): Ask {
  const request = readPermissions(params);
  const permissions = Object.fromEntries(Object.entries(request.permissions).filter(([, value]) => value !== null));
  const title = `Grant ${Object.keys(permissions).join(" and ")} permissions`;
  return {
    fields: { kind: "approval", title, detail: request.reason ?? undefined, input: permissions },
    choices: [
      choice("turn", "allow", "Allow for this turn", { permissions, scope: "turn" }),
      choice("session", "allowAlways", "Allow for this session", { permissions, scope: "session" }),
      choice("decline", "deny", "Deny", { permissions: {}, scope: "turn" }),
    ],
    item: itemId(request.turnId, request.itemId),
    tool: { name: "request_permissions", input: permissions },
  };
}

function userInput(params: Params): Ask {
  const request = readQuestions(params);
  const questions = request.questions.map(({ id, header, question, isOther, isSecret, options }) => ({
    id,
    text: question,
    header: header || undefined,
    choices: (options ?? []).map(({ label, description }) => ({ label, description: description || undefined })),
    multiple: false,
    freeText: isOther === true || !options?.length,
    secret: isSecret || undefined,
  }));
  const submit = (given: Record<string, string[]>): Params => ({
    answers: Object.fromEntries(Object.entries(given).map(([id, answers]) => [id, { answers }])),
  });
  const nonBlocking = request.isBlocking === false || undefined;
  return {
    fields: { kind: "question", title: questions[0]?.text ?? "A question", questions, nonBlocking },
    choices: [choice("answer", "answer", "Answer", submit), choice("skip", "deny", "Skip", { answers: {} })],
    item: itemId(request.turnId, request.itemId),
    tool: { name: "request_user_input", input: { questions: request.questions } },
  };
}

/** The approval of an MCP call comes as a form with no fields, which names the tool and not the item. */
function elicitation(params: Params, { thread }: Surroundings): Ask {
  const { serverName, mode, message: title, url, requestedSchema: form, _meta } = readElicitation(params);
  const meta = fieldsOf(_meta);
  const decline = choice("decline", "deny", "Deny", { action: "decline" });
  const questions = mode === "url" ? [] : questionsOfForm(form, title);
  if (questions.length > 0) {
    const submit = choice("answer", "answer", "Answer", (answers) => {
      return { action: "accept", content: contentOfForm(form, answers) };
    });
    const detail = `Asked by the MCP server ${serverName}.`;
    return { fields: { kind: "question", title, detail, questions, server: serverName }, choices: [submit, decline] };
  }
  const accept = mode === "url" ? { action: "accept" } : { action: "accept", content: {} };
  const remember = (persist: string, label: string): Choice[] =>
    [meta.persist].flat().includes(persist)
      ? [choice(persist, "allowAlways", label, { ...accept, _meta: { persist } })]
      : [];
  const calls = [...(meta.codex_approval_kind === "mcp_tool_call" ? (thread?.open ?? []) : [])].filter(
    ([, { call }]) => call?.server === serverName && (meta.tool_name ?? call.tool) === call.tool,
  );
  return {
    fields: {
      kind: "approval",
      title,
      detail: url ?? undefined,
      input: meta.tool_params ?? undefined,
      server: serverName,
    },
    choices: [
      choice("accept", "allow", "Allow", accept),
      ...remember("session", "Allow for this session"),
      ...remember("always", "Always allow"),
      decline,
    ],
    // Of two like calls, naming the wrong one would mark it as declined.
    item: calls.length === 1 ? calls[0]?.[0] : undefined,
    plain: mode !== "url",
  };
}

export const ASKS = new Map<string, (params: Params, surroundings: Surroundings) => Ask>([
  ["item/commandExecution/requestApproval", commandApproval],
  ["item/fileChange/requestApproval", changeApproval],
  ["item/permissions/requestApproval", permissionsApproval],
  ["item/tool/requestUserInput", userInput],
  ["mcpServer/elicitation/request", elicitation],
]);

/** What a result that the host wrote amounts to. */
export function outcomeOf(ask: Ask, result: unknown): FactOf<"request.end">["outcome"] {
  if (!isRecord(result) || result.action === "cancel") return "cancelled";
  const { decision, action, answers, permissions } = result;
  const given = answers ?? permissions;
  const refused = decision === "decline" || decision === "cancel" || action === "decline";
  if (refused || ruleOf(decision)?.kind === "denyAlways") return "denied";
  if (isRecord(given) && Object.keys(given).length === 0) return "denied";
  return ask.fields.kind === "question" ? "answered" : "allowed";
}

export type Asked = Pick<Question, "id" | "text" | "secret">;

/** What a call of `request_user_input` asked and was answered, as its item holds it. Secrets stay out. */
export function askedAndAnswered(
  questions: readonly Asked[],
  result: unknown,
): Pick<ItemOf<"tool">, "questions" | "output"> {
  const given = fieldsOf(fieldsOf(result).answers);
  const shown = questions.map(({ id, text, secret }) => {
    const answers = secret ? [] : listOf(fieldsOf(given[id]).answers).map(wordOf);
    return answers.length > 0 ? { text, answers } : { text };
  });
  const hidden = Object.keys(given).length === 0 || questions.some(({ secret }) => secret);
  return { questions: shown, output: hidden ? undefined : jsonOf(result) };
}
