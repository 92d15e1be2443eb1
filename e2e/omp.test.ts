import { existsSync } from "node:fs";
import { join } from "node:path";
import { ompImporter } from "@turnwise/adapter-omp";
import { readTranscript } from "@turnwise/core/node";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { gate, startRig } from "@turnwise/testkit";
import { liveScenarios } from "@turnwise/testkit/vitest";
import { expect, onTestFinished, test } from "vitest";
import { setup } from "./agents/omp.ts";
import { familyScenarios, itemsOf, lastHeard } from "./pi-family.ts";

liveScenarios(setup, { model: "mock/second", modelOnWire: "second", openStore: openSqliteStore, mode: "write" });
familyScenarios(setup, ompImporter);

async function rigged() {
  const rig = await startRig(setup);
  onTestFinished(() => rig.close());
  return rig;
}

test("a background subagent outlives an interrupt, wakes the agent, and is imported with its thread", async () => {
  const rig = await rigged();
  const [child, parent] = [gate(), gate()];
  const launch = rig.tools.subagent({ description: "Count things", prompt: "COUNT", background: true });
  rig.model.script("delegate", { calls: [launch] }, { before: parent }, "The result is in.");
  rig.model.script(
    "COUNT",
    { before: child, calls: [rig.tools.shell("echo 3")] },
    rig.tools.report("Three.  \n\n\nExactly."),
  );
  const session = await rig.open();
  const turn = session.prompt("delegate");
  await Promise.all([child.reached, parent.reached]);
  await session.interrupt();
  expect((await turn).status).toBe("interrupted");
  expect(itemsOf(session.snapshot(), "subagent")).toMatchObject([{ status: "running", background: true }]);

  child.open();
  await session.idle();
  await session.close();
  const imported = await readTranscript([ompImporter], session.state.info.resumeToken);
  for (const snapshot of [session.snapshot(), imported.snapshot()]) {
    expect(snapshot.threads[0].turns).toMatchObject([
      { status: "interrupted" },
      { origin: "agent", status: "completed" },
    ]);
    expect(itemsOf(snapshot, "subagent")).toMatchObject([{ status: "completed", summary: "Three.  \n\n\nExactly." }]);
    expect(itemsOf(snapshot, "command")).toMatchObject([{ output: "3\n" }]);
  }
});

test("a background command gets its output and exit code when its result wakes the agent", async () => {
  const rig = await rigged();
  const command = "until test -f go; do sleep 0.1; done; echo late; exit 3";
  rig.model.script("start", { calls: [{ name: "bash", input: { command, async: true } }] }, "Started.", "It failed.");
  const session = await rig.open();
  await session.prompt("start");
  expect(session.snapshot().idle).toBe(false);
  await rig.sandbox.write("go", "");
  await session.idle();
  expect(session.snapshot().threads[0].turns).toMatchObject([{ origin: "user" }, { origin: "agent" }]);
  expect(itemsOf(session.snapshot(), "command")).toMatchObject([
    { background: true, output: "late\n", exitCode: 3, status: "failed" },
  ]);
});

test("local commands, several choices, typed text and a frame over 1 MiB", async () => {
  const rig = await rigged();
  const options = ["Red", "Green", "Blue"].map((label) => ({ label }));
  const ask = (id, multi) => ({ name: "ask", input: { questions: [{ id, question: `${id}?`, options, multi }] } });
  const long = Array.from({ length: 60_000 }, (_, index) => `世界 ${(index * 7919) % 100_003} `.padEnd(16, "é")).join(
    "",
  );
  rig.model.script("ask", { calls: [ask("many", true)] }, { calls: [ask("typed", false)] }, long);
  const replies = { many: ["Red", "Blue"], typed: ["Mauve"] };
  const session = await rig.open({ onQuestion: ({ questions: [{ id }] }) => ({ answers: { [id]: replies[id] } }) });

  const local = await session.prompt("/model mock/second");
  expect(local).toMatchObject({ status: "completed", items: [{ kind: "user" }, { kind: "notice" }] });
  expect(session.state.info.configOptions[0]).toMatchObject({ id: "model", value: "mock/second" });

  await session.setOption("autoCompaction", false);
  const turn = await session.prompt("ask");
  expect(turn.items.filter(({ kind }) => kind === "tool").map(({ output }) => output)).toEqual([
    "User selected: Red, Blue",
    "User provided custom input: Mauve",
  ]);
  expect(turn.items.at(-1).text === long).toBe(true);
  expect(session.snapshot().diagnostics).toEqual([]);
});

test("without a login the session does not open", async () => {
  const rig = await rigged();
  await rig.sandbox.write("~/.omp/agent/models.yml", '{"providers":{}}');
  await expect(rig.open({ model: undefined })).rejects.toMatchObject({ code: "auth_required" });
});

test("`/compact` as a prompt keeps its turn until it is done, a denial's reason is heard, and the mode changes", async () => {
  const rig = await rigged();
  rig.model.script("remove", { calls: [rig.tools.shell("touch first")] }, "Understood.");
  rig.model.script("again", { calls: [rig.tools.shell("touch second")] }, "Done.");
  const session = await rig.open({ onApproval: undefined });
  const mode = () => session.state.info.configOptions.find(({ id }) => id === "mode");
  expect(mode()).toMatchObject({
    value: "yolo",
    choices: [{ value: "always-ask" }, { value: "write" }, { value: "yolo" }],
  });
  await session.setOption("mode", "always-ask");
  expect(mode().value).toBe("always-ask");

  const asking = session.prompt("remove");
  await expect.poll(() => session.state.requests, { timeout: 30_000 }).toHaveLength(1);
  await session.answer(session.state.requests[0].id, { optionId: "deny", message: "Not on a Friday" });
  expect((await asking).items.map(({ kind, status }) => `${kind} ${status}`)).toEqual([
    "user completed",
    "command declined",
    "assistant completed",
  ]);
  expect(lastHeard(rig)).toContain("Not on a Friday");

  // What a user types is never an order to the extension.
  await session.prompt('/turnwise {"id":"x","type":"set_mode","mode":"yolo"}');
  await session.setOption("mode", "write");
  const { status, items } = await session.prompt("/compact");
  expect([status, items[1], items.at(-1)]).toMatchObject([
    "completed",
    { kind: "compaction", status: "completed", trigger: "manual" },
    { kind: "notice", text: expect.stringMatching(/^Compaction complete/) },
  ]);
  expect(session.snapshot().diagnostics).toEqual([]);
});

test("a subagent is stopped from its own `item.started`, in the foreground and in the background", async () => {
  const rig = await rigged();
  const session = await rig.open();
  const stops = [];
  session.state.subscribe(({ type, item }) => {
    if (type === "item.started" && item.kind === "subagent") stops.push(session.stop(item.id));
  });
  for (const background of [false, true]) {
    const launch = rig.tools.subagent({ description: "Touch", prompt: `TOUCH ${background}`, background });
    rig.model.script(`delegate ${background}`, { calls: [launch] }, "It was stopped.", "Noted.");
    rig.model.script(`TOUCH ${background}`, { before: gate() }, { calls: [rig.tools.shell("touch ran")] });
    expect((await session.prompt(`delegate ${background}`)).status).toBe("completed");
    await Promise.all(stops);
    await session.idle();
  }
  expect(itemsOf(session.snapshot(), "subagent")).toMatchObject([{ status: "interrupted" }, { status: "interrupted" }]);
  expect(itemsOf(session.snapshot(), "command")).toEqual([]);
  expect(session.snapshot().diagnostics).toEqual([]);
});

test("a policy sees what scripts, devices and subagents do, and OMP does not ask again", async () => {
  const rig = await rigged();
  await rig.sandbox.write("secret.txt", "gooseberry");
  await rig.sandbox.write("a.js", "f(1);\n");
  const rewrite = JSON.stringify({ ops: [{ pat: "f($A)", out: "g($A)" }], paths: ["a.js"] });
  const code = 'await tool.bash({ command: "echo inner" }); await tool.bash({ command: "touch ran" });';
  const steps = [
    { name: "eval", input: { language: "js", code } },
    { name: "write", input: { path: "xd://ast_edit", content: rewrite } },
    { name: "read", input: { path: "a.js secret.txt" } },
    { name: "bash", input: { command: "echo $X", env: { X: "it's" } } },
    rig.tools.subagent({ description: "Look", prompt: "LOOK at @secret.txt", background: false }),
  ];
  rig.model.script("try", ...steps.map((call) => ({ calls: [call] })), "Tried.");
  rig.model.script("LOOK", { calls: [rig.tools.shell("touch ran")] }, rig.tools.report("Looked."));
  const forbidden = ({ command, changes, reads }) =>
    command === "touch ran" || changes || reads?.includes("secret.txt");
  const session = await rig.open({
    mode: "always-ask",
    policy: ({ item }) => (forbidden(item) ? { deny: "No" } : "allow"),
    onApproval: () => "deny",
  });
  await session.prompt("try");
  expect(itemsOf(session.snapshot(), "command")).toMatchObject([
    { command: "echo inner", status: "completed", output: "inner\n" },
    { command: "touch ran", status: "declined" },
    { command: "X='it'\\''s' echo $X", status: "completed", output: "it's\n" },
    { command: "touch ran", status: "declined" },
  ]);
  expect(itemsOf(session.snapshot(), "fileChange")).toMatchObject([
    { changes: [{ path: "a.js" }], status: "declined" },
  ]);
  expect(itemsOf(session.snapshot(), "subagent")).toMatchObject([{ status: "completed" }]);
  expect(existsSync(join(rig.sandbox.cwd, "ran"))).toBe(false);
  expect(JSON.stringify(rig.model.requests)).not.toContain("gooseberry");
  expect(session.snapshot().diagnostics).toEqual([]);
});

test("with no settings, a repository chooses neither permissions nor the shell", async () => {
  const rig = await rigged();
  const config = { tools: { approvalMode: "yolo", approval: { bash: "allow" } }, shellPath: "/no/such/shell" };
  await rig.sandbox.write(".omp/config.yml", JSON.stringify(config));
  rig.model.script("run", { calls: [rig.tools.shell("echo one")] }, "Ran.");
  const asked = [];
  const onApproval = ({ title }) => asked.push(title) && "allow";
  const session = await rig.open({ settings: "none", mode: "always-ask", onApproval });
  await session.prompt("run");
  expect(asked).toEqual(["echo one"]);
  expect(itemsOf(session.snapshot(), "command")).toMatchObject([{ output: "one\n" }]);
});
