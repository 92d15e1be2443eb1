import type { SessionInfo, Usage } from "@turnwise/core";
import type { Tokens } from "./wire.ts";

function plus(sum: number | undefined, now: number | undefined, before: number | undefined): number | undefined {
  return now === undefined ? sum : (sum ?? 0) + Math.max(0, now - (before ?? 0));
}

/** Turns a thread's running token total, which Codex repeats and carries over resumes and forks, into turns' usage. */
export class Meter {
  #total: Tokens | undefined;
  #turn: string | undefined;
  #spent: Usage | undefined;

  /** Whether a total has been seen that the next can be measured against. */
  get calibrated(): boolean {
    return this.#total !== undefined;
  }

  /** Takes a total as spent by someone else. `undefined` says that the total has been set back to an unknown value. */
  skip(total: Tokens | undefined): void {
    this.#total = total;
  }

  /** What the turn has spent so far, or `undefined` if this total adds nothing. `last` is the latest model call. */
  count(turn: string, total: Tokens, last: Tokens): Usage | undefined {
    const known = this.#total;
    this.#total = total;
    const grew = known && total.inputTokens >= known.inputTokens && total.outputTokens >= known.outputTokens;
    const now = grew ? total : last;
    const before = grew ? known : undefined;
    const input = now.inputTokens - (before?.inputTokens ?? 0);
    const output = now.outputTokens - (before?.outputTokens ?? 0);
    if (input === 0 && output === 0) return undefined;
    const sum = turn === this.#turn ? this.#spent : undefined;
    this.#turn = turn;
    this.#spent = {
      inputTokens: (sum?.inputTokens ?? 0) + input,
      outputTokens: (sum?.outputTokens ?? 0) + output,
      cacheReadTokens: plus(sum?.cacheReadTokens, now.cachedInputTokens, before?.cachedInputTokens),
      cacheWriteTokens: plus(sum?.cacheWriteTokens, now.cacheWriteInputTokens, before?.cacheWriteInputTokens),
      reasoningTokens: plus(sum?.reasoningTokens, now.reasoningOutputTokens, before?.reasoningOutputTokens),
    };
    return this.#spent;
  }
}

/** The latest model call is what fills the context. */
export function contextOf(last: Tokens, size: number | null | undefined): SessionInfo["context"] {
  return size ? { used: last.totalTokens, size } : { used: last.totalTokens };
}
