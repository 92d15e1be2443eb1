import * as z from "zod";
import type { AgentSession, Command } from "../contract/command.ts";
import { compileSchema, type Schema } from "../contract/schema.ts";
import { errorOf, type Failure, TurnwiseError } from "../model/errors.ts";
import type { SessionEvent } from "../model/event.ts";
import { promptPartSchema } from "../model/item.ts";
import { type Answer, answerSchema } from "../model/request.ts";
import type { Capability, Snapshot } from "../model/session.ts";
import { type Turn, withRetriesApart } from "../model/thread.ts";
import type { Listener, SessionState } from "../state/state.ts";
import type { InterruptOptions, Prompt, PromptOptions, Session, TypedTurn } from "./api.ts";
import { checked, checkWidth, need } from "./checks.ts";
import type { Engine } from "./engine.ts";
import type { Extension } from "./extension.ts";
import type { SessionHooks } from "./hooks.ts";
import type { Runtime } from "./runtime.ts";

const TITLE_LENGTH = 1000;
const partsSchema = z
  .array(promptPartSchema)
  .refine((parts) => parts.some((part) => part.type !== "text" || part.text.trim() !== ""), "it is empty");
const promptOptionsSchema = z.strictObject({
  id: z.string().min(1).optional(),
  signal: z.instanceof(AbortSignal).optional(),
  output: z.custom<Schema>().optional(),
});
const interruptOptionsSchema = z.object({ turnId: z.string().optional() });

/** Checks what the app asks for, and hands it to the engine as a job. `place` is passed on to extensions. */
export class LiveSession<Place extends object> implements Session {
  readonly state: SessionState;
  readonly pid: number | undefined;
  readonly #runtime: Runtime;
  readonly #engine: Engine;
  readonly #place: Place;

  constructor(
    readonly id: string,
    runtime: Runtime,
    place: Place,
  ) {
    this.#runtime = runtime;
    this.#engine = runtime.engine;
    this.#place = place;
    this.state = runtime.engine.options.state;
    this.pid = runtime.engine.options.connection.pid;
  }

  snapshot(): Snapshot {
    return this.state.snapshot();
  }

  subscribe(listener: Listener): () => void {
    return this.state.subscribe(listener);
  }

  [Symbol.asyncIterator](): AsyncIterator<SessionEvent> {
    return this.state.events();
  }

  prompt<Output>(prompt: Prompt, options?: PromptOptions): Promise<TypedTurn<Output>> {
    return this.#send("prompt", prompt, options) as Promise<TypedTurn<Output>>;
  }

  steer(prompt: Prompt, options?: PromptOptions): Promise<Turn> {
    return this.#send("steer", prompt, options);
  }

  withdraw(promptId: string): Promise<void> {
    return this.#do(() => this.#runtime.prompts.withdraw(promptId));
  }

  async interrupt(options?: InterruptOptions): Promise<void> {
    this.#need("interrupt");
    // A page may pass this method straight to a button, which calls it with an event.
    const turnId = interruptOptionsSchema.safeParse(options).data?.turnId;
    await this.#engine.run(() => this.#runtime.prompts.interrupt(turnId));
  }

  async answer(requestId: string, answer: Answer): Promise<void> {
    checkWidth("the answers", answer?.answers, 1);
    const given = checked("answer", answerSchema, answer);
    if (given.updatedInput !== undefined) this.#need("updatedInput");
    await this.#do(() => this.#runtime.requests.answer(requestId, given));
  }

  async setOption(option: string, value: string | boolean): Promise<void> {
    checked("option value", z.union([z.string(), z.boolean()]), value);
    this.#need("setOption");
    const { calls, chosen } = this.#runtime;
    const set = async (): Promise<void> => {
      const { agent, configOptions } = this.#engine.machine.info;
      const ids = configOptions.map((each) => each.id);
      if (!ids.includes(option)) {
        throw new TurnwiseError(
          "unsupported",
          `The ${agent} agent has no option "${option}". It has: ${ids.join(", ")}.`,
        );
      }
      await this.#call({ type: "setOption", option, value });
      this.#engine.later(() => chosen.note(option, value));
    };
    await this.#do(() => calls.inOrder("setting", set));
  }

  async stop(itemId: string): Promise<void> {
    this.#need("stop");
    await this.#do(() => {
      const item = this.#engine.controls.running.get(itemId);
      if (!item) throw new TurnwiseError("not_found", `No item "${itemId}" is running.`);
      if (item.kind === "subagent" || item.background) return this.#call({ type: "stop", item: item.key });
      throw new TurnwiseError("invalid_argument", "Only a subagent or background work can be stopped alone.");
    });
  }

  async compact(instructions?: string): Promise<void> {
    checked("instructions", z.string().optional(), instructions);
    this.#need("compact");
    const { calls, hooks } = this.#runtime;
    let refusal: Failure | undefined;
    const isReady = hooks.readyForTurn(undefined, (error) => {
      refusal = error;
    });
    const send = (): Promise<unknown> =>
      refusal ? Promise.reject(errorOf(refusal)) : this.#call({ type: "compact", instructions });
    await this.#do(() => calls.inOrder("exclusive", send, isReady));
  }

  async rewind(turnId: string): Promise<void> {
    this.#need("rewind");
    await this.#do(() => {
      this.#checkRewind(turnId);
      return this.#whileIdle("Only an idle session can be rewound.", () => this.#rewind(turnId));
    });
  }

  async listAgentSessions(): Promise<AgentSession[]> {
    this.#need("listSessions");
    return (await this.#do(() => this.#call({ type: "listSessions" }))) as AgentSession[];
  }

  async rename(title: string): Promise<void> {
    checked("title", z.string().min(1).max(TITLE_LENGTH), title);
    await this.#do(() => this.#engine.controls.patchInfo({ title, renamed: true }));
  }

  async sleep(): Promise<void> {
    this.#need("resume");
    const engine = this.#engine;
    await engine.run(() => {
      const { machine, controls } = engine;
      const hasWork = !machine.idle || controls.running.size > 0 || this.#runtime.queue.steps.length > 0;
      if (hasWork || !engine.progress.caughtUp || this.state.requests.length > 0)
        throw new TurnwiseError("conflict", "The session can't sleep while anything runs or waits.");
      if (controls.lastTurnId !== undefined && machine.info.resumeToken === undefined)
        throw new TurnwiseError("unsupported", "The agent gave no way to resume this session, so it can't sleep.");
      controls.patchInfo({ asleep: true });
      void engine.close();
    });
    await engine.done;
  }

  async idle(): Promise<void> {
    const { progress } = this.#engine;
    // A prompt made inside an event has yet to reach the machine.
    await this.#engine.run(() => {}).catch(() => {});
    for (;;) {
      await progress.delivered();
      await progress.idle();
      const commands = this.#runtime.queue.emptied;
      if (!commands) return;
      await commands;
    }
  }

  use(hooks: SessionHooks): Extension & Place {
    const { controls } = this.#engine;
    const rewind = async (turnId: string): Promise<void> => {
      this.#need("rewind");
      await this.#do(() => this.#rewind(turnId));
    };
    return {
      ...this.#place,
      remove: this.#runtime.hooks.add(hooks),
      notice: (notice) => this.#do(() => controls.addNotice(notice)),
      setChanges: (turnId, changes) => this.#do(() => controls.annotateTurn(turnId, { changes })),
      // The task is the app's code, so it starts outside the job.
      whileIdle: (task) =>
        this.#do(() => this.#whileIdle("The agent is working.", () => Promise.resolve({ rewind }).then(task))),
    };
  }

  close(): Promise<void> {
    return this.#engine.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #send(kind: "prompt" | "steer", prompt: Prompt, options: PromptOptions = {}): Promise<Turn> {
    const given = typeof prompt === "string" ? [{ type: "text", text: prompt }] : prompt;
    checkWidth("the prompt", given);
    const parts = checked("prompt", partsSchema, given);
    const { id, signal, output: schema } = checked("prompt options", promptOptionsSchema, options);
    if (kind === "steer") this.#need("steer");
    if (kind === "steer" && schema !== undefined)
      throw new TurnwiseError("invalid_argument", "A steer takes no `output`.");
    if (parts.some((part) => part.type === "image")) this.#need("images");
    if (signal?.aborted) throw new TurnwiseError("aborted", "The prompt was withdrawn.", { cause: signal.reason });
    const output = schema === undefined ? undefined : compileSchema(schema, "output schema");

    const engine = this.#engine;
    const run = await engine.run(() => this.#runtime.prompts.add({ id, kind, parts, output }));
    const abort = (): void =>
      engine.later(() => {
        if (!run.written) engine.controls.prompts.withdraw(run.id);
        else if (engine.machine.info.capabilities.includes("interrupt")) run.cancel();
      });
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort, { once: true });
    return run.result.finally(() => signal?.removeEventListener("abort", abort));
  }

  /** From inside a job. Prompts that were made before this are a conflict, and later ones wait. */
  #whileIdle<Value>(refusal: string, task: () => Promise<Value>): Promise<Value> {
    const { machine, progress } = this.#engine;
    if (!machine.idle) throw new TurnwiseError("conflict", refusal);
    const guarded = (): Promise<Value> =>
      machine.working ? Promise.reject(new TurnwiseError("conflict", refusal)) : task();
    return this.#runtime.calls.inOrder(
      "exclusive",
      guarded,
      () => progress.caughtUp && !this.#runtime.queue.isActive("setting"),
    );
  }

  #checkRewind(turnId: string): void {
    const place = this.#engine.controls.placeOfTurn(turnId);
    if (!place) throw new TurnwiseError("not_found", `The root thread has no turn "${turnId}".`);
    if (place === "agent") return;
    throw new TurnwiseError(
      "unsupported",
      `Turn "${turnId}" came before the hand-over, so this agent can't forget it.`,
    );
  }

  #rewind(turnId: string): Promise<unknown> {
    this.#checkRewind(turnId);
    const turns = this.state.thread()?.turns ?? [];
    return this.#call({
      type: "rewind",
      turns: withRetriesApart(turns.slice(turns.findIndex(({ id }) => id === turnId))),
    });
  }

  #call(command: Unnamed<Command>): Promise<unknown> {
    return this.#runtime.calls.send({ ...command, id: crypto.randomUUID() });
  }

  /** Runs a job, and resolves once subscribers have seen what it did. */
  async #do<Value>(job: () => Value | Promise<Value>): Promise<Value> {
    const value = await this.#engine.run(job);
    await this.#engine.progress.delivered();
    return value;
  }

  #need(capability: Capability): void {
    const { agent, capabilities } = this.#engine.machine.info;
    need(agent, capabilities, capability);
  }
}

type Unnamed<Each> = Each extends Command ? Omit<Each, "id"> : never;
