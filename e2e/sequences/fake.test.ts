import { openSqliteStore } from "@turnwise/store-sqlite";
import { expect, onTestFinished, test, vi } from "vitest";
import { startFakeAgent } from "./fake-agent.ts";
import { playSequence } from "./play.ts";
import { playSequences, seedsFrom } from "./run.ts";

// Each wait in a sequence has its own limit.
vi.setConfig({ testTimeout: 300_000 });

const SEEDS = seedsFrom(1, 100);

test("the engine keeps every prompt, and shows what the agent has, through random sequences of commands", async () => {
  const succeeded = new Set();
  for await (const { failure, calls } of playSequences("fake", SEEDS)) {
    if (failure) expect.fail(failure);
    for (const { action, outcome } of calls) if (outcome === "ok") succeeded.add(action);
  }
  const actions =
    "prompt steer withdraw resend interrupt abort answer setOption stop compact rewind close kill reopen fork";
  expect([...succeeded]).toEqual(expect.arrayContaining(actions.split(" ")));
});

test.each(["ignores rewinds", "hides lost prompts"])("the checks notice an agent that %s", async (fault) => {
  const store = await openSqliteStore({ path: ":memory:" });
  onTestFinished(() => store.close());
  let failure: string | undefined;
  for (const seed of SEEDS) failure ??= (await playSequence(startFakeAgent(seed, fault), store, seed)).failure;
  expect(failure).toMatch(/^Seed \d+: .*the session shows .* and the model got .*\nSteps:\n/);
});
