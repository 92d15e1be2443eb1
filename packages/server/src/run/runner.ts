import { setMaxListeners } from "node:events";
import { type Failure, type Prompt, type Session, type SessionEvent, TurnwiseError } from "@turnwise/core";
import { openSession, type SessionOptions } from "@turnwise/core/node";
import type { Catalog } from "../catalog.ts";
import { notOwner, quote, shuttingDown } from "../errors.ts";
import type { ServerAgent, Settings } from "../options.ts";
import type { Choices, SessionSummary } from "../schemas.ts";
import type { Feeds } from "../streams/feeds.ts";
import { agentNamed, checkMode, optionsFor, withName } from "./launch.ts";
import { isStored, Prompts } from "./prompts.ts";

export interface Running {
  session: Session;
  agent: ServerAgent;
  prompts: Prompts;
}

/** One place among the server's open sessions, held from before the agent starts until it is gone. */
interface Slot {
  started: Promise<void>;
  running?: Running;
  released?: Promise<void>;
}

type Launch = Choices & { agent: string; cwd?: string };

/** The sessions whose agents this server runs. */
export class Runner {
  readonly #slots = new Map<string, Slot>();
  /** Sessions that stopped here because their store failed, until it has stored their end. */
  readonly #unsaved = new Map<string, Failure>();
  readonly #shutdown = new AbortController();

  constructor(
    private readonly settings: Settings,
    private readonly catalog: Catalog,
    private readonly feeds: Pick<Feeds, "publish" | "end">,
  ) {
    setMaxListeners(0, this.#shutdown.signal);
  }

  /** The last event of a session that runs here. */
  seqOf(id: string): number | undefined {
    const state = this.#slots.get(id)?.running?.session.state;
    return state?.status === "open" ? state.seq : undefined;
  }

  /** Throws the store's failure while the store still shows as running a session that this failure stopped. */
  checkSaved(summary: SessionSummary): SessionSummary {
    const failure = this.#unsaved.get(summary.id);
    if (failure && summary.status === "open" && summary.owner === undefined)
      throw new TurnwiseError(failure.code, failure.message);
    this.#unsaved.delete(summary.id);
    return summary;
  }

  /** An `id` that is already stored came from a retry's key, and gives that session, started again if it failed. */
  async create(id: string, launch: Launch): Promise<SessionSummary> {
    const earlier = await this.settings.store.get(id);
    if (!earlier) await this.#start(id, launch, { id });
    else if (earlier.agent !== launch.agent) {
      throw new TurnwiseError("conflict", "This Idempotency-Key was already used with another agent.");
    } else if (earlier.error) await this.resume(id, launch);
    return this.catalog.get(id);
  }

  /** Does nothing if the session already runs here. */
  async resume(id: string, choices: Choices): Promise<SessionSummary> {
    if (await this.#findRunning(id)) return this.catalog.get(id);
    const { agent, cwd } = await this.#requireUnowned(id);
    try {
      await this.#start(id, { ...choices, agent, cwd }, { reopen: id });
    } catch (error) {
      // Another server may have won the race.
      if (error instanceof TurnwiseError && error.code === "conflict") await this.#requireUnowned(id);
      throw error;
    }
    return this.catalog.get(id);
  }

  async fork(original: string, id: string, choices: Choices): Promise<SessionSummary> {
    const { agent, cwd } = writable(await this.catalog.get(original));
    const earlier = await this.settings.store.get(id);
    if (!earlier) await this.#start(id, { ...choices, agent, cwd }, { id, reopen: original, fork: true });
    else if (earlier.error) await this.resume(id, choices);
    return this.catalog.get(id);
  }

  /** The session as it runs here, or else the reason why it doesn't. */
  async running(id: string): Promise<Running> {
    const running = await this.#findRunning(id);
    if (running) return running;
    const { error } = await this.#requireUnowned(id);
    const why = error ? ` ${error.message}` : "";
    throw new TurnwiseError("session_closed", `Session ${quote(id)} is closed. Resume it first.${why}`);
  }

  /** Gives a `seq` that the prompt's `prompt.queued` is not after. */
  async submit(id: string, method: "prompt" | "steer", promptId: string, prompt: Prompt): Promise<number> {
    const here = await this.#findRunning(id);
    if (!here) {
      // A retry may reach any server, and may come after the one that took the prompt has died.
      writable(await this.catalog.get(id));
      if (await isStored(this.settings.store, id, promptId, prompt)) return (await this.catalog.get(id)).seq;
    }
    const { session, prompts } = here ?? (await this.running(id));
    await prompts.submit(method, promptId, prompt);
    return storedSeq(session);
  }

  async setOption(id: string, optionId: string, value: string | boolean): Promise<number> {
    const { session, agent } = await this.running(id);
    if (optionId === "mode") checkMode(agent, value);
    await session.setOption(optionId, value);
    return storedSeq(session);
  }

  /** Resolves when no process runs the session. */
  async stop(id: string): Promise<void> {
    if (await this.#findRunning(id)) return this.#release(id);
    const { owner } = await this.catalog.get(id);
    if (owner !== undefined) throw notOwner(id, owner);
  }

  async close(): Promise<void> {
    this.#shutdown.abort();
    await Promise.all(Array.from(this.#slots.keys(), (id) => this.#release(id)));
  }

  /** Waits out a start or an end that is under way. */
  async #findRunning(id: string): Promise<Running | undefined> {
    const slot = this.#slots.get(id);
    await slot?.started.catch(() => {});
    if (slot?.running?.session.state.status === "open" && !slot.released) return slot.running;
    if (slot && this.#slots.get(id) === slot) await this.#release(id);
    return undefined;
  }

  async #requireUnowned(id: string): Promise<SessionSummary> {
    if (this.#shutdown.signal.aborted) throw shuttingDown();
    const summary = this.checkSaved(writable(await this.catalog.get(id)));
    if (summary.owner !== undefined && !this.#slots.has(id)) throw notOwner(id, summary.owner);
    return summary;
  }

  async #start(id: string, launch: Launch, from: Pick<SessionOptions, "id" | "reopen" | "fork">): Promise<void> {
    const { store, limits } = this.settings;
    const agent = agentNamed(this.settings, launch.agent);
    const options = await optionsFor(this.settings, agent, launch);

    // Nothing is awaited between these checks and taking the slot.
    if (this.#shutdown.signal.aborted) throw shuttingDown();
    const same = this.#slots.get(id);
    if (same) return same.started;
    if (this.#slots.size >= limits.openSessions) {
      throw new TurnwiseError(
        "limit_exceeded",
        `This server already runs ${limits.openSessions} sessions. Close one first.`,
      );
    }
    const onEvent = (event: SessionEvent): unknown => {
      const failure = event.type === "session.closed" ? storeFailure(event.error) : undefined;
      if (failure) {
        // These closing events are not in the log, whose own will take their numbers.
        this.#unsaved.set(id, failure);
        this.feeds.end(id, { flush: false });
        this.settings.onError(new TurnwiseError(failure.code, failure.message));
      } else this.feeds.publish(id, event);
      if (event.type === "session.closed") void this.#release(id);
      return options.onEvent?.(event);
    };
    const { signal } = this.#shutdown;
    const slot: Slot = {
      started: openSession(withName(agent.adapter, launch.agent), {
        ...options,
        ...from,
        store,
        signal,
        onEvent,
      }).then(
        (session) => {
          slot.running = { session, agent, prompts: new Prompts(session, store) };
        },
        (error) => {
          this.#slots.delete(id);
          throw signal.aborted ? shuttingDown() : error;
        },
      ),
    };
    this.#slots.set(id, slot);
    return slot.started;
  }

  async #release(id: string): Promise<void> {
    const slot = this.#slots.get(id);
    if (!slot) return;
    slot.released ??= slot.started.then(
      async () => {
        await slot.running?.session.close().catch(this.settings.onError);
        this.#slots.delete(id);
      },
      () => {},
    );
    return slot.released;
  }
}

/** The last event of a session, for a client to wait for. */
export function storedSeq({ state }: Session): number {
  const failure = storeFailure(state.error);
  if (failure) throw new TurnwiseError(failure.code, failure.message);
  return state.seq;
}

function storeFailure(error: Failure | undefined): Failure | undefined {
  return error?.code === "store_error" || error?.code === "owner_lost" ? error : undefined;
}

function writable(summary: SessionSummary): SessionSummary {
  if (!summary.readOnly) return summary;
  throw new TurnwiseError("read_only", `Session ${quote(summary.id)} is a recording, which takes no commands.`);
}
