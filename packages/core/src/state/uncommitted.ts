import type { SessionEvent } from "../model/event.ts";
import type { Item } from "../model/item.ts";
import { ItemNode } from "./nodes.ts";
import type { EventSink } from "./sink.ts";
import type { SessionState } from "./state.ts";

type ItemEvent = Extract<SessionEvent, { itemId: string }>;

interface Pending {
  /** The events that `node` has not taken in. */
  events: ItemEvent[];
  node?: ItemNode;
  lastSeq: number;
}

const NO_TURN = { touch() {} };

/**
 * Lets the machine read back what it wrote before the store has committed it. It keeps only the items that have
 * uncommitted events, and reads the rest from the committed state, so a stored session holds its text once.
 */
export class Uncommitted implements EventSink {
  /** Dropped when it is empty, since deleting from a long-lived map leaves garbage for a full collection. */
  #items: Map<string, Pending> | undefined;

  constructor(
    private readonly state: SessionState,
    private readonly append: (event: SessionEvent) => void,
  ) {}

  apply(event: SessionEvent): void {
    if ("itemId" in event) {
      this.#items ??= new Map();
      const pending = this.#items.get(event.itemId) ?? { events: [], lastSeq: 0 };
      if (pending.lastSeq === 0) this.#items.set(event.itemId, pending);
      pending.events.push(event);
      pending.lastSeq = event.seq;
    }
    this.append(event);
  }

  item(id: string): Item | undefined {
    const pending = this.#items?.get(id);
    if (!pending) return this.state.item(id);
    if (!pending.node) {
      const committed = this.state.item(id);
      pending.events = pending.events.filter(({ seq }) => seq > this.state.seq);
      pending.node = committed && new ItemNode(NO_TURN, committed);
    }
    for (const event of pending.events.splice(0)) {
      if (event.type === "item.started") pending.node = new ItemNode(NO_TURN, event.item);
      else if (event.type === "item.delta") pending.node?.append(event.field, event.text, event.drop);
      else pending.node?.patch(event.type === "item.ended" ? { status: event.status, endedAt: event.at } : event.patch);
    }
    return pending.node?.view();
  }

  /** Drops what the committed state now has. */
  trim(): void {
    const { seq } = this.state;
    const items = this.#items;
    if (!items) return;
    for (const [id, pending] of items) {
      if (pending.lastSeq <= seq) items.delete(id);
      else if (pending.node) this.item(id);
      else pending.events = pending.events.filter((event) => event.seq > seq);
    }
    if (items.size === 0) this.#items = undefined;
  }
}
