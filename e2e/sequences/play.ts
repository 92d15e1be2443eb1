/** Plays one sequence on a store, and checks what must hold after it. */
import { randomUUID } from "node:crypto";
import { type SessionEvent, type Snapshot, TurnwiseError } from "@turnwise/core";
import type { LocalSession } from "@turnwise/core/node";
import type { Store } from "@turnwise/core/store";
import { checkEvents } from "@turnwise/testkit";
import { Account, tagsOfTurns } from "./account.ts";
import { type Call, Commands } from "./commands.ts";
import { planOf, type Step } from "./plan.ts";
import type { Target } from "./target.ts";

/** An agent that waits for something counts as blocked once it has sent nothing for this many polls. */
const QUIET_POLLS = 10;
const POLL_MS = 10;

export interface Result {
  /** The faults, the seed and the steps. Absent if the sequence passed. */
  failure?: string;
  calls: Call[];
}

export async function playSequence(target: Target, store: Store, seed: number): Promise<Result> {
  const run = new Run(target, store, seed);
  try {
    await run.play();
    return { calls: run.commands.calls };
  } catch (error) {
    return { calls: run.commands.calls, failure: run.describe(error) };
  } finally {
    await run.cleanUp();
  }
}

class Run {
  readonly commands: Commands;
  /** The steps so far, for a report. */
  readonly #played = new Map<Call | undefined, Step>();
  /** The other sides of forks. */
  readonly #setAside: Account[] = [];
  readonly #sessions: LocalSession[] = [];
  #account = new Account(randomUUID());
  #session!: LocalSession;
  /** Whether a step has closed the session or killed its agent. */
  #ended = false;

  constructor(
    private readonly target: Target,
    private readonly store: Store,
    private readonly seed: number,
  ) {
    this.commands = new Commands(target, seed);
  }

  async play(): Promise<void> {
    this.#session = await this.#open(this.#account, { id: this.#account.id });
    for (const step of planOf(this.seed)) await this.#step(step);
    await this.#check();
    await this.#finish();
    for (const account of this.#setAside) {
      await this.#reopen(account);
      await this.#check();
      await this.#finish();
    }
  }

  async cleanUp(): Promise<void> {
    this.target.responder.reset();
    let closed = false;
    void Promise.allSettled(this.#sessions.map((session) => session.close())).then(() => (closed = true));
    await this.#until("the sessions to close", () => closed).catch(() => {});
  }

  describe(error: unknown): string {
    const steps = this.commands.calls.map((call) => {
      const { pace = "", work = "" } = this.#played.get(call) ?? {};
      const what = [
        call.action,
        call.subject,
        call.subject.startsWith("tag") && /prompt|steer|resend/.test(call.action) && work,
      ];
      return `  ${pace.padEnd(8)}${what.filter(Boolean).join(" ")} -> ${call.outcome?.slice(0, 160) ?? "PENDING"}`;
    });
    const snapshot: Snapshot | undefined = this.#session?.snapshot();
    const turns = (snapshot?.threads[0]?.turns ?? []).map((turn) => {
      const items = turn.items.map(({ kind, status }) => (status === "completed" ? kind : `${kind}:${status}`));
      return `  ${turn.status} [${tagsOfTurns([turn])}] ${items.join(" ")} ${turn.error?.message ?? ""}`;
    });
    const unsent = (snapshot?.unsent ?? []).map(({ id, error }) => `  unsent ${id}: ${error.code}`);
    const message = error instanceof TurnwiseError ? `${error.code}: ${error.message}` : String(error);
    return [`Seed ${this.seed}: ${message}`, "Steps:", ...steps, "Shown:", ...turns, ...unsent].join("\n");
  }

  async #step(step: Step): Promise<void> {
    const { pace, action } = step;
    const previous = this.commands.calls.at(-1);
    if (pace === "soon") await this.target.pause(1);
    else if (pace === "blocked") await this.#untilBlocked();
    else if (pace === "settled") await this.#drain(`${previous?.action}`, () => !previous || !!previous.outcome);
    else if (pace === "idle") await this.#rest();

    if (action === "check") return this.#check();
    if (action === "forkAside") return this.#forkAside();
    if (action === "reopen" || action === "fork") return this.#restart(action);
    let played = false;
    const play = (): void => {
      if (played) return;
      played = true;
      const call =
        action === "close" || action === "kill"
          ? this.#end(action)
          : this.commands.play(this.#session, this.#account, { ...step, action });
      this.#played.set(call, step);
    };
    if (pace === "event") {
      // Of the events of a turn's start, later ones are met too.
      let skip = step.pick % 5;
      const unsubscribe = this.#session.subscribe(() => skip-- === 0 && play());
      await this.#untilBlocked(() => played);
      unsubscribe();
    }
    play();
  }

  #end(how: "close" | "kill"): Call {
    this.#ended = true;
    if (how === "close") return this.commands.track(how, "", this.#session.close());
    this.target.kill(this.#session);
    return this.commands.track(how, "", Promise.resolve());
  }

  async #restart(how: "reopen" | "fork"): Promise<void> {
    await this.#until("the session to close", () => this.#session.state.status === "closed");
    await this.#finish();
    const fork = how === "fork" ? await this.#fork() : undefined;
    if (!fork) return this.#reopen(this.#account);
    this.#setAside.push(this.#account);
    [this.#account, this.#session] = fork;
    this.#ended = false;
  }

  async #forkAside(): Promise<void> {
    const fork = await this.#fork();
    if (!fork) return;
    this.#setAside.push(fork[0]);
    const call = this.commands.track("close", "the fork", fork[1].close());
    await this.#until("the fork to close", () => !!call.outcome);
  }

  /** Gives nothing if the agent can't fork. */
  async #fork(): Promise<[Account, LocalSession] | undefined> {
    const account = this.#account.copy(randomUUID());
    try {
      return [account, await this.#open(account, { id: account.id, reopen: this.#account.id, fork: true })];
    } catch (error) {
      if (error instanceof TurnwiseError && error.code === "unsupported") return undefined;
      throw error;
    }
  }

  async #reopen(account: Account): Promise<void> {
    const other = account !== this.#account;
    this.#account = account;
    this.#session = await this.#open(account, { reopen: account.id }, other ? "the other side of the fork" : "");
    this.#ended = false;
  }

  async #open(
    account: Account,
    names: { id?: string; reopen?: string; fork?: true },
    note = "",
  ): Promise<LocalSession> {
    let opening = true;
    const opened = this.target.open({
      ...names,
      store: this.store,
      onEvent: (event) => account.hear(event, opening),
      onListenerError: (error) => this.commands.faults.push(`a listener threw ${error}`),
    });
    const call = this.commands.track(names.fork ? "fork" : names.reopen ? "reopen" : "open", note, opened);
    await this.#until("the session to open", () => !!call.outcome);
    const session = await opened;
    opening = false;
    this.#sessions.push(session);
    return session;
  }

  /** Brings the session to rest, and sends one more prompt to see what the model gets with it. */
  async #check(): Promise<void> {
    await this.#rest();
    this.#assert(this.#account.faultsOfSession(this.#session.snapshot()));
    const call = this.commands.send(this.#session, "check", "text");
    await this.#rest();
    const request = this.target.responder.firstRequestWith(call.subject);
    if (!request) throw new Error(`the model never got ${call.subject} as its latest prompt`);
    this.#assert(this.#account.faultsOfRequest(this.#session.snapshot(), request));
  }

  /** Closes the session. Nothing is released first, so a command that was not ended shows as a process. */
  async #finish(): Promise<void> {
    if (this.#session.state.status === "open") this.#end("close");
    else this.commands.track("close", "again", this.#session.close());
    await this.#until("every call to settle", () => this.commands.pending.length === 0);
    await this.#until("every process to end", () => this.target.processes().length === 0).catch(() => {
      this.#assert(this.target.processes().map((process) => `a process is left: ${process}`));
    });
    this.target.responder.release();

    const snapshot = this.#session.snapshot();
    const events: SessionEvent[] = [];
    for await (const event of this.store.events(this.#account.id)) events.push(event);
    // A kill may cut a line short.
    const diagnostics = snapshot.diagnostics.filter(({ code }) => code !== "invalid_json");
    this.#assert([
      ...this.#account.faultsOfSession(snapshot),
      ...[...checkEvents(events), ...diagnostics].map((each) => JSON.stringify(each).slice(0, 500)),
    ]);
  }

  async #rest(): Promise<void> {
    await this.#drain("every call", () => this.commands.pending.length === 0);
    let idle = false;
    void this.#session.idle().then(() => (idle = true));
    await this.#drain("the session's work", () => idle && this.commands.pending.length === 0);
  }

  /** Lets the agent go on, whatever it waits for, until the condition holds. */
  #drain(what: string, condition: () => boolean): Promise<void> {
    return this.#until(`${what} to settle`, () => {
      if (condition()) return true;
      this.target.responder.release();
      this.commands.allowAll(this.#session);
      return false;
    });
  }

  #untilBlocked(early = (): boolean => false): Promise<void> {
    const { state } = this.#session;
    let { seq } = state;
    let quiet = 0;
    return this.#until("the agent to end its work or to wait", () => {
      quiet = state.seq === seq ? quiet + 1 : 0;
      seq = state.seq;
      if (early() || (state.idle && this.commands.pending.length === 0)) return true;
      if (quiet < QUIET_POLLS) return false;
      const items = state.thread()?.turns.flatMap((turn) => turn.items) ?? [];
      const commandRuns = items.some(({ kind, status }) => kind === "command" && status === "running");
      return commandRuns || state.requests.length > 0 || this.target.responder.holding;
    });
  }

  async #until(what: string, condition: () => boolean): Promise<void> {
    const deadline = Date.now() + this.target.patienceMs;
    while (!condition()) {
      if (Date.now() > deadline) throw new Error(`waited ${this.target.patienceMs / 1000} s for ${what}`);
      await this.target.pause(POLL_MS);
    }
  }

  #assert(faults: string[]): void {
    const { status, error } = this.#session.state;
    const closed = status === "closed" && !this.#ended ? [`the session closed by itself: ${error?.message}`] : [];
    const all = [...closed, ...this.commands.faults, ...faults];
    if (all.length > 0) throw new Error(all.join("; "));
  }
}
