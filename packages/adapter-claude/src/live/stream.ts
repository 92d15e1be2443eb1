import { TurnwiseError } from "@turnwise/core";
import { fieldsOf, isRecord, stringOf } from "@turnwise/core/adapter";
import type { Streamed, TextKind } from "../conversation/conversation.ts";
import { type Fields, labelOf, type Report } from "../values.ts";
import { readUsage, type WireUsage } from "../wire.ts";
import type { RootSpending } from "./spending.ts";

interface OpenBlock {
  id: string;
  index: unknown;
  kind: TextKind;
  /** Its text so far, for as long as it has no item: while it is blank, or may turn out to be a progress note. */
  held: string | undefined;
}

/** The root's text as the model streams it. Each block comes again whole, in an `assistant` line that ends it. */
export class Stream {
  readonly #report: Report;
  readonly #spending: RootSpending;
  #message: string | undefined;
  #model: string | undefined;
  #usage: WireUsage | undefined;
  /** The message's thinking blocks may be notes for the user, which only the whole block tells. */
  #narrates = false;
  #open: OpenBlock[] = [];

  constructor(report: Report, spending: RootSpending) {
    this.#report = report;
    this.#spending = spending;
  }

  event({ event, thinking_display: display }: Fields): void {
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
        const { id, model, usage } = fieldsOf(event.message);
        this.#model = stringOf(model);
        this.#narrates = display === "updates";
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
    for (const { id, kind, held } of this.#open) {
      if (held === undefined) this.#report({ type: "item.end", id, status: "interrupted" });
      else if (held.trim()) this.#report({ type: "item", kind, id, text: held, status: "interrupted" });
    }
    this.#open = [];
  }

  add(index: unknown, kind: TextKind, delta: string): void {
    if (delta === "" || this.#message === undefined) return;
    let block = this.#open[this.#open.length - 1];
    if (!block || block.index !== index) {
      block = { id: `${this.#message}:${labelOf(index)}`, index, kind, held: "" };
      this.#open.push(block);
    }
    if (block.held === undefined) this.#report({ type: "text", id: block.id, kind: block.kind, delta });
    else if ((kind === "reasoning" && this.#narrates) || delta.trim() === "") block.held += delta;
    else {
      this.#report({ type: "text", id: block.id, kind: block.kind, delta: block.held + delta });
      block.held = undefined;
    }
  }

  #piece(index: unknown, { text, thinking }: Fields): void {
    if (typeof text === "string") this.add(index, "assistant", text);
    else if (typeof thinking === "string") this.add(index, "reasoning", thinking);
  }

  #account(final: WireUsage): void {
    const first = this.#usage;
    const usage = {
      input_tokens: final.input_tokens || first?.input_tokens,
      cache_read_input_tokens: final.cache_read_input_tokens || first?.cache_read_input_tokens,
      cache_creation_input_tokens: final.cache_creation_input_tokens || first?.cache_creation_input_tokens,
      output_tokens: final.output_tokens ?? first?.output_tokens,
      output_tokens_details: final.output_tokens_details,
      iterations: final.iterations,
    };
    this.#usage = undefined;
    if (this.#message !== undefined) this.#spending.message(this.#message, usage, this.#model);
  }
}
