import { TurnwiseError } from "@turnwise/core";
import type { SessionOptions } from "@turnwise/core/node";
import type { SessionChanges } from "@turnwise/core/store";
import { runsAs, type User } from "../access.ts";
import type { Catalog } from "../catalog.ts";
import { notOwner, quote, shuttingDown } from "../errors.ts";
import type { Settings } from "../options.ts";
import type { Choices, SessionSummary } from "../schemas.ts";
import { agentNamed, findAgent, type Launch, optionsFor } from "./launch.ts";
import { isRepeat, type Submission } from "./prompts.ts";
import type { Running } from "./running.ts";
import type { Slots } from "./slots.ts";

/** A session, and who asks for something of it. */
export interface Target {
  id: string;
  user: User | undefined;
}

/** What a request may say of a session that it starts or continues. */
type Start = Choices & Pick<Launch, "cwd" | "metadata"> & { agent?: string };

/** Starts, wakes and stops sessions, and finds the running one that a command is for. */
export class Runner {
  /** Resolves when the sessions that keepers were running at the start have been found. */
  readonly #attached: Promise<void>;

  constructor(
    private readonly settings: Settings,
    private readonly catalog: Catalog,
    private readonly slots: Slots,
  ) {
    this.#attached = this.#attachAll().catch(settings.onError);
  }

  /**
   * An `id` that is already stored came from a retry's key, and gives that session, started again if it failed. Says
   * whether the session is new.
   */
  async create(target: Target, start: Start & { agent: string }): Promise<boolean> {
    const { id, user } = target;
    const { agent: name, cwd, metadata } = start;
    await this.#attached;
    await this.slots.find(id);
    const earlier = await this.settings.store.get(id);
    if (!earlier) {
      const launch = { name, agent: agentNamed(this.settings, name), user, choices: start, cwd, metadata };
      await this.#startNew(id, launch, { id, user: user?.id });
    } else if (earlier.agent !== name) {
      throw new TurnwiseError("conflict", "This Idempotency-Key was already used with another agent.");
    } else if (earlier.error) await this.resume(target, start);
    return !earlier;
  }

  /** Does nothing if the session already runs here. */
  async resume(target: Target, choices: Choices): Promise<void> {
    const { id, user } = target;
    if (await this.find(target)) return;
    const summary = await this.requireUnowned(id);
    try {
      await this.#start(id, await this.#continuing(summary, runsAs(summary, user), choices, false), { reopen: id });
    } catch (error) {
      // Another server may have won the race.
      if (error instanceof TurnwiseError && error.code === "conflict") await this.requireUnowned(id);
      throw error;
    }
  }

  /** With an `agent`, the copy is handed over to it, and belongs to whoever asks. */
  async fork({ id: original, user }: Target, id: string, start: Start): Promise<void> {
    await this.#attached;
    const summary = writable(await this.catalog.get(original));
    await this.slots.find(id);
    if (await this.settings.store.get(id)) {
      const { error } = await this.catalog.getFor(user, id, "own");
      return error && this.resume({ id, user }, start);
    }
    const handOver = start.agent !== undefined;
    const launch = await this.#continuing(summary, handOver ? user : runsAs(summary, user), start, handOver);
    await this.#startNew(id, launch, { id, reopen: original, fork: true, handOver, user: launch.user?.id });
  }

  /** All that can be refused is checked before the present agent is ended. */
  async handOver(target: Target, start: Start & { agent: string }): Promise<void> {
    const { id, user } = target;
    const summary = writable(await this.catalog.get(id));
    const launch = await this.#continuing(summary, runsAs(summary, user), start, true);
    const options = await optionsFor(this.settings, launch);
    const running = await this.find(target);
    if (running && !running.session.state.idle) {
      throw new TurnwiseError("conflict", "The agent is still working. Stop it, or wait, and then hand over.");
    }
    await this.slots.release(id);
    await this.requireUnowned(id);
    if (this.slots.has(id)) throw new TurnwiseError("conflict", "The session was resumed meanwhile. Try again.");
    try {
      await this.slots.start(id, launch, { ...options, reopen: id, handOver: true });
    } catch (error) {
      // A hand-over that fails leaves the session as it was, which was running.
      if (running) await this.resume(target, {}).catch(() => {});
      throw error;
    }
  }

  /** The session, if it runs here or in one of this server's keepers. */
  async find({ id, user }: Target): Promise<Running | undefined> {
    await this.#attached;
    const running = await this.slots.find(id);
    if (running || !this.settings.keeper) return running;
    await this.#attach(id, user);
    return this.slots.find(id);
  }

  /** Runs a command that needs the agent, which is woken if it sleeps. */
  async use<Value>(target: Target, command: (running: Running) => Promise<Value>): Promise<Value> {
    let running = await this.find(target);
    if (!running && (await this.requireUnowned(target.id)).asleep) await this.resume(target, {});
    running ??= await this.slots.find(target.id);
    if (running) return running.use(command);
    throw closedError(await this.catalog.get(target.id));
  }

  /** Runs `command` if the agent runs, and `otherwise` if no process runs it. */
  async useIfRunning<Value>(
    target: Target,
    command: (running: Running) => Promise<Value>,
    otherwise: (summary: SessionSummary) => Promise<Value>,
  ): Promise<Value> {
    const running = await this.find(target);
    if (running) return running.use(command);
    const summary = await this.requireUnowned(target.id);
    return this.slots.has(target.id) ? this.useIfRunning(target, command, otherwise) : otherwise(summary);
  }

  /** Gives a `seq` that the prompt's `prompt.queued` is not after. */
  async submit(target: Target, submission: Submission): Promise<number> {
    const { id } = target;
    if (!(await this.find(target))) {
      // A retry may reach any server, and may come after the one that took the prompt has died.
      writable(await this.catalog.get(id));
      if (await isRepeat(this.settings.store, id, submission)) return (await this.catalog.get(id)).seq;
    }
    return this.use(target, async (running) => {
      await running.prompts.submit(submission);
      return running.storedSeq;
    });
  }

  /** Changes a session that no process runs, and gives its last event. */
  async update(id: string, changes: SessionChanges): Promise<number> {
    const { store } = this.settings;
    if (!store.update) throw new TurnwiseError("unsupported", "This session is closed. Resume it first.");
    return (await store.update(id, changes)).seq;
  }

  /** Resolves when no process runs the session. */
  async stop(target: Target): Promise<void> {
    if (await this.find(target)) return this.slots.release(target.id);
    const { owner } = await this.catalog.get(target.id);
    if (owner !== undefined) throw notOwner(target.id, owner);
  }

  async requireUnowned(id: string): Promise<SessionSummary> {
    if (this.slots.closed) throw shuttingDown();
    const summary = this.slots.checkSaved(writable(await this.catalog.get(id)));
    if (summary.owner !== undefined && !this.slots.has(id)) throw notOwner(id, summary.owner);
    return summary;
  }

  async #start(id: string, launch: Launch, from: SessionOptions): Promise<void> {
    await this.slots.start(id, launch, { ...(await optionsFor(this.settings, launch)), ...from });
  }

  /**
   * A session whose agent failed stays, to show why. One that the app refused doesn't, nor does a copy that was never
   * handed over, which is still labelled as the original's.
   */
  async #startNew(id: string, launch: Launch, from: SessionOptions): Promise<void> {
    const { store } = this.settings;
    try {
      await this.#start(id, launch, from);
    } catch (error) {
      const left = await store.get(id).catch(() => undefined);
      const isOursToRemove = left && !left.owner && (error as TurnwiseError)?.code !== "conflict";
      if (isOursToRemove && (from.handOver || !left.error)) await store.delete(id).catch(() => {});
      throw error;
    }
  }

  async #continuing(summary: SessionSummary, user: User | undefined, start: Start, handOver: boolean): Promise<Launch> {
    const name = (handOver && start.agent) || summary.agent;
    const agent = (handOver ? undefined : findAgent(this.settings, summary)) ?? agentNamed(this.settings, name);
    const { info } = (await this.settings.store.page(summary.id, { limit: 1 })).snapshot;
    const cwd = (handOver && start.cwd) || summary.cwd;
    return { name, agent, user, choices: start, cwd, metadata: start.metadata, stored: info };
  }

  async #attach(id: string, asker: User | undefined): Promise<void> {
    const summary = await this.catalog.find(id);
    if (summary?.owner !== undefined && summary.status === "open")
      await this.slots.attach(summary, runsAs(summary, asker));
  }

  async #attachAll(): Promise<void> {
    const { keeper, onError } = this.settings;
    const report = (error: unknown): unknown => this.slots.closed || onError(error);
    await Promise.all(((await keeper?.list()) ?? []).map(({ id }) => this.#attach(id, undefined).catch(report)));
  }
}

export function closedError({ error }: SessionSummary): TurnwiseError {
  return new TurnwiseError("session_closed", `This session is closed. Resume it first. ${error?.message ?? ""}`.trim());
}

function writable(summary: SessionSummary): SessionSummary {
  if (!summary.readOnly) return summary;
  throw new TurnwiseError("read_only", `Session ${quote(summary.id)} is a recording, which takes no commands.`);
}
