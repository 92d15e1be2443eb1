import { openSqliteStore } from "@turnwise/store-sqlite";
import { startFakeAgent } from "./fake-agent.ts";
import { playSequence, type Result } from "./play.ts";
import { type RealAgent, startRealAgent } from "./real-agents.ts";
import type { Target } from "./target.ts";

/** The model's log and the agent's own list of sessions grow with each sequence, so they are renewed after this many. */
const SEQUENCES_PER_HOME = 20;

/** Plays these seeds in turn. After a failure it goes on in a new HOME, so that one fault is not counted again. */
export async function* playSequences(agent: RealAgent | "fake", seeds: number[]): AsyncGenerator<Result> {
  const store = await openSqliteStore({ path: ":memory:" });
  let target: Target | undefined;
  try {
    for (const [index, seed] of seeds.entries()) {
      target ??= agent === "fake" ? startFakeAgent(seed) : await startRealAgent(agent);
      const result = await playSequence(target, store, seed);
      if (agent === "fake" || result.failure || (index + 1) % SEQUENCES_PER_HOME === 0) {
        await target[Symbol.asyncDispose]();
        target = undefined;
      }
      yield result;
    }
  } finally {
    await target?.[Symbol.asyncDispose]();
    await store.close();
  }
}

export function seedsFrom(first: number, count: number): number[] {
  return Array.from({ length: count }, (_, index) => first + index);
}
