import { gate, type ModelRequest, type Reply } from "@turnwise/testkit";
import { expect, test } from "vitest";
import { call, childOf, delegate, itemsOf, shell, stage, textsOf, tools, until } from "./claude-stage.ts";

/** Sends more work to the subagent whose launch the conversation holds. */
const sendMessage =
  (message: string) =>
  ({ messages }: ModelRequest): Reply =>
    call("SendMessage", { to: /agentId: (\w+)/.exec(JSON.stringify(messages))?.[1], summary: "More work", message });

test("a background subagent works on after its parent's turn, in one turn, and then wakes the agent", async () => {
  const { model, open } = await stage();
  const hold = gate();
  model.script("Start", delegate(true, "Survey"), "It runs.");
  model.script(
    "Survey",
    { before: hold, text: "Looking.", ...shell("echo one") },
    shell("echo two; exit 3"),
    "Half works.",
  );
  model.script("Half works.", "The survey is back.");
  const session = await open();
  const turn = await session.prompt("Start");
  await hold.reached;
  expect(textsOf(turn)).toEqual(["It runs."]);
  expect(childOf(session, "Survey")).toMatchObject({ status: "running", turns: [{ status: "running" }] });

  hold.open();
  await session.idle();
  const child = childOf(session, "Survey");
  expect(child).toMatchObject({ status: "completed", summary: "Half works.", turns: [{ status: "completed" }] });
  expect(child.turns[0]?.items).toMatchObject([
    { kind: "user", text: "Survey" },
    { kind: "assistant", text: "Looking." },
    { kind: "command", output: "one", status: "completed" },
    { kind: "command", output: "two", exitCode: 3, status: "failed" },
    { kind: "assistant", text: "Half works." },
  ]);
  expect(session.state.thread()?.turns.map(({ origin }) => origin)).toEqual(["user", "agent"]);
  expect(textsOf(session.state.thread())).toEqual(["It runs.", "The survey is back."]);
});

test("an interrupt spares a background subagent, and a kill interrupts it", async () => {
  const { model, open } = await stage();
  const [child, parent] = [gate(), gate()];
  model.script("Start", delegate(true, "Survey"), { text: "Meanwhile, ", hold: parent });
  model.script("Survey", { before: child, ...shell("echo alive") }, { before: gate() });
  const session = await open();
  const turn = session.prompt("Start");
  await Promise.all([child.reached, parent.reached]);
  await session.interrupt();
  expect((await turn).status).toBe("interrupted");

  child.open();
  await until(() => itemsOf(childOf(session, "Survey").turns[0], "command")[0]?.output === "alive");
  expect(childOf(session, "Survey").status).toBe("running");
  process.kill(session.pid as number, "SIGKILL");
  await session.idle();
  expect(session.state.error?.code).toBe("agent_exited");
  expect(childOf(session, "Survey")).toMatchObject({ status: "interrupted", turns: [{ status: "interrupted" }] });
});

test("parallel subagents keep their work apart, and one stops alone", async () => {
  const { model, open } = await stage();
  const [north, south] = [gate(), gate()];
  model.script("Start", delegate(true, "Walk north", "Walk south"), "Both walk.");
  model.script("Walk north", shell("echo ice"), { before: north, text: "Cold." });
  model.script("Walk south", shell("echo sand"), { before: south, text: "Hot." });
  const session = await open();
  await session.prompt("Start");
  await Promise.all([north.reached, south.reached]);
  await session.stop(childOf(session, "Walk north").id);
  await until(() => childOf(session, "Walk north").status === "interrupted");
  expect(childOf(session, "Walk south").status).toBe("running");

  south.open();
  await session.idle();
  const outputs = (task: string) => itemsOf(childOf(session, task).turns[0], "command").map(({ output }) => output);
  expect([outputs("Walk north"), outputs("Walk south")]).toEqual([["ice"], ["sand"]]);
  expect(childOf(session, "Walk south")).toMatchObject({ status: "completed", summary: "Hot." });
});

test("a nested background subagent outlives the one that started it", async () => {
  const { model, open } = await stage();
  const hold = gate();
  model.script("Start", delegate(true, "Outer errand"), "It runs.");
  model.script("Outer errand", delegate(true, "Inner errand"), "Passed on.");
  model.script("Inner errand", { before: hold, ...shell("echo deep") }, "Dug.");
  const session = await open();
  await session.prompt("Start");
  await hold.reached;
  await until(() => textsOf(childOf(session, "Outer errand").turns[0]).includes("Passed on."));
  expect(itemsOf(childOf(session, "Outer errand").turns[0], "subagent")).toMatchObject([{ status: "running" }]);
  expect(session.state.idle).toBe(false);

  hold.open();
  await session.idle();
  expect(childOf(session, "Outer errand").status).toBe("completed");
  expect(childOf(session, "Inner errand")).toMatchObject({ status: "completed", summary: "Dug." });
  expect(itemsOf(childOf(session, "Inner errand").turns[0], "command")).toMatchObject([{ output: "deep" }]);
  expect(itemsOf(session.state.thread(), "subagent")).toHaveLength(1);
});

test("a resumed subagent runs again in a new turn, and a later process doesn't replay its old ones", async () => {
  const { model, open } = await stage();
  model.script("Start", delegate(false, "First errand"), "Done.");
  model.script("First errand", "One.");
  model.script("Ask again", sendMessage("Second errand"), "Sent.");
  model.script("Second errand", shell("echo two"), "Two.");
  model.script("Ask once more", sendMessage("Third errand"), "Sent.");
  model.script("Third errand", "Three.");
  const session = await open();
  await session.prompt("Start");
  await session.prompt("Ask again");
  await session.idle();
  const child = childOf(session, "First errand");
  expect(child).toMatchObject({ status: "completed", summary: "Two." });
  expect(child.turns).toMatchObject([
    { status: "completed", items: [{ text: "First errand" }, { text: "One." }] },
    { status: "completed", items: [{ text: "Second errand" }, { output: "two" }, { text: "Two." }] },
  ]);
  await session.close();

  const later = await open({ resume: session.state.info.resumeToken });
  await later.prompt("Ask once more");
  await later.idle();
  expect(childOf(later, "First errand").turns).toMatchObject([
    { status: "completed", items: [{ text: "Third errand" }, { text: "Three." }] },
  ]);
});

test("a background subagent asks for approval while no turn runs", async () => {
  const { model, open } = await stage({ approvals: true });
  const hold = gate();
  model.script("Start", delegate(true, "Tidy up"), "It runs.");
  model.script("Tidy up", { before: hold, ...shell("touch tidy.txt") }, "I may not.");
  const session = await open();
  await session.prompt("Start");
  hold.open();
  const request = await until(() => session.state.requests[0]);
  expect(request).toMatchObject({ title: "touch tidy.txt", threadId: childOf(session, "Tidy up").threadId });

  await session.answer(request.id, { optionId: "deny", message: "Leave it." });
  await session.idle();
  expect(session.state.item(request.itemId ?? "")).toMatchObject({ status: "declined", error: "Leave it." });
  expect(childOf(session, "Tidy up").status).toBe("completed");
});

test("a foreground subagent's background command ends with it", async () => {
  const { model, open } = await stage();
  model.script("Start", delegate(false, "Serve"), "Done.");
  model.script("Serve", { calls: [tools.backgroundShell("sleep 600")] }, "Served.");
  const session = await open();
  await session.prompt("Start");
  await session.idle();
  const commands = itemsOf(childOf(session, "Serve").turns[0], "command");
  expect(commands).toMatchObject([{ background: true, status: "interrupted", exitCode: null }]);
});

test("each agent of a workflow has a thread", async () => {
  const { model, open } = await stage();
  const script = [
    "export const meta = { name: 'pair', description: 'Two errands' }",
    "return await parallel(['Left', 'Right'].map((side) => () => agent(side + ' errand', { label: side })))",
  ].join("\n");
  model.script("Start", call("Workflow", { script }), "It runs.");
  model.script("Left errand", shell("echo left"), "Went left.");
  model.script("Right errand", "Went right.");
  const session = await open();
  await session.prompt("Start");
  await session.idle();

  expect(itemsOf(session.state.thread(), "tool")).toMatchObject([{ name: "Workflow", status: "completed" }]);
  expect(childOf(session, "Right")).toMatchObject({ status: "completed", summary: "Went right." });
  await until(() => textsOf(childOf(session, "Left").turns[0]).length > 0);
  expect(childOf(session, "Left").turns).toMatchObject([
    { items: [{ text: "Left errand" }, { output: "left", status: "completed" }, { text: "Went left." }] },
  ]);
});
