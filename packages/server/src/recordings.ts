import {
  type Item,
  parseRecording,
  replay,
  type SessionEvent,
  type SessionState,
  type Snapshot,
  TurnwiseError,
} from "@turnwise/core";
import type { EventsOptions, ListOptions, Page, SessionSummary } from "@turnwise/core/store";
import { noSession, quote } from "./errors.ts";
import { idFor, scopeOf } from "./http/idempotency.ts";
import type { Settings } from "./options.ts";
import { matchesFilters } from "./schemas.ts";
import type { SessionReader } from "./session-reader.ts";

const PREVIEW_LENGTH = 200;

interface Replayed {
  summary: SessionSummary;
  state: SessionState;
  events: SessionEvent[];
  search: string;
}

/**
 * Replayed recordings. They stay out of the store, which would offer to resume them and would interrupt what a
 * recording with no end leaves running.
 */
export class Recordings implements SessionReader {
  readonly #byId = new Map<string, Replayed>();

  constructor(
    private readonly settings: Settings,
    private readonly onChange: () => void,
  ) {}

  /** The same text gets the same id, so a link to it outlives a restart and a second upload takes no room. */
  async add(text: string, { title, user }: { title?: string; user?: string }): Promise<SessionSummary> {
    const { adapterForRecording, limits } = this.settings;
    if (!adapterForRecording) throw new TurnwiseError("unsupported", "This server takes no recordings.");
    const recording = parseRecording(text);
    const adapter = await adapterForRecording(recording.header);
    if (!adapter) {
      throw new TurnwiseError(
        "unsupported",
        `This server can't read the protocol ${quote(recording.header.protocol)}.`,
      );
    }
    const id = idFor(text, scopeOf(user === undefined ? undefined : { id: user }, "recording"));
    const held = [...this.#byId.values()].filter(({ summary }) => summary.user === user && summary.id !== id);
    if (held.length >= limits.recordings) {
      throw new TurnwiseError("limit_exceeded", `You can have ${limits.recordings} recordings open. Delete one first.`);
    }

    const events: SessionEvent[] = [];
    const state = replay(adapter, recording, { onEvent: (event) => events.push(event) });
    const { info, threads, status, idle, error, seq, requests } = state.snapshot();
    const items = threads.flatMap((thread) => thread.turns.flatMap((turn) => turn.items));
    const summary: SessionSummary = {
      id,
      logId: idFor(`${id} ${seq}`, "log"),
      agent: info.agent,
      cwd: info.cwd,
      title: title ?? info.title,
      preview: items.find((item) => item.kind === "user")?.text.slice(0, PREVIEW_LENGTH),
      status,
      idle,
      error,
      resumable: false,
      user,
      createdAt: Date.now(),
      updatedAt: Date.now(),
      seq,
      turns: threads[0]?.turns.length ?? 0,
      items: items.length,
      pendingRequests: requests.length,
      bytes: events.reduce((sum, event) => sum + Buffer.byteLength(JSON.stringify(event)), 0),
    };
    const said = items.flatMap((item) => (item.kind === "user" || item.kind === "assistant" ? [item.text] : []));
    const search = [id, summary.title, info.cwd, ...said].join("\n").toLowerCase();
    this.#byId.set(id, { summary, state, events, search });
    this.onChange();
    return summary;
  }

  has(id: string): boolean {
    return this.#byId.has(id);
  }

  list({ search = "", ...filters }: ListOptions): SessionSummary[] {
    const words = search.toLowerCase().split(/\s+/);
    return [...this.#byId.values()]
      .filter((each) => words.every((word) => each.search.includes(word)))
      .map((each) => each.summary)
      .filter((each) => matchesFilters(each, filters))
      .reverse();
  }

  async get(id: string): Promise<SessionSummary | undefined> {
    return this.#byId.get(id)?.summary;
  }

  async snapshot(id: string): Promise<Snapshot> {
    return this.#find(id).state.snapshot();
  }

  /** A recording is one page. */
  async page(id: string): Promise<Page> {
    return { snapshot: await this.snapshot(id), abridged: [], positions: { threads: [], turns: [], items: [] } };
  }

  async item(id: string, itemId: string): Promise<{ item: Item; seq: number }> {
    const { state } = this.#find(id);
    const item = state.item(itemId);
    if (!item) throw new TurnwiseError("not_found", `There is no item ${quote(itemId)} in this recording.`);
    return { item, seq: state.seq };
  }

  async *events(id: string, { after = 0 }: EventsOptions = {}): AsyncIterable<SessionEvent> {
    const { events } = this.#find(id);
    for (let index = after; index < events.length; index++) yield events[index] as SessionEvent;
  }

  async delete(id: string): Promise<void> {
    this.#byId.delete(id);
    this.onChange();
  }

  #find(id: string): Replayed {
    const found = this.#byId.get(id);
    if (!found) throw noSession(id);
    return found;
  }
}
