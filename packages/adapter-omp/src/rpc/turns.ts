import type { Failure } from "@turnwise/core";
import { type DecoderContext, fieldsOf, stringOf } from "@turnwise/core/adapter";
import { fingerprint, textCheckpoint } from "../checkpoint.ts";
import type { Conversation } from "../conversation/conversation.ts";
import { isSkillPrompt, wakes } from "../conversation/thread.ts";
import { failureOf } from "../failure.ts";
import { type Fields, type InputMessage, textOf } from "../wire.ts";
import { type Prompt, Prompts, UNTAKEN } from "./prompts.ts";

/** How long a finished job may take to wake OMP. It takes milliseconds, unless an isolated child has to be merged. */
const WAKE_MS = 5000;
/** The commands that OMP acknowledges at once and runs on, until they print their result. */
const SLOW_COMMAND = /^\/(?:(compact|handoff)(?:$|[\s:])|rename\s*$)/;

/** What {@link Turns} has the rest of the decoder do. */
interface Hooks {
  /** A turn is about to end. */
  beforeEnd(): void;
  /** Empties the agent's queue. See `Commands.recall`. */
  recall(ids: string[]): void;
}

/**
 * Where the root's turns begin and end. The agents speak of runs instead: one run can take several prompts, and one
 * prompt can take several runs, or none.
 */
export class Turns {
  readonly prompts: Prompts;
  readonly #conversation: Conversation;
  readonly #context: DecoderContext;
  readonly #hooks: Hooks;
  /** The open turn, with the fingerprints of its user messages if the agent can rewind to it. */
  #turn: { id?: string; fingerprints?: string[] } | undefined;
  /** The first fingerprint of each turn so far. */
  readonly #history: (string | undefined)[] = [];
  #running = false;
  /** The agent has announced another run for the same prompt. */
  #continuing = false;
  /** The turn is a slow command that has not printed its result. */
  #commandRuns = false;

  constructor(conversation: Conversation, context: DecoderContext, hooks: Hooks) {
    this.prompts = new Prompts(context);
    this.#conversation = conversation;
    this.#context = context;
    this.#hooks = hooks;
    conversation.onResultDue = () => {
      if (!this.#turn) context.report({ type: "due", withinMs: WAKE_MS });
    };
  }

  /** Whether the agent has anything to abort. */
  get busy(): boolean {
    return (
      this.#turn !== undefined || this.#running || this.prompts.all.length > 0 || this.#conversation.root.compacting
    );
  }

  /** The agent's reply to a prompt. Returns whether that was a command which it ran by itself. */
  answered(id: string, data: Fields): boolean {
    const prompt = this.prompts.get(id);
    if (!prompt) return false;
    prompt.disposition = data.disposition;
    if (data.agentInvoked !== false && data.disposition !== "handled") return false;
    // A slash command that the agent ran by itself: no run follows.
    this.prompts.remove(prompt);
    const alone = !this.#turn;
    const slow = this.#conversation.dialect === "omp" && !prompt.taken ? SLOW_COMMAND.exec(prompt.text) : null;
    this.#take(prompt);
    if (slow) this.#commandRuns = true;
    if (slow?.[1]) this.#conversation.root.beginCompaction(`compact:${id}`, "manual");
    if (prompt.interrupted && alone) this.#conversation.aborted = true;
    if (!this.#running && this.#turn?.fingerprints?.length === 0) this.#checkpoint();
    this.#endIfAtRest();
    return true;
  }

  /** OMP's `prompt_result` for a prompt that it gave to the model. Usually the run's own end has said as much. */
  finished(id: string, { status, error }: Fields): void {
    const message = stringOf(error) ?? stringOf(fieldsOf(error).message) ?? "the agent could not run the prompt";
    const prompt = this.prompts.get(id);
    if (prompt && !prompt.steer && status === "aborted") this.refused(id, UNTAKEN);
    else if (prompt && status === "error") this.refused(id, failureOf(message));
    else if (status !== undefined && this.#turn?.id === id) this.continues(false);
  }

  /** The agent could not act on a prompt. Returns whether it was one that this still follows. */
  refused(id: string, error: Failure): boolean {
    const prompt = this.prompts.get(id);
    if (prompt) this.prompts.remove(prompt);
    if (prompt && !prompt.taken) this.#context.report({ type: "prompt.refused", id, error });
    else if (this.#turn?.id === id) this.#conversation.root.ending = { status: "failed", error };
    else if (!prompt) return false;
    this.#endIfAtRest();
    return true;
  }

  /** A slash command has printed something, which belongs in its own turn. */
  printed(): void {
    const prompt = this.prompts.all.find(({ text }) => text.startsWith("/"));
    if (prompt) this.#take(prompt);
  }

  /** What a command of OMP's has printed. Returns whether that ended a slow one. */
  output(text: string): boolean {
    const { root } = this.#conversation;
    this.printed();
    const [, before, after] = /^Compaction complete\. Tokens: (\d+) -> (\d+)/.exec(text) ?? [];
    const tokens = before === undefined ? {} : { tokensBefore: Number(before), tokensAfter: Number(after) };
    if (this.#commandRuns && root.compacting) {
      // Another command can print meanwhile.
      if (/^(?:Compaction|Handoff) (?:failed|cancelled)/.test(text)) root.endCompaction("failed", {}, text);
      else if (/^(?:Compaction complete|Context handed off)/.test(text)) root.endCompaction("completed", tokens);
    }
    root.notice(this.#conversation.newId(), "info", text, "command_output");
    if (!this.#commandRuns || root.compacting) return false;
    this.#commandRuns = false;
    this.#endIfAtRest();
    return true;
  }

  /** The host has asked for these prompts back. */
  recalling(ids: string[]): void {
    for (const prompt of this.prompts.all) prompt.recalled ||= ids.includes(prompt.id);
  }

  /** The agent has emptied its queue. What the app still wants is sent again. */
  cleared(queue: Fields): void {
    const listed = this.prompts.listedIn(queue);
    for (const prompt of [...this.prompts.all]) {
      // At rest, what pi has queued and doesn't list is gone all the same.
      if (!listed.includes(prompt) && (this.#running || prompt.disposition !== "queued")) continue;
      if (prompt.recalled) this.refused(prompt.id, UNTAKEN);
      else this.#context.write(prompt.line);
    }
  }

  /** The host wrote an abort. */
  aborting(): void {
    for (const prompt of this.prompts.all) prompt.interrupted = true;
    if (!this.#turn && !this.#running) return;
    this.#conversation.aborted = true;
    if (this.#turn) this.#context.report({ type: "cancel" });
  }

  /** The agent has carried out an abort, so what that stopped is over, whether or not it has said so. */
  aborted(): void {
    if (this.#conversation.aborted) this.#end();
    if (this.#conversation.dialect === "pi" || this.#running) return;
    // After an abort OMP goes on with the steers that are still in its queue, and with nothing else.
    const dropped = this.prompts.all.filter(({ interrupted, steer, recalled }) => interrupted && (recalled || !steer));
    for (const { id } of dropped) this.refused(id, UNTAKEN);
  }

  runStarted(): void {
    this.#running = true;
    this.#continuing = false;
    // With a prompt under way, the run's first messages tell whose it is.
    if (!this.#turn && this.prompts.all.length === 0) this.#open();
  }

  /** A retry, a compaction or a reminder will run the agent again, or (`false`) it won't after all. */
  continues(will: boolean): void {
    this.#continuing = will;
    if (!will) this.#endIfAtRest();
  }

  /**
   * OMP's `agent_end`. It is not terminal when another run follows, but also while a background job lives, and then
   * the agent is idle and the turn is over. Later releases tell the two apart by `yielded`.
   */
  runEnded(terminal: boolean, yielded = true): void {
    this.#running = false;
    this.#continuing ||= !yielded;
    if (terminal && yielded && !this.#commandRuns) {
      this.#end();
      return;
    }
    const { jobs, subagents } = this.#conversation;
    if (!this.#expectsAnotherRun() && jobs.size + subagents.running === 0)
      this.#context.report({ type: "due", withinMs: WAKE_MS });
    this.#endIfAtRest();
  }

  /** OMP's `session_settled`: nothing runs, and nothing is going to wake the agent. */
  sessionSettled(): void {
    this.#conversation.subagents.endAll();
    this.#conversation.jobs.endAll();
    this.#running = false;
    this.continues(false);
    this.#context.report({ type: "due", withinMs: 0 });
  }

  /** pi's `agent_settled`. What is still in pi's queue would wait there for the next prompt, so it is taken out. */
  settled(aborted: boolean): void {
    this.#conversation.aborted ||= aborted;
    const queued = this.prompts.all.filter(({ disposition }) => disposition === "queued");
    if (queued.length > 0) this.#hooks.recall(queued.filter(({ interrupted }) => interrupted).map(({ id }) => id));
    const dropped = this.prompts.all.filter(({ disposition }) => disposition === "started");
    this.#end();
    for (const { id } of dropped) this.refused(id, UNTAKEN);
  }

  /** A user message of the root, which is how the agent says that it has begun on a prompt. */
  user(id: string, message: InputMessage): void {
    const prompt =
      message.attribution === "agent"
        ? undefined
        : this.prompts.match(textOf(message.content), this.#turn !== undefined);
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
    const prompt = isSkillPrompt(message) ? this.prompts.match("", this.#turn !== undefined) : undefined;
    if (prompt) this.#begin(prompt);
    return prompt !== undefined;
  }

  /** The model begins to answer. A slash command can start a run that has no user message. */
  assistant(): void {
    const prompt = this.prompts.all.find(({ text, taken }) => taken || (!this.#turn && text.startsWith("/")));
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

  #begin(prompt: Prompt): void {
    this.prompts.remove(prompt);
    if (this.#turn && !prompt.steer && !prompt.taken) {
      this.#end();
      this.#running = true;
    }
    this.#take(prompt);
  }

  #take(prompt: Prompt): void {
    if (prompt.taken) return;
    prompt.taken = true;
    this.#context.report({ type: "prompt.taken", id: prompt.id });
    if (this.#turn) return;
    this.#turn = { id: prompt.id, fingerprints: [] };
    this.#context.report({ type: "turn.start", id: prompt.id, origin: "user" });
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
    return (
      !this.#conversation.aborted &&
      (this.#continuing || this.#commandRuns || this.prompts.all.some(({ steer }) => steer))
    );
  }

  #endIfAtRest(): void {
    if (!this.#running && !this.#expectsAnotherRun()) this.#end();
  }

  #end(): void {
    const turn = this.#turn;
    if (this.#commandRuns) this.#conversation.root.endCompaction("interrupted", {});
    this.#commandRuns = false;
    const ending = this.#conversation.root.takeEnding();
    if (this.#conversation.aborted) ending.status = "interrupted";
    this.#turn = undefined;
    this.#running = false;
    this.#continuing = false;
    this.#conversation.aborted = false;
    if (!turn) return;
    this.#history.push(turn.fingerprints?.[0]);
    this.#hooks.beforeEnd();
    this.#context.report({ type: "turn.end", id: turn.id, ...ending });
  }
}
