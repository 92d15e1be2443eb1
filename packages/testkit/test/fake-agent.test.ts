import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseRecording, replay, TurnwiseError } from "@turnwise/core";
import { openSession, probe, tool } from "@turnwise/core/node";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { checkConformance, checkEvents, createSandbox, fakeAgent, gate, playRecording } from "@turnwise/testkit";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import * as z from "zod";

let cwd: string;
beforeEach(async () => {
  const sandbox = await createSandbox();
  cwd = sandbox.cwd;
  return sandbox.remove;
});

/** Opens a session, and at the test's end holds it to the rules. */
async function open(script, options = {}) {
  const events = [];
  const session = await openSession(fakeAgent(script), { cwd, onEvent: (event) => events.push(event), ...options });
  onTestFinished(async () => {
    await session.close();
    expect(session.snapshot().diagnostics).toEqual([]);
    if (!options.reopen) expect(checkEvents(events)).toEqual([]);
  });
  return session;
}

const remembering = (turn) => turn.say(turn.history.join(", "));
const move = tool({ description: "Moves", input: z.object({ to: z.string() }), run: ({ to }) => `moved to ${to}` });

async function everything(turn) {
  turn.think(["First ", "things first."]);
  const results = [
    await turn.tool("move", { to: "review" }),
    await turn.tool("move", { to: 7 }),
    await turn.command("rm -rf build"),
    await turn.command("npm test", { output: "1 failed\n", exitCode: 1 }),
    await turn.write("src/a.txt", "x"),
    await turn.read("src/a.txt"),
    await turn.subagent("Look", async (child) => child.say((await child.fetch("https://example.com", "page")).output)),
  ];
  turn.spend({ inputTokens: 100, outputTokens: 10 });
  turn.say([results.map(({ status }) => status).join(" "), `, ${await turn.ask("Which?", { choices: ["A", "B"] })}`]);
}
const ANSWERS = { tools: { move }, onQuestion: () => ({ answers: { answer: ["B"] } }) };
const TOLD = "completed failed declined failed completed completed completed, B";

test("calls the app's tools, and puts each call to its policy", async () => {
  const policy = ({ item }) => (item.command?.startsWith("rm") ? { deny: "Keep it" } : "allow");
  const turn = await (await open(everything, { ...ANSWERS, policy })).prompt("Go");
  expect(turn).toMatchObject({ status: "completed", text: TOLD, usage: { inputTokens: 100 } });
  expect(turn.items.slice(1, -1)).toMatchObject([
    { kind: "reasoning", text: "First things first." },
    { name: "move", server: "app", output: "moved to review" },
    { status: "failed", error: expect.stringContaining("Invalid input") },
    { status: "declined", exitCode: null, verdict: { by: "policy", reason: "Keep it" } },
    { output: "1 failed\n", exitCode: 1 },
    { changes: [{ path: "src/a.txt", operation: "add" }] },
    { reads: ["src/a.txt"], output: "x" },
    { kind: "subagent", summary: "page" },
    { questions: [{ text: "Which?", answers: ["B"] }] },
  ]);
  expect(readFileSync(join(cwd, "src/a.txt"), "utf8")).toBe("x");
});

test("with no policy it asks for approval, and its recording passes the conformance suite", async () => {
  const record = join(cwd, "fake.jsonl");
  const onApproval = ({ title }) => (title.startsWith("rm") ? "deny" : "allow");
  const session = await open(everything, { ...ANSWERS, onApproval, record });
  expect((await session.prompt("Go")).text).toBe(TOLD);
  await session.close();

  const recording = parseRecording(readFileSync(record, "utf8"));
  expect(replay(fakeAgent(), recording).thread().turns[0].text).toBe(TOLD);
  expect(checkConformance(fakeAgent(), { name: "fake", path: record, recording })).toEqual([]);

  const run = vi.fn();
  const options = { cwd, onApproval, tools: { move: { ...move, run } }, onListenerError() {} };
  const onQuestion = () => ({ answers: { answer: ["A"] } });
  await using played = await openSession(playRecording(fakeAgent(), recording), { ...options, onQuestion });
  await played.prompt("Go");
  expect(played.state.error.message).toContain('the answer to "answer" is ["B"]');
  expect(run).not.toHaveBeenCalled();
});

test("writes nothing that is denied or outside its folder", async () => {
  const onApproval = ({ title }) => (title === "a.txt" ? "deny" : "allow");
  const script = (turn) => Promise.all([turn.write("a.txt", "x"), turn.write("../b.txt", "x")]);
  const { items } = await (await open(script, { onApproval })).prompt("Go");
  expect(items.map(({ status }) => status).sort()).toEqual(["completed", "declined", "failed"]);
  expect(["a.txt", "../b.txt"].filter((path) => existsSync(join(cwd, path)))).toEqual([]);
});

test("gives typed answers, and is asked again after a wrong one", async () => {
  const script = (turn) => turn.answer({ count: turn.history.length === 0 ? "many" : turn.schema.required.length });
  const turn = await (await open(script)).prompt("Count", { output: z.object({ count: z.number() }) });
  expect(turn).toMatchObject({ status: "completed", output: { count: 1 } });
});

test("hears a steer, and stops at an interrupt", async () => {
  const session = await open(async (turn) => {
    turn.say(await turn.nextSteer());
    await turn.command("sleep 99");
    turn.say("Never said");
  });
  const prompted = session.prompt("Go");
  await vi.waitUntil(() => session.state.thread().turns[0]);
  session.steer("Left");
  await vi.waitUntil(() => session.state.requests[0]);
  await session.interrupt();
  expect(await prompted).toMatchObject({ status: "interrupted", text: "Left" });
  expect(session.state.requests).toEqual([]);
});

test("background work outlasts its turn, until it ends or is stopped", async () => {
  const hold = gate();
  const script = async (turn) => {
    await turn.command("npm run dev", { background: true, until: hold.pass(), output: "bye" });
    await turn.subagent("Watch", (child) => child.wait(), { background: true });
  };
  const session = await open(script, { mode: "auto" });
  const [, command, child] = (await session.prompt("Go")).items;
  expect([command.status, child.status]).toEqual(["running", "running"]);
  await session.stop(child.id);
  hold.open();
  await session.idle();
  expect(session.state.item(child.id).status).toBe("interrupted");
  expect(session.state.item(command.id)).toMatchObject({ status: "completed", output: "bye" });
});

test("remembers through a resume, a fork and a rewind", async () => {
  const first = await open(remembering);
  await first.prompt("one");
  await first.rewind((await first.prompt("two")).id);
  await first.close();
  const resume = first.state.info.resumeToken;
  expect((await (await open(remembering, { resume, fork: true })).prompt("copy")).text).toBe("one");
  expect((await (await open(remembering, { resume })).prompt("three")).text).toBe("one");
  await expect(open(remembering, { resume: "unknown" })).rejects.toMatchObject({ code: "resume_failed" });
});

test("a stored session reopens with its history and settings", async () => {
  await using store = await openSqliteStore({ path: ":memory:" });
  const script = (turn) => turn.say(`${turn.options.model}: ${turn.history}`);
  const first = await open(script, { store });
  await first.setOption("model", "fake-mini");
  await first.prompt("one");
  await first.compact();
  await first.close();
  const again = await open(script, { store, reopen: first.id });
  expect((await again.prompt("two")).text).toBe("fake-mini: one");
  await again.close();
});

test("a throw fails the turn, a budget stops it, and a crash ends the session", async () => {
  const failing = await open(() => Promise.reject(new TurnwiseError("rate_limited", "Slow down")));
  expect((await failing.prompt("Go")).error).toEqual({ code: "rate_limited", message: "Slow down" });

  const spending = async (turn) => {
    turn.spend({ inputTokens: 1, outputTokens: 1, costUsd: 2 });
    await turn.wait();
  };
  const limited = await open(spending, { budget: { usd: 1 } });
  expect((await limited.prompt("Go")).error.code).toBe("budget_exceeded");

  const crashing = await open((turn) => turn.crash());
  await crashing.prompt("Go");
  expect(crashing.state.error.code).toBe("agent_exited");
});

test("can lack a capability or a login", async () => {
  const agent = fakeAgent(undefined, { without: ["steer"], loggedIn: false });
  const found = await probe(agent, { cwd });
  expect(found).toMatchObject({ installed: true, auth: { loggedIn: false }, defaults: { model: "fake" } });
  expect(found.capabilities).not.toContain("steer");
});
