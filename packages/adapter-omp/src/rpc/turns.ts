import type { Failure } from "@turnwise/core";
import type { DecoderContext } from "@turnwise/core/adapter";
import { fingerprint, textCheckpoint } from "../checkpoint.ts";
import type { Conversation } from "../conversation/conversation.ts";
import { imagesOf, isSkillPrompt, wakes } from "../conversation/thread.ts";
import { type Fields, type InputMessage, readInput, textOf } from "../wire.ts";

/** A prompt that was sent, and has not come back as a user message. */
interface Pending {
  id: string;
  text: string;
  steer: boolean;
  /** The line that sent it. */
  line: string;
  /** It has its user item already, because its slash command printed something. */
  taken?: boolean;
  /** What pi has done with it: `started` a run, or `queued` it. */
  disposition?: unknown;
  /** An abort was sent after it. */
  interrupted?: boolean;
}

/** How long a finished job may take to wake OMP. It takes milliseconds, unless an isolated child has to be merged. */
const WAKE_MS = 5000;
const UNTAKEN: Failure = { code: "aborted", message: "the agent was interrupted before it took the prompt" };

/**
 * Where the root's turns begin and end. The agents speak of runs instead: one run can take several prompts, and one
 * prompt can take several runs, or none.
 */
export class Turns {
  readonly #conversation: Conversation;
  readonly #context: DecoderContext;
  readonly #beforeEnd: () => void;
  readonly #pending: Pending[] = [];
  /** The open turn, with the fingerprints of its user messages if the agent can rewind to it. */
  #turn: { id?: string; fingerprints?: string[] } | undefined;
  /** The first fingerprint of each turn so far. */
  readonly #history: (string | undefined)[] = [];
  #running = false;
  /** The agent has announced another run for the same prompt. */
  #continuing = false;

  constructor(conversation: Conversation, context: DecoderContext, beforeEnd: () => void) {
    this.#conversation = conversation;
    this.#context = context;
    this.#beforeEnd = beforeEnd;
    conversation.onResultDue = () => {
      if (!this.#turn) context.report({ type: "due", withinMs: WAKE_MS });
    };
  }

  /** The host wrote a prompt, a steer or a follow-up. */
  sent(id: string, command: Fields, line: string): void {
    if (this.#pending.some((prompt) => prompt.id === id)) return;
    const text = textOf(readInput({ content: command.message }).content);
    const attachments = imagesOf(readInput({ content: command.images ?? [] }).content);
    this.#pending.push({ id, text, line, steer: command.type === "steer" || command.streamingBehavior === "steer" });
    this.#context.report({ type: "prompt.sent", id, text, attachments });
  }

  /** The agent's reply to one. OMP can follow a success with a failure. */
  answered(id: string, data: Fields): boolean {
    const prompt = this.#pending.find((each) => each.id === id);
    if (!prompt) return false;
    prompt.disposition = data.disposition;
    if (data.agentInvoked !== false && data.disposition !== "handled") return false;
    // A slash command that the agent ran by itself: no run follows.
    this.#remove(prompt);
    const alone = !this.#turn;
    this.#take(prompt);
    if (prompt.interrupted && alone) this.#conversation.aborted = true;
    if (!this.#running && this.#turn?.fingerprints?.length === 0) this.#checkpoint();
    this.#endIfAtRest();
    return true;
  }

  /** The agent could not act on a prompt. Returns whether it was one that this still follows. */
  refused(id: string, error: Failure): boolean {
    const prompt = this.#pending.find((each) => each.id === id);
    if (prompt) this.#remove(prompt);
    if (prompt && !prompt.taken) this.#context.report({ type: "prompt.refused", id, error });
    else if (this.#turn?.id === id) this.#conversation.root.ending = { status: "failed", error };
    else if (!prompt) return false;
    this.#endIfAtRest();
    return true;
  }

  /** A slash command has printed something, which belongs in its own turn. */
  printed(): void {
    const prompt = this.#pending.find(({ text }) => text.startsWith("/"));
    if (prompt) this.#take(prompt);
  }

  /** The host wrote an abort. */
  aborting(): void {
    for (const prompt of this.#pending) prompt.interrupted = true;
    if (!this.#turn && !this.#running) return;
    this.#conversation.aborted = true;
    if (this.#turn) this.#context.report({ type: "cancel" });
  }

  /** The agent has carried out an abort, so what that stopped is over, whether or not it has said so. */
  aborted(): void {
    if (this.#conversation.aborted) this.#end();
    if (this.#conversation.dialect === "pi" || this.#running) return;
    // After an abort OMP goes on with the steers that wait, and with nothing else.
    for (const { id } of this.#pending.filter(({ interrupted, steer }) => interrupted && !steer))
      this.refused(id, UNTAKEN);
  }

  runStarted(): void {
    this.#running = true;
    this.#continuing = false;
    // With a prompt under way, the run's first messages tell whose it is.
    if (!this.#turn && this.#pending.length === 0) this.#open();
  }

  /** A retry, a compaction or a reminder will run the agent again, or (`false`) it won't after all. */
  continues(will: boolean): void {
    this.#continuing = will;
    if (!will) this.#endIfAtRest();
  }

  /**
   * OMP's `agent_end`. It is not terminal when another run follows, but also while a background job lives, and then
   * the agent is idle and the turn is over.
   */
  runEnded(terminal: boolean): void {
    this.#running = false;
    if (terminal) {
      this.#end();
      return;
    }
    const { jobs, subagents } = this.#conversation;
    if (!this.#expectsAnotherRun() && jobs.size + subagents.running === 0)
      this.#context.report({ type: "due", withinMs: WAKE_MS });
    this.#endIfAtRest();
  }

  /** pi's `agent_settled`. After an abort pi keeps its queue until the next prompt, so what waits there is sent anew. */
  settled(aborted: boolean): void {
    this.#conversation.aborted ||= aborted;
    this.#end();
    for (const { id } of this.#pending.filter(({ disposition }) => disposition === "started"))
      this.refused(id, UNTAKEN);
    const queued = this.#pending.filter(({ disposition }) => disposition === "queued");
    if (queued.length > 0) this.#context.write(JSON.stringify({ type: "clear_queue" }));
    for (const { line } of queued) this.#context.write(line);
  }

  /** A user message of the root, which is how the agent says that it has begun on a prompt. */
  user(id: string, message: InputMessage): void {
    const prompt = message.attribution === "agent" ? undefined : this.#match(textOf(message.content));
    if (prompt) this.#begin(prompt);
    else {
      this.#open();
      this.#conversation.root.user(id, message);
    }
    const text = textOf(message.content, "");
    if (!this.#turn?.fingerprints) return;
    if (text) this.#turn.fingerprints.push(fingerprint(text));
    if (this.#turn.fingerprints.length > 0) this.#checkpoint();
    else this.#turn.fingerprints = undefined;
  }

  /** A custom message of the root. Returns whether it is a prompt, as OMP's expansion of a skill is. */
  custom(message: InputMessage): boolean {
    if (wakes(message.customType)) this.#open();
    const prompt = isSkillPrompt(message) ? this.#match("") : undefined;
    if (prompt) this.#begin(prompt);
    return prompt !== undefined;
  }

  /** The model begins to answer. A slash command can start a run that has no user message. */
  assistant(): void {
    const prompt = this.#pending.find(({ text, taken }) => taken || (!this.#turn && text.startsWith("/")));
    if (prompt) this.#begin(prompt);
    this.#open();
    if (this.#turn?.fingerprints?.length === 0) this.#turn.fingerprints = undefined;
  }

  /** The agent has branched off before the prompt with this text. `count` is known if turnwise asked for that. */
  rewound(text: string, count: number | undefined): void {
    const from = count === undefined ? this.#history.lastIndexOf(fingerprint(text)) : this.#history.length - count;
    if ((count === undefined && from < 0) || from > this.#history.length) return;
    this.#context.report({ type: "rewind", count: this.#history.length - from });
    this.#history.length = Math.max(0, from);
  }

  /** Templates and hooks can rewrite a prompt, so without an equal text it is the first that the agent would take. */
  #match(text: string): Pending | undefined {
    const pending = this.#pending;
    return (
      pending.find((each) => each.text === text) ?? (this.#turn && pending.find(({ steer }) => steer)) ?? pending[0]
    );
  }

  #begin(prompt: Pending): void {
    this.#remove(prompt);
    if (this.#turn && !prompt.steer && !prompt.taken) {
      this.#end();
      this.#running = true;
    }
    this.#take(prompt);
  }

  #take(prompt: Pending): void {
    if (prompt.taken) return;
    prompt.taken = true;
    this.#context.report({ type: "prompt.taken", id: prompt.id });
    if (this.#turn) return;
    this.#turn = { id: prompt.id, fingerprints: [] };
    this.#context.report({ type: "turn.start", id: prompt.id, origin: "user" });
  }

  #remove(prompt: Pending): void {
    this.#pending.splice(this.#pending.indexOf(prompt), 1);
  }

  #open(): void {
    if (this.#turn) return;
    this.#turn = {};
    this.#context.report({ type: "turn.start", origin: "agent" });
  }

  #checkpoint(): void {
    this.#context.report({ type: "turn", checkpoint: textCheckpoint(this.#turn?.fingerprints ?? []) });
  }

  #expectsAnotherRun(): boolean {
    return !this.#conversation.aborted && (this.#continuing || this.#pending.some(({ steer }) => steer));
  }

  #endIfAtRest(): void {
    if (!this.#running && !this.#expectsAnotherRun()) this.#end();
  }

  #end(): void {
    const turn = this.#turn;
    const ending = this.#conversation.root.takeEnding();
    if (this.#conversation.aborted) ending.status = "interrupted";
    this.#turn = undefined;
    this.#running = false;
    this.#continuing = false;
    this.#conversation.aborted = false;
    if (!turn) return;
    this.#history.push(turn.fingerprints?.[0]);
    this.#beforeEnd();
    this.#context.report({ type: "turn.end", id: turn.id, ...ending });
  }
}
