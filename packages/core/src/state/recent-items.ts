import type { SessionEvent } from "../model/event.ts";
import type { Item } from "../model/item.ts";
import type { EventSink } from "./sink.ts";

const KEPT_ITEMS = 200;

/**
 * Passes events on, and keeps only what runs and the last items that ended, so that a log of any size can be written
 * in little memory. The machine still revises an item that was let go, but can't tell that a report is a repeat.
 */
export class RecentItems implements EventSink {
  readonly #items = new Map<string, Item>();
  readonly #ended: string[] = [];

  constructor(private readonly onEvent: (event: SessionEvent) => void) {}

  item(id: string): Item | undefined {
    return this.#items.get(id);
  }

  apply(event: SessionEvent): void {
    const item = "itemId" in event ? this.#items.get(event.itemId) : undefined;
    if (event.type === "item.started") this.#items.set(event.itemId, { ...event.item });
    else if (event.type === "item.updated" && item) Object.assign(item, event.patch);
    else if (event.type === "item.delta" && item) {
      const fields = item as Partial<Record<typeof event.field, string>>;
      fields[event.field] = ((fields[event.field] ?? "") + event.text).slice(event.drop);
    } else if (event.type === "item.ended" && item?.kind !== "subagent") {
      if (this.#ended.push(event.itemId) > KEPT_ITEMS) this.#items.delete(this.#ended.shift() ?? "");
    }
    this.onEvent(event);
  }
}
