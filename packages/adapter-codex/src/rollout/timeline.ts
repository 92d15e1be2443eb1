import { errorDetail } from "../failures.ts";
import type { Place, Report } from "../report.ts";
import type { WireError } from "../wire.ts";

type End = "completed" | "failed" | "interrupted";

interface Current {
  readonly id: string;
  /** The rollout marked the turn's start. The oldest ones have only prompts to go by. */
  marked: boolean;
  /** A review is under way. */
  review?: boolean;
  /** Unset until the first item tells who began the turn. */
  place?: Place;
  waiting: ((place: Place) => void)[];
  compacted?: boolean;
}

/** The turns of one thread in a rollout: the root's, or the runs of the subagent `item`. */
export class Timeline {
  model: string | undefined;
  /** The last message of the turn, while nothing has followed it. */
  closing: string | undefined;
  error: WireError | undefined;
  readonly #report: Report;
  readonly #item: string | undefined;
  readonly #places = new Map<string, Place>();
  readonly #shown: { id: string; prompted: boolean }[] = [];
  #current: Current | undefined;
  #lastId = "turn-0";
  #unmarked = 0;

  constructor(report: Report, item: string | undefined) {
    this.#report = report;
    this.#item = item;
  }

  /** Codex's id of the turn in progress, or else of the last. */
  get id(): string {
    return this.#lastId;
  }

  get runs(): number {
    return this.#shown.length;
  }

  knows(id: string): boolean {
    return this.#places.has(id);
  }

  start(id: string | undefined, marked = true): void {
    if (this.#current?.review && !this.#current.marked) {
      this.#current.marked = marked;
      return;
    }
    this.#leave();
    this.#lastId = id ?? `turn-${++this.#unmarked}`;
    this.#current = { id: this.#lastId, marked, waiting: [] };
  }

  /** A review begins or ends. It opens a turn, and the start and the prompt that follow are the reviewer's own. */
  review(underWay: boolean, turnId: string | undefined): void {
    if (underWay && !this.#current?.marked) this.start(turnId, false);
    if (underWay) this.place(undefined, "user");
    if (this.#current) this.#current.review = underWay;
  }

  /** Where a person's message goes. It joins a marked turn, as a steer, and otherwise begins one. */
  prompt(): Place {
    if (!this.#current?.marked) this.start(undefined, false);
    const place = this.place(undefined, "user");
    const shown = this.#shown.at(-1);
    if (shown) shown.prompted = true;
    return place;
  }

  /** Where an item goes. One that comes after its turn's end names that turn. */
  place(turnId?: string | null, origin: "user" | "agent" = "agent"): Place {
    const earlier = turnId ? this.#places.get(turnId) : undefined;
    if (earlier) return earlier;
    if (!this.#current && this.#shown.length === 0) this.start(undefined, false);
    const current = this.#current;
    return current ? (current.place ?? this.#open(current, origin)) : { thread: this.#item, turn: undefined };
  }

  /** For what doesn't tell who began a turn. A turn with nothing but a compaction joins the one before it. */
  later(step: (place: Place) => void, compaction = false): void {
    const current = this.#current;
    if (!current || current.place) step(this.place());
    else {
      current.waiting.push(step);
      current.compacted ||= compaction;
    }
  }

  #open(current: Current, origin: "user" | "agent"): Place {
    const { id } = current;
    const thread = this.#item;
    const turn = thread !== undefined && this.#shown.length === 0 ? thread : id;
    if (thread === undefined) {
      this.#report({ type: "turn.start", id, origin });
      this.#report({ type: "turn", turn, checkpoint: id });
    } else this.#report({ type: "rerun", id: thread, run: turn });
    const place = { thread, turn };
    current.place = place;
    this.#places.set(id, place);
    this.#shown.push({ id, prompted: false });
    for (const step of current.waiting.splice(0)) step(place);
    return place;
  }

  end(turnId: string | null | undefined, reported: End): void {
    const current = this.#current;
    if (!current || (turnId && turnId !== current.id && this.knows(turnId))) return;
    const { closing, model } = this;
    const { error, stopReason } = errorDetail(this.error);
    const status = error && reported === "completed" ? "failed" : reported;
    const hidden = !current.place && this.#shown.length > 0 && (current.compacted || status === "completed");
    const { thread, turn } = hidden ? { thread: this.#item, turn: undefined } : this.place();
    this.#current = this.error = this.closing = undefined;
    for (const step of current.waiting) step({ thread, turn });
    if (hidden) return;
    if (thread === undefined) this.#report({ type: "turn.end", id: turn, status, error, stopReason, model });
    else {
      const summary = status === "completed" ? closing : undefined;
      this.#report({ type: "turn", thread, turn, error, stopReason, model });
      this.#report({ type: "item", kind: "subagent", id: thread, summary, status, error: error?.message, run: turn });
    }
  }

  /** Ends a turn whose end was never written. An unmarked one counts as complete if the model had the last word. */
  #leave(): void {
    this.end(undefined, !this.#current?.marked && this.closing !== undefined ? "completed" : "interrupted");
  }

  /** The file ends here. A marked turn may still be running, and the runtime interrupts it. */
  finish(): void {
    if (this.#current?.marked && this.#current.place)
      this.#report({ type: "turn", ...this.place(), model: this.model });
    else if (this.#current && !this.#current.marked) this.#leave();
  }

  /** Forgets the root's last `count` prompts, with all that followed them. */
  rollBack(count: number): void {
    this.#leave();
    let checkpoint: string | undefined;
    for (let left = count; left > 0 && this.#shown.length > 0; ) {
      const turn = this.#shown.pop();
      checkpoint = turn?.id;
      if (turn?.prompted) left--;
    }
    if (checkpoint !== undefined) this.#report({ type: "rewind", checkpoint });
  }
}
