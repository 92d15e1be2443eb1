import type { SessionInfo, Usage } from "@turnwise/core";
import type { FactOf } from "@turnwise/core/adapter";
import type { Place } from "./report.ts";
import type { Tokens } from "./wire.ts";

/** Some of a turn's usage, as a `usage` fact has it: all that one model has spent in it so far. */
export interface Spent {
  id: string;
  model: string | undefined;
  usage: Usage;
}

export function usageFact({ thread, turn }: Place, { id, model, usage }: Spent): FactOf<"usage"> {
  return { type: "usage", thread, turn, id, model, usage };
}

function plus(sum: number | undefined, now: number | undefined, before: number | undefined): number | undefined {
  return now === undefined ? sum : (sum ?? 0) + Math.max(0, now - (before ?? 0));
}

/** The latest turn's usage by model. */
class Sums {
  turn: string | undefined;
  readonly #byModel = new Map<string | undefined, Spent>();

  add(turn: string, model: string | undefined, now: Tokens, before?: Tokens): Spent {
    if (turn !== this.turn) this.#byModel.clear();
    this.turn = turn;
    const earlier = this.#byModel.get(model);
    const sum = earlier?.usage;
    const usage = {
      inputTokens: (sum?.inputTokens ?? 0) + now.inputTokens - (before?.inputTokens ?? 0),
      outputTokens: (sum?.outputTokens ?? 0) + now.outputTokens - (before?.outputTokens ?? 0),
      cacheReadTokens: plus(sum?.cacheReadTokens, now.cachedInputTokens, before?.cachedInputTokens),
      cacheWriteTokens: plus(sum?.cacheWriteTokens, now.cacheWriteInputTokens, before?.cacheWriteInputTokens),
      reasoningTokens: plus(sum?.reasoningTokens, now.reasoningOutputTokens, before?.reasoningOutputTokens),
    };
    const spent = { id: earlier?.id ?? `${turn}/${model ?? ""}`, model, usage };
    this.#byModel.set(model, spent);
    return spent;
  }
}

/**
 * Turns what Codex says of a thread's tokens into turns' usage. It always gives a running total, which it repeats and
 * carries over resumes and forks, and which leaves out a compaction by the provider. It may also give each model call.
 * Both are summed under the same ids, so that the larger counts.
 */
export class Meter {
  #total: Tokens | undefined;
  readonly #fromTotals = new Sums();
  readonly #fromCalls = new Sums();
  #lastCall: string | undefined;

  /** Whether a total has been seen that the next can be measured against. */
  get calibrated(): boolean {
    return this.#total !== undefined;
  }

  /** Takes a total as spent by someone else. `undefined` says that the total has been set back to an unknown value. */
  skip(total: Tokens | undefined): void {
    this.#total = total;
  }

  /** Whether single calls are known for this turn. They may name other models, so its totals are then not reported. */
  hasCalls(turn: string): boolean {
    return this.#fromCalls.turn === turn;
  }

  /** `undefined` if this total adds nothing. `last` is the latest model call. */
  count(turn: string, model: string | undefined, total: Tokens, last: Tokens): Spent | undefined {
    const known = this.#total;
    this.#total = total;
    const grew = known && total.inputTokens >= known.inputTokens && total.outputTokens >= known.outputTokens;
    const now = grew ? total : last;
    const before = grew ? known : undefined;
    if (now.inputTokens === (before?.inputTokens ?? 0) && now.outputTokens === (before?.outputTokens ?? 0)) {
      return undefined;
    }
    return this.#fromTotals.add(turn, model, now, before);
  }

  /** `undefined` for a repeat of the last call. */
  countCall(
    turn: string,
    model: string | undefined,
    responseId: string | undefined,
    tokens: Tokens,
  ): Spent | undefined {
    if (responseId && responseId === this.#lastCall) return undefined;
    this.#lastCall = responseId;
    return this.#fromCalls.add(turn, model, tokens);
  }
}

/** The latest model call is what fills the context. */
export function contextOf(last: Tokens, size: number | null | undefined): SessionInfo["context"] {
  return size ? { used: last.totalTokens, size } : { used: last.totalTokens };
}
