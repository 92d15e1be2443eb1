import type { FactOf } from "../contract/fact.ts";
import { type Request, requestFields } from "../model/request.ts";
import { ROOT_THREAD } from "../model/thread.ts";
import { changes } from "./changes.ts";
import type { Log } from "./log.ts";
import type { ItemRecord, RequestRecord, Resolution, ThreadRecord } from "./records.ts";

const FIELDS = new Set(Object.keys(requestFields));

/** The approvals and questions. */
export class Requests {
  /** By the adapter's ids, like the next map. */
  readonly #byKey = new Map<string, RequestRecord>();
  /** How the host answered a request about an item that has not started yet. */
  readonly #early = new Map<string, Resolution>();
  /** By public id. */
  readonly #pending = new Map<string, RequestRecord>();

  /** `nonce` keeps request ids apart from those of other sessions. */
  constructor(
    private readonly log: Log,
    private readonly nonce = "request",
  ) {}

  get pending(): ReadonlyMap<string, RequestRecord> {
    return this.#pending;
  }

  get(key: string): RequestRecord | undefined {
    return this.#byKey.get(key);
  }

  /** A request is shown at once even if its thread is unknown, because the agent waits for it. */
  open(fact: FactOf<"request">, thread: ThreadRecord | undefined, item: ItemRecord | undefined): void {
    const request = {
      id: `${this.nonce}-${this.#byKey.size + 1}`,
      threadId: thread?.id ?? ROOT_THREAD,
      ...(item && { itemId: item.id }),
      ...changes(undefined, fact, FIELDS),
    } as Request;
    const turn = fact.nonBlocking ? undefined : thread?.running;
    // The machine keeps a copy, since a subscriber may edit the event.
    const { options, questions } = structuredClone({ options: request.options, questions: request.questions });
    const copy = { ...request, options, ...(questions && { questions }) };
    const record = { key: fact.id, id: request.id, request: copy, itemKey: fact.item, turn };
    this.#byKey.set(fact.id, record);
    this.#pending.set(request.id, record);
    this.log.emit({ type: "request.opened", request });
  }

  attach(record: RequestRecord, item: ItemRecord): void {
    if (!record.request) return;
    record.request = { ...record.request, itemId: item.id, threadId: item.turn.thread.id };
    if (!record.request.nonBlocking) record.turn = item.turn.thread.running;
    this.log.emit({ type: "request.updated", request: structuredClone(record.request) });
  }

  close(record: RequestRecord, resolution: Resolution): void {
    const { outcome } = resolution;
    const user = outcome === "cancelled" ? undefined : record.details?.user;
    record.resolution = resolution;
    record.request = record.details = undefined;
    this.#pending.delete(record.id);
    this.log.emit({ type: "request.closed", requestId: record.id, outcome, ...(user !== undefined && { user }) });
  }

  keepForItem(itemKey: string, resolution: Resolution): void {
    this.#early.set(itemKey, resolution);
  }

  /** Removes and returns what `keepForItem` was given. */
  takeForItem(itemKey: string): Resolution | undefined {
    if (this.#early.size === 0) return undefined;
    const resolution = this.#early.get(itemKey);
    this.#early.delete(itemKey);
    return resolution;
  }
}
