import type { Failure } from "@turnwise/core";
import { failureOf, isFinal } from "./streams/read.ts";
import { type Carrier, reconnecting, staySubscribed } from "./streams/subscription.ts";
import { sleep } from "./transport.ts";
import {
  type Connection,
  isSameConnection,
  type ListView,
  type LiveList,
  type LiveListOptions,
  type SessionSummary,
} from "./types.ts";
import { Watchers } from "./watchers.ts";

const [DEFAULT_LIMIT, MAX_LIMIT] = [50, 1000];
/** How often a server that has no live lists is asked. */
const POLL_MS = 3000;

/** A `list` event. */
interface ListChange {
  /** `changed` is the whole list. */
  first: boolean;
  changed: SessionSummary[];
  removed: string[];
  hasMore: boolean;
}

type List = (options: LiveListOptions) => Promise<{ sessions: SessionSummary[]; next?: string }>;

export class FollowedList implements LiveList {
  current: ListView = { sessions: [], hasMore: false, loaded: false, connection: { status: "connecting" } };
  readonly #watchers = new Watchers();
  #limit: number;
  #following = new AbortController();

  constructor(
    private readonly carrier: Carrier,
    private readonly list: List,
    private readonly options: LiveListOptions,
  ) {
    this.#limit = options.limit ?? DEFAULT_LIMIT;
    void this.#follow();
  }

  readonly subscribe = (listener: () => void): (() => void) => this.#watchers.add(listener);

  readonly loadMore = (): void => {
    const { hasMore, sessions, connection } = this.current;
    if (!hasMore || sessions.length < this.#limit || connection.status === "detached") return;
    this.#limit = Math.min(this.#limit + (this.options.limit ?? DEFAULT_LIMIT), MAX_LIMIT);
    void this.#follow();
  };

  readonly detach = (): void => {
    this.#following.abort();
    this.#setConnection({ status: "detached" });
  };

  async #follow(): Promise<void> {
    const previous = this.#following;
    this.#following = new AbortController();
    const { signal } = this.#following;
    const list = { ...this.options, limit: this.#limit };
    const subscribed = staySubscribed(this.carrier, {
      topic: () => ({ list }),
      signal,
      onData: (data) => this.#apply(JSON.parse(data)),
      onConnection: (connection) => this.#setConnection(connection),
    });
    previous.abort();
    let error = await subscribed;
    if (error?.code === "unsupported") error = await this.#poll(list, signal);
    if (error) this.#setConnection({ status: "detached", error });
  }

  async #poll(options: LiveListOptions, signal: AbortSignal): Promise<Failure | undefined> {
    for (; !signal.aborted; await sleep(POLL_MS, signal)) {
      const result = await this.list(options).catch(failureOf);
      if (signal.aborted) break;
      if ("code" in result && isFinal(result)) return result;
      this.#setConnection("code" in result ? reconnecting(result) : { status: "live" });
      if ("sessions" in result)
        this.#apply({ first: true, changed: result.sessions, removed: [], hasMore: result.next !== undefined });
    }
    return undefined;
  }

  #apply({ first, changed, removed, hasMore: more }: ListChange): void {
    const held = new Map(this.current.sessions.map((summary) => [summary.id, summary]));
    const next = new Map(first ? [] : held);
    for (const id of removed) next.delete(id);
    for (const summary of changed) {
      const known = held.get(summary.id);
      next.set(summary.id, known && JSON.stringify(known) === JSON.stringify(summary) ? known : summary);
    }
    const sessions = [...next.values()].sort(
      (a, b) => Number(b.readOnly) - Number(a.readOnly) || b.updatedAt - a.updatedAt,
    );
    const hasMore = more && this.#limit < MAX_LIMIT;
    const same =
      sessions.length === held.size && sessions.every((each, index) => each === this.current.sessions[index]);
    if (same && this.current.loaded && hasMore === this.current.hasMore) return;
    this.#set({ sessions, hasMore, loaded: true });
  }

  #setConnection(connection: Connection): void {
    const known = this.current.connection;
    if (known.status !== "detached" && !isSameConnection(known, connection)) this.#set({ connection });
  }

  #set(changes: Partial<ListView>): void {
    this.current = { ...this.current, ...changes };
    this.#watchers.notify();
  }
}
