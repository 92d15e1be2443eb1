/** The part of a session that its first page left out. */
import { type Item, ROOT_THREAD, type SessionEvent, SessionState, type Snapshot, type Thread } from "@turnwise/core";
import { merge, type Positions } from "./merge.ts";
import type { Page } from "./types.ts";

export interface HistorySource {
  state: SessionState;
  page(before: string | undefined): Promise<Page>;
  item(id: string): Promise<{ item: Item; seq: number }>;
  /** Resolves once `state` has taken in this event. */
  reach(seq: number): Promise<void>;
  onLoaded(): void;
}

export class History {
  /** The cursor of the page before the earliest one held. */
  earlier: string | undefined;
  readonly omitted = new Map<string, number>();
  readonly #positions: Positions = { threads: new Map(), turns: new Map(), items: new Map() };
  /** Turns and items that late events have brought back into play, and that `state` had no place for. */
  readonly #wanted = { turns: new Set<string>(), items: new Set<string>() };
  #loadingEarlier: Promise<void> | undefined;
  #fetchingWanted = false;

  constructor(
    private readonly source: HistorySource,
    first: Page,
  ) {
    this.earlier = first.earlier;
    this.#note(first, () => true);
    source.state.subscribe((event) => this.#notice(event));
  }

  loadEarlier(): Promise<void> {
    if (this.earlier === undefined) return Promise.resolve();
    this.#loadingEarlier ??= this.#loadPage(this.earlier)
      .then(() => {})
      .finally(() => {
        this.#loadingEarlier = undefined;
      });
    return this.#loadingEarlier;
  }

  async loadOutput(itemId: string): Promise<void> {
    if (!this.omitted.has(itemId)) return;
    const { state } = this.source;
    const read = async (): Promise<{ snapshot: Snapshot }> => {
      const { item, seq } = await this.source.item(itemId);
      const turn = { id: "", origin: "user" as const, status: "completed" as const, startedAt: 0, items: [item] };
      return { snapshot: { ...state.snapshot(), seq, threads: [{ id: ROOT_THREAD, turns: [turn] }] } };
    };
    await this.#load(read, (loaded) => {
      const whole = loaded.item(itemId);
      if (!whole || !this.omitted.delete(itemId)) return;
      const held = state.snapshot();
      state.restore({ ...held, threads: held.threads.map((thread) => withItem(thread, whole)) });
    });
  }

  /** Asks again for what late events need, which an outage may have cut short. */
  async fetchWanted(): Promise<void> {
    const { turns, items } = this.#wanted;
    if (this.#fetchingWanted) return;
    this.#fetchingWanted = true;
    try {
      while (turns.size + items.size > 0) {
        const asked = { turns: [...turns], items: [...items] };
        const missing = (): boolean =>
          asked.turns.some((id) => turns.has(id)) || asked.items.some((id) => items.has(id));
        // What is new or runs is on the last page, unless much has happened since.
        let page = await this.#loadPage(undefined);
        while (missing() && page.earlier !== undefined) page = await this.#loadPage(page.earlier);
        for (const id of asked.turns) turns.delete(id);
        for (const id of asked.items) items.delete(id);
      }
    } catch {
      // The connection's state tells of the outage, and the next connection calls this again.
    } finally {
      this.#fetchingWanted = false;
    }
  }

  #notice(event: SessionEvent): void {
    const { state } = this.source;
    if (this.earlier === undefined) return;
    if (event.type === "turn.started" && !state.turn(event.turnId)) this.#wanted.turns.add(event.turnId);
    else if (event.type === "item.started" && !state.item(event.before ?? event.itemId)) {
      this.#wanted.items.add(event.itemId);
      // It went last for now. A merge would move along with it the items before it that have no position yet.
      for (const { id } of state.turn(event.turnId)?.items ?? []) {
        if (!this.#positions.items.has(id)) this.#wanted.items.add(id);
      }
    } else return;
    void this.fetchWanted();
  }

  #loadPage(before: string | undefined): Promise<Page> {
    const { state } = this.source;
    return this.#load(
      () => this.source.page(before),
      (loaded, page) => {
        this.#note(page, (id) => !state.item(id));
        if (page.earlier === undefined || (before !== undefined && before === this.earlier))
          this.earlier = page.earlier;
        state.restore(merge(state.snapshot(), loaded.snapshot(), this.#positions));
      },
    );
  }

  /** A read and the stream are never at the same event, so the one that is behind is brought up to the other. */
  async #load<Read extends { snapshot: Snapshot }>(
    read: () => Promise<Read>,
    use: (loaded: SessionState, result: Read) => void,
  ): Promise<Read> {
    const meanwhile: SessionEvent[] = [];
    const unsubscribe = this.source.state.subscribe((event) => meanwhile.push(event));
    try {
      const result = await read();
      await this.source.reach(result.snapshot.seq);
      const loaded = new SessionState({ snapshot: result.snapshot });
      for (const event of meanwhile) loaded.apply(event);
      use(loaded, result);
      this.source.onLoaded();
      return result;
    } finally {
      unsubscribe();
    }
  }

  #note({ positions, abridged }: Page, isNew: (itemId: string) => boolean): void {
    for (const { itemId, bytes } of abridged) if (isNew(itemId)) this.omitted.set(itemId, bytes);
    for (const kind of ["threads", "turns", "items"] as const) {
      for (const [id, position] of positions[kind]) {
        this.#positions[kind].set(id, position);
        if (kind !== "threads") this.#wanted[kind].delete(id);
      }
    }
  }
}

function withItem(thread: Thread, item: Item): Thread {
  const turns = thread.turns.map((turn) => ({
    ...turn,
    items: turn.items.map((each) => (each.id === item.id ? item : each)),
  }));
  return { ...thread, turns };
}
