import type { Failure } from "@turnwise/core";
import { fieldsOf, numberOf, stringOf } from "@turnwise/core/adapter";
import { failureOf } from "../failure.ts";
import {
  type AssistantMessage,
  type Fields,
  type InputMessage,
  imagesOf,
  readExecution,
  textOf,
  wordOf,
} from "../wire.ts";
import { Calls } from "./calls.ts";
import { providerItemOf } from "./provider-blocks.ts";
import type { Scope } from "./scope.ts";
import { modelOf } from "./usage.ts";

type TextKind = "assistant" | "reasoning";

const JOB_RESULT = "async-result";
const PEER_MESSAGE = "irc:incoming";

/** Whether a custom message is one that wakes an agent at rest. */
export function wakes(customType: unknown): boolean {
  return customType === JOB_RESULT || customType === PEER_MESSAGE;
}

/** Whether a custom message is OMP's expansion of a skill that the user named. */
export function isSkillPrompt({ customType, attribution }: Fields): boolean {
  return customType === "skill-prompt" && attribution === "user";
}

/** How a turn ends, going by its last model call. */
export interface Ending {
  status: "completed" | "interrupted" | "failed";
  stopReason?: string;
  model?: string;
  error?: Failure;
}

/** The messages of the root or of one subagent, as items. Where its turns begin and end is up to the caller. */
export class Thread {
  /** The id of the subagent item that owns the thread. */
  readonly id: string | undefined;
  readonly calls: Calls;
  /** From the last model call, unless {@link takeEnding} has been called since. */
  ending: Ending | undefined;
  /** The text of the last assistant message that had any. */
  lastText = "";
  /** The tokens that the last model call read and wrote. */
  contextTokens: number | undefined;
  readonly #scope: Scope;
  /** The id of the assistant message that is streaming. */
  #message: string | undefined;
  #block: { index: number; kind: TextKind; id: string } | undefined;
  /** The texts with which that message's blocks have ended, by id. */
  readonly #ended = new Map<string, string>();
  #compaction: string | undefined;

  constructor(scope: Scope, id?: string) {
    this.#scope = scope;
    this.id = id;
    this.calls = new Calls(scope, id);
  }

  get compacting(): boolean {
    return this.#compaction !== undefined;
  }

  /** Begins an assistant message. */
  begin(id: string): string {
    this.#endBlock();
    this.#message = id;
    this.#ended.clear();
    this.calls.forget();
    return id;
  }

  /** More of one block. OMP's snapshots run ahead of its deltas, so only deltas are read until the block ends. */
  delta(kind: TextKind, index: number, delta: string): void {
    if (delta === "") return;
    if (this.#block?.index !== index || this.#block.kind !== kind) {
      this.#endBlock();
      this.#block = { index, kind, id: this.#blockId(kind, index) };
    }
    this.#scope.report({ type: "text", id: this.#block.id, thread: this.id, kind, delta });
  }

  /** One block's whole text. */
  text(kind: TextKind, index: number, text: string, status: Ending["status"]): void {
    if (text === "") return;
    const id = this.#blockId(kind, index);
    if (this.#ended.get(id) === text) return;
    if (this.#block?.id === id) this.#block = undefined;
    this.#ended.set(id, text);
    this.#scope.report({ type: "item", id, thread: this.id, kind, text, status });
  }

  /** An assistant message in full, streamed or not. */
  assistant(message: AssistantMessage): void {
    const id = this.#messageId();
    this.ending = endingOf(message);
    const { status } = this.ending;
    for (const [index, block] of message.content.entries()) {
      if (block.type === "text") this.text("assistant", index, block.text ?? "", status);
      else if (block.type === "thinking") this.text("reasoning", index, block.thinking ?? "", status);
      // The calls of a message that was cut short are not run.
      else if (block.type === "toolCall" && status === "completed" && block.id !== undefined && block.name) {
        this.calls.claim(block.id, block.name, block.arguments, block.intent, this.#blockId("call", index));
      } else {
        const item = providerItemOf(block, this.#blockId("call", index), this.id);
        if (item) this.#scope.report(item);
      }
    }
    this.#endBlock(status);
    this.#message = undefined;
    this.lastText = textOf(message.content) || this.lastText;

    this.calls.endMessage();
    const usage = this.#scope.spend(this.id, id, message);
    if (usage) this.contextTokens = usage.inputTokens + usage.outputTokens;
  }

  /** The ending of the turn that is over. */
  takeEnding(): Ending {
    const ending = this.ending ?? { status: "completed" };
    this.ending = undefined;
    return ending;
  }

  /** A user message that the host did not send: a child's task, or an extension's doing. */
  user(id: string, { content }: InputMessage): void {
    const fields = { text: textOf(content), attachments: imagesOf(content) };
    this.#scope.report({ type: "item", id, thread: this.id, kind: "user", ...fields, status: "completed" });
  }

  /** A message that the agent or an extension puts in the model's context. */
  custom(id: string, message: InputMessage): void {
    const { customType, display } = message;
    const text = textOf(message.content);
    const details = fieldsOf(message.details);
    // One agent's message to another. Its text wraps the words in instructions for the model.
    const words = customType === PEER_MESSAGE ? stringOf(details.message) : undefined;
    if (customType === JOB_RESULT) this.#scope.jobs.deliver(text, details);
    else if (words !== undefined && this.id !== undefined) this.user(id, { content: words });
    else if (words !== undefined) this.notice(id, "info", `${wordOf(details.from)}: ${words}`, "peer_message");
    else if (display) this.notice(id, "info", text, customType);
  }

  /** A shell command that a person ran. */
  execution(id: string, message: Fields): void {
    const { command, output, exitCode, cancelled, truncated } = readExecution(message);
    const { report } = this.#scope;
    report({ type: "item", id, thread: this.id, kind: "command", command, extras: { runBy: "user" } });
    report({ type: "output", id, mode: "final", text: output, truncated });
    if (typeof exitCode === "number") report({ type: "exit", id, code: exitCode, source: "field" });
    report({ type: "item.end", id, status: cancelled ? "interrupted" : "completed" });
  }

  /** Python that a person ran in OMP's kernel. */
  script(id: string, { code, output, exitCode, cancelled }: Fields): void {
    const status = cancelled ? "interrupted" : exitCode ? "failed" : "completed";
    const fields = {
      name: "python",
      input: { code: stringOf(code) ?? "" },
      output: stringOf(output),
      extras: { runBy: "user" },
    };
    this.#scope.report({ type: "item", id, thread: this.id, kind: "tool", ...fields, status });
  }

  notice(id: string, level: unknown, text: string, code?: string): void {
    const known = level === "warning" || level === "error" ? level : "info";
    if (text) this.#scope.report({ type: "item", id, thread: this.id, kind: "notice", level: known, text, code });
  }

  /** Starts a compaction item, unless one runs. */
  beginCompaction(id: string, trigger?: "manual" | "auto"): void {
    if (this.#compaction !== undefined) return;
    this.#compaction = id;
    this.#scope.report({ type: "item", id, thread: this.id, kind: "compaction", trigger });
  }

  /** Ends the compaction item, if one runs. */
  endCompaction(status: Ending["status"], result: Fields, error?: string): void {
    const id = this.#compaction;
    if (id === undefined) return;
    this.#compaction = undefined;
    const tokensBefore = numberOf(result.tokensBefore);
    const tokensAfter = numberOf(result.tokensAfter) ?? numberOf(result.estimatedTokensAfter);
    if (status === "completed") this.contextTokens = tokensAfter;
    const fields = { tokensBefore, tokensAfter, summary: stringOf(result.summary) };
    this.#scope.report({ type: "item", id, kind: "compaction", ...fields, status, error });
    this.#scope.spend(this.id, id, result);
  }

  #messageId(): string {
    return this.#message ?? this.begin(this.#scope.newId());
  }

  /** It has the kind in it, since after a lost frame the blocks of two messages can meet under one index. */
  #blockId(kind: TextKind | "call", index: number): string {
    return `${this.#messageId()}:${kind[0]}${index}`;
  }

  #endBlock(status: Ending["status"] = "completed"): void {
    if (this.#block) this.#scope.report({ type: "item.end", id: this.#block.id, status });
    this.#block = undefined;
  }
}

function endingOf(message: AssistantMessage): Ending {
  const { stopReason, errorMessage, errorStatus, rawStopReason, stopDetails } = message;
  const model = modelOf(message);
  const refused = rawStopReason === "refusal" || fieldsOf(stopDetails).type === "refusal";
  if (stopReason !== "error")
    return { status: stopReason === "aborted" ? "interrupted" : "completed", stopReason, model };
  return {
    status: "failed",
    stopReason,
    model,
    error: failureOf(errorMessage ?? "the model call failed", errorStatus, refused),
  };
}
