import { ROOT_THREAD, type SessionEvent, TurnwiseError } from "@turnwise/core";
import { shellQuote as q } from "@turnwise/core/kit";
import type { LocalSession, SessionExtension } from "@turnwise/core/node";
import type { Changes, Undo, UndoOptions } from "./changes.ts";
import type { Checkpoint } from "./checkpoints.ts";
import type { FileDiff } from "./diff.ts";
import { History } from "./history.ts";
import { checkpointFolder, dataFolder, type PlaceOptions } from "./place.ts";
import { type Shell, type ShellPlace, withShell } from "./shell.ts";
import { freeCheckpointsOnDelete, openChanges, removeFolder } from "./stored.ts";

/** A checkpoint that takes longer fails, so that the turn goes on. The first, which reads every file, has no limit. */
const CHECKPOINT_MS = 25_000;

type Task<Value> = (history: History, shell: Shell) => Promise<Value>;

/**
 * Decides when a live session's checkpoints are taken, and which turn a change belongs to. A turn's changes start at the
 * checkpoint before its prompt. They end with the turn, or if background work goes on, when that ends or the next turn
 * starts. A turn that the agent began can't be held, so it starts at the latest checkpoint.
 */
export class Tracker {
  readonly #extension: SessionExtension;
  readonly #place: ShellPlace;
  readonly #data: string;
  readonly #closed = new AbortController();
  readonly #updates = { asked: 0, served: 0 };
  #folder: string | undefined;
  #history: History | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #latest: Checkpoint | undefined;
  /** The turn that changes are credited to: it runs, or its background work does. */
  #current: string | undefined;
  /** The checkpoint before the next turn failed. */
  #missed: string | undefined;

  constructor(
    private readonly session: LocalSession,
    private readonly options: PlaceOptions & { maxFileBytes: number },
  ) {
    this.#extension = session.use({
      beforeTurn: ({ promptId }) => this.#beforeTurn(promptId !== undefined),
      afterTurn: () => this.#queue,
      afterClose: () => this.#afterClose(),
    });
    const { host = this.#extension.host, dir } = options;
    try {
      this.#data = dataFolder(dir, host, this.#extension.env);
    } catch (error) {
      this.#extension.remove();
      throw error;
    }
    // Git gets the host's environment, and none of the agent's keys.
    this.#place = { host, cwd: session.state.info.cwd, env: host.env };
  }

  async start(): Promise<Changes> {
    const { session } = this;
    const { store } = this.#extension;
    if (store) freeCheckpointsOnDelete(store, { host: this.#place.host, dir: this.#data });
    session.subscribe((event) => this.#hear(event));
    const first = this.#run((history, shell) => this.#begin(history, shell), this.#closed.signal);
    const running = session.state.thread()?.turns.findLast(({ status }) => status === "running");
    if (running) this.#turnStarted(running.id);
    // A failure shows as a notice in the first turn, when the checkpoint is tried again.
    await first.catch(() => {});
    return { diff: (turnId) => this.#diff(turnId), undo: (turnId, options) => this.#undo(turnId, options) };
  }

  async #begin(history: History, shell: Shell): Promise<void> {
    await history.endOpenEntry(shell);
    this.#latest = await history.checkpoint(shell);
    await this.#storeSummaries(history, shell);
  }

  #hear(event: SessionEvent): void {
    if (event.type === "turn.started" && event.threadId === ROOT_THREAD) this.#turnStarted(event.turnId);
    else if (event.type === "turn.ended" && event.threadId === ROOT_THREAD) this.#update();
    else if (event.type === "session.activity" && event.idle) this.#idle();
    else if (event.type === "item.ended" && this.session.state.turn(event.turnId)?.status !== "running") {
      const item = this.session.state.item(event.itemId);
      if (event.threadId === ROOT_THREAD && item && "background" in item && item.background) this.#update();
    }
  }

  /** The close makes a session idle too, in the same step, and then the agent may write until it is gone. */
  #idle(): void {
    this.#update(() => this.session.state.status === "open");
  }

  async #beforeTurn(isPrompt: boolean): Promise<void> {
    this.#missed = undefined;
    await this.#run(async (history, shell) => {
      await history.endOpenEntry(shell);
      await this.#checkpoint(history, shell);
      // A compaction may open no turn, and background work then stays with the last one.
      if (isPrompt) this.#current = undefined;
    }).catch((error) => {
      this.#missed = messageOf(error);
    });
  }

  #turnStarted(id: string): void {
    const missed = this.#missed;
    this.#missed = undefined;
    const begin: Task<void> = async (history, shell) => {
      this.#current = undefined;
      if (missed !== undefined || !this.#latest) throw new Error(missed ?? "The first checkpoint failed.");
      await history.ledger.put(shell, { id, before: this.#latest });
      this.#current = id;
      this.#updates.served = 0;
    };
    if (missed !== undefined && !this.#history) void this.#warn(missed);
    else this.#run(begin).catch((error) => this.#warn(messageOf(error)));
  }

  /** Brings the current turn's end up to now. If `isLast`, nothing more is credited to it. */
  #update(isLast = (): boolean => false): void {
    const asked = ++this.#updates.asked;
    this.#queue = this.#queue.then(async () => {
      // One checkpoint serves all that asked for it before it began.
      if (this.#current !== undefined && asked > this.#updates.served) {
        this.#updates.served = this.#updates.asked;
        await this.#now((history, shell) => this.#checkpoint(history, shell)).catch((error) =>
          this.#warn(messageOf(error)),
        );
      }
      if (isLast()) this.#current = undefined;
    });
  }

  async #checkpoint(history: History, shell: Shell): Promise<void> {
    const after = await history.checkpoint(shell);
    this.#latest = after;
    const entry = this.#current === undefined ? undefined : history.ledger.get(this.#current);
    if (!entry || (entry.after?.commit === after.commit && `${entry.after.skipped}` === `${after.skipped}`)) return;
    await history.ledger.put(shell, { ...entry, after });
    await this.#store(entry.id, await history.summary(shell, { ...entry, after }));
  }

  /** Summaries that are missing or outdated, as after a crash or an undo. */
  async #storeSummaries(history: History, shell: Shell, all = true): Promise<void> {
    const undone = new Set(history.undone());
    const { entries } = history.ledger;
    for (const entry of entries) {
      const turn = this.session.state.turn(entry.id);
      // The last turn's background work may have gone on until the close, when nothing could be stored any more.
      const current =
        turn?.changes && (turn.changes.undone === true) === undone.has(entry.id) && !(all && entry === entries.at(-1));
      if (turn && !current) await this.#store(entry.id, await history.summary(shell, entry));
    }
  }

  async #store(turnId: string, changes: Parameters<SessionExtension["setChanges"]>[1]): Promise<void> {
    if (JSON.stringify(changes) === JSON.stringify(this.session.state.turn(turnId)?.changes)) return;
    // This fails only once the session is closing. The summary is then stored when it is next tracked.
    await this.#extension.setChanges(turnId, changes).catch(() => {});
  }

  async #warn(cause: string): Promise<void> {
    const text = `A checkpoint failed, so changes on disk may be missing from this turn's diff and undo: ${cause}`;
    await this.#extension.notice({ level: "warning", code: "checkpoint_failed", text }).catch(() => {});
  }

  async #diff(turnId: string | undefined): Promise<FileDiff[]> {
    if (this.#closed.signal.aborted) return (await this.#stored()).diff(turnId);
    return this.#run(async (history, shell) => {
      const current = this.#current !== undefined && (turnId ?? this.#current) === this.#current;
      const running = current && this.session.state.turn(this.#current ?? "")?.status === "running";
      if (current && !running) await this.#checkpoint(history, shell);
      return history.diff(shell, turnId, running ? await history.checkpoint(shell) : undefined);
    }, this.#closed.signal);
  }

  async #undo(turnId: string, options: UndoOptions = {}): Promise<Undo> {
    const { rewind = false, force = false } = options;
    const { state } = this.session;
    if (this.#closed.signal.aborted) return (await this.#stored()).undo(turnId, options);
    if (rewind && !state.info.capabilities.includes("rewind")) {
      throw new TurnwiseError(
        "unsupported",
        `The ${state.info.agent} agent does not support "rewind", so nothing was undone.`,
      );
    }
    let begun: Promise<Undo> | undefined;
    // An undo has no deadline, and is not cut short by the close.
    const begin = (idle: { rewind(turnId: string): Promise<void> }): Promise<Undo> => {
      begun = this.#run(async (history, shell) => {
        const undo = await history.undo(shell, turnId, force, rewind ? () => idle.rewind(turnId) : undefined);
        this.#latest = history.ledger.get(undo.id)?.after;
        await this.#storeSummaries(history, shell, false);
        return undo;
      }, new AbortController().signal);
      return begun;
    };
    return this.#extension.whileIdle(begin).catch((error) => begun ?? Promise.reject(error));
  }

  async #stored(): Promise<Changes> {
    const { store } = this.#extension;
    await this.#queue;
    if (store) return openChanges(store, this.session.id, { host: this.#place.host, dir: this.#data });
    throw new TurnwiseError("session_closed", "The session is closed, and with no store its checkpoints are gone.");
  }

  async #afterClose(): Promise<void> {
    this.#update(() => true);
    this.#closed.abort(new TurnwiseError("session_closed", "The session is closed."));
    await this.#queue;
    if (!this.#extension.store && this.#folder) await removeFolder(this.#place.host, this.#folder);
  }

  #run<Value>(task: Task<Value>, signal?: AbortSignal): Promise<Value> {
    const result = this.#queue.then(() => this.#now(task, signal));
    this.#queue = result.catch(() => {});
    return result;
  }

  #now<Value>(task: Task<Value>, signal = AbortSignal.timeout(CHECKPOINT_MS)): Promise<Value> {
    return withShell(this.#place, async (shell) => task(this.#history ?? (await this.#open(shell)), shell), signal);
  }

  async #open(shell: Shell): Promise<History> {
    const { session } = this;
    const { store } = this.#extension;
    const summary = await store?.get(session.id);
    this.#folder ??= checkpointFolder(this.#data, summary?.logId ?? crypto.randomUUID());
    const original = summary?.forkedFrom === undefined ? undefined : await store?.get(summary.forkedFrom);
    const [from, to] = [original && q(checkpointFolder(this.#data, original.logId)), q(this.#folder)];
    const copy = `if [ -d ${from} ] && [ ! -d ${to} ]; then cp -Rp ${from} ${to}.$$; mv ${to}.$$ ${to}; echo copied; fi`;
    const copied = from !== undefined && (await shell.run(copy)) !== "";
    const { cwd } = this.#place;
    const history = await History.open(shell, {
      folder: this.#folder,
      data: this.#data,
      cwd,
      maxFileBytes: this.options.maxFileBytes,
    });
    // The original may have gone on since the fork.
    if (copied)
      await history.ledger.cut(shell, history.ledger.entries.findLastIndex(({ id }) => session.state.turn(id)) + 1);
    this.#history = history;
    return history;
  }
}

function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
