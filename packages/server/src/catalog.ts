import { TurnwiseError } from "@turnwise/core";
import type { ListOptions, SessionSummary as StoredSummary } from "@turnwise/core/store";
import { type Access, allows, type User, visibleTo } from "./access.ts";
import { noSession } from "./errors.ts";
import type { Settings } from "./options.ts";
import { Recordings } from "./recordings.ts";
import { type SessionSummary, summaryOf } from "./schemas.ts";
import type { SessionReader } from "./session-reader.ts";

const DEFAULT_LIMIT = 50;
const SCAN_LIMIT = 1000;

export interface ListQuery extends Pick<ListOptions, "search" | "agent" | "status" | "metadata" | "limit" | "cursor"> {
  /** Also the sessions that the app grants to the user. */
  shared?: boolean;
}

interface SessionList {
  sessions: SessionSummary[];
  next?: string;
}

/** Every session that the server can show, and to whom. */
export class Catalog {
  readonly #recordings: Recordings;
  readonly #recordingListeners = new Set<() => void>();

  constructor(private readonly settings: Settings) {
    this.#recordings = new Recordings(settings, () => {
      for (const listener of this.#recordingListeners) listener();
    });
  }

  readerOf(id: string): SessionReader {
    return this.#recordings.has(id) ? this.#recordings : this.settings.store;
  }

  /** Whoever's it is. */
  async find(id: string): Promise<SessionSummary | undefined> {
    const reader = this.readerOf(id);
    const summary = await reader.get(id);
    return summary && summaryOf(summary, reader === this.#recordings);
  }

  get(id: string): Promise<SessionSummary> {
    return this.getFor(undefined, id);
  }

  /** A session that the user may not read is refused exactly as one that doesn't exist. */
  async getFor(user: User | undefined, id: string, needed: Access = "read"): Promise<SessionSummary> {
    const found = await this.find(id);
    const summary = found && (await visibleTo(user, found, this.settings.access));
    if (!summary) throw noSession(id);
    if (allows(summary.access ?? "own", needed)) return summary;
    const message =
      needed === "own" ? "Only the session's owner can do that." : "You can read this session, and not drive it.";
    throw new TurnwiseError("forbidden", message);
  }

  /** The recordings are few, and all go at the head of the first page. */
  async list(user: User | undefined, { shared, ...query }: ListQuery): Promise<SessionList> {
    const { store, access } = this.settings;
    const grant = shared ? access : undefined;
    const visible = async (summaries: StoredSummary[], readOnly: boolean): Promise<SessionSummary[]> => {
      const all = await Promise.all(summaries.map((each) => visibleTo(user, summaryOf(each, readOnly), grant)));
      return all.filter((each) => each !== undefined);
    };
    const recordings = query.cursor === undefined ? await visible(this.#recordings.list(query), true) : [];
    if (!user || !grant) {
      const { sessions, next } = await store.list({ ...query, user: user?.id });
      return { sessions: [...recordings, ...(await visible(sessions, false))], next };
    }

    // Only the app knows what it grants, so this reads everyone's sessions until the page is full.
    const { limit = DEFAULT_LIMIT } = query;
    const sessions: SessionSummary[] = [];
    for (let { cursor } = query; ; ) {
      const page = await store.list({ ...query, cursor, limit: SCAN_LIMIT });
      sessions.push(...(await visible(page.sessions, false)));
      const last = sessions[limit - 1];
      if (last) {
        const count = page.sessions.findIndex(({ id }) => id === last.id) + 1;
        const { next } = await store.list({ ...query, cursor, limit: count });
        return { sessions: [...recordings, ...sessions.slice(0, limit)], next };
      }
      if (page.next === undefined) return { sessions: [...recordings, ...sessions] };
      cursor = page.next;
    }
  }

  /** Calls `listener` with the id of a session that may have changed, or with none when any may have. */
  watch(listener: (id?: string) => void): () => void {
    const stop = this.settings.store.watch?.(listener);
    this.#recordingListeners.add(listener);
    return () => {
      stop?.();
      this.#recordingListeners.delete(listener);
    };
  }

  async addRecording(text: string, labels: { title?: string; user?: string }): Promise<SessionSummary> {
    return summaryOf(await this.#recordings.add(text, labels), true);
  }
}
