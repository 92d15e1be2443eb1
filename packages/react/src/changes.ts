import type { SessionEvent, SessionState } from "@turnwise/core";

/** What a hook follows: one item or thread by id, or whichever events a test picks. */
export type Topic = `item ${string}` | `thread ${string}` | ((event: SessionEvent) => boolean);

interface Follower {
  /** Called during the event, so that a render that comes before the notification reads fresh data. */
  invalidate(): void;
  notify(): void;
}

const byState = new WeakMap<SessionState, Changes>();

/**
 * Routes one state's events to the hooks that they concern. An event about an item or a thread is one look-up, however
 * many are on screen, and a burst of events gives each hook one notification.
 */
export class Changes {
  readonly #byId = new Map<string, Set<Follower>>();
  readonly #byTest = new Map<Follower, (event: SessionEvent) => boolean>();
  #due = new Set<Follower>();
  #unsubscribe: (() => void) | undefined;
  #restores = 0;

  private constructor(private readonly state: SessionState) {
    state.onRestore(() => {
      this.#restores++;
      this.#markAll();
    });
  }

  /** Differs whenever the state may have changed. */
  get version(): string {
    return `${this.state.seq} ${this.#restores}`;
  }

  static of(state: SessionState): Changes {
    const changes = byState.get(state) ?? new Changes(state);
    byState.set(state, changes);
    return changes;
  }

  follow(topic: Topic, follower: Follower): () => void {
    if (this.#unused) this.#unsubscribe = this.state.subscribe((event) => this.#route(event));
    if (typeof topic === "function") this.#byTest.set(follower, topic);
    else this.#byId.set(topic, (this.#byId.get(topic) ?? new Set()).add(follower));

    return () => {
      this.#due.delete(follower);
      if (typeof topic === "function") this.#byTest.delete(follower);
      else if (this.#byId.get(topic)?.delete(follower) && this.#byId.get(topic)?.size === 0) this.#byId.delete(topic);
      if (this.#unused) this.#unsubscribe?.();
    };
  }

  get #unused(): boolean {
    return this.#byId.size === 0 && this.#byTest.size === 0;
  }

  #route(event: SessionEvent): void {
    // A rewind removes items and threads that it doesn't name.
    if (event.type === "turns.rewound") this.#markAll();
    if (event.type === "item.started") this.#mark(this.#byId.get(`item ${event.item.id}`));
    else if ("itemId" in event) this.#mark(this.#byId.get(`item ${event.itemId}`));
    if ("threadId" in event && (event.type === "item.started" || !("itemId" in event))) {
      this.#mark(this.#byId.get(`thread ${event.threadId}`));
    }
    for (const [follower, concerns] of this.#byTest) if (concerns(event)) this.#mark([follower]);
  }

  #markAll(): void {
    this.#mark(this.#byTest.keys());
    for (const followers of this.#byId.values()) this.#mark(followers);
  }

  #mark(followers: Iterable<Follower> = []): void {
    for (const follower of followers) {
      follower.invalidate();
      if (this.#due.size === 0) queueMicrotask(() => this.#flush());
      this.#due.add(follower);
    }
  }

  #flush(): void {
    const due = this.#due;
    this.#due = new Set();
    for (const follower of due) follower.notify();
  }
}
