import { fieldsOf, numberOf, stringOf } from "@turnwise/core/adapter";
import { type Conversation, SYNTHETIC } from "../conversation/conversation.ts";
import { isInterruption } from "../conversation/outcome.ts";
import { localOutputOf, slashCommandOf, summaryOf } from "../conversation/user-text.ts";
import { type Fields, textOf } from "../values.ts";
import type { Message } from "../wire.ts";
import type { RootSpending } from "./spending.ts";
import type { Stream } from "./stream.ts";
import type { Turns } from "./turns.ts";

/** The root thread's own messages on stdout, and its compactions. */
export class Root {
  readonly #conversation: Conversation;
  readonly #turns: Turns;
  readonly #stream: Stream;
  readonly #spending: RootSpending;
  /** The compaction that has begun, and the one whose summary is the next message. */
  #compacting: string | undefined;
  #compacted: string | undefined;
  /** The rows of this turn, so that a repeated one is known although its item goes by the id of a streamed block. */
  readonly #rows = new Set<string>();

  constructor(conversation: Conversation, turns: Turns, stream: Stream, spending: RootSpending) {
    this.#conversation = conversation;
    this.#turns = turns;
    this.#stream = stream;
    this.#spending = spending;
  }

  assistant(row: Message): void {
    if (this.#turns.aside) return;
    if (row.uuid && this.#rows.size === this.#rows.add(row.uuid).size) return;
    this.#turns.ensure();
    this.#compacted = undefined;
    const { id, model, usage } = row.message;
    this.#turns.outcome(this.#conversation.assistant(row, {}, this.#stream.claim));
    if (model && model !== SYNTHETIC) this.#turns.model(model);
    if (id && usage && !this.#stream.carries(id)) this.#spending.message(id, usage, model ?? undefined);
  }

  /** A `user` line that holds no tool result. */
  user(row: Message): void {
    const { content } = row.message;
    const text = textOf(content);
    const output = localOutputOf(text);
    if (row.origin && text.startsWith("<task-notification>")) this.#turns.read();
    else if (output !== undefined) {
      // A control request such as `set_model` prints a line too, outside every turn.
      const shown = output && this.#turns.running && !this.#turns.aside && this.#compacted === undefined;
      if (shown) this.#conversation.notice(this.#conversation.idOf(row), {}, "info", output);
    } else if (row.isSynthetic || row.origin) this.#synthetic(text);
    else if (row.isReplay && !isInterruption(text)) {
      this.#turns.echoed(this.#conversation.idOf(row), slashCommandOf(text) ?? content);
    }
  }

  status(line: Fields): void {
    const { report } = this.#conversation;
    if (line.status === "compacting" && this.#compacting === undefined) {
      this.#compacting = this.#conversation.idOf(line);
      report({ type: "item", kind: "compaction", id: this.#compacting });
    }
    if (line.compact_result !== "failed" || this.#compacting === undefined) return;
    const message = stringOf(line.compact_error) ?? "The compaction failed.";
    report({ type: "item.end", id: this.#compacting, status: "failed", error: message });
    if (this.#turns.aside) this.#turns.outcome({ code: "agent_error", message });
    this.#compacting = undefined;
  }

  boundary(line: Fields): void {
    this.#compacted = this.#compacting ?? this.#conversation.idOf(line);
    this.#compacting = undefined;
    this.#spending.compaction = this.#compacted;
    this.#spending.context = numberOf(fieldsOf(line.compact_metadata).post_tokens);
    this.#conversation.compaction(this.#compacted, line, {});
  }

  /** The turn is over. */
  close(): void {
    this.#stream.abandon();
    if (this.#compacting) this.#conversation.report({ type: "item.end", id: this.#compacting, status: "interrupted" });
    this.#compacting = undefined;
    this.#compacted = undefined;
    this.#rows.clear();
    this.#conversation.endTurn();
  }

  #synthetic(text: string): void {
    if (this.#compacted === undefined || !text.startsWith("This session is being continued")) return;
    this.#conversation.report({ type: "item", kind: "compaction", id: this.#compacted, summary: summaryOf(text) });
  }
}
