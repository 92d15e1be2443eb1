import { randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { ALL, startStage } from "./keeper/stage.ts";

const KILLS = ALL ? 200 : 40;
const LANES = 4;
const EVENTS_IN_TURN = 42;

async function killApps(kills) {
  const stage = await startStage();
  const tools = { move: { description: "Moves the task", run: ({ column }) => ran.push(column) && "moved" } };
  const ran = [];
  const first = await stage.keeper.open("fake", { cwd: stage.cwd, tools });
  first.detach();
  for (let round = 0; round < kills; round++) {
    const app = stage.startApp({ id: first.id, allow: true, busy: randomInt(1, EVENTS_IN_TURN) });
    // Some are killed while they attach.
    await (round % 5 === 4 ? app.loaded : app.busy);
    await sleep(randomInt(round % 5 === 4 ? 80 : 15));
    await app.kill();
  }
  const last = await stage.keeper.attach(first.id, { tools, onApproval: () => "allow" });
  await last.prompt("everything last");
  await last.idle();
  await last.close();

  ran.push(...(await stage.expectWhole(first)).flatMap((note) => note.ran ?? []));
  expect(new Set(ran).size).toBe(ran.length);
  const { threads } = await stage.store.snapshot(first.id);
  const turns = threads[0].turns.filter(({ origin }) => origin === "user");
  for (const { status, items } of turns) {
    const said = items.filter(({ kind }) => kind === "assistant").map(({ text }) => text);
    const call = items.find(({ kind }) => kind === "tool");
    const outcome = call.status === "completed" ? "completed: moved" : expect.stringMatching(/^failed: The app died/);
    expect([status, said]).toEqual(["completed", ["One.", "two.", outcome]]);
    if (call.status === "completed") expect(ran).toContain(call.input.column);
    expect(items.filter((item) => item !== call && item.status !== "completed")).toEqual([]);
  }
  return turns.length;
}

test(`${KILLS} kills at random moments lose and repeat nothing`, { timeout: 900_000 }, async () => {
  const turns = await Promise.all(Array.from({ length: LANES }, () => killApps(KILLS / LANES)));
  expect(turns.reduce((sum, each) => sum + each)).toBeGreaterThan(LANES);
});
