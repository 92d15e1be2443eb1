/** The state's mutable tree. Each node caches its immutable view until it, or something below it, changes. */
import type { EventOf } from "../model/event.ts";
import type { Item } from "../model/item.ts";
import { type Thread, type Turn, withText } from "../model/thread.ts";
import { TextBuffer } from "./text-buffer.ts";

type TextField = EventOf<"item.delta">["field"];

export class ThreadNode {
  readonly turns: TurnNode[] = [];
  #view: Thread | undefined;

  constructor(
    readonly id: string,
    readonly parentItemId: string | undefined,
  ) {}

  touch(): void {
    this.#view = undefined;
  }

  view(): Thread {
    this.#view ??= {
      id: this.id,
      ...(this.parentItemId !== undefined && { parentItemId: this.parentItemId }),
      turns: this.turns.map((turn) => turn.view()),
    };
    return this.#view;
  }
}

export class TurnNode {
  readonly items: ItemNode[] = [];
  #view: Turn | undefined;

  constructor(
    readonly thread: ThreadNode,
    readonly fields: Omit<Turn, "items">,
  ) {}

  touch(): void {
    this.#view = undefined;
    this.thread.touch();
  }

  view(): Turn {
    this.#view ??= withText({ ...this.fields, items: this.items.map((item) => item.view()) });
    return this.#view;
  }
}

export class ItemNode {
  #item: Item;
  /** Someone else has `#item`, so it must be copied before it changes. */
  #shared = true;
  #stale = false;
  #buffers: Partial<Record<TextField, TextBuffer>> | undefined;

  constructor(
    private readonly turn: Pick<TurnNode, "touch">,
    item: Item,
  ) {
    this.#item = item;
  }

  append(field: TextField, text: string, drop: number | undefined): void {
    this.#buffers ??= {};
    this.#buffers[field] ??= new TextBuffer((this.#item as Partial<Record<TextField, string>>)[field]);
    this.#buffers[field].append(text, drop);
    this.#stale = true;
    this.turn.touch();
  }

  patch(fields: object): void {
    this.#takeInText();
    const item = Object.assign(this.#writable(), fields);
    if (item.status === "running" && "endedAt" in item) delete item.endedAt;
    this.#buffers = undefined;
    this.turn.touch();
  }

  view(): Item {
    this.#takeInText();
    this.#shared = true;
    return this.#item;
  }

  #takeInText(): void {
    if (!this.#stale || !this.#buffers) return;
    const { text, output, stderr } = this.#buffers;
    const item: Item & Partial<Record<TextField, string>> = this.#writable();
    if (text) item.text = text.toString();
    if (output) item.output = output.toString();
    if (stderr) item.stderr = stderr.toString();
    this.#stale = false;
  }

  #writable(): Item {
    // Not a spread: on Node 20, each field that is added to such a copy makes a new hidden class.
    if (this.#shared) this.#item = Object.assign({}, this.#item);
    this.#shared = false;
    return this.#item;
  }
}
