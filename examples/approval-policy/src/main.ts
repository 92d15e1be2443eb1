import { parseArgs } from "node:util";
import { claude } from "@turnwise/adapter-claude";
import { codex } from "@turnwise/adapter-codex";
import { runUnattended } from "./run.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { agent: { type: "string", default: "claude" }, allow: { type: "string", multiple: true, default: [] } },
});
const adapter = [claude(), codex()].find(({ name }) => name === values.agent);
if (!adapter || positionals.length === 0) {
  console.error("usage: main.ts [--agent claude|codex] [--allow COMMAND]... PROMPT");
  process.exit(2);
}

const log = (entry: object): void => console.log(JSON.stringify(entry));
const turn = await runUnattended(adapter, positionals.join(" "), { cwd: ".", commands: values.allow, log });
log({ status: turn.status, answer: turn.text, error: turn.error });
if (turn.status !== "completed") process.exitCode = 1;
