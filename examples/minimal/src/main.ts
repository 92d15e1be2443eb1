import { stripVTControlCharacters } from "node:util";
import { claude } from "@turnwise/adapter-claude";
import { openSession } from "@turnwise/core/node";

const prompt = process.argv.slice(2).join(" ") || "What is in this folder?";
const print = (text: string): void => void process.stdout.write(stripVTControlCharacters(text));

const session = await openSession(claude(), { onApproval: () => "deny", onQuestion: () => "deny" });
try {
  session.subscribe((event) => {
    if (event.type !== "item.ended") return;
    const item = session.state.item(event.itemId);
    if (item?.kind === "assistant") print(`${item.text}\n`);
    if (item?.kind === "command") print(`$ ${item.command} (${item.status})\n`);
  });
  const turn = await session.prompt(prompt);
  await session.idle();
  print(`[${turn.status}${turn.error ? `: ${turn.error.message}` : ""}]\n`);
  if (turn.status !== "completed") process.exitCode = 1;
} finally {
  await session.close();
}
