import type { Failure } from "../model/errors.ts";
import type { Item, ItemOf } from "../model/item.ts";
import type { SessionInfo } from "../model/session.ts";
import { lastAnswer, type TurnEnd, type TurnNotes } from "../model/thread.ts";
import type { Parts } from "./parts.ts";
import type { Prompts } from "./prompts.ts";
import { ItemRecord, type RequestRecord, TurnRecord } from "./records.ts";
import { endItem, endTurn } from "./rules/endings.ts";
import { putItem } from "./rules/item-facts.ts";
import { startItem } from "./rules/new-item.ts";
import { applyResolution } from "./rules/request-facts.ts";

/** An item as the engine needs to know it. `key` is the adapter's id, and `id` the public one. */
export type ItemInfo = Readonly<Pick<ItemRecord, "id" | "key" | "kind" | "status" | "background" | "untracked">>;

/** The runtime's own words in a turn. */
export type Notice = Pick<ItemOf<"notice">, "level" | "text" | "code">;

/** What the runtime itself reads and says, which no line on the wire tells. A replay has none of it. */
export class Controls {
  #notices = 0;

  constructor(private readonly parts: Parts) {}

  get prompts(): Pick<Prompts, "queue" | "giveUp" | "withdraw"> {
    return this.parts.prompts;
  }

  /** By public id. */
  get running(): ReadonlyMap<string, ItemInfo> {
    return this.parts.items.running;
  }

  /** The root's last turn with the present agent. */
  get lastTurnId(): string | undefined {
    return this.parts.turns.last?.id;
  }

  /** Whether one of the present agent's turns has a prompt. */
  get wasPrompted(): boolean {
    return this.parts.turns.hasPrompt;
  }

  /** The agent is about to start a turn by itself. */
  get due(): boolean {
    return this.parts.turns.due;
  }

  /** The agent is replaying earlier turns. */
  get replaying(): boolean {
    return this.parts.turns.replaying;
  }

  /** The running turn's end waits for `endCheckedTurn`. */
  get awaitsCheck(): boolean {
    return this.parts.turns.root.running?.awaitsCheck === true;
  }

  placeOfTurn(id: string): "agent" | "beforeHandOver" | undefined {
    return this.parts.turns.placeOf(id);
  }

  itemInfo(key: string | undefined): ItemInfo | undefined {
    return this.parts.items.shown(key);
  }

  /** Whether an interrupt was meant for this call, even if the agent showed it only after its turn had ended. */
  isCancelled(key: string | undefined): boolean {
    const item = this.parts.items.shown(key);
    return item !== undefined && (item.cancelled || (item.turn.cancelled && item.status === "interrupted"));
  }

  /** An item's content by public id, with the events that are not committed yet. */
  item(id: string): Item | undefined {
    return this.parts.log.item(id);
  }

  /** A pending request, by public id. */
  request(id: string): RequestRecord | undefined {
    return this.parts.requests.pending.get(id);
  }

  requestId(key: string): string | undefined {
    return this.parts.requests.get(key)?.id;
  }

  patchInfo(patch: Partial<SessionInfo>): void {
    this.parts.log.patchInfo(patch);
  }

  markHeld(promptId: string): void {
    if (this.parts.prompts.queue.has(promptId)) this.parts.log.emit({ type: "prompt.held", promptId });
  }

  /** A denial also ends the item. */
  setVerdict(itemKey: string, verdict: NonNullable<Item["verdict"]>): void {
    applyResolution(this.parts, itemKey, { outcome: verdict.decision === "deny" ? "denied" : "allowed", verdict });
  }

  annotateTurn(turnId: string, notes: TurnNotes): void {
    if (this.placeOfTurn(turnId)) this.parts.turns.annotate(turnId, notes);
  }

  /** Adds a notice to the root's last turn, of whichever run. With no turn yet, it joins the first. */
  addNotice(notice: Notice): void {
    const { turns, prompts, log } = this.parts;
    const key = `notice-${log.seq}-${++this.#notices}`;
    const id = turns.lastShownId;
    if (id === undefined) {
      putItem(this.parts, { type: "item", kind: "notice", id: key, ...notice });
      return;
    }
    const turn = turns.root.last ?? new TurnRecord(id, turns.root);
    const itemId = prompts.publicId(key);
    const item = new ItemRecord(itemId, itemId, "notice", turn);
    startItem(this.parts, item, notice, turn.last);
    endItem(this.parts, item, "completed");
  }

  /** The running turn will end as failed, whatever the agent says. */
  failTurn(failure: Failure): void {
    const turn = this.parts.turns.root.running;
    if (turn) turn.failure ??= failure;
  }

  /** When the agent completes the running turn, `check` is called and the turn stays open. */
  checkBeforeEnd(check: () => void): void {
    const turn = this.parts.turns.root.running;
    if (turn) turn.check = check;
  }

  /** What the agent last said in the running turn, since it was last asked. */
  lastAnswer(): string {
    const messages: Item[] = [];
    for (let record = this.parts.turns.root.running?.first; record; record = record.next) {
      const item = record.kind === "assistant" ? this.item(record.id) : undefined;
      if (item) messages.push(item);
    }
    return lastAnswer(messages);
  }

  endCheckedTurn(status: TurnEnd): void {
    const turn = this.parts.turns.root.running;
    if (!turn?.awaitsCheck) return;
    turn.awaitsCheck = false;
    endTurn(this.parts, turn, status);
  }
}
