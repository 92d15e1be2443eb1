import type { ListOptions, Store } from "@turnwise/core/store";
import { noSession } from "./errors.ts";
import type { Settings } from "./options.ts";
import { Recordings } from "./recordings.ts";
import { type SessionSummary, summaryOf } from "./schemas.ts";
import type { SessionReader } from "./session-reader.ts";

/** Every session that the server can show. */
export class Catalog {
  readonly #store: Store;
  readonly #recordings: Recordings;

  constructor(settings: Settings) {
    this.#store = settings.store;
    this.#recordings = new Recordings(settings);
  }

  readerOf(id: string): SessionReader {
    return this.#recordings.has(id) ? this.#recordings : this.#store;
  }

  async get(id: string): Promise<SessionSummary> {
    const reader = this.readerOf(id);
    const summary = await reader.get(id);
    if (!summary) throw noSession(id);
    return summaryOf(summary, reader === this.#recordings);
  }

  /** The recordings are few, and all go at the head of the first page. */
  async list(options: ListOptions): Promise<{ sessions: SessionSummary[]; next?: string }> {
    const { sessions, next } = await this.#store.list(options);
    const recordings = options.cursor === undefined ? this.#recordings.list(options) : [];
    return {
      sessions: [...recordings.map((each) => summaryOf(each, true)), ...sessions.map((each) => summaryOf(each, false))],
      next,
    };
  }

  async addRecording(text: string, title: string | undefined): Promise<SessionSummary> {
    return summaryOf(await this.#recordings.add(text, title), true);
  }
}
