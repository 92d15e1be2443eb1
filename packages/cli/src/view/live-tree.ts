import { type Item, ROOT_THREAD, type SessionEvent, type SessionState } from "@turnwise/core";
import { isWorking, itemLines, type Line, type Look, turnLines } from "./tree.ts";

/** An item of the root thread with all below it, or the last line of a root turn. */
interface Block {
  kind: "item" | "turn";
  id: string;
}

/**
 * Splits a growing tree in two: the blocks at its top that are over, to be printed once, and the rest, to be redrawn.
 * A printed block that comes back to life, as a resumed subagent does, is drawn again.
 */
export class LiveTree {
  #blocks: Block[] = [];
  /** For each child thread, the item of the root thread that it hangs under. */
  readonly #anchors = new Map<string, string>();
  #lastItemThread = ROOT_THREAD;

  constructor(private readonly state: SessionState) {
    for (const turn of state.thread()?.turns ?? []) {
      for (const item of turn.items) this.#adopt(item, item.id);
      this.#blocks.push(...turn.items.map(({ id }) => ({ kind: "item" as const, id })), { kind: "turn", id: turn.id });
    }
  }

  hear(event: SessionEvent): void {
    if (event.type === "item.started") this.#lastItemThread = event.threadId;
    if (event.type === "thread.added") {
      this.#anchors.set(event.threadId, this.#anchors.get(this.#lastItemThread) ?? event.parentItemId);
    } else if (event.type === "turn.started" && event.threadId === ROOT_THREAD) {
      this.#blocks.push({ kind: "turn", id: event.turnId });
    } else if (event.type === "item.started" || (event.type === "item.updated" && isNews(event.patch))) {
      this.#show(this.#anchors.get(event.threadId) ?? event.itemId, event.turnId);
    }
  }

  /** Takes the blocks that are over, or with `all` every one, out of the live part. */
  takeSettled(look: Look, all = false): Line[] {
    const first = all ? -1 : this.#blocks.findIndex((block) => this.#isLive(block));
    return this.#blocks.splice(0, first < 0 ? this.#blocks.length : first).flatMap((block) => this.#lines(block, look));
  }

  live(look: Look): Line[] {
    return this.#blocks.flatMap((block) => this.#lines(block, look));
  }

  #adopt(item: Item, anchor: string): void {
    if (item.kind !== "subagent") return;
    this.#anchors.set(item.threadId, anchor);
    for (const turn of this.state.thread(item.threadId)?.turns ?? [])
      for (const each of turn.items) this.#adopt(each, anchor);
  }

  #show(id: string, turnId: string): void {
    if (this.#blocks.some((block) => block.kind === "item" && block.id === id)) return;
    const end = this.#blocks.findLastIndex((block) => block.kind === "turn" && block.id === turnId);
    const running = this.#blocks.findLastIndex((block) => block.kind === "turn" && this.#isLive(block));
    const before = end >= 0 ? end : running;
    this.#blocks.splice(before < 0 ? this.#blocks.length : before, 0, { kind: "item", id });
  }

  #isLive({ kind, id }: Block): boolean {
    if (kind === "turn") return this.state.turn(id)?.status === "running";
    const item = this.state.item(id);
    return item !== undefined && this.#works(item);
  }

  #works(item: Item): boolean {
    const turns = item.kind === "subagent" ? (this.state.thread(item.threadId)?.turns ?? []) : [];
    return isWorking(item) || turns.some((turn) => turn.items.some((child) => this.#works(child)));
  }

  #lines({ kind, id }: Block, look: Look): Line[] {
    const item = kind === "item" ? this.state.item(id) : undefined;
    const turn = kind === "turn" ? this.state.turn(id) : undefined;
    return item ? itemLines(this.state, item, look) : turn ? turnLines(turn, look) : [];
  }
}

function isNews(patch: object): boolean {
  return "status" in patch || "steps" in patch || "exitCode" in patch || "superseded" in patch;
}
