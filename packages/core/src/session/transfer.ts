import type { CommandOf } from "../contract/command.ts";
import type { EnqueueOptions, PromptOutcome } from "../machine/prompts.ts";
import { CANCEL_GRACE_MS } from "../machine/turns.ts";
import { failureOf } from "../model/errors.ts";
import type { PromptPart } from "../model/item.ts";
import type { Engine } from "./engine.ts";

/** A cancelled prompt that the agent takes within this time gets an interrupted turn. After it, it is asked back. */
const RECALL_MS = 2000;

type Message = Omit<CommandOf<"prompt">, "id" | "type"> & { type: "prompt" | "steer" };

/** One message's way into a turn: queued, written, and then taken or not. All of it runs inside jobs. */
export class Transfer {
  readonly id: string;
  /** The event that queued it. */
  readonly seq: number;
  readonly #commandId = crypto.randomUUID();
  readonly #timers: (() => void)[] = [];
  #stage: "queued" | "written" | "over" = "queued";
  #cancelled = false;

  constructor(
    private readonly engine: Engine,
    id: string | undefined,
    parts: PromptPart[],
    private readonly options: EnqueueOptions & { deadlineMs: number },
  ) {
    this.id = id ?? this.#commandId;
    engine.machine.enqueue(this.id, parts, { notice: options.notice, onOutcome: (outcome) => this.#end(outcome) });
    this.seq = engine.machine.seq;
  }

  get written(): boolean {
    return this.#stage !== "queued";
  }

  write(message: Message): void {
    const { machine, decoder, controls } = this.engine;
    this.#stage = "written";
    this.#awaitTake();
    if (this.#cancelled) this.#askBack();
    machine.sending(this.id, this.#commandId);
    try {
      decoder.encode({ ...message, id: this.#commandId });
      if (message.type === "steer") controls.markHeld(this.id);
    } catch (error) {
      machine.drop(this.id, failureOf(error, "adapter_error"));
    }
  }

  /** The turn that takes it is interrupted at once, and the wait for that is bounded. */
  cancel(): void {
    if (this.#cancelled || this.#stage === "over") return;
    this.#cancelled = true;
    if (this.#stage === "written") this.#askBack();
  }

  #askBack(): void {
    const { engine } = this;
    this.#timers.push(
      engine.after(RECALL_MS, () => engine.decoder.recall?.(this.#commandId)),
      engine.after(CANCEL_GRACE_MS, () => this.#giveUp(`within ${CANCEL_GRACE_MS / 1000} s of an interrupt`)),
    );
  }

  /** An agent may hold a steer for as long as its turn runs. */
  #awaitTake(): void {
    const { engine } = this;
    const ms = this.options.deadlineMs;
    const expire = (): void =>
      engine.machine.turn?.ending === false ? this.#awaitTake() : this.#giveUp(`within ${ms / 1000} s`);
    this.#timers.push(engine.after(ms, expire));
  }

  #giveUp(when: string): void {
    const { controls, machine, decoder } = this.engine;
    if (this.#stage === "over") return;
    const recalled = this.#cancelled;
    this.#cancelled = true;
    controls.prompts.giveUp(this.id, {
      code: "timeout",
      message: `${machine.info.agent} did not take the prompt ${when}.`,
    });
    if (!recalled) decoder.recall?.(this.#commandId);
  }

  #end(outcome: PromptOutcome): void {
    const { engine } = this;
    if (this.#cancelled && "turnId" in outcome) engine.later(() => engine.interrupt(outcome.turnId));
    if (this.#stage === "over") return;
    this.#stage = "over";
    for (const cancel of this.#timers) cancel();
    this.options.onOutcome?.(outcome);
  }
}
