import type { SessionEvent } from "../model/event.ts";
import type { Item } from "../model/item.ts";

/** Where the machine's events go, and where it reads content back, so that content is held once. */
export interface EventSink {
  apply(event: SessionEvent): void;
  item(id: string): Item | undefined;
}
