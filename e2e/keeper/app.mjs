// The app that the tests kill. It writes down each event and each run of its tool, before it does anything else.
import { openSync, writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createKeeper } from "@turnwise/keeper";

const { dir, id, notes, allow, prompt, mode, busy } = JSON.parse(process.argv[2]);
const file = openSync(notes, "a");
const note = (value) => writeSync(file, `${JSON.stringify(value)}\n`);
const move = {
  description: "Moves the task",
  run({ column }) {
    note({ ran: column });
    return sleep(Math.random() * 20, "moved");
  },
};

process.send("loaded");
const session = await createKeeper({ dir, setup: "unused.mjs" }).attach(id, {
  ...(busy && { tools: { move } }),
  onApproval: allow ? () => sleep(Math.random() * 10, "allow") : undefined,
});
note({ attached: { seq: session.state.seq, pid: session.pid, keeperPid: session.keeperPid } });
let events = 0;
session.subscribe((event) => {
  note({ event });
  if (++events === busy) process.send("busy");
});
process.send("attached");
if (mode) await session.setOption("mode", mode);
if (prompt) await session.prompt(prompt);
for (let count = 0; busy; count++) await session.prompt(`everything ${process.pid}-${count}`);
