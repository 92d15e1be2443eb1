import type { Usage } from "@turnwise/core";
import { combine, contextAfter, type Spending, sideCallsOf, usageOf } from "../conversation/usage.ts";
import type { Report } from "../values.ts";
import type { Result, WireUsage } from "../wire.ts";

/** What the root spends. A `result` counts the model's own messages, and neither an advisor nor a compaction. */
export class RootSpending {
  /** How many tokens the context holds, once that is known. */
  context: number | undefined;
  /** The compaction that has ended since the last result. */
  compaction: string | undefined;
  /** A subagent has spent something since the last result. */
  delegated = false;
  readonly #report: Report;
  readonly #sideCalls = new Map<string, Spending>();
  #model: string | undefined;

  constructor(report: Report) {
    this.#report = report;
  }

  message(id: string, wire: WireUsage, model: string | undefined): void {
    const usage = usageOf(wire);
    if (!usage) return;
    this.context = contextAfter(wire);
    this.#model = model;
    this.#report({ type: "usage", id, usage, model });
    if (wire.iterations) for (const call of sideCallsOf(id, wire, model)) this.#sideCall(call);
  }

  /** All that was spent up to this result, since the one before. */
  total(result: Result): Usage | undefined {
    let total = usageOf(result.usage);
    if (this.compaction !== undefined && !this.delegated) this.#countCompaction(this.compaction, result, total);
    for (const { usage } of this.#sideCalls.values()) total = combine(total, usage);
    this.#sideCalls.clear();
    this.compaction = undefined;
    this.delegated = false;
    return total;
  }

  /** No line has a compaction's tokens. They are what the counts by model hold beyond every known call. */
  #countCompaction(id: string, result: Result, own: Usage | undefined): void {
    const byModel = Object.entries(result.model_usage_since_last_result ?? {});
    const known = [...this.#sideCalls.values()];
    const rootModel = (byModel.find(([model]) => isSameModel(model, this.#model)) ?? byModel[0])?.[0];
    for (const [model, counts] of byModel) {
      let usage = usageOf({
        input_tokens: counts.inputTokens,
        output_tokens: counts.outputTokens,
        cache_read_input_tokens: counts.cacheReadInputTokens,
        cache_creation_input_tokens: counts.cacheCreationInputTokens,
      });
      if (own && model === rootModel) usage = combine(usage, own, -1);
      for (const call of known) if (isSameModel(model, call.model)) usage = combine(usage, call.usage, -1);
      if (usage?.inputTokens) this.#sideCall({ id: `${id}:${model}`, usage, model: withoutVariant(model) });
    }
  }

  #sideCall(call: Spending): void {
    this.#sideCalls.set(call.id, call);
    this.#report({ type: "usage", ...call });
  }
}

/** Claude Code's name for a model can end in a variant, such as `[1m]`, which the API's name lacks. */
const withoutVariant = (model: string): string => model.replace(/\[\w+\]$/, "");
const isSameModel = (listed: string, answering: string | undefined): boolean => withoutVariant(listed) === answering;
