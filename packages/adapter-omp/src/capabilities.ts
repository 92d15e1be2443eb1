import type { Capability } from "@turnwise/core";
import type { Dialect } from "./wire.ts";

const SHARED: Capability[] = [
  "model",
  "instructions",
  "resume",
  "fork",
  "settings",
  "reasoning",
  "literalPrompts",
  "tools",
  "images",
  "steer",
  "interrupt",
  "denyMessage",
  "setOption",
  "compact",
  "rewind",
  "usage",
  "cost",
];

/** What each agent can do, with turnwise's extension. */
export const CAPABILITIES: Record<Dialect, Capability[]> = {
  omp: [...SHARED, "mode", "stop", "approvals", "questions", "subagents"],
  pi: SHARED,
};

/** OMP's approval modes, each with what it asks for. */
export const MODES: ReadonlyMap<string, string> = new Map([
  ["always-ask", "Asks before each write and command"],
  ["write", "Writes files, and asks before each command"],
  ["yolo", "Asks for nothing"],
]);
