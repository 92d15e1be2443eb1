import type { FactOf } from "../../contract/fact.ts";
import { type Usage, usageSchema } from "../../model/thread.ts";
import type { Parts } from "../parts.ts";
import type { TurnRecord } from "../records.ts";

const COUNTS = Object.keys(usageSchema.shape) as (keyof Usage)[];

/** Adds a model call to its turn's usage. A call that is reported again adds only what grew. */
export function countUsage(parts: Parts, current: TurnRecord, { id, usage }: FactOf<"usage">): void {
  const { calls } = current.thread;
  const call = calls.get(id) ?? { turn: current, usage: { inputTokens: 0, outputTokens: 0 } };
  calls.set(id, call);
  if (call.turn.hasTotalUsage || call.turn.rewound) return;
  const earlier = call.turn.detail.usage;
  const total: Usage = { inputTokens: 0, outputTokens: 0, ...earlier };
  let changed = !earlier;
  for (const count of COUNTS) {
    const value = usage[count];
    const counted = call.usage[count];
    if (value === undefined || (counted !== undefined && value <= counted)) continue;
    total[count] = (total[count] ?? 0) + value - (counted ?? 0);
    call.usage[count] = value;
    changed = true;
  }
  if (changed) parts.turns.patch(call.turn, { usage: total });
}
