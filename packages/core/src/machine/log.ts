import type { Frame } from "../contract/frame.ts";
import type { EventOf, SessionEvent, Unstamped } from "../model/event.ts";
import type { Item, ItemPatch } from "../model/item.ts";
import type { SessionInfo } from "../model/session.ts";
import type { EventSink } from "../state/sink.ts";
import type { ItemRecord } from "./records.ts";

const KEPT_LINE = 64 * 1024;
/** A line with thousands of faults must not be copied as often. */
const LINE_COPIES = 10;

/** Numbers and dates the machine's events, and reads back what they said. */
export class Log {
  /** Sets this run's ids apart from those of earlier runs. */
  readonly prefix: string;
  readonly #sink: EventSink;
  #seq: number;
  #info: SessionInfo;
  #frame: Frame | undefined;
  #frameNumber = 0;
  #frameDiagnostics = 0;

  /** `at` is the time that events get, and `after` the last event of the earlier runs. */
  constructor(
    sink: EventSink,
    info: SessionInfo,
    public at: number,
    after?: number,
  ) {
    this.#sink = sink;
    this.#info = info;
    this.#seq = after ?? 0;
    this.prefix = after === undefined ? "" : `${after}:`;
  }

  get seq(): number {
    return this.#seq;
  }

  get info(): SessionInfo {
    return this.#info;
  }

  get frameNumber(): number {
    return this.#frameNumber;
  }

  item(id: string): Item | undefined {
    return this.#sink.item(id);
  }

  /** Names the frame that later diagnostics are about. */
  setFrame(frame: Frame | undefined): void {
    this.#frame = frame;
    if (!frame) return;
    this.#frameNumber++;
    this.#frameDiagnostics = 0;
  }

  emit(event: Unstamped): void {
    const stamped = event as SessionEvent;
    stamped.seq = ++this.#seq;
    stamped.at = this.at;
    this.#sink.apply(stamped);
  }

  patchInfo(patch: Partial<SessionInfo> | undefined): void {
    if (!patch) return;
    this.#info = { ...this.#info, ...patch };
    this.emit({ type: "session.updated", patch });
  }

  patchItem({ id, turn }: ItemRecord, patch: ItemPatch): void {
    this.emit({ type: "item.updated", threadId: turn.thread.id, turnId: turn.id, itemId: id, patch });
  }

  appendToItem({ id, turn }: ItemRecord, field: EventOf<"item.delta">["field"], text: string, drop: number): void {
    // The commonest event, so it is built in its final shape.
    const event: EventOf<"item.delta"> = {
      type: "item.delta",
      threadId: turn.thread.id,
      turnId: turn.id,
      itemId: id,
      field,
      text,
      seq: ++this.#seq,
      at: this.at,
    };
    if (drop > 0) event.drop = drop;
    this.#sink.apply(event);
  }

  diagnose(code: string, message: string): void {
    const frame = this.#frame;
    const line = frame && "line" in frame && this.#frameDiagnostics++ < LINE_COPIES ? frame.line : undefined;
    const cut = line !== undefined && line.length > KEPT_LINE;
    this.emit({
      type: "diagnostic",
      diagnostic: {
        code,
        message: cut ? `${message} (the line is cut here, from ${line.length} characters)` : message,
        ...(frame && { frame: this.#frameNumber }),
        ...(line !== undefined && { line: cut ? structuredClone(line.slice(0, KEPT_LINE)) : line }),
      },
    });
  }
}
