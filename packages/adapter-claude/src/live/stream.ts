import { TurnwiseError, type Usage } from "@turnwise/core";
import { fieldsOf, isRecord, stringOf } from "@turnwise/core/adapter";
import type { Streamed, TextKind } from "../conversation/conversation.ts";
import { usageOf } from "../conversation/usage.ts";
import { type Fields, labelOf, type Report } from "../values.ts";
import { readUsage, type WireUsage } from "../wire.ts";

interface OpenBlock {
  id: string;
  index: unknown;
  kind: TextKind;
}

/** The root's text as the model streams it. Each block comes again whole, in an `assistant` line that ends it. */
export class Stream {
  /** What the last finished model call spent, which is also how full the context is. */
  lastUsage: Usage | undefined;
  readonly #report: Report;
  #message: string | undefined;
  #usage: WireUsage | undefined;
  #open: OpenBlock[] = [];

  constructor(report: Report) {
    this.#report = report;
  }

  event(event: unknown): void {
    if (!isRecord(event)) throw new TurnwiseError("malformed_message", "a stream_event has no event");
    switch (event.type) {
      case "content_block_delta":
        this.#piece(event.index, fieldsOf(event.delta));
        break;
      case "content_block_start":
        this.#piece(event.index, fieldsOf(event.content_block));
        break;
      case "message_start": {
        this.abandon();
        const { id, usage } = fieldsOf(event.message);
        this.#message = stringOf(id);
        this.#usage = usage ? readUsage(usage) : undefined;
        break;
      }
      case "message_delta":
        if (event.usage) this.#account(readUsage(event.usage));
    }
  }

  /** Whether this message is being streamed, so that its usage is still to come. */
  carries(message: string | null | undefined): boolean {
    return message === this.#message && this.#usage !== undefined;
  }

  readonly claim: Streamed = (message, kind) => {
    const index = message === this.#message ? this.#open.findIndex((block) => block.kind === kind) : -1;
    return index < 0 ? undefined : this.#open.splice(index, 1)[0]?.id;
  };

  /** Ends the blocks that never came whole, because the connection to the model broke. */
  abandon(): void {
    if (this.#usage) this.#account({});
    if (this.#open.length === 0) return;
    for (const { id } of this.#open) this.#report({ type: "item.end", id, status: "interrupted" });
    this.#open = [];
  }

  add(index: unknown, kind: TextKind, delta: string): void {
    if (delta === "" || this.#message === undefined) return;
    let block = this.#open[this.#open.length - 1];
    if (!block || block.index !== index) {
      block = { id: `${this.#message}:${labelOf(index)}`, index, kind };
      this.#open.push(block);
    }
    this.#report({ type: "text", id: block.id, kind: block.kind, delta });
  }

  #piece(index: unknown, { text, thinking }: Fields): void {
    if (typeof text === "string") this.add(index, "assistant", text);
    else if (typeof thinking === "string") this.add(index, "reasoning", thinking);
  }

  #account(final: WireUsage): void {
    const first = this.#usage;
    const usage = usageOf({
      input_tokens: final.input_tokens || first?.input_tokens,
      cache_read_input_tokens: final.cache_read_input_tokens || first?.cache_read_input_tokens,
      cache_creation_input_tokens: final.cache_creation_input_tokens || first?.cache_creation_input_tokens,
      output_tokens: final.output_tokens ?? first?.output_tokens,
      output_tokens_details: final.output_tokens_details,
    });
    this.#usage = undefined;
    if (!usage || this.#message === undefined) return;
    this.lastUsage = usage;
    this.#report({ type: "usage", id: this.#message, usage });
  }
}
