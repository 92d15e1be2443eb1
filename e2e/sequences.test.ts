import { expect, test } from "vitest";
import { playSequences } from "./sequences/run.ts";

/** Between them, each agent's seeds cover the commands that it has. `pnpm sequences` plays more. */
const SEEDS = { claude: [18, 101, 154], codex: [18, 101, 154], omp: [46, 154], pi: [46, 154], gemini: [18] };

test.each(Object.entries(SEEDS))(
  "%s holds exactly the prompts that are shown, after seeds %j",
  // Each wait in a sequence has its own deadline, and its failure tells the steps so far.
  { timeout: 0 },
  async (agent, seeds) => {
    const failures = [];
    for await (const { failure } of playSequences(agent, seeds)) if (failure) failures.push(failure);
    expect(failures.length, failures.join("\n\n")).toBe(0);
  },
);
