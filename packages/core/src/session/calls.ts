import type { Command } from "../contract/command.ts";
import { errorOf, failureOf, TurnwiseError } from "../model/errors.ts";
import { Later } from "./async.ts";
import type { CommandQueue, Step } from "./command-queue.ts";
import type { Deadlines } from "./deadlines.ts";
import type { Engine } from "./engine.ts";

/** The commands that the agent replies to. Each settles: with the reply, at its deadline, or at the close. */
export class Calls {
  readonly #replies = new Map<string, Later<unknown>>();
  readonly #unsettled = new Set<Later<unknown>>();

  constructor(
    private readonly engine: Engine,
    private readonly queue: CommandQueue,
    private readonly deadlines: Deadlines,
  ) {
    engine.observe({
      fact: (fact) => {
        if (fact.type !== "reply") return fact;
        if (fact.error) this.#replies.get(fact.id)?.reject(errorOf(fact.error));
        else this.#replies.get(fact.id)?.resolve(fact.value);
        return undefined;
      },
      event: (event) => {
        if (event.type === "session.closed") for (const call of this.#unsettled) call.reject(errorOf(engine.failure));
      },
    });
  }

  /** From inside a job: sends a command now, and gives the reply's value. */
  async send(command: Command): Promise<unknown> {
    const reply = this.#track();
    const ms = command.type === "compact" ? this.deadlines.work : this.deadlines.reply;
    const cancel = this.engine.after(ms, () => this.#expire(command, ms, reply));
    this.#replies.set(command.id, reply);
    try {
      this.engine.decoder.encode(command);
      return await reply.promise;
    } catch (error) {
      throw errorOf(failureOf(error, "adapter_error"));
    } finally {
      cancel();
      this.#replies.delete(command.id);
      this.#unsettled.delete(reply);
    }
  }

  /** From inside a job: runs `task` when its place in the queue has come, and holds that place until it settles. */
  async inOrder<Value>(kind: Step["kind"], task: () => Promise<Value>, isReady?: () => boolean): Promise<Value> {
    const result = this.#track();
    const step: Step = { kind, isReady, start: () => void (async () => task())().then(result.resolve, result.reject) };
    this.queue.add(step);
    try {
      return (await result.promise) as Value;
    } finally {
      this.#unsettled.delete(result);
      this.queue.remove(step);
      this.engine.wake();
    }
  }

  #track(): Later<unknown> {
    const call = new Later<unknown>();
    this.#unsettled.add(call);
    return call;
  }

  #expire({ type }: Command, ms: number, reply: Later<unknown>): void {
    const message = `${this.engine.machine.info.agent} did not answer "${type}" within ${ms / 1000} s.`;
    reply.reject(new TurnwiseError("timeout", message));
    // The agent may yet change its context, under a prompt that came after.
    if (type === "rewind" || type === "compact") this.engine.fail({ code: "timeout", message });
  }
}
