import { TurnwiseError } from "@turnwise/core";
import { type CommandOf, type DecoderContext, fieldsOf, isRecord } from "@turnwise/core/adapter";
import type { Conversation } from "../conversation/conversation.ts";
import type { EndStatus } from "../conversation/outcome.ts";
import { type Fields, labelOf } from "../values.ts";
import { type Ask, askOf } from "./asks.ts";
import { controlError, controlSuccess, type RequestId } from "./lines.ts";

/** The agent's control requests that wait for the host. */
export class Requests {
  readonly #context: DecoderContext;
  readonly #conversation: Conversation;
  readonly #pending = new Map<string, { wireId: RequestId; ask: Ask }>();

  constructor(context: DecoderContext, conversation: Conversation) {
    this.#context = context;
    this.#conversation = conversation;
  }

  /** The agent asks something. It waits for an answer, so what can't be put to the app gets an error. */
  asked(wireId: RequestId, request: unknown): void {
    const fields = fieldsOf(request);
    let ask: Ask | undefined;
    try {
      ask = askOf(fields);
    } finally {
      if (!ask) this.#context.write(controlError(wireId, `The host can't answer this ${labelOf(fields.subtype)}.`));
    }
    if (!ask) {
      const message = `unknown control request: ${labelOf(fields.subtype)}`;
      this.#context.report({ type: "diagnostic", code: "unknown_message", message });
      return;
    }
    const id = String(wireId);
    const thread = this.#conversation.subagents.byAgentId(ask.agentId)?.id;
    this.#pending.set(id, { wireId, ask });
    this.#context.report({ type: "request", id, thread, ...ask.request });
  }

  answer(answer: CommandOf<"answer">): void {
    const pending = this.#pending.get(answer.request);
    if (!pending) throw new TurnwiseError("not_found", "Claude Code no longer waits for this answer.");
    this.#context.write(controlSuccess(pending.wireId, pending.ask.respond(answer)));
  }

  /** The host answered. `answer` is `undefined` for an error. */
  answered(wireId: RequestId, answer: Fields | null | undefined): void {
    const request = this.#pending.get(String(wireId))?.ask.request;
    if (!request) return;
    if (answer?.behavior !== "allow" && answer?.action !== "accept") {
      this.#close(wireId, "denied");
      return;
    }
    if (isRecord(answer.updatedInput)) this.#conversation.calls.revise(request.item, answer.updatedInput);
    this.#close(wireId, request.kind === "question" ? "answered" : "allowed");
  }

  withdrawn(wireId: RequestId): void {
    this.#close(wireId, "cancelled");
  }

  /** A call has its result, so someone else has answered its request. */
  callEnded(call: string, status: EndStatus): void {
    for (const { wireId, ask } of this.#pending.values()) {
      if (ask.request.item !== call) continue;
      this.#close(wireId, status === "declined" ? "denied" : status === "interrupted" ? "cancelled" : "allowed");
    }
  }

  #close(wireId: RequestId, outcome: "allowed" | "denied" | "answered" | "cancelled"): void {
    const id = String(wireId);
    if (this.#pending.delete(id)) this.#context.report({ type: "request.end", id, outcome });
  }
}
