import { type Failure, TurnwiseError } from "@turnwise/core";
import {
  type Command,
  type CommandOf,
  type DecoderContext,
  fieldsOf,
  integerOf,
  promptContent,
  stringOf,
} from "@turnwise/core/adapter";
import { PendingCalls } from "@turnwise/core/kit";
import { differencesOf, entryOf } from "../checkpoint.ts";
import type { Conversation } from "../conversation/conversation.ts";
import { needsExtension } from "../extension/install.ts";
import { failureOf } from "../failure.ts";
import { contentOf, type Fields, readResponse, recordsOf, wordOf, wordsOf } from "../wire.ts";
import type { Dialogs } from "./dialogs.ts";
import type { ExtensionLink } from "./extension.ts";
import type { Settings } from "./settings.ts";
import { Stops } from "./stops.ts";
import type { Turns } from "./turns.ts";

/** The parts of a decoder that commands act on. */
export interface Parts {
  context: DecoderContext;
  conversation: Conversation;
  turns: Turns;
  dialogs: Dialogs;
  settings: Settings;
  extension: ExtensionLink;
}

/** A command or an order to the extension that has had no response, and what a live session does after it. */
interface Sent extends Step {
  type: string;
  command: Fields;
  isOrder: boolean;
}

interface Step {
  /** The app's command that waits for it. */
  owner?: string;
  next?(data: Fields): void;
}

/** Begins the id of a command that turnwise writes for itself. */
const OWN = "tw-";
/** The commands that are sent for a call of the app's. Its rejection tells of their failure. */
const CALLS = /^(?:compact|branch|fork|stop|get_(?:branch|fork)_messages|set_(?!subagent_).*)$/;
const PROMPTS = new Set<unknown>(["prompt", "steer", "follow_up", "abort_and_prompt"]);

/**
 * Commands and their responses. What a response means is read from the frames alone. What to write next, and which of
 * the app's calls to settle, is kept in steps, which only a live session has.
 */
export class Commands {
  /** The handshake is over. */
  ready = false;
  readonly stops: Stops;
  readonly #parts: Parts;
  readonly #sent: PendingCalls<Sent>;
  /** The steps of the commands that have not come back as `in` frames yet. */
  readonly #steps = new Map<string, Step>();
  /** Reports a rewind. That waits for the state, so that no snapshot has fewer turns than its `resumeToken`. */
  #afterState: (() => void) | undefined;
  /** A rewind that waits for a change of setting, which it would otherwise undo in pi. */
  #dueRewind: (() => void) | undefined;
  #serial = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.stops = new Stops(parts.conversation, (id, name, done) => this.#order({ type: "stop", name }, id, done));
    this.#sent = new PendingCalls(parts.context, {
      name: ({ type }) => type,
      isHandshake: ({ type }) => type === "get_state" && !this.ready,
      commandId: ({ owner }) => owner,
      failed: (sent, error, id) => this.#failed(String(id), sent, error),
    });
  }

  get #omp(): boolean {
    return this.#parts.conversation.dialect === "omp";
  }

  encode(command: Command): void {
    const { context, conversation, dialogs, settings } = this.#parts;
    const { id } = command;
    const reply = (): void => context.report({ type: "reply", id });
    const refresh = (): void => this.refresh(id, reply);
    switch (command.type) {
      case "start":
        // OMP speaks first.
        if (!this.#omp) this.handshake([{ type: "get_commands" }]);
        break;
      case "prompt":
      case "steer":
        this.#prompt(command);
        break;
      case "interrupt":
        this.#abort({ id, type: "abort" });
        break;
      case "answer":
        dialogs.answer(command);
        break;
      case "setOption": {
        const change = settings.change(command.option, command.value);
        if (change.type === "set_mode") this.#order(change, id, refresh);
        else this.#write(change, id, refresh);
        break;
      }
      case "stop":
        this.stops.stop(id, command.item);
        break;
      case "compact":
        this.#write({ type: "compact", customInstructions: command.instructions }, id, () =>
          this.#write({ type: "get_session_stats" }, id, reply),
        );
        break;
      case "rewind":
        this.#dueRewind = () => this.#rewind(command, refresh);
        this.#rewindIfFree();
        break;
      default:
        throw new TurnwiseError("unsupported", `${conversation.dialect} has no command for "${command.type}"`);
    }
  }

  /** Writes the handshake. The agents answer in order, so the state, which makes the session ready, goes last. */
  handshake(first: Fields[]): void {
    const { previous } = this.#parts.context;
    for (const command of [...first, { type: "get_available_models" }, { type: "get_session_stats" }])
      this.#write(command);
    if (previous) {
      this.#write({ type: this.#omp ? "get_branch_messages" : "get_fork_messages" }, undefined, ({ messages }) => {
        for (const fact of differencesOf(previous, recordsOf(messages))) this.#parts.context.report(fact);
      });
    }
    this.refresh();
  }

  /** Reads the agent's state again, then goes on with the app's call `owner`. */
  refresh(owner?: string, next?: () => void): void {
    if (!this.#omp) this.#write({ type: "get_available_thinking_levels" });
    this.#write({ type: "get_state" }, owner, next);
  }

  /** Empties the agent's queue, where it can be. The prompts of these ids are refused, and the rest are sent again. */
  recall(ids: string[], interrupting = false): void {
    if (!this.#omp) this.#write({ type: "clear_queue", recall: ids });
    else if (this.#parts.extension.hello) this.#order({ type: "clear_queue", recall: ids, interrupting });
  }

  /** Stops what runs, so that the agent saves it and takes nothing from its queue. */
  close(): void {
    const closed = (): void => this.#parts.context.report({ type: "closed" });
    if (this.#parts.turns.busy) this.#abort({ type: "abort" }, closed);
    else closed();
  }

  /** The host wrote a line. */
  sent(written: Fields, line: string): void {
    const { conversation, turns, dialogs, settings, extension } = this.#parts;
    const order = extension.orderOf(written);
    const command = order ?? written;
    const type = stringOf(command.type) ?? "";
    if (type === "extension_ui_response") {
      dialogs.responded(command);
      extension.responded(command);
    }
    if (type === "extension_ui_response" || type.startsWith("host_")) return;
    const id = command.id === undefined ? conversation.newId() : wordOf(command.id);
    this.#sent.sent(id, { type, command, isOrder: order !== undefined, ...this.#steps.get(id) });
    this.#steps.delete(id);
    settings.mode ??= stringOf(command.launchMode);
    if (type === "abort" || type === "abort_and_prompt") turns.aborting();
    if (PROMPTS.has(type)) turns.prompts.sent(id, command, line);
    if (type === "clear_queue") turns.recalling(wordsOf(command.recall));
    if (type === "stop") conversation.subagents.stopping(wordOf(command.name));
    // pi has events for a manual compaction, and OMP has none.
    if (type === "compact" && this.#omp) conversation.root.beginCompaction(`compact:${id}`, "manual");
  }

  /** The agent or the extension responded. An error about an unknown command has no id, and is the oldest's of that name. */
  responded(message: Fields): void {
    const { id: given, command: name } = message;
    const id = wordOf(given ?? this.#sent.find(({ type }) => type === name));
    // The agent acknowledges the prompt that holds an order. The extension's own response counts.
    if (name === "prompt" && message.success === true && this.#sent.find((sent, each) => each === id && sent.isOrder))
      return;
    const read = ({ type, command, next }: Pick<Sent, "type" | "command" | "next">): Failure | undefined => {
      const { success, data, error } = readResponse(message);
      if (!success) return failureOf(error ?? `${type} failed`);
      this.#succeeded(id, type, fieldsOf(data), command);
      next?.(fieldsOf(data));
      return undefined;
    };
    try {
      if (this.#sent.answered(id, read)) return;
    } finally {
      this.#rewindIfFree();
    }
    // OMP can follow a prompt's success with a failure.
    const type = wordOf(name);
    const error = read({ type, command: {} });
    if (error && !(PROMPTS.has(type) && this.#parts.turns.refused(id, error))) this.#diagnose(type, error);
  }

  #succeeded(id: string, type: string, data: Fields, command: Fields): void {
    const { conversation, turns, settings } = this.#parts;
    if (type === "abort" || type === "abort_and_prompt") turns.aborted();
    // A slash command can change anything, the session file included.
    if (PROMPTS.has(type) && turns.answered(id, data)) this.refresh();
    switch (type) {
      case "get_state":
        settings.state(data);
        this.#reportRewind();
        if (!this.ready) this.#finishHandshake();
        break;
      case "get_session_stats":
        settings.stats(data);
        break;
      case "get_available_models":
        settings.models(data.models);
        break;
      case "get_available_thinking_levels":
        settings.levels(data.levels);
        break;
      case "get_commands":
      case "get_available_commands":
        settings.commands(data.commands);
        break;
      case "set_mode":
        settings.mode = stringOf(command.mode);
        break;
      case "clear_queue":
        turns.cleared(data);
        break;
      case "stop":
        if (data.cancelled === true) conversation.jobs.cancel(wordOf(command.name));
        break;
      case "compact":
        conversation.root.endCompaction("completed", data);
        break;
      case "bash":
        conversation.root.execution(`bash:${id}`, { ...data, command: command.command });
        break;
      case "branch":
      case "fork":
        if (data.cancelled) break;
        this.#afterState = () => turns.rewound(stringOf(data.text) ?? "", integerOf(command.turns));
        // Only turnwise itself is sure to ask for the state.
        if (command.turns === undefined) this.#reportRewind();
        break;
    }
  }

  /** Returns whether that is all. Otherwise the failure ends the handshake, or rejects the owner. */
  #failed(id: string, { type, owner, next }: Sent, error: Failure): boolean {
    const { conversation, turns } = this.#parts;
    if (type === "compact") conversation.root.endCompaction("failed", {}, error.message);
    if (type === "get_state") this.#reportRewind();
    if (type === "get_state" && !this.ready) return false;
    if (PROMPTS.has(type) && turns.refused(id, error)) return true;
    // No call of the app's reports these failures. That is judged by the frames, since a replay has no owners.
    if (type === "abort" || (id.startsWith(OWN) && !(this.ready && CALLS.test(type)))) this.#diagnose(type, error);
    if (type === "abort") next?.({});
    return owner === undefined;
  }

  #diagnose(type: string, { code, message }: Failure): void {
    this.#parts.context.report({ type: "diagnostic", code, message: `${type} failed: ${message}` });
  }

  #reportRewind(): void {
    this.#afterState?.();
    this.#afterState = undefined;
  }

  #finishHandshake(): void {
    const { context, conversation, extension, settings } = this.#parts;
    this.ready = true;
    if (!extension.hello && needsExtension(conversation.dialect, context)) {
      const message = `${conversation.dialect} did not load turnwise's extension, which this session's options need`;
      context.report({ type: "fatal", error: { code: "unsupported", message } });
      return;
    }
    if (!extension.hello && this.#omp) settings.withoutExtension();
    context.report({ type: "ready" });
  }

  /**
   * Nearly always a `prompt`, with what to do if the agent is busy: it may have woken by itself just before a prompt, or
   * come to rest just before a steer, and pi leaves a bare `steer` waiting when it is at rest.
   */
  #prompt(command: CommandOf<"prompt" | "steer">): void {
    const { id, type, parts } = command;
    const { text, attachments } = promptContent(parts);
    if (command.type === "prompt" && command.context) this.#order({ type: "context", text: command.context });
    // Both agents take a slash for a command only as the first character.
    const padded = (this.#parts.context.options.literalPrompts && text.startsWith("/")) || undefined;
    const fields = { message: padded ? ` ${text}` : text, images: attachments && contentOf(attachments), padded };
    // OMP queues a `prompt` only after it has resized the images, by when an abort could have passed it.
    if (type === "steer" && this.#omp && attachments) this.#write({ id, type, ...fields });
    else this.#write({ id, type: "prompt", ...fields, streamingBehavior: type === "steer" ? "steer" : "followUp" });
  }

  #abort(command: Fields, next?: () => void): void {
    const waiting = this.#parts.turns.prompts.all.map(({ id }) => id);
    if (waiting.length > 0) this.recall(waiting, true);
    this.#write(command, undefined, next);
    this.#parts.dialogs.cancelAll();
  }

  #rewindIfFree(): void {
    const rewind = this.#dueRewind;
    if (!rewind || this.#steps.size > 0 || this.#sent.find(({ owner }) => owner !== undefined)) return;
    this.#dueRewind = undefined;
    rewind();
  }

  #rewind({ id, turns }: CommandOf<"rewind">, done: () => void): void {
    const type = this.#omp ? "branch" : "fork";
    this.#write({ type: `get_${type}_messages` }, id, ({ messages }) => {
      const entryId = entryOf(turns, recordsOf(messages));
      if (entryId === undefined) {
        throw new TurnwiseError("unsupported", "those turns are local commands, which the agent can't take back");
      }
      // pi starts afresh from its command line after a fork.
      const restore = this.#omp ? [] : this.#parts.settings.current();
      // The agent ignores `turns`. It tells a replay how many went.
      this.#write({ type, entryId, turns: turns.length }, id, ({ cancelled }) => {
        if (cancelled) throw new TurnwiseError("agent_error", "one of the agent's extensions refused the rewind");
        this.#writeInTurn(restore, done);
      });
    });
  }

  /** pi runs commands at once, so each of these waits for the one before. */
  #writeInTurn([first, ...rest]: Fields[], done: () => void): void {
    if (first) this.#write(first, undefined, () => this.#writeInTurn(rest, done));
    else done();
  }

  #order(order: Fields, owner?: string, next?: Step["next"]): void {
    const { extension, conversation } = this.#parts;
    if (!extension.hello) {
      throw new TurnwiseError("unsupported", `${conversation.dialect} did not load turnwise's extension`);
    }
    this.#write(extension.order({ id: this.#newId(), ...order }), owner, next);
  }

  #write(command: Fields, owner?: string, next?: Step["next"]): void {
    const id = stringOf(command.id) ?? this.#newId();
    if (next) this.#steps.set(id, { owner, next });
    this.#parts.context.write(JSON.stringify({ id, ...command }));
  }

  #newId(): string {
    this.#serial += 1;
    return OWN + this.#serial;
  }
}
