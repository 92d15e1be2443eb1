import type { Failure, PromptPart } from "@turnwise/core";
import { fieldsOf, listOf, promptContent, stringOf } from "@turnwise/core/adapter";
import { providerFailure } from "@turnwise/core/kit";
import { partOfBlock } from "./content.ts";
import { failureOfRpc } from "./failure.ts";
import type { Link, Response } from "./link.ts";
import { ownParts, withoutContext } from "./prompts.ts";
import type { Thread } from "./thread.ts";
import { modelsOf, usageOf } from "./usage.ts";
import type { Fields } from "./values.ts";
import type { State } from "./wire.ts";

interface Running {
  id: string;
  /** The turn took a prompt for the model, so it is odd if nothing comes of it. */
  expectsOutput: boolean;
  /** Version 2 has said that the turn runs. Until then, a bare `idle` only refreshes the list of background work. */
  confirmed: boolean;
  cancelled: boolean;
  /** The agent said on the side that the turn failed, although it will end it as if it had not. */
  failed: boolean;
  /** Version 1: the agent began it, so no response will end it. */
  unprompted?: boolean;
}

interface Ending {
  stopReason?: string | null;
  usage?: unknown;
  usageByModel?: unknown;
  error?: Failure;
}

/**
 * The root's turns. In version 1 a turn is a `session/prompt` request and its response. In version 2 the response only
 * accepts the prompt, and state updates bracket the turn. Replayed history has no brackets but its user messages.
 */
export class Turns {
  readonly #link: Link;
  readonly #root: Thread;
  readonly #onEnd: () => void;
  #running: Running | undefined;
  /** Prompts that were sent and that no turn has taken, each with whether it is a slash command. */
  readonly #waiting = new Map<string, boolean>();
  /** Steers that came too late for their turn, to be sent as prompts once that turn has ended. */
  readonly #lateSteers: { id: string; prompt: unknown }[] = [];
  /** Version 1: prompts that another client wrote during a turn, which the agent takes after it. */
  readonly #behind: string[] = [];
  /** Version 2: the prompt that the agent has not yet accepted. */
  #accepting: string | undefined;
  /** Version 2: a cancelled turn was given up on, and the agent may still report its end. */
  #staleEndDue = false;
  /** Steers that the app wants back, and that the agent has not answered. */
  readonly #recalled = new Set<string>();
  #replaying = false;
  #replayedPrompt: { messageId: string | undefined; parts: PromptPart[] } | undefined;
  /** The model that is selected now. */
  model: string | undefined;
  /** The text of each prompt that a reopened agent has replayed. */
  readonly replayed: string[] = [];

  constructor(link: Link, root: Thread, onEnd: () => void) {
    this.#link = link;
    this.#root = root;
    this.#onEnd = onEnd;
  }

  /** There has been a turn, live or replayed. */
  get begun(): boolean {
    return this.#root.turn > 0;
  }

  get running(): boolean {
    return this.#running !== undefined;
  }

  /** The host has cancelled the running turn. */
  get cancelled(): boolean {
    return this.#running?.cancelled === true;
  }

  /** Call before reporting a root item. Opens the turn that is due, if one is. */
  enter(): void {
    if (this.#replayedPrompt) this.#replayPrompt(this.#replayedPrompt.parts);
    if (this.#running) return;
    if (this.#accepting !== undefined) this.#take(this.#accepting);
    // A capture of the agent's side alone has no prompt to open its turn.
    else if (this.#replaying || this.#link.run === undefined) this.#open(this.#link.newId(), "agent");
    else if (this.#link.startsTurns && this.#link.ownTurnDue && this.#link.version === 1)
      this.#open(this.#link.newId(), "agent").unprompted = true;
  }

  /** The agent has summed up what a turn cost, which is all that marks the end of an unprompted one. */
  costReported(): void {
    if (this.#running?.unprompted) this.end({});
  }

  /** The host wrote a prompt or a steer. */
  sent(id: string, params: Fields, steer: boolean): void {
    if (!this.#waiting.has(id)) {
      const content = promptContent(ownParts(listOf(params.prompt)));
      this.#waiting.set(id, content.text.startsWith("/"));
      this.#link.report({ type: "prompt.sent", id, ...content });
    }
    if (steer) return;
    // The machine gave up on a turn that ignored its cancel. That turn's end may yet come.
    if (this.#running?.cancelled) {
      this.#running = undefined;
      this.#staleEndDue = true;
    }
    if (this.#link.version === 2) this.#accepting = id;
    else if (this.#running) this.#behind.push(id);
    else this.#take(id);
  }

  promptAnswered(id: string, { result, error }: Response): void {
    if (this.#link.version === 1) {
      const { stopReason, usage, usageByModel, error: stated } = fieldsOf(result);
      const failure = error ?? (stopReason === "error" ? failureOfRpc(stated) : undefined);
      this.#take(id);
      if (this.#running?.id === id) this.end({ stopReason: stringOf(stopReason), usage, usageByModel, error: failure });
      else this.#link.report({ type: "turn", turn: id, usage: usageOf(usage) });
    } else if (error && this.#running?.id !== id) this.#refuse(id, error);
    else {
      this.#take(id);
      if (error) this.end({ error });
    }
  }

  steerAnswered(id: string, params: Fields, { result, error }: Response): void {
    const { outcome } = fieldsOf(result);
    if (outcome === "promptRequired") {
      this.#lateSteers.push({ id, prompt: params.prompt });
      if (this.#recalled.delete(id)) this.recall(id);
      else if (!this.#running) this.#sendLateSteer();
    } else if (error || outcome === "failed") {
      this.#refuse(id, error ?? { code: "agent_error", message: "The agent could not take the steer." });
    } else if (this.#running || this.#link.version === 2) this.#join(id);
    else {
      // The turn that took it has already ended, and version 1 has no other end to wait for.
      this.#waiting.set(id, true);
      this.#take(id);
      this.end({});
    }
  }

  stateChanged({ state, stopReason, usage, error }: State): void {
    if (this.#replaying) return;
    if (state === "running" || state === "requires_action") {
      if (!this.#running) this.#open(this.#accepting ?? this.#link.newId(), this.#accepting ? "user" : "agent");
      if (this.#running) this.#running.confirmed = true;
    } else if (state === "idle" && stopReason === "cancelled" && this.#staleEndDue && !this.cancelled) {
      this.#staleEndDue = false;
    } else if (state === "idle" && (stopReason || this.#running?.confirmed)) {
      const failure = stopReason === "error" ? failureOfRpc(error) : undefined;
      this.end({ stopReason, usage, error: failure });
    }
  }

  /** A user message from the agent: history, or else the echo of the prompt that it has just taken. */
  userMessage(messageId: string | undefined, blocks: readonly unknown[], whole: boolean): void {
    if (!this.#replaying) {
      if (this.#accepting !== undefined) this.#take(this.#accepting);
      return;
    }
    if (this.#replayedPrompt && this.#replayedPrompt.messageId !== messageId) this.enter();
    if (!this.#replayedPrompt || whole) this.#replayedPrompt = { messageId, parts: [] };
    const { parts } = this.#replayedPrompt;
    for (const part of blocks.map(partOfBlock)) {
      const last = parts.at(-1);
      if (!whole && last?.type === "text" && part.type === "text") last.text += part.text;
      else parts.push(part);
    }
  }

  /** Brackets the history that the agent replays. */
  replay(replaying: boolean): void {
    if (replaying === this.#replaying) return;
    if (this.#replayedPrompt) this.enter();
    if (!replaying) this.end({});
    this.#replaying = replaying;
    this.#link.report({ type: "history", replaying });
  }

  cancel(): void {
    if (this.#accepting !== undefined) this.#take(this.#accepting);
    if (this.#running) this.#running.cancelled = true;
    for (const id of [...this.#waiting.keys()]) this.recall(id);
    this.#link.report({ type: "cancel" });
  }

  /** Gives back a steer that missed its turn, now or when the agent says so. The protocol has no way to recall more. */
  recall(id: string): void {
    const index = this.#lateSteers.findIndex((steer) => steer.id === id);
    if (index < 0) {
      if (this.#waiting.has(id)) this.#recalled.add(id);
      return;
    }
    this.#lateSteers.splice(index, 1);
    this.#refuse(id, { code: "aborted", message: "The steer came too late for its turn, and was not sent again." });
  }

  markFailed(): void {
    if (this.#running) this.#running.failed = true;
  }

  end({ stopReason, usage, usageByModel, error }: Ending): void {
    const turn = this.#running;
    if (!turn) return;
    const interrupted = turn.cancelled || stopReason === "cancelled";
    const failure = interrupted ? undefined : (error ?? this.#unstatedFailure(turn, stopReason));
    const status = interrupted ? "interrupted" : failure ? "failed" : "completed";
    if (status === "completed" && turn.expectsOutput && this.#root.items === 0) {
      const text = "The agent ended the turn without any output. It may have hidden an error from its model.";
      this.#link.report({
        type: "item",
        id: this.#root.newItem(),
        kind: "notice",
        level: "warning",
        code: "empty_turn",
        text,
      });
    }
    this.#root.abandonMessage();
    this.#running = undefined;
    this.#onEnd();
    this.#link.report({
      type: "turn.end",
      id: turn.id,
      status,
      error: failure,
      stopReason: stopReason ?? undefined,
      usage: usageOf(usage),
      model: this.#replaying ? undefined : this.model,
      ...modelsOf(usageByModel),
    });
    this.#staleEndDue = false;
    const next = this.#behind.shift();
    if (next === undefined) this.#sendLateSteer();
    else this.#take(next);
  }

  #unstatedFailure({ failed }: Running, stopReason: Ending["stopReason"]): Failure | undefined {
    if (stopReason === "refusal")
      return { code: "agent_error", kind: "refusal", message: "The agent refused the prompt." };
    if (!failed) return undefined;
    return providerFailure({ message: this.#root.lastText.trim() || "The agent reported an error." });
  }

  #open(id: string, origin: "user" | "agent"): Running {
    this.#root.nextTurn();
    this.#link.ownTurnDue = false;
    this.#running = { id, expectsOutput: false, confirmed: false, cancelled: false, failed: false };
    this.#link.report({ type: "turn.start", id, origin });
    return this.#running;
  }

  #take(id: string): void {
    const slashCommand = this.#waiting.get(id);
    if (slashCommand === undefined) return;
    if (this.#accepting === id) this.#accepting = undefined;
    // Version 1 has one turn for each prompt, whereas in version 2 a prompt joins what runs.
    if (!this.#running || this.#link.version === 1) this.#open(id, "user");
    if (this.#running && !slashCommand) this.#running.expectsOutput = true;
    this.#join(id);
  }

  #join(id: string): void {
    this.#waiting.delete(id);
    this.#recalled.delete(id);
    if (!this.#running) this.#open(id, "user");
    this.#root.prompted(id);
    this.#link.report({ type: "prompt.taken", id });
  }

  #refuse(id: string, error: Failure): void {
    this.#waiting.delete(id);
    this.#recalled.delete(id);
    if (this.#accepting === id) this.#accepting = undefined;
    this.#link.report({ type: "prompt.refused", id, error });
  }

  #sendLateSteer(): void {
    const steer = this.#lateSteers.shift();
    if (steer)
      this.#link.request(steer.id, "session/prompt", { sessionId: this.#link.sessionId, prompt: steer.prompt });
  }

  #replayPrompt(parts: PromptPart[]): void {
    this.#replayedPrompt = undefined;
    this.end({});
    const id = this.#link.newId();
    const content = promptContent(parts);
    if (this.#link.context.previous) this.replayed.push(content.text);
    this.#link.report({ type: "prompt.sent", id, ...content, text: withoutContext(content.text) });
    this.#join(id);
  }
}
