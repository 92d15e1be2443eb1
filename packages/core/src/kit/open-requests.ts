import type { DecoderContext } from "../contract/adapter.ts";
import type { FactOf } from "../contract/fact.ts";
import { TurnwiseError } from "../model/errors.ts";
import type { RpcId } from "./json-rpc.ts";

/** An approval or question that the agent waits on. */
export interface OpenRequest<Ask> {
  /** The agent's own id for it, which the answer must carry. */
  readonly wireId: RpcId;
  readonly fact: FactOf<"request">;
  /** What the adapter keeps in order to write and read the answer. */
  readonly ask: Ask;
  /** An answer has been written, and has not come back as an `in` frame yet. */
  readonly answered: boolean;
}

type Entry<Ask> = Omit<OpenRequest<Ask>, "answered"> & { answered: boolean };

/** The agent's approvals and questions. Each is reported once, answered at most once, and ended once. */
export class OpenRequests<Ask> {
  readonly #context: Pick<DecoderContext, "report">;
  readonly #byWireId = new Map<unknown, Entry<Ask>>();
  readonly #byId = new Map<string, Entry<Ask>>();

  constructor(context: Pick<DecoderContext, "report">) {
    this.#context = context;
  }

  /** Reports a request. One that is still open under the same wire id is cancelled first. */
  open(wireId: RpcId, request: Omit<FactOf<"request">, "type">, ask: Ask): void {
    this.end(wireId, "cancelled");
    const entry: Entry<Ask> = { wireId, fact: { type: "request", ...request }, ask, answered: false };
    this.#byWireId.set(wireId, entry);
    this.#byId.set(request.id, entry);
    this.#context.report(entry.fact);
  }

  /** The open request with this wire id. */
  get(wireId: unknown): OpenRequest<Ask> | undefined {
    return this.#byWireId.get(wireId);
  }

  /** Every open request, oldest first. */
  all(): OpenRequest<Ask>[] {
    return [...this.#byWireId.values()];
  }

  /**
   * Has `write` send the answer to the request whose fact has this id. Throws `not_found` if that has ended or has its
   * answer. If `write` throws, the request can be answered again.
   */
  answer(id: string, write: (request: OpenRequest<Ask>) => void): void {
    const entry = this.#byId.get(id);
    if (!entry || entry.answered) throw new TurnwiseError("not_found", "The agent no longer waits for this answer.");
    write(entry);
    entry.answered = true;
  }

  /** Reports the end of a request, from its answer's `in` frame or when the agent withdraws it, if it was open. */
  end(
    wireId: unknown,
    outcome: FactOf<"request.end">["outcome"],
    detail?: Omit<FactOf<"request.end">, "type" | "id" | "outcome">,
  ): OpenRequest<Ask> | undefined {
    const entry = this.#byWireId.get(wireId);
    if (!entry) return undefined;
    this.#byWireId.delete(wireId);
    this.#byId.delete(entry.fact.id);
    this.#context.report({ type: "request.end", id: entry.fact.id, outcome, ...detail });
    return entry;
  }
}
