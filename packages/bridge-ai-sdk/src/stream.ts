import type { Request, SessionEvent, SessionSource, SessionState } from "@turnwise/core";
import type { DynamicToolUIPart, FinishReason, UIMessageChunk } from "ai";
import { exchangesOf, placeRequests, replyIdOf } from "./exchanges.ts";
import { finishReasonOf } from "./finish.ts";
import { isAnswered, type Part, partsOf, requestIdOf, requestPart } from "./parts.ts";
import { Reply } from "./reply.ts";
import { Writer } from "./writer.ts";

/** A tool's output and a data part can only be sent whole, so one that keeps growing is sent this often at most. */
const RESEND_MS = 100;

/** Options of {@link toUIMessageStream}. */
export interface StreamOptions {
  /** The prompt whose reply to stream. It may be still to come. The default is the latest. */
  promptId?: string;
  /**
   * How long a request is left to the session's own handlers before the stream asks the client, and ends. The default
   * is 50. With `Infinity` it never asks.
   */
  askAfterMs?: number;
  /** `closed` keeps the stream open after the work has ended, for late news. The default is `idle`. */
  until?: "idle" | "closed";
}

interface Start extends Omit<StreamOptions, "promptId"> {
  promptId: string | undefined;
  /** The parts that the client has, if the stream continues a message. */
  held?: Part[];
  /** Rejects if no turn takes the prompt. */
  prompted?: Promise<unknown>;
}

/** Notes what changes, and writes it only when the reader asks, so a slow reader gets fewer, larger chunks. */
class ReplySource implements UnderlyingDefaultSource<UIMessageChunk> {
  readonly #id: string;
  readonly #reply: Reply;
  readonly #writer: Writer;
  readonly #stops: (() => void)[];
  /** Requests that the client has answered. A remote state may not show that yet. */
  readonly #answered = new Set<string | undefined>();
  readonly #growing = new Set<string>();
  #resendTimer: ReturnType<typeof setTimeout> | undefined;
  #askTimer: ReturnType<typeof setTimeout> | undefined;
  #mayAsk = false;
  #refusal: string | undefined;
  #wake: (() => void) | undefined;

  constructor(
    private readonly state: SessionState,
    private readonly options: Start,
  ) {
    const { promptId, held = [], prompted } = options;
    this.#id = replyIdOf(promptId);
    this.#reply = new Reply(state, promptId);
    this.#writer = new Writer(held);
    this.#writer.push({ type: "start", messageId: this.#id });
    this.#delayAsking();
    for (const part of held) if (part.type === "dynamic-tool") this.#takeUp(part);
    this.#stops = [
      state.subscribe((event) => this.#hear(event)),
      state.onRestore(() => {
        this.#reply.scan();
        this.#delayAsking();
        this.#notify();
      }),
    ];
    prompted?.catch((error: Error) => {
      this.#refusal = error.message;
      this.#notify();
    });
  }

  async pull(controller: ReadableStreamDefaultController<UIMessageChunk>): Promise<void> {
    for (;;) {
      const ended = this.#write();
      const chunks = this.#writer.take();
      for (const chunk of chunks) controller.enqueue(chunk);
      if (ended) {
        this.cancel();
        controller.close();
      }
      if (chunks.length > 0) return;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
      if (this.#stops.length === 0) return;
    }
  }

  cancel(): void {
    for (const stop of this.#stops.splice(0)) stop();
    clearTimeout(this.#resendTimer);
    clearTimeout(this.#askTimer);
  }

  #notify(): void {
    this.#wake?.();
    this.#wake = undefined;
  }

  #hear(event: SessionEvent): void {
    if (event.type === "item.delta") {
      const { itemId, text, drop } = event;
      // An item that is due to be written whole will bring this text with it.
      if (this.#reply.changed.has(itemId)) return;
      if (drop || !this.#writer.append(itemId, text)) this.#resendLater(itemId);
    } else if (event.type === "item.updated" && event.patch.output !== undefined && !event.patch.status) {
      this.#resendLater(event.itemId);
    } else if (event.type === "request.opened") this.#delayAsking();
    else if (event.type === "prompt.dequeued" && event.promptId === this.#reply.promptId) {
      this.#refusal ??= event.error?.message;
    } else this.#reply.hear(event);
    this.#notify();
  }

  #resendLater(itemId: string): void {
    if (!this.#reply.items.has(itemId)) return;
    this.#growing.add(itemId);
    this.#resendTimer ??= setTimeout(() => {
      this.#resendTimer = undefined;
      this.#resend();
      this.#notify();
    }, RESEND_MS);
  }

  #resend(): void {
    for (const id of this.#growing) this.#reply.changed.add(id);
    this.#growing.clear();
  }

  #delayAsking(): void {
    const { askAfterMs = 50 } = this.options;
    clearTimeout(this.#askTimer);
    this.#mayAsk = askAfterMs <= 0;
    if (this.#mayAsk || askAfterMs === Number.POSITIVE_INFINITY) return;
    this.#askTimer = setTimeout(() => {
      this.#mayAsk = true;
      this.#notify();
    }, askAfterMs);
  }

  /** Deals with a part that an earlier stream asked a request in. */
  #takeUp(part: DynamicToolUIPart): void {
    const requestId = requestIdOf(part);
    const hasAnswer = part.approval ? part.approval.approved !== undefined : part.state !== "input-available";
    if (hasAnswer) this.#answered.add(requestId);
    else if (this.state.requests.some(({ id }) => id === requestId)) {
      this.#mayAsk = true;
      return;
    }
    if (part.toolMetadata?.requestId === undefined || part.providerExecuted) return;
    const end = isAnswered(part)
      ? { state: part.state === "output-error" ? part.state : "output-available", output: part.output ?? {} }
      : { state: "output-error", errorText: "The request was withdrawn, or answered elsewhere." };
    this.#writer.write({ ...part, ...end, providerExecuted: true } as DynamicToolUIPart);
  }

  /** Writes what has changed, and says whether that ends the stream. */
  #write(): boolean {
    const { state } = this;
    const reply = this.#reply;
    const asks = this.#mayAsk && reply.isLatest && this.#refusal === undefined;
    const requests = asks ? state.requests.filter(({ id }) => !this.#answered.has(id)) : [];
    const isOver = state.status === "closed" || (reply.isOver && this.options.until !== "closed");
    const ends = isOver || requests.length > 0 || this.#refusal !== undefined;
    if (ends) this.#resend();
    if (reply.changed.size > 0 || requests.length > 0) this.#writeParts(requests);
    if (reply.turnsChanged) this.#writer.metadata(reply.metadata());
    reply.turnsChanged = false;
    if (ends) this.#finish(requests.length > 0);
    return ends;
  }

  #writeParts(requests: Request[]): void {
    const { items, changed } = this.#reply;
    const { carried, alone } = placeRequests(requests, (request) => {
      const { itemId } = request;
      const askedAlone = this.#writer.hasCall(requestPart(this.#id, request).toolCallId);
      return itemId !== undefined && items.has(itemId) && !askedAlone ? this.state.item(itemId) : undefined;
    });
    for (const id of carried.keys()) changed.add(id);
    for (const id of changed) {
      const item = this.state.item(id);
      if (item?.superseded) this.#writer.retract(id);
      if (item) for (const part of partsOf(item, items.get(id), carried.get(id))) this.#writer.write(part);
      this.#growing.delete(id);
    }
    changed.clear();
    for (const request of alone) this.#writer.write(requestPart(this.#id, request));
  }

  #finish(asked: boolean): void {
    const writer = this.#writer;
    const { status, error } = this.#reply.metadata();
    const crash = this.#reply.isLatest ? this.state.error : undefined;
    const failure = status === "failed" ? (error?.message ?? "The turn failed.") : undefined;
    const errorText = this.#refusal ?? failure ?? crash?.message;
    const finishReason = finishReasonOf(this.#reply.turns().at(-1));
    writer.closeTexts();
    if (asked) writer.push({ type: "finish", finishReason: "tool-calls" });
    else if (errorText === undefined)
      writer.push(status === "completed" ? { type: "finish", finishReason } : { type: "abort" });
    else
      for (const chunk of failureChunks(errorText, errorText === failure ? finishReason : "error")) writer.push(chunk);
  }
}

export function failureChunks(errorText: string, finishReason: FinishReason = "error"): UIMessageChunk[] {
  return [
    { type: "error", errorText },
    { type: "finish", finishReason },
  ];
}

export function streamReply(state: SessionState, start: Start): ReadableStream<UIMessageChunk> {
  return new ReadableStream(new ReplySource(state, start), { highWaterMark: 0 });
}

/**
 * One reply as a UI message stream, from its beginning, however far it has got. The stream ends when the reply's work
 * has ended, background work included, or with a request for the client. Cancelling it leaves the session as it is.
 */
export function toUIMessageStream(
  { state }: SessionSource,
  options: StreamOptions = {},
): ReadableStream<UIMessageChunk> {
  return streamReply(state, { ...options, promptId: options.promptId ?? exchangesOf(state).at(-1)?.promptId });
}
