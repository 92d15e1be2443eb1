/** The updates that are one item each and need nothing else: plans, notices and compactions. */
import type { PlanStep } from "@turnwise/core";
import type { EndStatus } from "./calls/call.ts";
import { textOfBlock } from "./content.ts";
import type { Link } from "./link.ts";
import type { Thread } from "./thread.ts";
import { readCompaction, readNotice, readPlan } from "./wire.ts";

const COMPACTION_ENDS = new Map<unknown, EndStatus>([
  ["completed", "completed"],
  ["failed", "failed"],
  ["cancelled", "interrupted"],
]);

export class Notes {
  readonly #link: Link;
  #summary = { id: "", text: "" };

  constructor(link: Link) {
    this.#link = link;
  }

  /** Each update has the whole plan. A turn has one item for each plan that it touches; a removed plan has no steps. */
  plan(thread: Thread, value: unknown): void {
    const { planId, entries, content } = readPlan(value);
    const steps = (entries ?? []).flatMap(({ content: text, status }): PlanStep[] => {
      if (status === "cancelled") return [];
      return [{ text, status: status === "in_progress" ? "running" : status === "completed" ? status : "pending" }];
    });
    const id = thread.itemNamed(`plan ${thread.turn} ${planId}`);
    this.#link.report({
      type: "item",
      id,
      thread: thread.name,
      kind: "plan",
      steps,
      text: content ?? undefined,
      status: "completed",
    });
  }

  notice(thread: Thread, value: unknown): void {
    const { severity, title, description } = readNotice(value);
    const level = severity === "warning" || severity === "error" ? severity : "info";
    const text = description ? `${title}\n${description}` : title;
    // A notice is no part of the answer: it splits no message, and does not count as output.
    this.#link.report({ type: "item", id: this.#link.newId(), thread: thread.name, kind: "notice", level, text });
  }

  /** A compaction's update, or a chunk of its summary. */
  compaction(thread: Thread, value: unknown): void {
    const { compactionId, status, summary, content, error } = readCompaction(value);
    const id = thread.itemNamed(`compaction ${compactionId}`);
    if (this.#summary.id !== id) this.#summary = { id, text: "" };
    if (summary) this.#summary.text = summary.map(textOfBlock).join("\n");
    if (content) {
      this.#summary.text += textOfBlock(content);
      return;
    }
    this.#link.report({
      type: "item",
      id,
      thread: thread.name,
      kind: "compaction",
      summary: this.#summary.text || undefined,
      status: COMPACTION_ENDS.get(status),
      error: error ?? undefined,
    });
  }
}
