import {
  type AgentSession,
  type Answer,
  type Failure,
  type Listener,
  type Prompt,
  type PromptOptions,
  type SessionEvent,
  SessionState,
  type Snapshot,
  type Turn,
  TurnwiseError,
} from "@turnwise/core";
import { follow } from "./follow.ts";
import { History } from "./history.ts";
import { path, type RequestOptions, randomId, type Transport } from "./transport.ts";
import type { Connection, Page, RemoteSession, StartOptions } from "./types.ts";

export class HttpSession implements RemoteSession {
  readonly id: string;
  readonly readOnly: boolean;
  readonly state: SessionState;
  readonly #transport: Transport;
  readonly #history: History;
  readonly #detached = new AbortController();
  readonly #watchers = new Set<{ listener: () => void }>();
  /** Each is run after every event, and when the session is detached. */
  readonly #checks = new Set<() => void>();
  readonly #unsettled = new Set<string>();
  /** Requests may overtake each other, so a command waits until the prompts before it have been queued. */
  #queued: Promise<unknown> = Promise.resolve();
  #connection: Connection = { status: "connecting" };

  constructor(transport: Transport, page: Page, pageSize: number | undefined) {
    const { id, readOnly, logId } = page.session;
    const { signal } = this.#detached;
    const state = new SessionState({ snapshot: page.snapshot });
    this.id = id;
    this.readOnly = readOnly;
    this.state = state;
    this.#transport = transport;
    this.#history = new History(
      {
        state,
        page: (before) => this.#request("GET", "/page", { query: { before, limit: pageSize }, signal }),
        item: (itemId) => this.#request("GET", path`/items/${itemId}`, { signal }),
        reach: (seq) => this.#reach(seq),
        onLoaded: () => this.#notify(),
      },
      page,
    );
    state.subscribe(() => this.#check());
    const onConnection = (connection: Connection): void => {
      this.#setConnection(connection);
      if (connection.status === "live") void this.#history.fetchWanted();
    };
    void follow({ transport, path: path`/sessions/${id}/events`, logId, state, signal, onConnection }).then((error) =>
      this.#detach(error),
    );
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
    const watcher = { listener };
    this.#watchers.add(watcher);
    return () => void this.#watchers.delete(watcher);
  }

  snapshot(): Snapshot {
    return this.state.snapshot();
  }

  subscribe(listener: Listener): () => void {
    return this.state.subscribe(listener);
  }

  prompt(prompt: Prompt, options?: PromptOptions): Promise<Turn> {
    return this.#submit("/prompts", prompt, options);
  }

  steer(prompt: Prompt, options?: PromptOptions): Promise<Turn> {
    return this.#submit("/steer", prompt, options);
  }

  async withdraw(promptId: string): Promise<void> {
    await this.#command("DELETE", path`/prompts/${promptId}`);
  }

  async interrupt(): Promise<void> {
    await this.#command("POST", "/interrupt");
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
      if (this.#connection.status !== "detached" && this.state.status === "open") await this.close();
    } finally {
      this.detach();
    }
  }

  /** Ends after `session.closed`, and when the app detaches. */
  [Symbol.asyncIterator](): AsyncIterator<SessionEvent> {
    const events = this.state.events();
    const { signal } = this.#detached;
    let failure: Failure | undefined;
    const cutOff = (): void => {
      if (this.state.status === "closed") return;
      failure = this.#connection.error;
      void events.return?.();
    };
    const finish = async (): Promise<IteratorResult<SessionEvent>> => {
      signal.removeEventListener("abort", cutOff);
      await events.return?.();
      return { done: true, value: undefined };
    };
    if (signal.aborted || this.readOnly) cutOff();
    else signal.addEventListener("abort", cutOff);
    return {
      async next() {
        const result = await events.next();
        if (result.done && failure) throw errorOf(failure);
        return result.done ? finish() : result;
      },
      return: finish,
    };
  }

  async #submit(route: string, prompt: Prompt, { id = randomId(), signal }: PromptOptions = {}): Promise<Turn> {
    if (signal?.aborted) throw new TurnwiseError("aborted", "The prompt was aborted before it was sent.");
    if (this.#detached.signal.aborted) throw this.#detachedError();
    if (this.#unsettled.has(id)) throw alreadySent(id);
    const abortRoute = path`/prompts/${id}/abort`;
    const seen: { queued?: boolean; turnId?: string; turn?: Turn; error?: Failure } = {};
    const unsubscribe = this.state.subscribe((event) => {
      if (event.type === "prompt.queued" && event.prompt.id === id) seen.queued = true;
      else if (event.type === "prompt.dequeued" && event.promptId === id) {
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
      const sent = this.#command("POST", route, { prompt, id });
      this.#queued = sent.catch(() => {});
      // The events may tell that the prompt arrived although the answer was lost.
      await sent.catch((error) => (seen.queued ? undefined : Promise.reject(error)));
      if (!seen.queued && !this.#detached.signal.aborted) throw alreadySent(id);
      await this.#until(() => seen.turn !== undefined || seen.error !== undefined);
      if (seen.turn) return this.state.turn(seen.turn.id) ?? seen.turn;
      throw errorOf(seen.error as Failure);
    } finally {
      this.#unsettled.delete(id);
      signal?.removeEventListener("abort", abort);
      unsubscribe();
    }
  }

  async #command(method: string, route: string, body?: object): Promise<void> {
    await this.#queued;
    const { seq } = await this.#request<{ seq: number }>(method, route, { body });
    await this.#until(() => this.state.seq >= seq || this.#detached.signal.aborted);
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
    const { status, error } = this.#connection;
    if (status === "detached" || (status === next.status && error?.message === next.error?.message)) return;
    this.#connection = next;
    this.#notify();
  }

  #notify(): void {
    for (const { listener } of [...this.#watchers]) {
      try {
        listener();
      } catch (error) {
        console.error(error);
      }
    }
  }
}

function alreadySent(id: string): TurnwiseError {
  return new TurnwiseError("conflict", `The session already has a prompt ${JSON.stringify(id)}. It was not run again.`);
}

function errorOf({ code, message }: Failure): TurnwiseError {
  return new TurnwiseError(code, message);
}
