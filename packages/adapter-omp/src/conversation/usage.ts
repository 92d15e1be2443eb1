import type { Usage } from "@turnwise/core";
import { fieldsOf, numberOf, stringOf } from "@turnwise/core/adapter";

/** Both agents count cached tokens apart from `input`, and fill in zeros where a provider reported nothing. */
export function usageOf(value: unknown): Usage | undefined {
  const usage = fieldsOf(value);
  const [input = 0, output = 0, cacheRead = 0, cacheWrite = 0] = ["input", "output", "cacheRead", "cacheWrite"].map(
    (field) => numberOf(usage[field]),
  );
  const reasoning = numberOf(usage.reasoningTokens) ?? numberOf(usage.reasoning);
  const cost = numberOf(fieldsOf(usage.cost).total);
  const result: Usage = { inputTokens: input + cacheRead + cacheWrite, outputTokens: output };
  if (result.inputTokens === 0 && output === 0 && !cost) return undefined;
  if (cacheRead) result.cacheReadTokens = cacheRead;
  if (cacheWrite) result.cacheWriteTokens = cacheWrite;
  if (reasoning) result.reasoningTokens = reasoning;
  if (cost) result.costUsd = cost;
  return result;
}

/** The model that a message or an entry names, as `provider/id`. */
export function modelOf({ provider, model }: { provider?: unknown; model?: unknown }): string | undefined {
  const id = stringOf(model);
  return stringOf(provider) && id ? `${provider}/${id}` : id;
}
