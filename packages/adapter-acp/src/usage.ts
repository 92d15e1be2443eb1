import type { Turn, Usage } from "@turnwise/core";
import { fieldsOf, integerOf } from "@turnwise/core/adapter";

function countOf(value: unknown): number | undefined {
  const count = integerOf(value);
  return count !== undefined && count >= 0 ? count : undefined;
}

/** A turn's usage. Agents differ on whether cached and thought tokens are inside the main counts; the total tells. */
export function usageOf(value: unknown): Usage | undefined {
  const fields = fieldsOf(value);
  const input = countOf(fields.inputTokens);
  const output = countOf(fields.outputTokens);
  if (input === undefined || output === undefined) return undefined;
  const cacheReadTokens = countOf(fields.cachedReadTokens);
  const cacheWriteTokens = countOf(fields.cachedWriteTokens);
  const reasoningTokens = countOf(fields.thoughtTokens);
  const cached = (cacheReadTokens ?? 0) + (cacheWriteTokens ?? 0);
  const thought = reasoningTokens ?? 0;
  // Zeros are what a cancelled turn reports in place of nothing.
  if (input + output + cached === 0) return undefined;
  const apart = (countOf(fields.totalTokens) ?? input + output + cached + thought) - input - output;
  const cachedApart = apart >= cached || input < cached;
  return {
    inputTokens: cachedApart ? input + cached : input,
    outputTokens: apart - (cachedApart ? cached : 0) >= thought ? output + thought : output,
    ...(cacheReadTokens !== undefined && { cacheReadTokens }),
    ...(cacheWriteTokens !== undefined && { cacheWriteTokens }),
    ...(reasoningTokens !== undefined && { reasoningTokens }),
  };
}

/** The model that a turn's usage names, or the usage of each where it names several. */
export function modelsOf(usageByModel: unknown): Pick<Turn, "model" | "usageByModel"> {
  const spent = Object.entries(fieldsOf(usageByModel)).flatMap(([model, value]): [string, Usage][] => {
    const usage = usageOf(value);
    return usage ? [[model, usage]] : [];
  });
  if (spent.length > 1) return { usageByModel: Object.fromEntries(spent) };
  return spent[0] ? { model: spent[0][0] } : {};
}
