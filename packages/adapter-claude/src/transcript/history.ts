import type { Failure, Usage } from "@turnwise/core";
import { fieldsOf, type Row, stringOf } from "@turnwise/core/adapter";
import { type Conversation, hasResults, SYNTHETIC } from "../conversation/conversation.ts";
import { retryText } from "../conversation/failures.ts";
import { isInterruption } from "../conversation/outcome.ts";
import { localOutputOf, promptOf, slashCommandOf, summaryOf, typedIn } from "../conversation/user-text.ts";
import { type Report, tagged, textOf } from "../values.ts";
import type { Message } from "../wire.ts";
import { date, hasCalls, messageOf, notificationOf } from "./rows.ts";
import type { Work } from "./work.ts";

interface OpenTurn {
  id: string;
  /** How the turn would have ended, had it ended with its last row. */
  status: "completed" | "interrupted" | "failed";
  /** The last row was a tool result, so a message that follows joins the turn. */
  busy: boolean;
  /** The last row's text, if an interrupt may have cut it off. */
  partial?: string;
  /** What the slash command prints is the turn's answer. */
  delegated?: boolean;
  error?: Failure;
  model?: string;
  last: { timestamp: unknown };
}

/** A slash command or a notification, which opens a turn only if the model answers it. */
interface Cause {
  id: string;
  timestamp: unknown;
  command?: string;
  /** What the command printed. It belongs in the turn that the command opens, or else in the turn before. */
  printed?: { id: string; text: string; timestamp: unknown };
}

/** The root thread of a transcript. The file has no row for a turn's start or end, so both are inferred. */
export class History {
  readonly #conversation: Conversation;
  readonly #report: Report;
  readonly #work: Work;
  readonly #compactions: Map<unknown, Usage>;
  #turn: OpenTurn | undefined;
  #anyTurn = false;
  #cause: Cause | undefined;
  /** The last compaction and the last command that the user ran, which later rows complete. */
  #compaction: string | undefined;
  #shell: string | undefined;

  constructor(conversation: Conversation, work: Work, compactions: Map<unknown, Usage>) {
    this.#conversation = conversation;
    this.#report = conversation.report;
    this.#work = work;
    this.#compactions = compactions;
  }

  async read(row: Row): Promise<void> {
    if (row.type !== "assistant") this.#conversation.retract(row);
    if (row.type === "system") return this.#system(row);
    if (row.type === "attachment") return this.#attachment(row);
    const message = row.type === "user" || row.type === "assistant" ? messageOf(this.#report, row) : undefined;
    if (!message) return;
    if (row.type === "assistant") this.#assistant(message);
    else if (hasResults(message)) {
      date(this.#report, row);
      await this.#work.results(message);
      this.#advance(row, "interrupted", true);
    } else await this.#user(message);
  }

  async endTurn(): Promise<void> {
    this.#dropPrinted();
    const turn = this.#turn;
    if (!turn) return;
    this.#turn = undefined;
    this.#conversation.endTurn();
    await this.#work.abandoned();
    date(this.#report, turn.last);
    const { id, status, error } = turn;
    this.#report({ type: "turn.end", id, status, error: status === "failed" ? error : undefined });
  }

  #assistant(row: Message): void {
    const { model, content } = row.message;
    // Resuming pads a conversation that ended without an answer.
    if (model === SYNTHETIC && textOf(content) === "No response requested.") return;
    const turn = this.#turn ?? this.#answer(row);
    date(this.#report, row);
    turn.error = this.#work.assistant(row, {});
    const answered = !hasCalls(row) && (textOf(content).trim() !== "" || row.message.stop_reason === "end_turn");
    this.#advance(row, turn.error ? "failed" : answered ? "completed" : "interrupted", false);
    const cut = answered && !turn.error && content.length === 1 && row.message.stop_reason !== "end_turn";
    if (cut && row.uuid) turn.partial = row.uuid;
    if (!model || model === SYNTHETIC || model === turn.model) return;
    turn.model = model;
    this.#report({ type: "turn", turn: turn.id, model });
  }

  /** Opens the turn that the model is answering in. */
  #answer(row: Row): OpenTurn {
    const cause: Cause = this.#cause ?? { id: this.#conversation.idOf(row), timestamp: row.timestamp };
    const turn = this.#open(cause.id, { timestamp: cause.timestamp }, cause.command === undefined ? "agent" : "user");
    if (cause.command !== undefined) this.#prompt(cause.id, cause.command);
    if (cause.printed) this.#conversation.notice(cause.printed.id, {}, "info", cause.printed.text, "local_command");
    return turn;
  }

  /** No model answered the slash command, so it is only a notice. */
  #dropPrinted(): void {
    const { command, printed } = this.#cause ?? {};
    if (!printed) return;
    this.#cause = undefined;
    date(this.#report, printed);
    this.#conversation.notice(printed.id, {}, "info", `${command}\n${printed.text}`, "local_command");
  }

  async #user(row: Message): Promise<void> {
    const { content } = row.message;
    const text = textOf(content);
    const id = this.#conversation.idOf(row);
    const notification = notificationOf(row);
    const command = slashCommandOf(text);
    const origin = fieldsOf(row.origin).kind;
    if (row.isCompactSummary) this.#summary(id, text);
    else if (isInterruption(text)) {
      if (!this.#turn && this.#cause) this.#answer(row);
      if (this.#turn?.partial) this.#report({ type: "item.end", id: this.#turn.partial, status: "interrupted" });
      this.#advance(row, "interrupted", false);
    } else if (notification !== undefined || (origin !== undefined && origin !== "human")) {
      if (!this.#turn?.busy) await this.#expect({ id, timestamp: row.timestamp });
      date(this.#report, row);
      if (notification !== undefined) await this.#work.notified(notification, row);
    } else if (command !== undefined && !(row.isMeta && this.#turn?.busy)) {
      await this.#expect({ id, timestamp: row.timestamp, command });
    } else if (text.startsWith("<bash-")) await this.#userShell(id, text, row);
    else if (!this.#local(id, text, row) && !row.isMeta) {
      await this.endTurn();
      const turn = this.#open(id, row, "user");
      this.#prompt(id, content);
      if (row.rowSource !== "local" || !text.startsWith("/")) return;
      // A skill that runs in a subagent is kept as it was typed, and the root's model has no part in its turn.
      turn.delegated = true;
      await this.#work.delegated(text.split(/\s/, 1).join(""), row.promptId);
    }
  }

  async #system(row: Row): Promise<void> {
    const id = this.#conversation.idOf(row);
    const text = stringOf(row.content) ?? "";
    if (row.subtype === "turn_duration") {
      if (this.#turn) this.#advance(row, this.#turn.busy ? "completed" : this.#turn.status, false);
      await this.endTurn();
    } else if (row.subtype === "api_error") this.#retry(id, row);
    else if (row.subtype === "compact_boundary") {
      this.#dropPrinted();
      date(this.#report, row);
      this.#compaction = id;
      this.#conversation.compaction(id, row, {});
      const usage = this.#compactions.get(row.logicalParentUuid);
      if (usage) this.#report({ type: "item", kind: "compaction", id, extras: { usage } });
    } else if (row.subtype === "local_command") {
      const command = slashCommandOf(text);
      if (command === undefined) this.#local(id, text, row);
      else if (!this.#turn?.busy) await this.#expect({ id, timestamp: row.timestamp, command });
    }
  }

  #retry(id: string, row: Row): void {
    if (!this.#turn && this.#cause) this.#answer(row);
    const { status, error, cause } = fieldsOf(row.error);
    const name = fieldsOf(fieldsOf(error).error ?? error).type ?? fieldsOf(cause ?? row.cause).code;
    date(this.#report, row);
    const text = retryText([status, name], row.retryAttempt, row.maxRetries);
    this.#conversation.notice(id, {}, "warning", text, "api_retry");
  }

  /** What arrived while the agent worked, and joined its turn. */
  async #attachment(row: Row): Promise<void> {
    const attachment = fieldsOf(row.attachment);
    if (attachment.type !== "queued_command") return;
    const notification = notificationOf(row);
    date(this.#report, row);
    if (notification !== undefined) return this.#work.notified(notification, row);
    const origin = fieldsOf(attachment.origin).kind ?? "human";
    if (!this.#turn || attachment.isMeta || origin !== "human" || (attachment.commandMode ?? "prompt") !== "prompt")
      return;
    this.#prompt(stringOf(attachment.source_uuid) ?? this.#conversation.idOf(row), attachment.prompt);
  }

  /** Reads what a slash command printed. False if the text is something else. */
  #local(id: string, text: string, row: Row): boolean {
    const output = localOutputOf(text);
    if (output === undefined) return false;
    this.#dropPrinted();
    const cause = this.#cause;
    const command = cause?.command;
    this.#cause = undefined;
    if (this.#turn?.delegated) {
      date(this.#report, row);
      if (output) this.#report({ type: "item", kind: "assistant", id, text: output, status: "completed" });
      this.#advance(row, "completed", false);
      return true;
    }
    if (output === "" || command?.startsWith("/compact")) return true;
    date(this.#report, row);
    if (cause && command) this.#cause = { ...cause, printed: { id, text: output, timestamp: row.timestamp } };
    else this.#conversation.notice(id, {}, "info", output, "local_command");
    return true;
  }

  /** A command that the user ran with `!`. Its exit code is not kept. */
  async #userShell(id: string, text: string, row: Row): Promise<void> {
    const command = tagged(text, "bash-input", true);
    if (command !== undefined) {
      await this.endTurn();
      if (!this.#anyTurn) this.#open(id, row, "user").status = "completed";
      date(this.#report, row);
      this.#shell = id;
      this.#report({ type: "item", kind: "command", id, command, status: "completed", extras: { ranBy: "user" } });
    } else if (this.#shell !== undefined) {
      const stderr = tagged(text, "bash-stderr", true);
      this.#report({ type: "output", id: this.#shell, mode: "final", text: tagged(text, "bash-stdout", true) ?? "" });
      if (stderr) this.#report({ type: "output", id: this.#shell, mode: "final", text: stderr, stderr: true });
    }
  }

  /** The oldest versions write a summary with no boundary before it. */
  #summary(id: string, text: string): void {
    const summary = summaryOf(text);
    this.#report({ type: "item", kind: "compaction", id: this.#compaction ?? id, summary, status: "completed" });
    this.#compaction = undefined;
  }

  async #expect(cause: Cause): Promise<void> {
    await this.endTurn();
    if (cause.command !== undefined || !this.#cause) this.#cause = cause;
  }

  #open(id: string, { timestamp }: Row, origin: "user" | "agent"): OpenTurn {
    this.#cause = undefined;
    this.#anyTurn = true;
    this.#turn = { id, status: "interrupted", busy: false, last: { timestamp } };
    date(this.#report, { timestamp });
    this.#report({ type: "turn.start", id, origin });
    this.#report({ type: "turn", turn: id, checkpoint: id });
    return this.#turn;
  }

  #prompt(id: string, content: unknown): void {
    const { text, attachments } = promptOf(content);
    this.#report({ type: "prompt.sent", id, text: typedIn(text) || (attachments ? "" : text), attachments });
    this.#report({ type: "prompt.taken", id });
  }

  #advance({ timestamp }: Row, status: OpenTurn["status"], busy: boolean): void {
    if (this.#turn)
      Object.assign(this.#turn, { status, busy, partial: undefined, delegated: false, last: { timestamp } });
  }
}
