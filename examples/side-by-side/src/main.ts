import { stripVTControlCharacters } from "node:util";
import { claude } from "@turnwise/adapter-claude";
import { codex } from "@turnwise/adapter-codex";
import { omp } from "@turnwise/adapter-omp";
import { compare } from "./compare.ts";

const prompt = process.argv.slice(2).join(" ") || "Describe this project in one sentence.";

// The three share one folder, so each runs in the mode in which it asks before it changes anything.
const outcomes = await compare(
  [
    { adapter: claude(), options: { mode: "default" } },
    { adapter: codex(), options: { mode: "untrusted" } },
    { adapter: omp(), options: { mode: "always-ask" } },
  ],
  prompt,
);

for (const { agent, answer } of outcomes) console.log(`## ${agent}\n${stripVTControlCharacters(answer)}\n`);
console.table(outcomes, ["agent", "status", "seconds", "commands", "outputTokens"]);
if (outcomes.some(({ status }) => status !== "completed")) process.exitCode = 1;
