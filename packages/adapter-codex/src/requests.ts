import { TurnwiseError } from "@turnwise/core";
import type { CommandOf } from "@turnwise/core/adapter";
import { ASKS, type Ask, outcomeOf } from "./asks.ts";
import { jsonOf, type Report, wordOf } from "./report.ts";
import type { Params, Rpc, RpcId } from "./rpc.ts";
import type { Thread } from "./thread.ts";

const METHOD_NOT_FOUND = -32601;
const INVALID_PARAMS = -32602;

/** Keeps `0` and `"0"` apart. */
const keyOf = (id: unknown): string => jsonOf(id) ?? "";

/** Codex's requests, from the question to the answer. Every one gets a response. */
export class Requests {
  readonly #pending = new Map<string, { id: RpcId; ask: Ask }>();
  readonly #report: Report;
  readonly #rpc: Rpc;

  constructor(report: Report, rpc: Rpc) {
    this.#report = report;
    this.#rpc = rpc;
  }

  asked(id: RpcId, method: string, params: Params, thread: Thread | undefined): void {
    const read = ASKS.get(method);
    if (!read) {
      this.#rpc.refuse(id, METHOD_NOT_FOUND, `turnwise does not serve ${method}`);
      this.#report({ type: "diagnostic", code: "unknown_message", message: `unknown request ${keyOf(method)}` });
      return;
    }
    let ask: Ask;
    try {
      ask = read(params, thread);
    } catch (error) {
      this.#rpc.refuse(id, INVALID_PARAMS, `turnwise could not read this request: ${String(error)}`);
      throw error;
    }
    if (!thread) ask.item = undefined;
    else if (ask.item !== undefined && ask.tool) {
      const { name, input } = ask.tool;
      this.#report({ type: "item", kind: "tool", id: ask.item, ...thread.place(wordOf(params.turnId)), name, input });
    } else if (ask.item !== undefined && !thread.open.has(ask.item)) ask.item = undefined;
    this.#pending.set(keyOf(id), { id, ask });
    const options = ask.choices.map(({ id, kind, label }) => ({ id, kind, label }));
    this.#report({ type: "request", id: keyOf(id), thread: thread?.item, item: ask.item, ...ask.fields, options });
  }

  answer({ request, option, answers }: CommandOf<"answer">): void {
    const pending = this.#pending.get(request);
    const result = pending?.ask.choices.find(({ id }) => id === option.id)?.result;
    if (!pending || !result) throw new TurnwiseError("not_found", "Codex no longer waits for this answer");
    this.#rpc.respond(pending.id, typeof result === "function" ? result(answers ?? {}) : result);
  }

  /** The host wrote this result. Without one, the request was withdrawn or got an error. */
  ended(id: unknown, result?: unknown): void {
    const key = keyOf(id);
    const ask = this.#pending.get(key)?.ask;
    if (!ask) return;
    this.#pending.delete(key);
    const outcome = outcomeOf(ask, result);
    this.#report({ type: "request.end", id: key, outcome });
    if (!ask.tool || ask.item === undefined) return;
    const status = outcome === "cancelled" ? "interrupted" : outcome === "denied" ? "declined" : "completed";
    const output = status === "completed" && !ask.tool.secret ? jsonOf(result) : undefined;
    this.#report({ type: "item", kind: "tool", id: ask.item, output, status });
  }

  /** Ends the requests about an item that Codex has given up, and says whether there were any. */
  withdraw(item: string): boolean {
    const waiting = [...this.#pending.values()].filter(({ ask }) => ask.item === item);
    for (const { id } of waiting) this.ended(id);
    return waiting.length > 0;
  }
}
