import type { Turn } from "@turnwise/core";
import type { FinishReason } from "ai";

/** Agents' and providers' words for why a model stopped, in lower case and with letters only. */
const REASONS: [RegExp, FinishReason][] = [
  [/^(?:length|max(?:output)?tokens|outputlimit|modelcontextwindowexceeded)$/, "length"],
  [/^(?:refusal|contentfilter(?:ed)?|safety|sensitive|recitation|prohibitedcontent|blocklist)$/, "content-filter"],
];

/** Why a turn that has completed or failed came to its end. */
export function finishReasonOf(turn: Turn | undefined): FinishReason {
  const words = [turn?.error?.kind, turn?.stopReason].map((word = "") => word.toLowerCase().replace(/[^a-z]/g, ""));
  const [, reason] = REASONS.find(([pattern]) => words.some((word) => pattern.test(word))) ?? [];
  return reason ?? (turn?.status === "failed" ? "error" : "stop");
}
