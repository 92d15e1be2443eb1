/** A turn in which the agent was asked again is several turns to the agent, and one to the app. */
import { sumUsage, type TurnDetail, type TurnNotes, type Usage } from "../model/thread.ts";
import type { TurnRecord } from "./records.ts";

export function retriesOf(attempts: readonly TurnRecord[]): TurnNotes["retries"] {
  return attempts.slice(1).map(({ detail: { checkpoint } }) => (checkpoint === undefined ? {} : { checkpoint }));
}

/** One attempt's change, as a change of the whole turn. */
export function overAllAttempts(patch: TurnDetail, attempts: readonly TurnRecord[]): TurnDetail & TurnNotes {
  const { checkpoint, usageByModel, ...whole }: TurnDetail & TurnNotes = patch;
  const details = attempts.map(({ detail }) => detail);
  const first = details[0]?.checkpoint;
  if (patch.usage) whole.usage = sumUsage(details.map(({ usage }) => usage));
  const byModel = new Map<string, Usage>();
  for (const { usage, model = "", usageByModel = usage ? { [model]: usage } : {} } of details) {
    for (const [name, each] of Object.entries(usageByModel)) byModel.set(name, sumUsage([byModel.get(name), each]));
  }
  return {
    ...whole,
    ...(details.some((detail) => detail.usageByModel) && { usageByModel: Object.fromEntries(byModel) }),
    ...(checkpoint !== undefined && {
      retries: retriesOf(attempts),
      ...(first !== undefined && { checkpoint: first }),
    }),
  };
}
