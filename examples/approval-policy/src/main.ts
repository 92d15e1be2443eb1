import { realpath } from "node:fs/promises";
import { parseArgs } from "node:util";
import { claude } from "@turnwise/adapter-claude";
import { codex } from "@turnwise/adapter-codex";
import { runUnattended } from "./run.ts";

const TIME_LIMIT_MS = 30 * 60_000;

/** Each agent, with the mode in which it asks the most. */
const AGENTS = new Map([
  ["claude", { adapter: claude(), mode: "default" }],
  ["codex", { adapter: codex(), mode: "untrusted" }],
]);

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { agent: { type: "string", default: "claude" }, allow: { type: "string", multiple: true, default: [] } },
});
const agent = AGENTS.get(values.agent);
if (!agent || positionals.length === 0) {
  console.error("usage: main.ts [--agent claude|codex] [--allow COMMAND]... PROMPT");
  process.exit(2);
}

const turn = await runUnattended(agent.adapter, positionals.join(" "), {
  mode: agent.mode,
  policy: { folder: await realpath("."), commands: values.allow },
  signal: AbortSignal.timeout(TIME_LIMIT_MS),
  onVerdict: ({ title, reason }) => console.log(JSON.stringify({ allowed: reason === undefined, title, reason })),
});
const answer = turn.items.findLast((item) => item.kind === "assistant")?.text;
console.log(JSON.stringify({ status: turn.status, answer, error: turn.error }));
if (turn.status !== "completed") process.exitCode = 1;
