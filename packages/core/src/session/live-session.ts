import { randomUUID } from "node:crypto";
import * as z from "zod";
import type { AgentSession, Command } from "../contract/command.ts";
import { TurnwiseError } from "../model/errors.ts";
import type { SessionEvent } from "../model/event.ts";
import { promptPartSchema } from "../model/item.ts";
import { type Answer, answerSchema } from "../model/request.ts";
import type { Capability, Snapshot } from "../model/session.ts";
import type { Turn } from "../model/thread.ts";
import { checked, need } from "../node/options.ts";
import type { Listener, SessionState } from "../state/state.ts";
import { chosenOption } from "./answers.ts";
import type { Prompt, PromptOptions, Session } from "./api.ts";
import type { Driver } from "./driver.ts";
import { PromptQueue } from "./prompt-queue.ts";

/** A session whose agent this process drives. */
export interface LocalSession extends Session {
  /** The agent's process id on its host, if it is a process. */
  readonly pid: number | undefined;
}

const partsSchema = z
  .array(promptPartSchema)
  .refine((parts) => parts.some((part) => part.type !== "text" || part.text.trim() !== ""), "it is empty");
const promptOptionsSchema = z.strictObject({
  id: z.string().min(1).optional(),
  signal: z.instanceof(AbortSignal).optional(),
});

/** Checks what the app asks for, and turns it into jobs for the driver. */
export class LiveSession implements LocalSession {
  readonly #driver: Driver;
  readonly #prompts: PromptQueue;

  constructor(
    readonly id: string,
    readonly pid: number | undefined,
    readonly state: SessionState,
    driver: Driver,
  ) {
    this.#driver = driver;
    this.#prompts = new PromptQueue(driver, state);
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

  prompt(prompt: Prompt, options?: PromptOptions): Promise<Turn> {
    return this.#send(prompt, options, false);
  }

  steer(prompt: Prompt, options?: PromptOptions): Promise<Turn> {
    return this.#send(prompt, options, true);
  }

  async withdraw(promptId: string): Promise<void> {
    await this.#driver.run(() => {
      if (this.#prompts.withdraw(promptId)) return;
      throw this.#driver.machine.knows(promptId)
        ? new TurnwiseError("conflict", `The agent already has prompt "${promptId}". Interrupt its turn instead.`)
        : new TurnwiseError("not_found", `The queue has no prompt "${promptId}".`);
    });
    await this.delivered();
  }

  async interrupt(): Promise<void> {
    this.#need("interrupt");
    const found = await this.#driver.run(() => ({ id: this.#driver.machine.turn?.id, next: this.#prompts.nextTurn() }));
    const turnId = found.id ?? (await found.next?.catch(() => undefined));
    if (turnId !== undefined) await this.#interruptTurn(turnId);
  }

  async answer(requestId: string, answer: Answer): Promise<void> {
    checked("answer", answerSchema, answer);
    const { updatedInput, message, answers } = answer;
    if (updatedInput !== undefined) this.#need("updatedInput");
    await this.#driver.run(() => {
      const pending = this.#driver.machine.request(requestId);
      if (!pending) {
        const why = "It has been settled or withdrawn, or is another session's.";
        throw new TurnwiseError("not_found", `No request "${requestId}" is pending. ${why}`);
      }
      const option = chosenOption(pending.request, answer);
      const command = { id: randomUUID(), request: pending.key, option, updatedInput, message, answers };
      this.#driver.pipeline.encode({ type: "answer", ...command });
    });
    await this.delivered();
  }

  async setOption(option: string, value: string | boolean): Promise<void> {
    checked("option value", z.union([z.string(), z.boolean()]), value);
    await this.#call("setOption", (id) => {
      const { agent, configOptions } = this.#driver.machine.info;
      const ids = configOptions.map((each) => each.id);
      if (ids.includes(option)) return { type: "setOption", id, option, value };
      throw new TurnwiseError(
        "unsupported",
        `The ${agent} agent has no option "${option}". It has: ${ids.join(", ")}.`,
      );
    });
  }

  async stop(itemId: string): Promise<void> {
    await this.#call("stop", (id) => {
      const item = this.#driver.machine.runningItem(itemId);
      if (!item) throw new TurnwiseError("not_found", `No item "${itemId}" is running.`);
      if (item.kind === "subagent" || item.background) return { type: "stop", id, item: item.key };
      throw new TurnwiseError("invalid_argument", "Only a subagent or background work can be stopped alone.");
    });
  }

  async compact(instructions?: string): Promise<void> {
    checked("instructions", z.string().optional(), instructions);
    await this.#call("compact", (id) => ({ type: "compact", id, instructions }));
  }

  async rewind(turnId: string): Promise<void> {
    await this.delivered();
    await this.#call("rewind", (id) => {
      const turns = this.state.thread()?.turns ?? [];
      const first = turns.findIndex((turn) => turn.id === turnId);
      if (first < 0) throw new TurnwiseError("not_found", `The root thread has no turn "${turnId}".`);
      if (!this.#driver.machine.idle) throw new TurnwiseError("conflict", "Only an idle session can be rewound.");
      return { type: "rewind", id, turns: turns.slice(first) };
    });
  }

  async listAgentSessions(): Promise<AgentSession[]> {
    return (await this.#call("listSessions", (id) => ({ type: "listSessions", id }))) as AgentSession[];
  }

  async idle(): Promise<void> {
    // A prompt made inside an event has yet to reach the machine.
    await this.#driver.run(() => {}).catch(() => {});
    await this.delivered();
    await this.#until(() => this.state.idle);
  }

  close(): Promise<void> {
    return this.#driver.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #send(prompt: Prompt, options: PromptOptions = {}, steer: boolean): Promise<Turn> {
    const parts = checked(
      "prompt",
      partsSchema,
      typeof prompt === "string" ? [{ type: "text", text: prompt }] : prompt,
    );
    const { id, signal } = checked("prompt options", promptOptionsSchema, options);
    if (steer) this.#need("steer");
    if (parts.some((part) => part.type === "image")) this.#need("images");
    if (signal?.aborted) throw new TurnwiseError("aborted", "The prompt was withdrawn.", { cause: signal.reason });

    const queued = await this.#driver.run(() => this.#prompts.add(id, parts, steer));
    const abort = (): void => void this.#abort(queued.id, queued.turnId).catch(() => {});
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort, { once: true });
    try {
      return await this.#prompts.turnEnd(await queued.turnId);
    } finally {
      signal?.removeEventListener("abort", abort);
    }
  }

  async #abort(promptId: string, turnId: Promise<string>): Promise<void> {
    if (await this.#driver.run(() => this.#prompts.withdraw(promptId))) return;
    this.#need("interrupt");
    await this.#interruptTurn(await turnId);
  }

  async #interruptTurn(turnId: string): Promise<void> {
    await this.#driver.run(() => {
      const { machine, pipeline } = this.#driver;
      if (machine.turn?.id !== turnId || machine.turn.ending) return;
      pipeline.encode({ type: "interrupt", id: randomUUID() });
      // The adapter says so too, from the line that it wrote. This bounds the wait even if it doesn't.
      machine.apply({ type: "cancel" });
    });
    await this.#prompts.turnEnd(turnId);
  }

  async #call(capability: Capability, make: (id: string) => Command): Promise<unknown> {
    this.#need(capability);
    const value = await this.#driver.call(make);
    await this.delivered();
    return value;
  }

  #need(capability: Capability): void {
    const { agent, capabilities } = this.#driver.machine.info;
    need(agent, capabilities, capability);
  }

  /** Waits until subscribers have seen all that has happened, which in a stored session takes a commit. */
  delivered(): Promise<void> {
    const { seq } = this.#driver.machine;
    return this.#until(() => this.state.seq >= seq);
  }

  #until(condition: () => boolean): Promise<void> {
    // A reopened session's state is closed too, until its first event is committed.
    const isOver = (): boolean => condition() || (this.state.status === "closed" && this.#driver.machine.closed);
    if (isOver()) return Promise.resolve();
    return new Promise((resolve) => {
      const stop = this.state.subscribe(() => {
        if (!isOver()) return;
        stop();
        resolve();
      });
    });
  }
}
