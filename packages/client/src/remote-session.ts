import {
  type AgentSession,
  type Answer,
  compileSchema,
  type Failure,
  type InterruptOptions,
  type Listener,
  type Prompt,
  type PromptOptions,
  type SessionEvent,
  SessionState,
  type Snapshot,
  type Turn,
  TurnwiseError,
  type TypedTurn,
} from "@turnwise/core";
import { iterateEvents } from "./event-iterator.ts";
import { History } from "./history.ts";
import { follow } from "./streams/follow.ts";
import type { Carrier } from "./streams/subscription.ts";
import { path, type RequestOptions, randomId, type Transport } from "./transport.ts";
import { withCheckedOutput } from "./typed-answer.ts";
import {
  type Connection,
  type FileDiff,
  type HandOverOptions,
  isSameConnection,
  type Page,
  type RemoteSession,
  type StartOptions,
  type Undo,
} from "./types.ts";
import { Watchers } from "./watchers.ts";

export class HttpSession implements RemoteSession {
  readonly id: string;
  readonly readOnly: boolean;
  readonly access: RemoteSession["access"];
  readonly state: SessionState;
  readonly #transport: Transport;
  readonly #history: History;
  readonly #detached = new AbortController();
  readonly #watchers = new Watchers();
  /** Each is run after every event, and when the session is detached. */
  readonly #checks = new Set<() => void>();
  readonly #unsettled = new Set<string>();
  /** Requests may overtake each other, so a command waits until the prompts before it have been queued. */
  #queued: Promise<unknown> = Promise.resolve();
  #connection: Connection = { status: "connecting" };

  constructor(transport: Transport, carrier: Carrier | undefined, page: Page, pageSize: number | undefined) {
    const { id, readOnly, logId, access = "own" } = page.session;
    const { signal } = this.#detached;
    const state = new SessionState({ snapshot: page.snapshot });
    this.id = id;
    this.readOnly = readOnly;
    this.access = access;
    this.state = state;
    this.#transport = transport;
    this.#history = new History(
      {
        state,
        page: (before) => this.#request("GET", "/page", { query: { before, limit: pageSize }, signal }),
        item: (itemId) => this.#request("GET", path`/items/${itemId}`, { signal }),
        reach: (seq) => this.#reach(seq),
        onLoaded: () => this.#watchers.notify(),
      },
      page,
    );
    state.subscribe(() => this.#check());
    const onConnection = (connection: Connection): void => {
      this.#setConnection(connection);
      if (connection.status === "live") void this.#history.fetchWanted();
    };
    void follow({ transport, carrier, id, logId, state, signal, onConnection }).then((error) => this.#detach(error));
  }

  get connection(): Connection {
    return this.#connection;
  }

  get hasEarlier(): boolean {
    return this.#history.earlier !== undefined;
  }

  loadEarlier(): Promise<void> {
    return this.#history.loadEarlier();
  }

  omitted(itemId: string): number | undefined {
    return this.#history.omitted.get(itemId);
  }

  loadOutput(itemId: string): Promise<void> {
    return this.#history.loadOutput(itemId);
  }

  watch(listener: () => void): () => void {
    return this.#watchers.add(listener);
  }

  snapshot(): Snapshot {
    return this.state.snapshot();
  }

  subscribe(listener: Listener): () => void {
    return this.state.subscribe(listener);
  }

  prompt<Output>(prompt: Prompt, options?: PromptOptions): Promise<TypedTurn<Output>> {
    return this.#submit("/prompts", prompt, options) as Promise<TypedTurn<Output>>;
  }

  steer(prompt: Prompt, options?: PromptOptions): Promise<Turn> {
    return this.#submit("/steer", prompt, options);
  }

  async withdraw(promptId: string): Promise<void> {
    await this.#command("DELETE", path`/prompts/${promptId}`);
  }

  async interrupt(options?: InterruptOptions): Promise<void> {
    // A page may pass this method straight to a button, which calls it with an event.
    const turnId = typeof options?.turnId === "string" ? options.turnId : undefined;
    // The first release's server doesn't read `turnId`, and would stop the next turn.
    if (turnId !== undefined && (this.state.turn(turnId)?.status ?? "running") !== "running") return;
    await this.#command("POST", "/interrupt", { turnId });
  }

  async answer(requestId: string, answer: Answer): Promise<void> {
    await this.#command("POST", path`/requests/${requestId}/answer`, answer);
  }

  async setOption(id: string, value: string | boolean): Promise<void> {
    await this.#command("PUT", path`/options/${id}`, { value });
  }

  async stop(itemId: string): Promise<void> {
    await this.#command("POST", path`/items/${itemId}/stop`);
  }

  async compact(instructions?: string): Promise<void> {
    await this.#command("POST", "/compact", { instructions });
  }

  async rewind(turnId: string): Promise<void> {
    await this.#command("POST", path`/turns/${turnId}/rewind`);
  }

  async resume(options: StartOptions = {}): Promise<void> {
    await this.#command("POST", "/resume", options);
  }

  async handOver(options: HandOverOptions): Promise<void> {
    await this.#command("POST", "/hand-over", options);
  }

  async rename(title: string): Promise<void> {
    await this.#command("PUT", "/title", { title });
  }

  async sleep(): Promise<void> {
    await this.#command("POST", "/sleep");
  }

  async diff(turnId?: string): Promise<FileDiff[]> {
    return (await this.#request<{ files: FileDiff[] }>("GET", "/diff", { query: { turn: turnId } })).files;
  }

  async undo(turnId: string, options: Parameters<RemoteSession["undo"]>[1] = {}): Promise<Undo> {
    const { id, paths, skipped } = await this.#command<Undo>("POST", path`/turns/${turnId}/undo`, options);
    return { id, paths, skipped };
  }

  async listAgentSessions(): Promise<AgentSession[]> {
    return (await this.#request<{ sessions: AgentSession[] }>("GET", "/agent-sessions")).sessions;
  }

  async idle(): Promise<void> {
    const { state } = this;
    await this.#queued;
    // What a recording leaves running never ends.
    await this.#until(() => this.readOnly || state.status === "closed" || (state.idle && state.queue.length === 0));
  }

  async close(): Promise<void> {
    await this.#command("POST", "/close");
  }

  detach(): void {
    this.#detach(undefined);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    try {
      const mayClose = this.#connection.status !== "detached" && this.access !== "read";
      if (mayClose && (this.state.status === "open" || this.state.info.asleep)) await this.close();
    } finally {
      this.detach();
    }
  }

  /** Ends when the session closes, unless only to sleep, and when the app detaches. */
  [Symbol.asyncIterator](): AsyncIterator<SessionEvent> {
    const detached = this.readOnly ? AbortSignal.abort() : this.#detached.signal;
    return iterateEvents(this.state, detached, () => this.#connection.error);
  }

  async #submit(route: string, prompt: Prompt, { id = randomId(), signal, output }: PromptOptions = {}): Promise<Turn> {
    const schema = output === undefined ? undefined : compileSchema(output, "output schema");
    if (signal?.aborted) throw new TurnwiseError("aborted", "The prompt was aborted before it was sent.");
    if (this.#detached.signal.aborted) throw this.#detachedError();
    if (this.#unsettled.has(id)) throw alreadySent(id);
    const abortRoute = path`/prompts/${id}/abort`;
    const seen: { queued?: boolean; turnId?: string; turn?: Turn; error?: Failure } = {};
    const unsubscribe = this.state.subscribe((event) => {
      if (event.type === "prompt.queued" && event.prompt.id === id) seen.queued = true;
      else if (event.type === "prompt.dequeued" && event.promptId === id && seen.queued) {
        seen.turnId = event.turnId;
        seen.error = event.error;
      } else if (event.type !== "turn.ended") return;
      const turn = seen.turnId === undefined ? undefined : this.state.turn(seen.turnId);
      if (turn && turn.status !== "running") seen.turn ??= turn;
      this.#check();
    });
    // If this fails, the prompt runs on, and its outcome is still the one to report.
    const abort = (): void => void this.#command("POST", abortRoute).catch(() => {});

    this.#unsettled.add(id);
    signal?.addEventListener("abort", abort);
    try {
      const sent = this.#command("POST", route, { prompt, id, output: schema?.json });
      this.#queued = sent.catch(() => {});
      // The events may tell that the prompt arrived although the answer was lost.
      await sent.catch((error) => (seen.queued ? undefined : Promise.reject(error)));
      if (!seen.queued && !this.#detached.signal.aborted) throw alreadySent(id);
      await this.#until(() => seen.turn !== undefined || seen.error !== undefined);
      if (!seen.turn) throw errorOf(seen.error as Failure);
      const turn = this.state.turn(seen.turn.id) ?? seen.turn;
      return schema ? withCheckedOutput(turn, schema) : turn;
    } finally {
      this.#unsettled.delete(id);
      signal?.removeEventListener("abort", abort);
      unsubscribe();
    }
  }

  async #command<Result = object>(method: string, route: string, body?: object): Promise<Result> {
    await this.#queued;
    const result = await this.#request<Result & { seq: number }>(method, route, { body });
    await this.#until(() => this.state.seq >= result.seq || this.#detached.signal.aborted);
    return result;
  }

  #request<Result>(method: string, route: string, options?: RequestOptions): Promise<Result> {
    return this.#transport.request(method, path`/sessions/${this.id}` + route, options);
  }

  #reach(seq: number): Promise<void> {
    return this.#until(() => this.state.seq >= seq);
  }

  #until(condition: () => boolean): Promise<void> {
    return new Promise((resolve, reject) => {
      const check = (): void => {
        if (condition()) resolve();
        else if (this.#detached.signal.aborted) reject(this.#detachedError());
        else return;
        this.#checks.delete(check);
      };
      this.#checks.add(check);
      check();
    });
  }

  #check(): void {
    for (const check of this.#checks) check();
  }

  #detachedError(): TurnwiseError {
    return errorOf(
      this.#connection.error ?? { code: "aborted", message: "The session was detached. Its agent runs on." },
    );
  }

  #detach(error: Failure | undefined): void {
    this.#setConnection({ status: "detached", ...(error && { error }) });
    this.#detached.abort();
    this.#check();
  }

  #setConnection(next: Connection): void {
    if (this.#connection.status === "detached" || isSameConnection(this.#connection, next)) return;
    this.#connection = next;
    this.#watchers.notify();
  }
}

function alreadySent(id: string): TurnwiseError {
  return new TurnwiseError("conflict", `The session already has a prompt ${JSON.stringify(id)}. It was not run again.`);
}

function errorOf({ code, message }: Failure): TurnwiseError {
  return new TurnwiseError(code, message);
}
