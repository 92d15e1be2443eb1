// Plays random sequences of commands: pnpm sequences [AGENT...] [--seed FIRST] [--count N]
import { parseArgs } from "node:util";
import { REAL_AGENTS, type RealAgent } from "./real-agents.ts";
import { playSequences, seedsFrom } from "./run.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { seed: { type: "string", default: "1" }, count: { type: "string", default: "10" } },
});
const known = [...Object.keys(REAL_AGENTS), "fake"];
const agents = positionals.length > 0 ? positionals : Object.keys(REAL_AGENTS);
if (agents.some((agent) => !known.includes(agent)) || ![values.seed, values.count].every((n) => /^\d+$/.test(n))) {
  console.error(`Usage: pnpm sequences [${known.join("|")}]... [--seed FIRST] [--count N]`);
  process.exit(2);
}

process.on("unhandledRejection", (error) => {
  console.log("Unhandled rejection:", error);
  process.exitCode = 1;
});

const seeds = seedsFrom(Number(values.seed), Number(values.count));
for (const agent of agents as (RealAgent | "fake")[]) {
  const started = Date.now();
  const failed: number[] = [];
  const done = new Map<string, number>();
  let played = 0;
  for await (const { failure, calls } of playSequences(agent, seeds)) {
    const seed = seeds[played++] ?? 0;
    if (failure) {
      console.log(`\n${agent}: ${failure}\n`);
      failed.push(seed);
      process.exitCode = 1;
    }
    for (const { action, outcome } of calls) if (outcome === "ok") done.set(action, (done.get(action) ?? 0) + 1);
  }
  const seconds = ((Date.now() - started) / 1000).toFixed(1);
  const which = failed.length > 0 ? ` (seeds ${failed.join(", ")})` : "";
  console.log(`${agent}: ${played - failed.length} passed, ${failed.length} failed${which} in ${seconds} s`);
  console.log(
    `  calls that succeeded: ${[...done]
      .sort()
      .map((entry) => entry.join(" "))
      .join(", ")}`,
  );
}
