import { createInterface } from "node:readline/promises";
import { claude } from "@turnwise/adapter-claude";
import { openSession } from "@turnwise/core/node";
import { converse } from "./client.ts";
import { serveAgent } from "./server.ts";

const prompt = process.argv.slice(2).join(" ");
if (prompt === "") {
  console.error("usage: main.ts PROMPT");
  process.exit(2);
}

/** Keeps an agent's control characters from acting on the terminal. */
const plain = (text: string): string => text.replace(/[^\P{Cc}\n\t]/gu, "\ufffd");

const session = await openSession(claude());
const server = await serveAgent(session);
const terminal = createInterface(process.stdin, process.stdout);
try {
  await converse(server.url, prompt, {
    show: (line) => console.log(plain(line)),
    confirm: async (question) => (await terminal.question(`Allow ${plain(question)}? [y/N] `)) === "y",
  });
} finally {
  terminal.close();
  server.close();
  await session.close();
}
