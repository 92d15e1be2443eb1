/** Turns and calls in the terms of the GenAI semantic conventions. */
import type { Attributes } from "@opentelemetry/api";
import type { Item, ItemOf, Turn } from "@turnwise/core";

export type Call = ItemOf<"command" | "fileChange" | "tool">;
export type TurnFields = Omit<Turn, "items">;

export function isCall(item: Item): item is Call {
  return item.kind === "command" || item.kind === "tool" || item.kind === "fileChange";
}

export function toolNameOf(call: Call): string {
  return call.kind === "tool" ? call.name : call.kind;
}

export function turnAttributes({ status, model, usage, stopReason, output }: TurnFields): Attributes {
  return {
    "turnwise.status": status,
    "gen_ai.request.model": model,
    "gen_ai.output.type": output === undefined ? undefined : "json",
    "gen_ai.response.finish_reasons": stopReason === undefined ? undefined : [stopReason],
    "gen_ai.usage.input_tokens": usage?.inputTokens,
    "gen_ai.usage.output_tokens": usage?.outputTokens,
    "gen_ai.usage.cache_read.input_tokens": usage?.cacheReadTokens,
    "gen_ai.usage.cache_write.input_tokens": usage?.cacheWriteTokens,
    "gen_ai.usage.reasoning.output_tokens": usage?.reasoningTokens,
    "turnwise.cost_usd": usage?.costUsd,
  };
}

export function callAttributes(call: Call): Attributes {
  return {
    "turnwise.status": call.status,
    "turnwise.background": call.kind === "fileChange" ? undefined : call.background,
    "turnwise.verdict.decision": call.verdict?.decision,
    "turnwise.verdict.by": call.verdict?.by,
    "turnwise.outcome_unknown": call.resultUnknown,
    "turnwise.input_changed": call.inputChanged,
    "turnwise.superseded": call.superseded,
    "turnwise.mcp.server": call.kind === "tool" ? call.server : undefined,
    "process.exit.code": call.kind === "command" ? (call.exitCode ?? undefined) : undefined,
  };
}

const FINISH_REASONS: Record<Turn["status"], string> = {
  completed: "stop",
  failed: "error",
  interrupted: "interrupted",
  running: "unknown",
};

/** What was said in a turn. Its calls have spans of their own. */
export function turnContent({ items, status }: Turn): Attributes {
  const input = items.flatMap((item) =>
    item.kind === "user" ? [{ role: "user", parts: [{ type: "text", content: item.text }] }] : [],
  );
  const parts = items.flatMap((item) =>
    (item.kind === "assistant" || item.kind === "reasoning") && !item.superseded
      ? [{ type: item.kind === "assistant" ? "text" : "reasoning", content: item.text }]
      : [],
  );
  const output = [{ role: "assistant", parts, finish_reason: FINISH_REASONS[status] }];
  return {
    "gen_ai.input.messages": input.length > 0 ? JSON.stringify(input) : undefined,
    "gen_ai.output.messages": parts.length > 0 ? JSON.stringify(output) : undefined,
  };
}

export function callContent(call: Call): Attributes {
  const content = (input: unknown, result?: object): Attributes => ({
    "gen_ai.tool.call.arguments": JSON.stringify(input),
    "gen_ai.tool.call.result": JSON.stringify(result),
    "turnwise.verdict.description": call.verdict?.reason,
  });
  if (call.kind === "fileChange") return content({ changes: call.changes });
  const { output } = call;
  if (call.kind === "tool") {
    // An image's data would outgrow a span.
    const images = call.images?.map(({ mediaType }) => ({ mediaType }));
    const result = { output, images, citations: call.citations, questions: call.questions };
    return content(call.input, Object.values(result).some((each) => each !== undefined) ? result : undefined);
  }
  return content({ command: call.command, cwd: call.cwd }, { output, stderr: call.stderr, truncated: call.truncated });
}
