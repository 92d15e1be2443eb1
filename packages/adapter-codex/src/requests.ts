import { TurnwiseError } from "@turnwise/core";
import type { CommandOf } from "@turnwise/core/adapter";
import { OpenRequests, RPC_ERROR, type RpcId } from "@turnwise/core/kit";
import { ASKS, type Ask, askedAndAnswered, outcomeOf } from "./asks.ts";
import { jsonOf, type Report, wordOf } from "./report.ts";
import type { Params, Rpc } from "./rpc.ts";
import type { Thread } from "./thread.ts";

/** Keeps `0` and `"0"` apart. */
const keyOf = (id: unknown): string => jsonOf(id) ?? "";

/** Codex's requests, from the question to the answer. Every one gets a response. */
export class Requests {
  readonly #open: OpenRequests<Ask>;
  readonly #report: Report;
  readonly #rpc: Rpc;

  constructor(report: Report, rpc: Rpc) {
    this.#report = report;
    this.#rpc = rpc;
    this.#open = new OpenRequests({ report });
  }

  asked(id: RpcId, method: string, params: Params, thread: Thread | undefined): void {
    const read = ASKS.get(method);
    if (!read) {
      this.#rpc.refuse(id, RPC_ERROR.methodNotFound, `turnwise does not serve ${method}`);
      this.#report({ type: "diagnostic", code: "unknown_message", message: `unknown request ${keyOf(method)}` });
      return;
    }
    let ask: Ask;
    try {
      ask = read(params, thread);
    } catch (error) {
      this.#rpc.refuse(id, RPC_ERROR.invalidParams, `turnwise could not read this request: ${String(error)}`);
      throw error;
    }
    if (!thread) ask.item = undefined;
    else if (ask.item !== undefined && ask.tool) {
      const { name, input } = ask.tool;
      this.#report({ type: "item", kind: "tool", id: ask.item, ...thread.place(wordOf(params.turnId)), name, input });
    } else if (ask.item !== undefined && !thread.open.has(ask.item)) ask.item = undefined;
    const options = ask.choices.map(({ id, kind, label }) => ({ id, kind, label }));
    this.#open.open(id, { id: keyOf(id), thread: thread?.item, item: ask.item, ...ask.fields, options }, ask);
  }

  answer({ request, option, answers }: CommandOf<"answer">): void {
    this.#open.answer(request, ({ wireId, ask }) => {
      const result = ask.choices.find(({ id }) => id === option.id)?.result;
      if (!result) throw new TurnwiseError("not_found", `Codex has no option ${option.id} for this request`);
      this.#rpc.respond(wireId, typeof result === "function" ? result(answers ?? {}) : result);
    });
  }

  /** The host wrote this result. Without one, the request was withdrawn or got an error. */
  ended(id: unknown, result?: unknown): void {
    const ask = this.#open.get(id)?.ask;
    if (!ask) return;
    const outcome = outcomeOf(ask, result);
    this.#open.end(id, outcome);
    if (!ask.tool || ask.item === undefined) return;
    const status = outcome === "cancelled" ? "interrupted" : outcome === "denied" ? "declined" : "completed";
    const { questions } = ask.fields;
    const granted = status === "completed" ? { output: jsonOf(result) } : undefined;
    const fields = questions ? askedAndAnswered(questions, result) : granted;
    this.#report({ type: "item", kind: "tool", id: ask.item, ...fields, status });
  }

  /** Ends the requests about an item that Codex has given up, and says whether there were any. */
  withdraw(item: string): boolean {
    const waiting = this.#open.all().filter(({ ask }) => ask.item === item);
    for (const { wireId } of waiting) this.ended(wireId);
    return waiting.length > 0;
  }
}
