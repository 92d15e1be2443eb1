import {
  type CommandOf,
  type DecoderContext,
  fieldsOf,
  isRecord,
  type Response,
  stringOf,
} from "@turnwise/core/adapter";
import { OpenRequests } from "@turnwise/core/kit";
import type { Conversation } from "../conversation/conversation.ts";
import type { EndStatus } from "../conversation/outcome.ts";
import { type Fields, labelOf } from "../values.ts";
import { type Permission, readPermission } from "../wire.ts";
import { APP_SERVER, AppTools } from "./app-tools.ts";
import { type Ask, approvalOf, elicitationOf, NO_REASONS, questionOf } from "./asks.ts";
import { controlError, controlSuccess, type RequestId } from "./lines.ts";
import { PolicyChecks } from "./policy-checks.ts";
import type { Queries } from "./queries.ts";

/** The agent's control requests, each of which waits for the host. */
export class Requests {
  readonly #context: DecoderContext;
  readonly #conversation: Conversation;
  readonly #queries: Queries;
  readonly #tools: AppTools;
  readonly #checks: PolicyChecks;
  readonly #open: OpenRequests<Ask>;
  /** Approvals that open once the file that they overwrite is read, each with its call. */
  readonly #reading = new Map<RequestId, string | null | undefined>();
  /** Until the agent asks something, a call's end has nothing to look for. */
  #asked = false;

  constructor(context: DecoderContext, conversation: Conversation, queries: Queries) {
    this.#context = context;
    this.#conversation = conversation;
    this.#queries = queries;
    this.#tools = new AppTools(context);
    this.#checks = new PolicyChecks(context, conversation, queries);
    this.#open = new OpenRequests(context);
  }

  /** The agent asks something. It waits for an answer, so what can't be put to the app gets an error. */
  asked(wireId: RequestId, request: unknown): void {
    const fields = fieldsOf(request);
    const subtype = labelOf(fields.subtype);
    let understood = false;
    this.#asked = true;
    try {
      understood = this.#route(wireId, fields);
    } finally {
      if (!understood) this.#context.write(controlError(wireId, `The host can't answer this ${subtype}.`));
    }
    if (understood) return;
    this.#context.report({
      type: "diagnostic",
      code: "unknown_message",
      message: `unknown control request: ${subtype}`,
    });
  }

  answer(answer: CommandOf<"answer">): void {
    this.#open.answer(answer.request, ({ wireId, ask }) =>
      this.#context.write(controlSuccess(wireId, ask.respond(answer))),
    );
  }

  respond(response: Response): void {
    if (response.type === "tool.result") this.#tools.respond(response);
    else this.#checks.respond(response);
  }

  /** The host answered. `answer` has no fields for an error. */
  answered(wireId: RequestId, answer: Fields): void {
    this.#checks.answered(wireId, answer);
    const request = this.#open.get(wireId)?.fact;
    if (!request) return;
    if (answer.behavior !== "allow" && answer.action !== "accept") {
      const message = stringOf(answer.message);
      this.#open.end(wireId, "denied", {
        message: Object.values(NO_REASONS).includes(message ?? "") ? undefined : message,
      });
      return;
    }
    if (isRecord(answer.updatedInput)) this.#conversation.calls.revise(request.item, answer.updatedInput, true);
    this.#open.end(wireId, request.kind === "question" ? "answered" : "allowed");
  }

  withdrawn(id: RequestId): void {
    this.#reading.delete(id);
    this.#tools.withdraw(({ wireId }) => wireId === id);
    this.#checks.withdraw(({ wireId }) => wireId === id);
    this.#open.end(id, "cancelled");
  }

  /** A call has its result, so nothing that it asked is awaited any more. */
  callEnded(call: string, status: EndStatus): void {
    if (!this.#asked) return;
    const isOfCall = ({ item }: { item?: string }): boolean => item === call;
    this.#tools.withdraw(isOfCall);
    this.#checks.withdraw(isOfCall);
    this.#checks.callEnded(call);
    for (const [wireId, item] of this.#reading) if (item === call) this.#reading.delete(wireId);
    const outcome = status === "declined" ? "denied" : status === "interrupted" ? "cancelled" : "allowed";
    for (const { wireId, fact } of this.#open.all()) if (isOfCall(fact)) this.#open.end(wireId, outcome);
  }

  #route(wireId: RequestId, request: Fields): boolean {
    switch (request.subtype) {
      case "can_use_tool":
        this.#permission(wireId, readPermission(request));
        return true;
      case "elicitation":
        this.#ask(wireId, elicitationOf(request));
        return true;
      case "hook_callback":
        this.#checks.hook(wireId, request);
        return true;
      case "mcp_message":
        this.#tools.message(wireId, request);
        return true;
      default:
        return false;
    }
  }

  #permission(wireId: RequestId, permission: Permission): void {
    const { tool_name: tool, tool_use_id: item, input, mcp_server: server } = permission;
    const { calls } = this.#conversation;
    if (this.#checks.permission(wireId, permission)) return;
    if (tool === "AskUserQuestion") this.#ask(wireId, questionOf(permission));
    else if (server?.name === APP_SERVER && server.source === "sdk" && !calls.judged) {
      this.#context.write(controlSuccess(wireId, { behavior: "allow", updatedInput: input }));
    } else {
      this.#reading.set(wireId, item);
      this.#queries.overwritten(wireId, tool, input, (oldText) => {
        if (!this.#reading.delete(wireId)) return;
        if (item && oldText !== undefined) calls.note(item, { oldText });
        calls.revise(item, input);
        this.#ask(wireId, approvalOf(permission, oldText));
      });
    }
  }

  #ask(wireId: RequestId, ask: Ask): void {
    const thread = this.#conversation.subagents.byAgentId(ask.agentId)?.id;
    this.#open.open(wireId, { id: String(wireId), thread, ...ask.request }, ask);
  }
}
