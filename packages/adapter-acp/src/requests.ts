import type { CreateElicitationResponse, RequestPermissionResponse } from "@agentclientprotocol/sdk/unstable";
import type { Question, RequestOption } from "@turnwise/core";
import { type CommandOf, contentOfForm, type FactOf, fieldsOf, questionsOfForm } from "@turnwise/core/adapter";
import { type OpenRequest, OpenRequests, type RpcId } from "@turnwise/core/kit";
import type { Call } from "./calls/call.ts";
import type { Calls } from "./calls/calls.ts";
import { diffsOf } from "./calls/file-change.ts";
import { textsOf } from "./content.ts";
import { ACP_ERROR, type Link } from "./link.ts";
import type { Thread } from "./thread.ts";
import type { Fields } from "./values.ts";
import type { Form, Permission } from "./wire.ts";

type Outcome = FactOf<"request.end">["outcome"];

interface Asked {
  thread: Thread;
  call: Call | undefined;
  /** A permission request has no form. */
  form?: Form;
}

const OPTION_KINDS = new Map<string, RequestOption["kind"]>([
  ["allow_once", "allow"],
  ["allow_always", "allowAlways"],
  ["reject_once", "deny"],
  ["reject_always", "denyAlways"],
]);
const QUESTION_OPTIONS: RequestOption[] = [
  { id: "accept", kind: "answer", label: "Answer" },
  { id: "decline", kind: "deny", label: "Decline" },
];
/** A form with nothing to fill in asks only for consent. */
const CONSENT_OPTIONS: RequestOption[] = [
  { id: "accept", kind: "allow", label: "Accept" },
  { id: "decline", kind: "deny", label: "Decline" },
];
/** A form whose one field has just these choices is an approval (Oh My Pi). */
const APPROVAL_OPTIONS: RequestOption[] = [
  { id: "Approve", kind: "allow", label: "Approve" },
  { id: "Deny", kind: "deny", label: "Deny" },
];

function questionsOf({ requestedSchema, message }: Form): Question[] {
  const properties = fieldsOf(requestedSchema.properties);
  return questionsOfForm(requestedSchema, message).map((question) => {
    // Codex's bridge has the question as a field's title, and the header as its description.
    const { id, header, text } = question;
    return header && fieldsOf(fieldsOf(properties[id])._meta).codex
      ? { ...question, text: header, header: text }
      : question;
  });
}

function outcomeOf({ fact, ask: { form } }: OpenRequest<Asked>, result: Fields): Outcome {
  const [value] = Object.values(fieldsOf(result.content));
  const chosen = !form ? fieldsOf(result.outcome).optionId : fact.options === APPROVAL_OPTIONS ? value : result.action;
  const kind = result.action === "decline" ? "deny" : fact.options.find(({ id }) => id === chosen)?.kind;
  if (kind === undefined) return "cancelled";
  return kind === "answer" ? "answered" : kind.startsWith("allow") ? "allowed" : "denied";
}

/** The agent's permission requests and forms, from when it asks until the host's answer has been written. */
export class Requests {
  readonly #link: Link;
  readonly #calls: Calls;
  readonly #requests: OpenRequests<Asked>;

  constructor(link: Link, calls: Calls) {
    this.#link = link;
    this.#calls = calls;
    this.#requests = new OpenRequests(link);
  }

  permission(rpcId: RpcId, session: Thread, params: Permission): void {
    const { subject } = params;
    const described =
      params.toolCall ?? subject?.toolCall ?? (subject?.toolCallId ? { toolCallId: subject.toolCallId } : undefined);
    const call = described && this.#calls.asked(session, described);
    const diffs = described ? diffsOf(described).map(({ diff }) => diff) : [];
    const title = params.title ?? described?.title ?? subject?.command ?? "Allow this call?";
    const reasons = textsOf(described?.content).filter((text) => text !== `$ ${title}`);
    this.#open(rpcId, session, call, {
      kind: "approval",
      title,
      detail: [params.description, ...reasons, ...diffs].filter(Boolean).join("\n") || undefined,
      input: described?.rawInput ?? (subject?.command ? { command: subject.command } : undefined),
      // An option of a kind that we don't know must not pass for consent.
      options: params.options.map(({ optionId, name, kind }) => ({
        id: optionId,
        kind: OPTION_KINDS.get(kind) ?? "deny",
        label: name ?? optionId,
      })),
    });
  }

  form(rpcId: RpcId, session: Thread, form: Form): void {
    const questions = questionsOf(form);
    const call = form.toolCallId ? this.#calls.asked(session, { toolCallId: form.toolCallId }) : undefined;
    const [title = "", ...rest] = form.message.split("\n");
    const text = { title, detail: rest.join("\n") || undefined };
    const approval =
      questions.length === 1 && questions[0]?.choices.map(({ label }) => label).join() === "Approve,Deny";
    const options = approval ? APPROVAL_OPTIONS : questions.length === 0 ? CONSENT_OPTIONS : QUESTION_OPTIONS;
    const asked =
      options === QUESTION_OPTIONS ? { kind: "question" as const, questions } : { kind: "approval" as const };
    this.#open(rpcId, session, call, { ...asked, ...text, options }, form);
  }

  answer({ request, option, answers = {} }: CommandOf<"answer">): void {
    this.#requests.answer(request, ({ wireId, fact, ask: { form } }) => {
      if (!form) this.#respond(wireId, { outcome: { outcome: "selected", optionId: option.id } });
      else if (fact.options === APPROVAL_OPTIONS) {
        const choice = Object.fromEntries(questionsOfForm(form.requestedSchema).map(({ id }) => [id, [option.id]]));
        this.#respond(wireId, { action: "accept", content: contentOfForm(form.requestedSchema, choice) });
      } else if (option.kind === "deny") this.#respond(wireId, { action: "decline" });
      else this.#respond(wireId, { action: "accept", content: contentOfForm(form.requestedSchema, answers) });
    });
  }

  /** The host wrote a response. An error counts as a cancellation. */
  answered(rpcId: RpcId, result: unknown): void {
    const request = this.#requests.get(rpcId);
    if (!request) return;
    const { call } = request.ask;
    const outcome = outcomeOf(request, fieldsOf(result));
    if (outcome === "denied" && call && request.fact.kind === "approval") call.denied = true;
    if (call && (outcome === "denied" || outcome === "cancelled")) this.#calls.refused(call);
    this.#requests.end(rpcId, outcome);
  }

  /** The agent no longer wants an answer. It still gets one, as JSON-RPC has it. */
  withdrawn(rpcId: RpcId): void {
    if (this.#requests.get(rpcId)?.answered === false)
      this.#link.refuse(rpcId, ACP_ERROR.cancelled, "Request cancelled");
    this.#requests.end(rpcId, "cancelled");
  }

  /** Answers the requests of the threads that `over` picks as cancelled. */
  cancel(over: (thread: Thread) => boolean): void {
    for (const { wireId, fact, ask, answered } of this.#requests.all()) {
      if (answered || !over(ask.thread)) continue;
      const result = ask.form ? ({ action: "cancel" } as const) : ({ outcome: { outcome: "cancelled" } } as const);
      this.#requests.answer(fact.id, () => this.#respond(wireId, result));
    }
  }

  #open(
    rpcId: RpcId,
    session: Thread,
    call: Call | undefined,
    content: Omit<FactOf<"request">, "type" | "id">,
    form?: Form,
  ): void {
    const thread = call?.thread ?? session;
    const fact = { id: this.#link.newId(), thread: thread.name, item: call?.item?.id, ...content };
    thread.endMessage();
    if (call && !call.item) {
      call.onItem = ({ id }) => {
        if (this.#requests.get(rpcId)?.fact.id === fact.id) this.#link.report({ type: "request", ...fact, item: id });
      };
    }
    this.#requests.open(rpcId, fact, { thread, call, form });
  }

  #respond(rpcId: RpcId, result: RequestPermissionResponse | CreateElicitationResponse): void {
    this.#link.respond(rpcId, result);
  }
}
