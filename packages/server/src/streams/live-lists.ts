/** Lists that keep up with the store. Each change is read once, whoever is told of it. */
import { type Request, TurnwiseError } from "@turnwise/core";
import { type User, visibleTo } from "../access.ts";
import type { Catalog, ListQuery } from "../catalog.ts";
import type { Settings } from "../options.ts";
import { type ListChange, matchesFilters, type SessionSummary } from "../schemas.ts";
import { type Channel, namedFrame, type Outlet } from "./connection.ts";

/** Changes are gathered for this long, since a session that streams changes with each commit. */
const GATHER_MS = 200;
/** A search is run again at most this often. */
const SEARCH_MS = 1000;
/** How often to check on what no change announces: that another process has died. */
const RECHECK_MS = 15_000;
const MAX_CHANGES = 1000;

interface Context {
  settings: Settings;
  catalog: Catalog;
  requestsOf(summary: SessionSummary): Promise<Request[]>;
}

/** One reader's list. It sends what differs from what the reader has, and only when the reader asks. */
class LiveList implements Channel {
  shown = new Map<string, SessionSummary>();
  readonly #changed = new Map<string, SessionSummary | undefined>();
  #hasMore = false;
  #stale = true;
  #first = true;
  #asked = false;
  #working = false;
  #stopped = false;
  #searchTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly context: Context,
    private readonly user: User | undefined,
    private readonly query: ListQuery & { limit: number },
    private readonly outlet: Outlet,
    private readonly onStop: () => void,
  ) {}

  pull(): void {
    this.#asked = true;
    void this.#work();
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#searchTimer);
    this.onStop();
  }

  /** With no summary, the session is gone. */
  note(id: string, summary: SessionSummary | undefined): void {
    if (!summary && !this.shown.has(id) && !this.#working) return;
    if (this.query.search) {
      this.#searchTimer ??= setTimeout(() => this.reload(), SEARCH_MS).unref();
    } else if (this.#changed.set(id, summary).size > MAX_CHANGES) this.reload();
    else queueMicrotask(() => void this.#work());
  }

  reload(): void {
    clearTimeout(this.#searchTimer);
    this.#searchTimer = undefined;
    this.#stale = true;
    this.#changed.clear();
    void this.#work();
  }

  async #work(): Promise<void> {
    if (this.#working) return;
    this.#working = true;
    try {
      while (this.#asked && !this.#stopped && (this.#stale || this.#changed.size > 0)) {
        const hadMore = this.#hasMore;
        const change = await this.#show(await (this.#stale ? this.#list() : this.#applyChanges()));
        const differs = change.changed.length + change.removed.length > 0 || change.hasMore !== hadMore;
        if (this.#stopped || !(change.first || differs)) continue;
        this.#asked = this.#first = false;
        this.outlet.send(namedFrame("list", change));
      }
    } catch (error) {
      if (this.#stopped) return;
      const refusal = error instanceof TurnwiseError ? error : undefined;
      if (!refusal) this.context.settings.onError(error);
      this.stop();
      this.outlet.end(refusal);
    } finally {
      this.#working = false;
    }
  }

  async #list(): Promise<SessionSummary[]> {
    this.#stale = false;
    const { sessions, next } = await this.context.catalog.list(this.user, this.query);
    this.#hasMore = next !== undefined;
    return sessions;
  }

  async #applyChanges(): Promise<SessionSummary[]> {
    const { user, query } = this;
    const grant = query.shared ? this.context.settings.access : undefined;
    const next = new Map(this.shown);
    const changes = [...this.#changed];
    this.#changed.clear();
    for (const [id, summary] of changes) {
      const known = next.get(id);
      // The list may have been read after this change was.
      if (summary && known?.logId === summary.logId && known.seq > summary.seq) continue;
      const visible =
        summary && summary.seq > 0 && matchesFilters(summary, query) && (await visibleTo(user, summary, grant));
      if (visible) next.set(id, visible);
      else if (next.delete(id) && this.#hasMore) return this.#list();
    }
    const all = [...next.values()];
    const stored = all.filter(({ readOnly }) => !readOnly).sort((a, b) => b.updatedAt - a.updatedAt);
    this.#hasMore ||= stored.length > query.limit;
    return [...all.filter(({ readOnly }) => readOnly), ...stored.slice(0, query.limit)];
  }

  async #show(sessions: SessionSummary[]): Promise<ListChange> {
    const before = this.shown;
    this.shown = new Map(sessions.map((summary) => [summary.id, summary]));
    const differs = (summary: SessionSummary): boolean =>
      summary !== before.get(summary.id) && JSON.stringify(summary) !== JSON.stringify(before.get(summary.id));
    const withRequests = async (summary: SessionSummary): Promise<SessionSummary> =>
      summary.pendingRequests > 0 ? { ...summary, requests: await this.context.requestsOf(summary) } : summary;
    return {
      first: this.#first,
      changed: await Promise.all(sessions.filter(differs).map(withRequests)),
      removed: [...before.keys()].filter((id) => !this.shown.has(id)),
      hasMore: this.#hasMore,
    };
  }
}

export class LiveLists {
  /** By the only user whose sessions a list can hold, or under `undefined` if it can hold anyone's. */
  readonly #byUser = new Map<string | undefined, Set<LiveList>>();
  readonly #changed = new Set<string | undefined>();
  readonly #requestReads = new Map<string, Promise<Request[]>>();
  #timer: NodeJS.Timeout | undefined;
  #stopWatching: (() => void) | undefined;

  constructor(
    private readonly settings: Settings,
    private readonly catalog: Catalog,
  ) {}

  open(user: User | undefined, query: ListQuery & { limit: number }, outlet: Outlet): Channel {
    const { settings, catalog } = this;
    const key = query.shared && settings.access ? undefined : user?.id;
    const lists = this.#byUser.get(key) ?? new Set();
    const context = { settings, catalog, requestsOf: (summary: SessionSummary) => this.#requestsOf(summary) };
    const list = new LiveList(context, user, query, outlet, () => {
      if (lists.delete(list) && lists.size === 0) this.#byUser.delete(key);
      if (this.#byUser.size === 0) this.#stopWatching?.();
    });
    this.#byUser.set(key, lists.add(list));
    this.#stopWatching ??= this.#watch();
    return list;
  }

  get #all(): LiveList[] {
    return [...this.#byUser.values()].flatMap((lists) => [...lists]);
  }

  #watch(): () => void {
    const unwatch = this.catalog.watch((id) => this.#note(id));
    const recheck = setInterval(() => this.#recheck(), RECHECK_MS).unref();
    return () => {
      unwatch();
      clearInterval(recheck);
      this.#changed.clear();
      this.#stopWatching = undefined;
    };
  }

  #recheck(): void {
    const { store } = this.settings;
    if (!store.watch) this.#note(undefined);
    for (const { shown } of this.#all) {
      for (const { id, owner = store.owner } of shown.values()) if (owner !== store.owner) this.#note(id);
    }
  }

  #note(id: string | undefined): void {
    this.#changed.add(id);
    this.#timer ??= setTimeout(() => void this.#tell(), GATHER_MS).unref();
  }

  async #tell(): Promise<void> {
    const ids = [...this.#changed];
    this.#changed.clear();
    const read = async (id: string | undefined) =>
      id === undefined ? undefined : { id, summary: await this.catalog.find(id) };
    // What can't be read is found again by a new list, which reports the failure if it lasts.
    const changes = await Promise.all(ids.map((id) => read(id).catch(() => undefined)));
    if (changes.includes(undefined)) for (const list of this.#all) list.reload();
    for (const { id, summary } of changes.filter((change) => change !== undefined)) {
      const keys = summary ? new Set([undefined, summary.user]) : this.#byUser.keys();
      for (const key of keys) for (const list of this.#byUser.get(key) ?? []) list.note(id, summary);
    }
    this.#timer = undefined;
    for (const id of [...this.#changed].slice(0, 1)) this.#note(id);
  }

  /** The lists that hear of one change share one read. */
  #requestsOf({ id, seq }: SessionSummary): Promise<Request[]> {
    const key = `${seq} ${id}`;
    const known = this.#requestReads.get(key);
    if (known) return known;
    const read = this.catalog
      .readerOf(id)
      .page(id, { limit: 1 })
      .then(
        ({ snapshot }) => snapshot.requests,
        (error) => (error?.code === "not_found" ? [] : Promise.reject(error)),
      )
      .finally(() => this.#requestReads.delete(key));
    this.#requestReads.set(key, read);
    return read;
  }
}
