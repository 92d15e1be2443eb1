import { listOf, type Row } from "@turnwise/core/adapter";
import { textOf } from "../items.ts";

function partsOf(blocks: unknown): string[] {
  return listOf(blocks).flatMap((block) => textOf([block]) || []);
}

/**
 * Reasoning is in a rollout twice, in either order: as an event for each part of its summary, and whole as a response
 * item. The first gives its place, since early versions write a model call's response items after all of its events.
 */
export class Reasoning {
  /** The item that events began, whose response item is still to come. */
  #begun: { id: string; first: unknown } | undefined;
  /** The parts of the last whole item. */
  #shown = new Set<string>();
  readonly #show: (id: string, parts: string[]) => void;

  constructor(show: (id: string, parts: string[]) => void) {
    this.#show = show;
  }

  event(id: string, text: unknown): void {
    if (typeof text !== "string" || text === "" || this.#shown.delete(text) || this.#begun) return;
    this.#begun = { id, first: text };
    this.#show(id, [text]);
  }

  /** Later versions have one event for the whole item, which the caller has shown. */
  recorded(id: string, summary: unknown): void {
    const parts = listOf(summary);
    this.#begun = parts.length > 0 ? { id, first: parts[0] } : undefined;
  }

  response(id: string, { summary, content }: Row): void {
    const summarized = partsOf(summary);
    const parts = summarized.length > 0 ? summarized : partsOf(content);
    if (parts.length === 0) return;
    const begun = this.#begun?.first === parts[0] ? this.#begun : undefined;
    this.#begun = undefined;
    this.#shown = new Set(begun ? [] : parts);
    this.#show(begun?.id ?? id, parts);
  }

  /** A turn that is cut short can leave an event without its response item. */
  reset(): void {
    this.#begun = undefined;
    this.#shown.clear();
  }
}
