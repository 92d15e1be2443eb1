import { type PromptOptions, type Session, type SessionEvent, TurnwiseError } from "@turnwise/core";
import { type LocalSession, openSession } from "@turnwise/core/node";
import type { Store } from "@turnwise/core/store";
import { createServer, type Server } from "@turnwise/server";
import { type KeeperCalls, type KeptChanges, messageOf, type OpenJob, TOKEN } from "../protocol.ts";
import type { Apps } from "./apps.ts";
import { agentOf, type SetupResult } from "./setup.ts";

const BODY_BYTES = 128 * 2 ** 20;

type Track = (session: LocalSession, options: Parameters<KeeperCalls["trackChanges"]>[0]) => Promise<KeptChanges>;

/** Loaded at the start whether or not it is used, since a deploy may have replaced it by then. */
async function loadTracker(): Promise<Track> {
  try {
    return (await import("@turnwise/workspace")).trackChanges;
  } catch (error) {
    const message = `This keeper could not load @turnwise/workspace when it started: ${messageOf(error)}`;
    return () => Promise.reject(new TurnwiseError("unsupported", message));
  }
}

/** The keeper's one session, behind the server's API. */
export class ServedSession {
  readonly server: Server;
  /** The prompts whose turn, or the hooks after it, have not ended. */
  readonly #turns = new Map<string, Promise<unknown>>();
  #changes: KeptChanges | undefined;

  static async open(job: OpenJob, setup: SetupResult, apps: Apps, signal: AbortSignal): Promise<ServedSession> {
    const { store } = setup;
    const track = await loadTracker();
    const tools = Object.fromEntries(Object.entries(job.tools).map(([name, each]) => [name, apps.tool(name, each)]));
    const { adapter, options } = await agentOf(setup, job.agent, { ...job.options, tools });
    let firstSeq = 0;
    const onEvent = (event: SessionEvent): unknown => {
      firstSeq ||= event.seq;
      return options.onEvent?.(event);
    };
    const either = options.signal ? AbortSignal.any([signal, options.signal]) : signal;
    const session = await openSession(adapter, { ...options, store, onEvent, signal: either });
    try {
      await setup.onSession?.(session);
      const served = new ServedSession(session, store, track, firstSeq);
      await served.#serve(apps);
      return served;
    } catch (error) {
      await session.close();
      throw error;
    }
  }

  private constructor(
    readonly session: LocalSession,
    private readonly store: Store,
    private readonly track: Track,
    private readonly firstSeq: number,
  ) {
    this.server = createServer({ token: TOKEN, store, agents: {}, directories: [], limits: { bodyBytes: BODY_BYTES } });
  }

  async firstEvents(last: number): Promise<SessionEvent[]> {
    const events: SessionEvent[] = [];
    for await (const event of this.store.events(this.session.id, { after: this.firstSeq - 1 })) {
      if (event.seq > last) break;
      events.push(event);
    }
    return events;
  }

  async afterTurn(promptId: string): Promise<number> {
    await this.#turns.get(promptId)?.catch(() => {});
    return this.session.state.seq;
  }

  async trackChanges(options: Parameters<Track>[1]): Promise<void> {
    this.#changes = await this.track(this.session, options);
  }

  #serve(apps: Apps): Promise<void> {
    const session: Session = this.session;
    for (const method of ["prompt", "steer"] as const) {
      const send = session[method].bind(session);
      session[method] = (prompt, { id = crypto.randomUUID(), output, signal }: PromptOptions = {}) => {
        const turn = send(prompt, { id, signal, output: output && apps.answerSchema(id, output) });
        this.#turns.set(id, turn);
        return turn.finally(() => this.#turns.delete(id));
      };
    }
    const tracked = (): KeptChanges => {
      if (this.#changes) return this.#changes;
      throw new TurnwiseError("unsupported", "This session's changes are not tracked.");
    };
    const changes: KeptChanges = {
      diff: async (turnId) => tracked().diff(turnId),
      undo: async (turnId, options) => tracked().undo(turnId, options),
    };
    return this.server.serve(session, { changes });
  }
}
