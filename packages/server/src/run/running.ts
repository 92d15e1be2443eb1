import { type Failure, type Session, type SessionEvent, TurnwiseError } from "@turnwise/core";
import type { KeptAgent, Settings } from "../options.ts";
import { Prompts } from "./prompts.ts";
import type { TrackedChanges } from "./workspace.ts";

/** The events after which a session may have nothing left to do. */
const ENDS_WORK = new Set<SessionEvent["type"]>(["session.activity", "request.closed", "item.ended"]);

/** One session whose agent runs, with the clock that puts it to sleep. */
export class Running {
  readonly prompts: Prompts;
  changes: TrackedChanges | undefined;
  /** Settles when the latest attempt to sleep has. */
  attemptToSleep: Promise<void> | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #commands = 0;

  constructor(
    readonly session: Session,
    readonly agent: KeptAgent,
    private readonly settings: Settings,
  ) {
    this.prompts = new Prompts(session, settings.store);
  }

  /** The last event, for a client to wait for. Throws if the store has failed. */
  get storedSeq(): number {
    const { state } = this.session;
    const failure = storeFailure(state.error);
    if (failure) throw new TurnwiseError(failure.code, failure.message);
    return state.seq;
  }

  /** Runs a command, during which the session stays awake. */
  async use<Value>(command: (running: Running) => Promise<Value>): Promise<Value> {
    this.#commands++;
    try {
      return await command(this);
    } finally {
      this.#commands--;
      this.#idleTimer?.refresh();
    }
  }

  startIdleTimer(): void {
    const { idleMs } = this.settings.limits;
    if (idleMs === 0) return;
    this.#idleTimer = setTimeout(() => {
      this.attemptToSleep = this.sleepIfIdle();
    }, idleMs).unref();
    this.session.subscribe(({ type }) => ENDS_WORK.has(type) && this.#idleTimer?.refresh());
  }

  stopIdleTimer(): void {
    clearTimeout(this.#idleTimer);
    this.#idleTimer = undefined;
  }

  /** The session has the last word, since work may have begun that no event here has shown yet. */
  async sleepIfIdle(): Promise<void> {
    const { state } = this.session;
    if (this.#commands > 0 || state.status === "closed" || !state.idle || state.requests.length > 0) return;
    await this.session.sleep?.().catch((error) => {
      if (error?.code === "conflict") this.#idleTimer?.refresh();
      else if (error?.code !== "unsupported" && state.status === "open") this.settings.onError(error);
    });
  }
}

export function storeFailure(error: Failure | undefined): Failure | undefined {
  return error?.code === "store_error" || error?.code === "owner_lost" ? error : undefined;
}
