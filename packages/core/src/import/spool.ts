import { randomUUID } from "node:crypto";
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { EventOf, SessionEvent } from "../model/event.ts";
import type { Item } from "../model/item.ts";
import type { Snapshot } from "../model/session.ts";
import { SessionState } from "../state/state.ts";
import { type Revision, revise } from "../storage/parts.ts";

const PROMPT_LENGTH = 200;

/** Just enough of an item to place it: its id and kind, a subagent's thread, and the start of a prompt. */
export function outlineOf(item: Item): Item {
  const { id, kind } = item;
  if (item.kind === "subagent") return { id, kind, threadId: item.threadId } as Item;
  // A slice would keep the whole text alive.
  if (item.kind === "user")
    return { id, kind, text: Buffer.from(item.text.trim().slice(0, PROMPT_LENGTH)).toString() } as Item;
  return { id, kind } as Item;
}

/** A session of any size, with its outline in memory and the content of its items in a temporary file. */
export class Spool {
  readonly #file: number;
  readonly #outline = new SessionState();
  /** For each item, the offset and the length of each of its events. */
  readonly #spans = new Map<string, number[]>();
  #size = 0;

  constructor() {
    const path = join(tmpdir(), `turnwise-${randomUUID()}`);
    this.#file = openSync(path, "wx+", 0o600);
    // With no name, the file goes when this process does, however that ends.
    unlinkSync(path);
  }

  apply(event: SessionEvent): void {
    const seq = this.#outline.seq + 1;
    if (!("itemId" in event)) {
      this.#outline.apply({ ...event, seq });
      return;
    }
    if (event.type === "item.started") {
      this.#outline.apply({ ...event, seq, item: outlineOf(event.item) });
      this.#spans.set(event.itemId, []);
    }
    const bytes = Buffer.from(JSON.stringify(event));
    writeFileSync(this.#file, bytes);
    this.#spans.get(event.itemId)?.push(this.#size, bytes.length);
    this.#size += bytes.length;
  }

  outline(): Snapshot {
    return this.#outline.snapshot();
  }

  item(id: string): Item | undefined {
    const spans = this.#spans.get(id);
    if (!spans) return undefined;
    const events: unknown[] = [];
    for (let i = 0; i < spans.length; i += 2) {
      const bytes = Buffer.allocUnsafe(spans[i + 1] as number);
      readSync(this.#file, bytes, 0, bytes.length, spans[i] as number);
      events.push(JSON.parse(bytes.toString()));
    }
    const [start, ...revisions] = events as [EventOf<"item.started">, ...Revision[]];
    return revise(start.item, revisions);
  }

  close(): void {
    closeSync(this.#file);
  }
}
