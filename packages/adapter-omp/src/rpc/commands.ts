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
import { entryOf } from "../checkpoint.ts";
import type { Conversation } from "../conversation/conversation.ts";
import { failureOf } from "../failure.ts";
import { type Fields, type Response, recordsOf, wordOf } from "../wire.ts";
import type { Dialogs } from "./dialogs.ts";
import type { Settings } from "./settings.ts";
import type { Turns } from "./turns.ts";

/** The parts of a decoder that commands act on. */
export interface Parts {
  context: DecoderContext;
  conversation: Conversation;
  turns: Turns;
  dialogs: Dialogs;
  settings: Settings;
}

/** Begins the id of a command that turnwise writes for itself. */
const OWN = "tw-";
/** The commands that are sent for a call of the app's. Its rejection tells of their failure. */
const CALLS = /^(?:compact|branch|fork|get_(?:branch|fork)_messages|set_(?!subagent_).*)$/;
const PROMPTS = new Set<unknown>(["prompt", "steer", "follow_up", "abort_and_prompt"]);

/**
 * Commands and their responses. What a response means is read from the frames alone. What to write next, and which of
 * the app's calls to settle, is kept in steps, which only a live session has.
 */
export class Commands {
  /** The handshake is over. */
  ready = false;
  readonly #parts: Parts;
  /** The commands that have had no response yet, in order. */
  readonly #sent = new Map<string, Fields>();
  readonly #steps = new Map<string, { owner: string; next: (data: Fields) => void }>();
  #serial = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  encode(command: Command): void {
    const { context, conversation, dialogs, settings } = this.#parts;
    const { id } = command;
    const reply = (): void => context.report({ type: "reply", id });
    switch (command.type) {
      case "start":
        // OMP speaks first.
        if (conversation.dialect === "pi") this.handshake([{ type: "get_commands" }]);
        break;
      case "prompt":
      case "steer":
        this.#prompt(command);
        break;
      case "interrupt":
        this.#write({ id, type: "abort" });
        dialogs.cancelAll();
        break;
      case "answer":
        dialogs.answer(command);
        break;
      case "setOption":
        this.#call(id, settings.change(command.option, command.value), () => this.refresh(id, reply));
        break;
      case "compact":
        this.#call(id, { type: "compact", customInstructions: command.instructions }, () =>
          this.#call(id, { type: "get_session_stats" }, reply),
        );
        break;
      case "rewind":
        this.#rewind(command, () => this.refresh(id, reply));
        break;
      default:
        throw new TurnwiseError("unsupported", `${conversation.dialect} has no command for "${command.type}"`);
    }
  }

  /** Writes the handshake. The agents answer in order, so the state, which makes the session ready, goes last. */
  handshake(first: Fields[]): void {
    for (const command of [...first, { type: "get_available_models" }, { type: "get_session_stats" }])
      this.#write(command);
    this.refresh();
  }

  /** Reads the agent's state again, then goes on with the app's call `owner`. */
  refresh(owner = "", next: () => void = () => {}): void {
    if (this.#parts.conversation.dialect === "pi") this.#write({ type: "get_available_thinking_levels" });
    this.#call(owner, { type: "get_state" }, next);
  }

  /** The host wrote a line. */
  sent(command: Fields, line: string): void {
    const { conversation, turns, dialogs, settings } = this.#parts;
    const type = stringOf(command.type) ?? "";
    if (type === "extension_ui_response") dialogs.responded(command);
    if (type === "extension_ui_response" || type.startsWith("host_")) return;
    const id = command.id === undefined ? conversation.newId() : wordOf(command.id);
    this.#sent.set(id, command);
    settings.mode ??= stringOf(command.launchMode);
    if (type === "abort" || type === "abort_and_prompt") turns.aborting();
    if (PROMPTS.has(type)) turns.sent(id, command, line);
    // pi has events for a manual compaction, and OMP has none.
    if (type === "compact" && conversation.dialect === "omp")
      conversation.root.beginCompaction(`compact:${id}`, "manual");
  }

  /** The agent responded. An error about an unknown command has no id, and belongs to the oldest of that name. */
  responded({ id: given, command: type, success, data, error }: Response): void {
    const id = String(given ?? [...this.#sent].find(([, each]) => each.type === type)?.[0] ?? "");
    const command = this.#sent.get(id) ?? {};
    const step = this.#steps.get(id);
    this.#sent.delete(id);
    this.#steps.delete(id);
    if (!success) {
      this.#failed(id, type, failureOf(error ?? `${type} failed`), step?.owner, command.type !== undefined);
      return;
    }
    try {
      this.#succeeded(id, type, fieldsOf(data), command);
      step?.next(fieldsOf(data));
    } catch (thrown) {
      if (!step?.owner || !(thrown instanceof TurnwiseError)) throw thrown;
      this.#parts.context.report({
        type: "reply",
        id: step.owner,
        error: { code: thrown.code, message: thrown.message },
      });
    }
  }

  #succeeded(id: string, type: string, data: Fields, command: Fields): void {
    const { context, conversation, turns, settings } = this.#parts;
    if (type === "abort" || type === "abort_and_prompt") turns.aborted();
    // A slash command can change anything, the session file included.
    if (PROMPTS.has(type) && turns.answered(id, data)) this.refresh();
    switch (type) {
      case "get_state":
        settings.state(data);
        if (!this.ready) context.report({ type: "ready" });
        this.ready = true;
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
      case "compact":
        conversation.root.endCompaction("completed", data);
        break;
      case "bash":
        conversation.root.execution(`bash:${id}`, { ...data, command: command.command });
        break;
      case "branch":
      case "fork":
        if (!data.cancelled) turns.rewound(stringOf(data.text) ?? "", integerOf(command.turns));
        break;
    }
  }

  #failed(id: string, type: string, error: Failure, owner: string | undefined, asked: boolean): void {
    const { context, conversation, turns } = this.#parts;
    if (type === "compact") conversation.root.endCompaction("failed", {}, error.message);
    if (type === "get_state" && !this.ready) return void context.report({ type: "fatal", error });
    if (PROMPTS.has(type) && turns.refused(id, error)) return;
    if (owner) context.report({ type: "reply", id: owner, error });
    // No call of the app's reports these failures. That is judged by the frames, since a replay has no owners.
    if (!asked || type === "abort" || (id.startsWith(OWN) && !CALLS.test(type))) {
      context.report({ type: "diagnostic", code: error.code, message: `${type} failed: ${error.message}` });
    }
  }

  /**
   * Always a `prompt`, with what to do if the agent is busy: it may have woken by itself just before a prompt, or come
   * to rest just before a steer, and pi leaves a bare `steer` waiting when it is at rest.
   */
  #prompt({ id, type, parts }: CommandOf<"prompt" | "steer">): void {
    const { text: message, attachments } = promptContent(parts);
    const images = attachments?.map(({ data, mediaType }) => ({ type: "image", data, mimeType: mediaType }));
    this.#write({ id, type: "prompt", message, images, streamingBehavior: type === "steer" ? "steer" : "followUp" });
  }

  #rewind({ id, turns }: CommandOf<"rewind">, done: () => void): void {
    const type = this.#parts.conversation.dialect === "omp" ? "branch" : "fork";
    this.#call(id, { type: `get_${type}_messages` }, ({ messages }) => {
      const entryId = entryOf(turns, recordsOf(messages));
      if (entryId === undefined) {
        throw new TurnwiseError("unsupported", "those turns are local commands, which the agent can't take back");
      }
      // The agent ignores `turns`. It tells a replay how many went.
      this.#call(id, { type, entryId, turns: turns.length }, ({ cancelled }) => {
        if (cancelled) throw new TurnwiseError("agent_error", "one of the agent's extensions refused the rewind");
        done();
      });
    });
  }

  #call(owner: string, command: Fields, next: (data: Fields) => void): void {
    this.#steps.set(this.#write(command), { owner, next });
  }

  #write(command: Fields): string {
    this.#serial += 1;
    const id = stringOf(command.id) ?? OWN + this.#serial;
    this.#parts.context.write(JSON.stringify({ id, ...command }));
    return id;
  }
}
