import { createClient, type RemoteSession } from "@turnwise/client";
import {
  type AgentSession,
  type Answer,
  type CompiledSchema,
  compileSchema,
  type Failure,
  type InterruptOptions,
  type Listener,
  type Prompt,
  type PromptOptions,
  type SessionEvent,
  type SessionState,
  type Snapshot,
  type Turn,
  TurnwiseError,
  type TypedTurn,
} from "@turnwise/core";
import { attachHandlers } from "@turnwise/core/node";
import { removeFiles } from "../folder.ts";
import { errorOf, hasCode, type KeptChanges, messageOf, TOKEN } from "../protocol.ts";
import { connect, type Found, fetchOver, stopKeeper } from "./connect.ts";
import type { AppTools } from "./tools.ts";
import type { AttachOptions, KeptSession } from "./types.ts";

interface Attachment extends Omit<AttachOptions, "tools"> {
  tools: AppTools;
  /** This process started the keeper, so `onEvent` hears the opening too. */
  isOpener: boolean;
  /** The events after `after` up to the session's close, from the store. */
  readToClose(id: string, after: number): Promise<SessionEvent[]>;
}

/** The client's session, with what a session in the app's own process has besides: tools, handlers and an end. */
export class AttachedSession implements KeptSession {
  readonly id: string;
  readonly pid: number | undefined;
  readonly keeperPid: number;
  readonly state: SessionState;
  /** Aborts once no more events will come: the session has closed, or the app has detached. */
  readonly #over = new AbortController();
  /** Resolves when the link has closed, and `state` shows why unless the app detached. */
  readonly #ended: Promise<void>;
  readonly #commands = new Set<Promise<unknown>>();
  readonly #answerSchemas = new Map<string, CompiledSchema>();
  #storeFailure: Failure | undefined;

  static async attach({ base, link, info: { id } }: Found, attachment: Attachment): Promise<AttachedSession> {
    let remote: RemoteSession | undefined;
    try {
      const { tools, ...info } = await link.call("attach");
      const unknown = attachment.tools.names.filter((name) => !tools.includes(name));
      if (unknown.length > 0) {
        process.emitWarning(`The agent of session ${id} can't call ${unknown.join(", ")} until it is reopened.`);
      }
      const client = createClient({ url: "http://localhost", token: TOKEN, fetch: fetchOver(base), retryForMs: 0 });
      remote = await client.open(id, { pageSize: attachment.pageSize });
      const session = new AttachedSession(remote, { base, link, info }, attachment);
      await session.#start();
      return session;
    } catch (error) {
      remote?.detach();
      link.close();
      throw error;
    }
  }

  private constructor(
    private readonly remote: RemoteSession,
    private readonly keeper: Found,
    private readonly attachment: Attachment,
  ) {
    const { link, info } = keeper;
    this.id = remote.id;
    this.state = remote.state;
    this.pid = info.agentPid;
    this.keeperPid = info.pid;
    link.handlers = {
      ping: () => {},
      runTool: ({ name, input, itemId }, signal) =>
        attachment.tools.run(name, input, { signal, itemId, sessionId: this.id }),
      checkAnswer: async ({ promptId, value }) => {
        const result = await this.#answerSchemas.get(promptId)?.check(value);
        return result && "faults" in result ? result.faults : undefined;
      },
      storeFailed: (error) => {
        this.#storeFailure = error;
        link.call("leave").catch(() => {});
      },
    };
    this.state.subscribe(({ type }) => type === "session.closed" && this.#leave());
    if (this.state.status === "closed") void this.#leave();
    this.#ended = link.closed.then(() => this.#recover());
  }

  get hasEarlier(): boolean {
    return this.remote.hasEarlier;
  }

  loadEarlier(): Promise<void> {
    return this.hasEarlier ? this.#command(() => this.remote.loadEarlier()) : Promise.resolve();
  }

  omitted(itemId: string): number | undefined {
    return this.remote.omitted(itemId);
  }

  loadOutput(itemId: string): Promise<void> {
    return this.omitted(itemId) ? this.#command(() => this.remote.loadOutput(itemId)) : Promise.resolve();
  }

  watch(listener: () => void): () => void {
    return this.remote.watch(listener);
  }

  snapshot(): Snapshot {
    return this.state.snapshot();
  }

  subscribe(listener: Listener): () => void {
    return this.state.subscribe((event) => this.#tell(listener, event));
  }

  [Symbol.asyncIterator](): AsyncIterator<SessionEvent> {
    return this.remote[Symbol.asyncIterator]();
  }

  prompt<Output>(prompt: Prompt, options?: PromptOptions): Promise<TypedTurn<Output>> {
    return this.#submit("prompt", prompt, options) as Promise<TypedTurn<Output>>;
  }

  steer(prompt: Prompt, options?: PromptOptions): Promise<Turn> {
    return this.#submit("steer", prompt, options);
  }

  withdraw(promptId: string): Promise<void> {
    return this.#command(() => this.remote.withdraw(promptId));
  }

  interrupt(options?: InterruptOptions): Promise<void> {
    return this.#command(() => this.remote.interrupt(options));
  }

  answer(requestId: string, answer: Answer): Promise<void> {
    return this.#command(() => this.remote.answer(requestId, answer));
  }

  setOption(id: string, value: string | boolean): Promise<void> {
    return this.#command(() => this.remote.setOption(id, value));
  }

  stop(itemId: string): Promise<void> {
    return this.#command(() => this.remote.stop(itemId));
  }

  compact(instructions?: string): Promise<void> {
    return this.#command(() => this.remote.compact(instructions));
  }

  rewind(turnId: string): Promise<void> {
    return this.#command(() => this.remote.rewind(turnId));
  }

  listAgentSessions(): Promise<AgentSession[]> {
    return this.#command(() => this.remote.listAgentSessions());
  }

  rename(title: string): Promise<void> {
    return this.#command(() => this.remote.rename(title));
  }

  async sleep(): Promise<void> {
    await this.#command(() => this.remote.sleep());
    await this.#ended;
  }

  async trackChanges(options: Parameters<KeptSession["trackChanges"]>[0] = {}): Promise<KeptChanges> {
    await this.#command(() => this.keeper.link.call("trackChanges", options));
    return {
      diff: (turnId) => this.#command(() => this.remote.diff(turnId)),
      undo: (turnId, how) => this.#command(() => this.remote.undo(turnId, how)),
    };
  }

  idle(): Promise<void> {
    return this.remote.idle();
  }

  /** Resolves when the keeper has exited, so the session can be reopened. */
  async close(): Promise<void> {
    const found = this.#isDetached ? await connect(this.keeper.base) : this.keeper;
    if (found) await stopKeeper(found);
    await this.#ended;
  }

  detach(): void {
    this.#over.abort();
    this.remote.detach();
    this.keeper.link.close();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (!this.#isDetached) await this.close();
  }

  get #isDetached(): boolean {
    return this.#over.signal.aborted && this.state.status === "open";
  }

  async #start(): Promise<void> {
    const { onEvent, onListenerError = console.error, isOpener, signal, tools } = this.attachment;
    const { link } = this.keeper;
    if (onEvent) {
      const meanwhile: SessionEvent[] = [];
      const stop = this.state.subscribe((event) => meanwhile.push(event));
      const first = isOpener ? await link.call("firstEvents", this.state.seq) : [];
      stop();
      for (const event of [...first, ...meanwhile]) void this.#tell(onEvent, event);
      this.subscribe(onEvent);
    }
    const close = (): void => void this.close().catch(() => {});
    if (signal?.aborted) close();
    signal?.addEventListener("abort", close, { signal: this.#over.signal });

    // The tools and handlers may refer to the session, so they don't run before the caller has it.
    setImmediate(() => {
      if (this.#over.signal.aborted) return;
      link.call("offer", tools.names).catch(() => {});
      const fail = (error: Failure): unknown => this.#over.signal.aborted || onListenerError(errorOf(error));
      attachHandlers(this, this.attachment, { onError: onListenerError, fail, signal: this.#over.signal });
    });
  }

  async #tell(listener: Listener, event: SessionEvent): Promise<void> {
    try {
      await listener(event);
    } catch (error) {
      (this.attachment.onListenerError ?? console.error)(error);
    }
  }

  async #submit(method: "prompt" | "steer", prompt: Prompt, options: PromptOptions = {}): Promise<Turn> {
    const { id = crypto.randomUUID(), output } = options;
    // A second prompt with the id of one that waits is refused, and must leave the first its schema.
    const hasSchema = output !== undefined && !this.#answerSchemas.has(id);
    if (hasSchema) this.#answerSchemas.set(id, compileSchema(output, "output schema"));
    try {
      const turn = await this.#command(() => this.remote[method](prompt, { ...options, id }));
      await this.keeper.link.call("afterTurn", id).then(this.#reach.bind(this), () => {});
      const latest = this.state.turn(turn.id) ?? turn;
      if (!hasSchema) return latest;
      const typed = { ...turn, ...(latest.changes && { changes: latest.changes }) };
      return Object.defineProperty(typed, "text", { value: turn.text });
    } finally {
      if (hasSchema) this.#answerSchemas.delete(id);
    }
  }

  #reach(seq: number): Promise<void> {
    const { signal } = this.#over;
    return new Promise((resolve) => {
      const check = (): void => {
        if (this.state.seq < seq && !signal.aborted) return;
        unsubscribe();
        signal.removeEventListener("abort", check);
        resolve();
      };
      const unsubscribe = this.state.subscribe(check);
      signal.addEventListener("abort", check);
      check();
    });
  }

  async #command<Value>(send: () => Promise<Value>): Promise<Value> {
    if (this.#over.signal.aborted) throw this.#refusal();
    const sent = send();
    this.#commands.add(sent);
    try {
      return await sent;
    } catch (error) {
      if (this.state.error && hasCode(error, "aborted")) throw errorOf(this.state.error);
      if (!hasCode(error, "unreachable", "shutting_down")) throw error;
      // A keeper that lives answers this, and the failure was then the request's own.
      await this.keeper.link.call("info").catch(() => this.#ended);
      throw this.#over.signal.aborted ? this.#refusal() : error;
    } finally {
      this.#commands.delete(sent);
    }
  }

  #refusal(): TurnwiseError {
    if (this.#isDetached) return new TurnwiseError("aborted", "The session was detached. Its agent runs on.");
    return new TurnwiseError("session_closed", `The session is closed. ${this.state.error?.message ?? ""}`.trim());
  }

  /** The keeper waits for this before it exits, so that the commands under way get their answers. */
  async #leave(): Promise<void> {
    this.#over.abort();
    // The other subscribers have yet to hear the last event.
    await Promise.resolve();
    this.remote.detach();
    await Promise.allSettled(this.#commands);
    await this.keeper.link.call("leave").catch(() => {});
  }

  /** The keeper is gone. If the session's end has not come from it, the store tells how the session ended. */
  async #recover(): Promise<void> {
    if (this.#over.signal.aborted) return;
    const { state } = this;
    let error = this.#storeFailure;
    try {
      if (!error) for (const event of await this.attachment.readToClose(this.id, state.seq)) state.apply(event);
      removeFiles(this.keeper.base);
    } catch (cause) {
      error = { code: "owner_lost", message: `The keeper died, and the store can't be read: ${messageOf(cause)}` };
    }
    error ??= { code: "owner_lost", message: "The keeper died." };
    if (state.status === "open") state.apply({ type: "session.closed", seq: state.seq + 1, at: Date.now(), error });
  }
}
