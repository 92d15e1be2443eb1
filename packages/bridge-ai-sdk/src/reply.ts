import { type EventOf, type Item, ROOT_THREAD, type SessionEvent, type SessionState, type Turn } from "@turnwise/core";
import { exchangesOf, withDescendants } from "./exchanges.ts";
import { isLive, type Metadata, metadataOf } from "./parts.ts";

/** Follows which items and turns make up the reply to one prompt, and which of them have changed. */
export class Reply {
  /** Each item, with the subagent that it belongs to. */
  readonly items = new Map<string, string | undefined>();
  /** The items to be written, in the order in which they changed. */
  readonly changed = new Set<string>();
  turnsChanged = true;
  /** A turn has taken the prompt. */
  #started = false;
  #rewound = false;
  #nextPromptId: string | undefined;
  readonly #turns = new Set<string>();
  /** The subagent of each child thread. */
  readonly #threads = new Map<string, string>();
  #runningTurn: string | undefined;
  readonly #live = new Set<string>();

  constructor(
    private readonly state: SessionState,
    readonly promptId: string | undefined,
  ) {
    this.scan();
  }

  /** No later prompt has been taken. */
  get isLatest(): boolean {
    return this.#nextPromptId === undefined && !this.#rewound;
  }

  /** Nothing of it runs, and the agent will add nothing by itself. */
  get isOver(): boolean {
    const isStill = this.#started && this.#runningTurn === undefined && this.#live.size === 0;
    return this.#rewound || (isStill && (this.state.idle || !this.isLatest));
  }

  turns(): Turn[] {
    return [...this.#turns].flatMap((id) => this.state.turn(id) ?? []);
  }

  metadata(): Metadata {
    return metadataOf(this.turns(), this.#started ? "completed" : "running");
  }

  /** Reads everything from the state. */
  scan(): void {
    const exchanges = exchangesOf(this.state).filter(({ queued }) => !queued);
    const index = exchanges.findIndex(({ promptId }) => promptId === this.promptId);
    const exchange = exchanges[index];
    this.#rewound = this.#started && !exchange;
    this.#turns.clear();
    this.#live.clear();
    this.#runningTurn = exchange?.turns.find(({ status }) => status === "running")?.id;
    this.turnsChanged = !this.#rewound;
    if (!exchange) return;
    this.#started = true;
    this.#nextPromptId = exchanges[index + 1]?.promptId;
    for (const { id } of exchange.turns) this.#turns.add(id);
    for (const [item, parentId] of withDescendants(this.state, exchange.items)) this.#add(item, parentId);
  }

  /** Takes in any event but a delta. */
  hear(event: SessionEvent): void {
    switch (event.type) {
      case "item.started":
        this.#place(event);
        break;
      case "item.updated":
      case "item.ended": {
        const item = this.items.has(event.itemId) ? this.state.item(event.itemId) : undefined;
        if (item) this.#touch(item);
        break;
      }
      case "turn.started":
        if (event.threadId !== ROOT_THREAD || !this.#started || !this.isLatest) break;
        this.#turns.add(event.turnId);
        this.#runningTurn = event.turnId;
        this.turnsChanged = true;
        break;
      case "turn.updated":
      case "turn.ended":
        if (event.type === "turn.ended" && event.turnId === this.#runningTurn) this.#runningTurn = undefined;
        // Reading a turn costs as much as it has items, and a running turn's detail is not in the metadata.
        this.turnsChanged ||= this.#turns.has(event.turnId) && event.turnId !== this.#runningTurn;
        break;
      case "turns.rewound":
        this.scan();
        break;
    }
  }

  #place({ threadId, turnId, item, before }: EventOf<"item.started">): void {
    if (threadId !== ROOT_THREAD) {
      const parentId = this.#threads.get(threadId);
      if (parentId !== undefined) this.#add(item, parentId);
      return;
    }
    const isHere =
      before === undefined ? this.#turns.has(turnId) : this.items.has(before) || before === this.#nextPromptId;
    if (item.kind === "user" && (isHere || item.id === this.promptId)) this.scan();
    else if (isHere) this.#add(item, undefined);
  }

  #add(item: Item, parentId: string | undefined): void {
    this.items.set(item.id, parentId);
    if (item.kind === "subagent") this.#threads.set(item.threadId, item.id);
    this.#touch(item);
  }

  #touch(item: Item): void {
    this.changed.add(item.id);
    if (isLive(item)) this.#live.add(item.id);
    else this.#live.delete(item.id);
  }
}
