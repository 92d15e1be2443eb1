import type { Failure } from "@turnwise/core";
import type { DecoderContext } from "@turnwise/core/adapter";
import { providerFailure } from "@turnwise/core/kit";
import { factsOfTool } from "./tools.ts";
import { readDelta, readError, readMessage, readPart, readTextPart, readToolPart } from "./wire.ts";

/** Parts that hold OpenCode's own bookkeeping. */
const SILENT_PARTS = new Set(["step-start", "step-finish", "snapshot", "patch", "retry", "file", "agent", "subtask"]);

/** The root session's prompts, turns and messages. */
export class Turns {
  /** The prompt that has been sent, and that OpenCode has not stored yet. */
  #prompt: string | undefined;
  #turn: { id: string; busy: boolean; cancelled: boolean; error?: Failure } | undefined;
  #cancelledEarly = false;
  readonly #userMessages = new Set<string>();
  /** OpenCode says that it is idle before it has finished with a failed or aborted message, and again after. */
  readonly #openMessages = new Set<string>();
  readonly #streaming = new Map<string, "assistant" | "reasoning">();

  constructor(
    private readonly context: DecoderContext,
    private readonly abort: () => void,
  ) {}

  sent(id: string, text: string): void {
    this.#prompt = id;
    this.#cancelledEarly = false;
    this.context.report({ type: "prompt.sent", id, text });
  }

  refused(error: Failure): void {
    if (this.#prompt !== undefined) this.context.report({ type: "prompt.refused", id: this.#prompt, error });
    this.#prompt = undefined;
  }

  cancelled(): void {
    if (this.#turn) this.#turn.cancelled = true;
    else this.#cancelledEarly = true;
    this.context.report({ type: "cancel" });
  }

  status(type: string): void {
    const turn = this.#turn;
    if (!turn) return;
    if (type === "idle" && turn.busy && this.#openMessages.size === 0) this.#end();
    else if (type === "busy" && !turn.busy) {
      turn.busy = true;
      // An abort that came before this had nothing to stop.
      if (turn.cancelled) this.abort();
    }
  }

  failed(value: unknown): void {
    const { name, data } = readError(value);
    if (name === "MessageAbortedError") return;
    const own = name === "ProviderAuthError" ? "unauthorized" : name;
    const error = providerFailure({ name: own, message: data.message ?? name, status: data.statusCode });
    if (!this.#turn) this.refused(error);
    else {
      this.#turn.error = error;
      if (!this.#turn.busy) this.#end();
    }
  }

  message(value: unknown): void {
    const { report } = this.context;
    const { id, role, time, modelID: model, tokens } = readMessage(value);
    if (role === "user") this.#userMessage(id);
    else if (time.completed === undefined) this.#openMessages.add(id);
    else if (this.#openMessages.delete(id) && tokens && tokens.input + tokens.output > 0) {
      const { input, output, reasoning, cache } = tokens;
      const usage = {
        inputTokens: input + cache.read + cache.write,
        outputTokens: output + reasoning,
        cacheReadTokens: cache.read,
        cacheWriteTokens: cache.write,
      };
      report({ type: "turn", model });
      report({ type: "usage", id, usage, model });
    }
  }

  part(value: unknown): void {
    const { report } = this.context;
    const { id, type, messageID } = readPart(value);
    if (this.#userMessages.has(messageID) || SILENT_PARTS.has(type)) return;
    if (type === "tool") for (const fact of factsOfTool(messageID, readToolPart(value))) report(fact);
    else if (type === "text" || type === "reasoning") {
      const { text, time } = readTextPart(value);
      const kind = type === "text" ? "assistant" : type;
      if (time?.end === undefined) this.#streaming.set(id, kind);
      else {
        this.#streaming.delete(id);
        if (text !== "") report({ type: "item", id, kind, text, status: "completed" });
      }
    } else report({ type: "diagnostic", code: "unknown_message", message: `unknown part ${type}` });
  }

  delta(value: unknown): void {
    const { partID: id, delta } = readDelta(value);
    const kind = this.#streaming.get(id);
    if (kind) this.context.report({ type: "text", id, kind, delta });
  }

  /** A user message is repeated whenever its summary changes, so only a new one can be the prompt. */
  #userMessage(id: string): void {
    if (this.#userMessages.has(id)) return;
    this.#userMessages.add(id);
    if (this.#prompt === undefined) return;
    this.#turn = { id, busy: false, cancelled: this.#cancelledEarly };
    this.context.report({ type: "turn.start", id, origin: "user" });
    this.context.report({ type: "prompt.taken", id: this.#prompt });
    this.#prompt = undefined;
  }

  #end(): void {
    const { id, error } = this.#turn ?? {};
    this.#turn = undefined;
    this.context.report({ type: "turn.end", id, status: error ? "failed" : "completed", error });
  }
}
