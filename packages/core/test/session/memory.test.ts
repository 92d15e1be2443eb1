import { setImmediate as nextTurn } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { openSession } from "@turnwise/core/node";
import { expect, onTestFinished, test } from "vitest";
import { liveAdapter } from "../node/puppet.ts";
import { memoryStore } from "./controlled.ts";

const MB = 1_000_000;

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

async function heapBytes() {
  await nextTurn();
  collectGarbage();
  return process.memoryUsage().heapUsed;
}

/** Unlike the other tests' sessions, this one has nobody who keeps its events. */
async function unwatched(options, react) {
  const connect = async ({ receive }) => {
    const say = (...facts) => receive({ ch: "out", line: JSON.stringify({ facts }) });
    say({ type: "ready" });
    return { write: (line) => setImmediate(() => react(JSON.parse(line), say)), close: async () => {} };
  };
  const session = await openSession(liveAdapter(connect), options);
  onTestFinished(() => session.close());
  return session;
}

async function growthOverTurns(session, count) {
  await session.prompt("go");
  const before = await heapBytes();
  for (let turn = 0; turn < count; turn++) await session.prompt("go");
  return (await heapBytes()) - before;
}

test("a stored session holds its text once", async () => {
  const session = await unwatched({ store: await memoryStore() }, ({ type, id }, say) => {
    if (type !== "prompt") return;
    const delta = { type: "text", id: `reply-${id}`, kind: "assistant", delta: "x".repeat(MB / 10) };
    say({ type: "prompt.taken", id }, ...Array(10).fill(delta), { type: "turn.end", status: "completed" });
  });
  const growth = await growthOverTurns(session, 10);
  expect(session.snapshot().threads[0].turns.map((turn) => turn.text.length)).toEqual(Array(11).fill(MB));
  expect(growth).toBeLessThan(15 * MB);
});

test("a settled request doesn't keep its input", async () => {
  const asked = [];
  const onApproval = ({ input }) => {
    asked.push(input.text.length);
    return "allow";
  };
  const session = await unwatched({ onApproval }, ({ type, id }, say) => {
    const options = [{ id: "yes", kind: "allow", label: "Allow" }];
    const request = { type: "request", id, kind: "approval", title: "Go?", input: { text: "x".repeat(MB) }, options };
    if (type === "prompt") say({ type: "prompt.taken", id }, request);
    if (type === "answer") say({ type: "turn.end", status: "completed" });
  });
  const growth = await growthOverTurns(session, 20);
  expect(asked).toEqual(Array(21).fill(MB));
  expect(growth).toBeLessThan(5 * MB);
});
