import assert from "node:assert/strict";
import { type Failure, type Item, ROOT_THREAD, type SessionEvent, SessionState } from "@turnwise/core";
import {
  createStore,
  type Journal,
  type JournalRequest,
  openJournal,
  type Store,
  type StoreDriver,
  type StoreOptions,
} from "@turnwise/core/store";

/** Opens one and the same database each time, as separate processes would. It starts empty. */
export type OpenStore = (options?: StoreOptions) => Promise<Store>;

/** One test of a store. It rejects if the store fails it, and closes what it opened. */
export interface StoreCheck {
  name: string;
  run(open: OpenStore): Promise<void>;
}

export type Checks = Record<string, (open: OpenStore) => Promise<void>>;
export type Unstamped = SessionEvent extends infer Event
  ? Event extends unknown
    ? Omit<Event, "seq" | "at">
    : never
  : never;

export const IN_TURN = { threadId: ROOT_THREAD, turnId: "turn" };

/** A session's owner, as the runtime is one, with what its subscribers would have seen. */
export class Owner {
  readonly seen: SessionEvent[] = [];
  failure: Failure | undefined;
  journal!: Journal;
  state!: SessionState;
  clock = 1_800_000_000_000;
  #seq = 0;
  #changed = (): void => {};

  static async open(store: Store, id: string, request: Partial<JournalRequest> = {}): Promise<Owner> {
    const owner = new Owner();
    const committed = (events: SessionEvent[]): void => {
      for (const event of events) {
        owner.seen.push(event);
        owner.state.apply(event);
      }
      owner.#changed();
    };
    const failed = (failure: Failure): void => {
      owner.failure = failure;
      owner.#changed();
    };
    owner.journal = await openJournal(store, { id, agent: "test", ...request }, { committed, failed });
    owner.state = new SessionState({ snapshot: owner.journal.previous });
    owner.#seq = owner.state.seq;
    return owner;
  }

  /** A new session with a running turn. */
  static async begin(store: Store, id: string, info: object = {}): Promise<Owner> {
    const owner = await Owner.open(store, id, info);
    await owner.emit(opened(info), { type: "turn.started", ...IN_TURN, origin: "user" });
    return owner;
  }

  /** Resolves when the events are committed, or the journal has failed. */
  async emit(...events: (Unstamped | Unstamped[])[]): Promise<void> {
    for (const event of events.flat()) this.journal.append({ at: this.clock++, ...event, seq: ++this.#seq });
    while (this.state.seq < this.#seq && !this.failure) {
      await new Promise<void>((resolve) => {
        this.#changed = resolve;
      });
    }
  }

  async close(): Promise<void> {
    const turn = this.state.turn(IN_TURN.turnId);
    if (turn?.status === "running") await this.emit({ type: "turn.ended", ...IN_TURN, status: "completed" });
    await this.emit({ type: "session.closed" });
    await this.journal.close();
    assert.equal(this.failure, undefined);
  }
}

export function opened(info: object = {}): Unstamped {
  const defaults = { agent: "test", cwd: "/project", capabilities: [], configOptions: [], slashCommands: [] };
  return { type: "session.opened", info: { ...defaults, ...info } };
}

export function started(id: string, fields: object, where = IN_TURN): Unstamped {
  return {
    type: "item.started",
    ...where,
    itemId: id,
    item: { id, status: "running", startedAt: 1, ...fields } as Item,
  };
}

export function command(id: string, where = IN_TURN): Unstamped {
  const fields = { kind: "command", command: "make", output: "", exitCode: null, truncated: false, background: true };
  return started(id, fields, where);
}

export function output(itemId: string, text: string): Unstamped {
  return { type: "item.delta", ...IN_TURN, itemId, field: "output", text };
}

export function ended(itemId: string): Unstamped {
  return { type: "item.ended", ...IN_TURN, itemId, status: "completed" };
}

export function said(id: string, text: string, kind = "assistant"): Unstamped[] {
  return [started(id, { kind, text }), ended(id)];
}

/** Resolves once `store.watch` has told of `id`, or of every session, and `holds` then. */
export function heard(store: Store, id: string, holds: () => Promise<boolean>): Promise<void> {
  return new Promise((resolve, reject) => {
    const stop = store.watch?.((changed = id) => {
      if (changed !== id) return;
      holds().then((held) => {
        if (!held) return;
        stop?.();
        resolve();
      }, reject);
    });
  });
}

/** A store on the same driver, which may be an instance of a class, with some of its members replaced. */
export function withDriver({ driver }: Store, replaced: Partial<StoreDriver>): Store {
  const get = (_: object, name: string | symbol): unknown => {
    const member = Reflect.get(name in replaced ? replaced : driver, name);
    return typeof member === "function" ? member.bind(driver) : member;
  };
  return createStore(new Proxy({}, { get }) as StoreDriver);
}

export function take<Value>(values: Iterator<Value, never>, count: number): Value[] {
  return Array.from({ length: count }, () => values.next().value);
}

export async function all<Value>(values: AsyncIterable<Value>): Promise<Value[]> {
  const found: Value[] = [];
  for await (const value of values) found.push(value);
  return found;
}

export function fold(events: SessionEvent[]): SessionState {
  const state = new SessionState();
  for (const event of events) state.apply(event);
  return state;
}
