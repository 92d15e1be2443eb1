import type { RequestOption } from "@turnwise/core";
import { type CommandOf, type FactOf, fieldsOf } from "@turnwise/core/adapter";
import { OpenRequests, type RpcId } from "@turnwise/core/kit";
import type { Call } from "../calls/call.ts";
import type { Calls } from "../calls/calls.ts";
import type { AcpAsk } from "../extensions/extension.ts";
import { ACP_ERROR, type Link } from "../link.ts";
import type { Thread } from "../thread.ts";

const OUTCOMES: Record<RequestOption["kind"], FactOf<"request.end">["outcome"]> = {
  allow: "allowed",
  allowAlways: "allowed",
  deny: "denied",
  denyAlways: "denied",
  answer: "answered",
};

/** The agent's approvals and questions, from when it asks until the host's answer has been written. */
export class Requests {
  readonly #link: Link;
  readonly #calls: Calls;
  readonly #requests: OpenRequests<{ form: AcpAsk; thread: Thread; call: Call | undefined }>;

  constructor(link: Link, calls: Calls) {
    this.#link = link;
    this.#calls = calls;
    this.#requests = new OpenRequests(link);
  }

  open(rpcId: RpcId, session: Thread, form: AcpAsk): void {
    const { title, detail, input, questions } = form;
    const call = form.call ? this.#calls.asked(session, form.call) : questions && this.#calls.onlyTool(session);
    const thread = call?.thread ?? session;
    // After "always", the agent would run later calls without showing them to the policy.
    const once = this.#link.context.policy ? form.options.filter(({ kind }) => kind !== "allowAlways") : [];
    const options = once.some(({ kind }) => kind === "allow") ? once : form.options;
    const kind = questions ? ("question" as const) : ("approval" as const);
    const place = { thread: thread.name, item: call?.item?.id };
    const fact = { id: this.#link.newId(), ...place, kind, title, detail, input, options, questions };
    thread.endMessage();
    if (call && !call.item) {
      // The call may outlive the request, so this holds only its id.
      const requestId = fact.id;
      call.onItem = ({ id }) => {
        const open = this.#requests.get(rpcId)?.fact;
        if (open?.id === requestId) this.#link.report({ ...open, item: id });
      };
    }
    this.#requests.open(rpcId, fact, { form, thread, call });
  }

  answer({ request, option, answers, message }: CommandOf<"answer">): void {
    this.#requests.answer(request, ({ wireId, ask }) =>
      this.#link.respond(wireId, ask.form.write({ optionId: option.id, answers, message })),
    );
  }

  /** The host wrote a response. An error counts as a cancellation. */
  answered(rpcId: RpcId, result: unknown): void {
    const request = this.#requests.get(rpcId);
    if (!request) return;
    const { form, call } = request.ask;
    const { optionId, answers, message } = form.read(fieldsOf(result));
    const option = form.options.find(({ id }) => id === optionId);
    const outcome = option ? OUTCOMES[option.kind] : "cancelled";
    if (outcome === "denied" && call && !form.questions) call.denied = true;
    if (call && (outcome === "denied" || outcome === "cancelled")) this.#calls.refused(call);
    this.#requests.end(rpcId, outcome, { answers: outcome === "answered" ? answers : undefined, message });
  }

  /** The agent no longer wants an answer. It still gets one, as JSON-RPC has it. */
  withdrawn(rpcId: RpcId): void {
    const unanswered = this.#requests.get(rpcId)?.answered === false;
    if (unanswered) this.#link.refuse(rpcId, ACP_ERROR.cancelled, "Request cancelled");
    this.#requests.end(rpcId, "cancelled");
  }

  /** Answers the requests of the threads that `over` picks as cancelled. */
  cancel(over: (thread: Thread) => boolean): void {
    for (const { wireId, fact, ask, answered } of this.#requests.all()) {
      if (answered || !over(ask.thread)) continue;
      this.#requests.answer(fact.id, () => this.#link.respond(wireId, ask.form.cancelled));
    }
  }
}
