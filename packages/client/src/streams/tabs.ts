/**
 * Over HTTP/1.1 a browser allows six connections to a host, across all its tabs. So the tab that holds a Web Lock, the
 * leader, subscribes for them all and relays what it hears. A tab that is shown takes the lock, since a browser may
 * suspend a hidden one.
 */
import { randomId } from "../transport.ts";
import type { Carrier, Message, Subscriber, Topic } from "./subscription.ts";

type Announcement =
  | { type: "leading" }
  | { type: "subscribe"; tab: string; key: string; topic: Topic }
  | { type: "unsubscribe"; tab: string; key: string };

function untilAborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener("abort", () => resolve())));
}

/** The leader's side: the other tabs' subscriptions. */
class Relay {
  readonly #tabs = new Map<string, { inbox: BroadcastChannel; stops: Map<string, () => void> }>();
  readonly #closed = new AbortController();

  constructor(private readonly carrier: Carrier) {}

  hear(announcement: Announcement): void {
    if (announcement.type === "leading") return;
    const { tab, key } = announcement;
    const { inbox, stops } = this.#tabs.get(tab) ?? this.#add(tab);
    stops.get(key)?.();
    stops.delete(key);
    if (announcement.type === "unsubscribe") return;
    let { topic } = announcement;
    const hear = (message: Message): void => {
      if (message.type === "data" && message.id && "session" in topic) topic = { ...topic, after: message.id };
      inbox.postMessage({ key, message });
    };
    stops.set(key, this.carrier.subscribe({ topic: () => topic, hear }));
  }

  close(): void {
    this.#closed.abort();
    for (const tab of this.#tabs.keys()) this.#remove(tab);
  }

  #add(tab: string): { inbox: BroadcastChannel; stops: Map<string, () => void> } {
    const entry = { inbox: new BroadcastChannel(tab), stops: new Map<string, () => void>() };
    this.#tabs.set(tab, entry);
    // A tab holds the lock of its own name for as long as it lives.
    navigator.locks.request(tab, { signal: this.#closed.signal }, () => this.#remove(tab)).catch(() => {});
    return entry;
  }

  #remove(tab: string): void {
    const entry = this.#tabs.get(tab);
    this.#tabs.delete(tab);
    for (const stop of entry?.stops.values() ?? []) stop();
    entry?.inbox.close();
  }
}

/** One tab's part in the group, from its first subscription until its last has stopped. */
class Member {
  readonly subscribers = new Map<string, Subscriber>();
  readonly #tab = `turnwise tab ${randomId()}`;
  readonly #left = new AbortController();
  /** The ways to stop this tab's own subscriptions, while it leads. */
  readonly #direct = new Map<string, () => void>();
  #group: BroadcastChannel | undefined;
  #relay: Relay | undefined;
  #candidacy = new AbortController();

  constructor(
    private readonly carrier: Carrier,
    groupName: Promise<string>,
  ) {
    // Where storage is blocked, so are locks, and the tab is on its own.
    navigator.locks.request(this.#tab, async () => this.#join(await groupName)).catch(() => this.#lead());
  }

  add(key: string, subscriber: Subscriber): void {
    this.subscribers.set(key, subscriber);
    this.#subscribe(key, subscriber);
  }

  remove(key: string): void {
    this.subscribers.delete(key);
    this.#direct.get(key)?.();
    if (!this.#direct.delete(key)) this.#announce({ type: "unsubscribe", tab: this.#tab, key });
  }

  leave(): void {
    this.#left.abort();
  }

  async #join(name: string): Promise<void> {
    const { signal } = this.#left;
    if (signal.aborted) return;
    const inbox = new BroadcastChannel(this.#tab);
    inbox.onmessage = ({ data }: MessageEvent<{ key: string; message: Message }>) =>
      this.#relay || this.subscribers.get(data.key)?.hear(data.message);
    this.#group = new BroadcastChannel(name);
    this.#group.onmessage = ({ data }: MessageEvent<Announcement>) => {
      if (this.#relay) this.#relay.hear(data);
      else if (data.type === "leading") this.#subscribeAll();
    };
    const takeOver = (): unknown => document.hidden || this.#relay || this.#standForLeader(name, true);
    document.addEventListener("visibilitychange", takeOver, { signal });
    this.#standForLeader(name, !document.hidden);
    if (document.hidden) this.#subscribeAll();

    await untilAborted(signal);
    this.#candidacy.abort();
    this.#stepDown();
    inbox.close();
    this.#group.close();
    this.#group = undefined;
  }

  #standForLeader(name: string, steal: boolean): void {
    this.#candidacy.abort();
    this.#candidacy = new AbortController();
    const { signal } = this.#candidacy;
    const lead = (): Promise<void> => {
      if (!signal.aborted) this.#lead();
      return untilAborted(signal);
    };
    navigator.locks.request(name, steal ? { steal } : { signal }, lead).catch((error) => {
      if (signal.aborted) return;
      if (error?.name !== "AbortError") return this.#lead();
      // Another tab has taken the lock.
      this.#stepDown();
      this.#standForLeader(name, false);
      this.#subscribeAll();
    });
  }

  #lead(): void {
    this.#relay ??= new Relay(this.carrier);
    this.#subscribeAll();
    this.#announce({ type: "leading" });
  }

  #stepDown(): void {
    this.#relay?.close();
    this.#relay = undefined;
    for (const stop of this.#direct.values()) stop();
    this.#direct.clear();
  }

  #subscribeAll(): void {
    for (const [key, subscriber] of this.subscribers) this.#subscribe(key, subscriber);
  }

  #subscribe(key: string, subscriber: Subscriber): void {
    if (!this.#relay) this.#announce({ type: "subscribe", tab: this.#tab, key, topic: subscriber.topic() });
    else if (!this.#direct.has(key)) this.#direct.set(key, this.carrier.subscribe(subscriber));
  }

  #announce(announcement: Announcement): void {
    this.#group?.postMessage(announcement);
  }
}

/** Web Locks are there only in a page served over HTTPS or from loopback. */
export function canShareBetweenTabs(): boolean {
  return globalThis.document !== undefined && !!globalThis.navigator?.locks && !!globalThis.crypto?.subtle;
}

/** Shares `carrier` between the tabs that have the same `identity`, which is hashed since any tab can list the locks. */
export function betweenTabs(carrier: Carrier, identity: string): Carrier {
  const groupName = crypto.subtle
    .digest("SHA-256", new TextEncoder().encode(identity))
    .then((hash) => `turnwise streams 1 ${btoa(String.fromCharCode(...new Uint8Array(hash)))}`);
  let current: Member | undefined;
  let nextKey = 0;
  return {
    subscribe(subscriber) {
      const key = `${nextKey++}`;
      current ??= new Member(carrier, groupName);
      const member = current;
      member.add(key, subscriber);
      return () => {
        if (!member.subscribers.has(key)) return;
        member.remove(key);
        if (member.subscribers.size > 0) return;
        member.leave();
        current = undefined;
      };
    },
  };
}
