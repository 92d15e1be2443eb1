import type { Capability } from "@turnwise/core";

/** Claude Code has no request that lists its conversations, and tells its cost too late for a budget: at a turn's end. */
export const SUPPORTED: readonly Capability[] = [
  "model",
  "mode",
  "instructions",
  "mcpServers",
  "resume",
  "fork",
  "settings",
  "reasoning",
  "literalPrompts",
  "tools",
  "images",
  "steer",
  "interrupt",
  "updatedInput",
  "denyMessage",
  "setOption",
  "stop",
  "compact",
  "rewind",
  "approvals",
  "questions",
  "subagents",
  "usage",
];
