import { type Failure, type Session, type SessionEvent, TurnwiseError } from "@turnwise/core";
import { openSession, type SessionOptions } from "@turnwise/core/node";
import type { User } from "../access.ts";
import { shuttingDown } from "../errors.ts";
import { type KeptAgent, openSessionsOf, type Settings } from "../options.ts";
import type { SessionSummary } from "../schemas.ts";
import type { Feeds } from "../streams/feeds.ts";
import type { KeptSession } from "./keeper.ts";
import { adapterOf, contextOf, findAgent, type Launch, operatorOptions } from "./launch.ts";
import { Running, storeFailure } from "./running.ts";
import type { TrackedChanges } from "./workspace.ts";

/** One place among the server's open sessions, held from before the agent starts until it is gone. */
interface Slot {
  user: User | undefined;
  /** Gives up a start that is under way. */
  starting: AbortController;
  started: Promise<void>;
  running?: Running;
  /** The session, if it runs in a keeper. */
  kept?: KeptSession;
  released?: Promise<void>;
}

type Opened = { session: Session; changes?: TrackedChanges } & Pick<Slot, "kept">;

/** The sessions that this server runs, in its own process or in keepers. */
export class Slots {
  closed = false;
  readonly #byId = new Map<string, Slot>();
  /** Sessions that stopped here because their store failed, until it has stored their end. */
  readonly #unsaved = new Map<string, Failure>();

  constructor(
    private readonly settings: Settings,
    private readonly feeds: Feeds,
  ) {}

  has(id: string): boolean {
    return this.#byId.has(id);
  }

  /** Waits for a start or an end that is under way. */
  async find(id: string): Promise<Running | undefined> {
    const slot = this.#byId.get(id);
    await slot?.started.catch(() => {});
    await slot?.running?.attemptToSleep;
    if (slot?.running?.session.state.status === "open" && !slot.released) return slot.running;
    if (slot && this.#byId.get(id) === slot) await this.release(id);
    return undefined;
  }

  /** Throws the store's failure while the store still shows as running a session that this failure stopped. */
  checkSaved(summary: SessionSummary): SessionSummary {
    const failure = this.#unsaved.get(summary.id);
    if (failure && summary.status === "open" && summary.owner === undefined)
      throw new TurnwiseError(failure.code, failure.message);
    this.#unsaved.delete(summary.id);
    return summary;
  }

  /** Joins a start of the same session that is under way. */
  async start(id: string, { name, agent, user }: Launch, options: SessionOptions): Promise<void> {
    const { store, keeper } = this.settings;
    const userLimit = await openSessionsOf(this.settings, user);
    // Nothing is awaited between this check and taking the slot.
    if (!this.closed && !this.#byId.has(id)) this.#checkRoom(user, userLimit);
    return this.#take(id, agent, user, async (signal) => {
      if (keeper) return inKeeper(await keeper.open(name, options));
      return { session: await openSession(adapterOf(agent, name), { ...options, store, signal }) };
    });
  }

  /** Does nothing unless a keeper runs the session. It runs already, so no limit refuses it. */
  async attach(summary: SessionSummary, user: User | undefined): Promise<void> {
    const { keeper } = this.settings;
    const agent = findAgent(this.settings, summary);
    if (!keeper || !agent) return;
    await this.#take(summary.id, agent, user, async () => {
      const options = await operatorOptions(agent, contextOf(user, summary.metadata));
      return inKeeper(await keeper.attach(summary.id, options));
    }).catch((error) => (error?.code === "not_found" ? undefined : Promise.reject(error)));
  }

  /** Takes over a session that the app has opened. */
  adopt(session: Session, changes: TrackedChanges | undefined): Promise<void> {
    const { agent, user } = session.state.info;
    const known = this.settings.agents.get(agent) ?? {};
    return this.#take(session.id, known, user === undefined ? undefined : { id: user }, async () => ({
      session,
      changes,
    }));
  }

  /** Ends the agent, and resolves when the slot is free. */
  async release(id: string): Promise<void> {
    const slot = this.#byId.get(id);
    if (!slot) return;
    slot.released ??= slot.started.then(
      () => this.#end(id, slot),
      () => {},
    );
    return slot.released;
  }

  /** Keepers' sessions run on. Where sessions sleep, the idle ones do, so that a prompt wakes them after a restart. */
  async close(): Promise<void> {
    this.closed = true;
    const leave = async ([id, slot]: [string, Slot]): Promise<void> => {
      if (!slot.running) slot.starting.abort();
      await slot.started.catch(() => {});
      slot.running?.stopIdleTimer();
      if (slot.kept && !slot.released) return void (await slot.kept.detach());
      if (this.settings.limits.idleMs > 0 && !slot.released) await slot.running?.sleepIfIdle();
      await this.release(id);
    };
    await Promise.all(Array.from(this.#byId, (entry) => leave(entry).catch(this.settings.onError)));
  }

  #checkRoom(user: User | undefined, userLimit: number): void {
    const { openSessions } = this.settings.limits;
    if (this.#byId.size >= openSessions) {
      throw new TurnwiseError("limit_exceeded", `This server already runs ${openSessions} sessions. Close one first.`);
    }
    if (user && [...this.#byId.values()].filter((slot) => slot.user?.id === user.id).length >= userLimit) {
      throw new TurnwiseError("limit_exceeded", `You can run ${userLimit} sessions at once. Close one first.`);
    }
  }

  async #take(
    id: string,
    agent: KeptAgent,
    user: User | undefined,
    open: (signal: AbortSignal) => Promise<Opened>,
  ): Promise<void> {
    if (this.closed) throw shuttingDown();
    const same = this.#byId.get(id);
    if (same) return same.started;
    const starting = new AbortController();
    const started = open(starting.signal)
      .then((opened) => this.#prepare(slot, agent, opened))
      .catch(async (error) => {
        await this.#end(id, slot);
        throw this.closed ? shuttingDown() : error;
      });
    const slot: Slot = { user, starting, started };
    this.#byId.set(id, slot);
    return started;
  }

  async #prepare(slot: Slot, agent: KeptAgent, { session, kept, changes }: Opened): Promise<void> {
    const { workspace, onSession, onError } = this.settings;
    const { id, state } = session;
    const running = new Running(session, agent, this.settings);
    Object.assign(slot, { running, kept });
    // A keeper's events are read from the store, which alone tells how a keeper that died ended its session.
    if (!kept && state.status === "open") this.feeds.runsHere(id, state);
    session.subscribe((event) => {
      if (!kept) this.#publish(id, event);
      if (event.type === "session.closed" && this.#byId.get(id) === slot) void this.release(id);
    });
    if (state.status === "closed") void this.release(id);
    else running.changes = changes ?? (await workspace?.trackChanges(session).catch((error) => void onError(error)));
    await onSession?.(session, contextOf(slot.user, state.info.metadata));
    running.startIdleTimer();
  }

  #publish(id: string, event: SessionEvent): void {
    const failure = event.type === "session.closed" ? storeFailure(event.error) : undefined;
    if (failure) {
      // These closing events are not in the log, whose own will take their numbers.
      this.#unsaved.set(id, failure);
      this.feeds.end(id, { flush: false });
      this.settings.onError(new TurnwiseError(failure.code, failure.message));
    } else this.feeds.publish(id, event);
    if (event.type === "session.closed") this.feeds.runsHere(id, undefined);
  }

  async #end(id: string, { running, kept }: Slot): Promise<void> {
    running?.stopIdleTimer();
    await (kept ? this.#endKept(kept) : running?.session.close())?.catch(this.settings.onError);
    this.#byId.delete(id);
  }

  /** Resolves when the keeper has given up the session in the store, so that it can be reopened. */
  async #endKept(session: KeptSession): Promise<void> {
    const { store } = this.settings;
    try {
      if (session.state.status === "open") await session.close();
    } finally {
      await session.detach();
    }
    const summary = await store.get(session.id);
    if (!summary?.owner || summary.status === "open") return;
    for await (const { type } of store.follow(session.id, { after: summary.seq }))
      if (type === "session.opened") return;
  }
}

function inKeeper(session: KeptSession): Opened {
  return { session, kept: session };
}
