import type { FactOf } from "../../contract/fact.ts";
import { sumUsage, USAGE_COUNTS, type Usage } from "../../model/thread.ts";
import type { Parts } from "../parts.ts";
import type { TurnRecord } from "../records.ts";

/** Adds a model call to its turn's usage. A call that is reported again adds only what grew. */
export function countUsage({ turns }: Parts, current: TurnRecord, { id, usage, model }: FactOf<"usage">): void {
  const { calls } = current.thread;
  const known = calls.get(id);
  const call = known ?? { turn: current, usage: { inputTokens: 0, outputTokens: 0 } };
  const { turn } = call;
  if (!known) calls.set(id, call);
  if (turn.hasTotalUsage || turn.rewound) return;
  const earlier = turn.detail.usage;
  const growth: Usage = { inputTokens: 0, outputTokens: 0 };
  let changed = !earlier;
  for (const count of USAGE_COUNTS) {
    const value = usage[count];
    const counted = call.usage[count];
    if (value === undefined || (counted !== undefined && value <= counted)) continue;
    growth[count] = value - (counted ?? 0);
    call.usage[count] = value;
    changed = true;
  }
  if (!changed) return;
  const own = turn.detail.model ?? model;
  const spender = model ?? own;
  if (own !== undefined && spender !== undefined) {
    // Noted at the first call, since a turn's own model can change.
    turn.soleModel ??= own;
    if (spender !== own || own !== turn.soleModel)
      turn.usageByModel ??= new Map(earlier ? [[turn.soleModel, earlier]] : []);
    turn.usageByModel?.set(spender, sumUsage([turn.usageByModel.get(spender), growth]));
  }
  const byModel = turn.usageByModel;
  const usageByModel = byModel && (byModel.size > 1 || spender !== own) ? Object.fromEntries(byModel) : undefined;
  turns.patch(turn, { usage: sumUsage([earlier, growth]), usageByModel, model: own });
}
