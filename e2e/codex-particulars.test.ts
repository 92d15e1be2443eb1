/** What only Codex does. Each session is also recorded, and must replay to the same threads. */
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { codexImporter } from "@turnwise/adapter-codex";
import { openSession, readTranscript } from "@turnwise/core/node";
import { importTranscript } from "@turnwise/core/store";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { gate } from "@turnwise/testkit";
import { expect, onTestFinished, test, vi } from "vitest";
import { agentCall, spawnedIn, codexTools as tools } from "./agents/codex.ts";
import { isAlive, itemsOf, outline, stage, until } from "./codex-stage.ts";

const childOf = (state, item) => state.thread(item.threadId);
const optionsOf = ({ state }) => Object.fromEntries(state.info.configOptions.map(({ id, value }) => [id, value]));

test("a command is shown as the model wrote it, whatever its quotes", async () => {
  const { model, record } = await stage();
  const commands = [
    `echo 'it'"'"'s' "$((6 * 7))" \\\\ \`echo tick\``,
    "printf '%s\\n' one |\n  tr a-z A-Z # é 🙂 !",
    `echo "a^b" '' ~root/.. > /dev/null`,
  ];
  model.script("Quote", ...commands.map((command) => ({ calls: [tools.shell(command)] })), "Quoted.");
  const { session, finish } = await record("quoting");

  expect(itemsOf(await session.prompt("Quote"), "command").map(({ command }) => command)).toEqual(commands);
  await finish();
});

test("an interrupt ends the foreground process, spares the background one, and refuses an unread steer", async () => {
  const { model, record, pid } = await stage();
  const watcher = tools.backgroundShell("echo $$ > back; echo watching; exec sleep 600");
  model.script("Work", { calls: [watcher] }, { calls: [tools.shell("echo early; echo $$ > front; exec sleep 600")] });
  const { session, state, finish } = await record("interrupt-background");
  const turn = session.prompt("Work");
  const [back, front] = [await pid("back"), await pid("front")];
  await until(() => itemsOf(state.thread(), "command").length === 2);
  const steer = expect(session.steer("Hurry")).rejects.toMatchObject({ code: "aborted" });
  await session.interrupt();
  await steer;
  const [watching, working] = itemsOf(await turn, "command");

  await until(() => !isAlive(front) && state.item(working.id).output === "early\n");
  expect(state.item(working.id)).toMatchObject({ status: "interrupted", exitCode: null });
  expect(state.item(watching.id)).toMatchObject({ status: "running", background: true });
  expect(isAlive(back)).toBe(true);
  await session.stop(watching.id);
  expect(state.item(watching.id).status).toBe("interrupted");
  await until(() => !isAlive(back) && state.item(watching.id).output === "watching\n");
  await finish();
});

test("a child survives its parent's interrupt, and runs again when it is sent more", async () => {
  const { model, record, open, rollouts } = await stage();
  const hold = gate();
  const wait = (request) => ({ calls: [tools.awaitSubagent(request)] });
  const send = (message) => (request) => ({
    calls: [agentCall("send_input", { target: spawnedIn(request), message })],
  });
  model.script("Delegate", { calls: [agentCall("spawn_agent", { message: "Count the gulls" })] }, wait);
  model.script("Count the gulls", { before: hold, calls: [tools.shell("echo 12")] }, "Twelve gulls.");
  model.script("Ask again", send("Count the terns"), wait, "Both are in.");
  model.script("Count the terns", "Five terns.");
  const { session, state, finish } = await record("subagent-rerun");
  const first = session.prompt("Delegate");
  await hold.reached;
  await until(() => itemsOf(state.thread(), "tool")[0]);
  await session.interrupt();
  const [child] = itemsOf(await first, "subagent");

  expect(child).toMatchObject({ status: "running", background: true, description: "Count the gulls" });
  hold.open();
  await session.idle();
  expect(state.item(child.id)).toMatchObject({ status: "completed", summary: "Twelve gulls." });
  await session.prompt("Ask again");
  await session.idle();
  expect(state.item(child.id)).toMatchObject({ status: "completed", summary: "Five terns." });
  expect(childOf(state, child).turns).toMatchObject([{ usage: { inputTokens: 200 } }, { usage: { inputTokens: 100 } }]);
  await finish();

  const imported = (await readTranscript([codexImporter], (await rollouts())[0])).snapshot();
  expect(outline(imported)[1]).toEqual(outline(session.snapshot())[1]);

  const revive = (request) => ({ calls: [agentCall("resume_agent", { id: spawnedIn(request) })] });
  model.script("One more", revive, send("Count the puffins"), wait, "All are in.");
  model.script("Count the puffins", "No puffins.");
  const resumed = await record("resume-subagent", { resume: state.info.resumeToken });
  expect(outline(resumed.session.snapshot())[1]).toEqual(outline(session.snapshot())[1]);
  await resumed.session.prompt("One more");
  await resumed.session.idle();
  expect(itemsOf(resumed.state.thread(), "subagent").map(({ summary }) => summary)).toEqual([
    "Five terns.",
    "No puffins.",
  ]);
  await resumed.finish();
  expect((await (await open()).listAgentSessions()).map(({ title }) => title)).toEqual(["Delegate"]);
});

test("stopping a child stops its own child and their processes", async () => {
  const { model, record, pid } = await stage();
  const spawn = (task_name) => ({
    name: "spawn_agent",
    namespace: "collaboration",
    input: { task_name, message: "Go" },
  });
  // The newest models have the second set of agent tools, and call the shell from a script.
  const sleep = (file) => ({
    calls: [{ name: "exec", input: `await tools.exec_command({ cmd: "echo $$ > ${file}; exec sleep 600" })` }],
  });
  model.script("Delegate", { calls: [spawn("outer")] }, "It runs.");
  model.script("Task name: /root/outer\n", { calls: [spawn("inner")] }, sleep("outer"));
  model.script("Task name: /root/outer/inner\n", sleep("inner"));
  const { session, state, finish } = await record("subagent-nested-stop", { model: "gpt-6.3-astra" });
  const [outer] = itemsOf(await session.prompt("Delegate"), "subagent");
  const pids = [await pid("outer"), await pid("inner")];
  const [inner] = itemsOf(childOf(state, outer), "subagent");
  await until(() => [outer, inner].every((item) => itemsOf(childOf(state, item), "command")[0]));
  await session.stop(outer.id);
  await session.idle();

  expect([outer, inner].map(({ id }) => state.item(id))).toMatchObject([
    { description: "outer", status: "interrupted" },
    { description: "inner", status: "interrupted" },
  ]);
  await until(() => !pids.some(isAlive));
  await finish();
});

test("a child's approval belongs to its thread, and an interrupt at an approval is no denial", async () => {
  const { model, record } = await stage({}, true);
  const hold = gate();
  const spawn = agentCall("spawn_agent", { message: "Leave a mark" });
  model.script("Delegate", { calls: [spawn] }, { before: hold, calls: [tools.shell("touch parent")] });
  model.script("Leave a mark", { calls: [tools.shell("touch child")] }, "Marked.");
  const { session, state, finish } = await record("approval-interrupted");
  const turn = session.prompt("Delegate");
  await until(() => state.requests.length === 1);
  hold.open();
  await until(() => state.requests.length === 2);
  await session.interrupt();
  const [child] = itemsOf(await turn, "subagent");

  expect(itemsOf(await turn, "command")).toMatchObject([{ status: "interrupted" }]);
  expect(state.requests).toMatchObject([{ threadId: child.threadId, title: "touch child" }]);
  await session.answer(state.requests[0].id, { optionId: "accept" });
  await session.idle();
  expect(state.item(child.id)).toMatchObject({ status: "completed", summary: "Marked." });
  await finish();
});

test("a patch's approval shows its diff, and moves and deletions are told apart", async () => {
  const { model, record, sandbox } = await stage({}, true);
  const [from, gone] = [await sandbox.write("from.txt", "a\nb\n"), await sandbox.write("gone.txt", "z\n")];
  const hunks = "*** Update File: from.txt\n*** Move to: to.txt\n@@\n-a\n+c\n*** Delete File: gone.txt";
  model.script(
    "Tidy",
    { calls: [{ name: "apply_patch", input: `*** Begin Patch\n${hunks}\n*** End Patch` }] },
    "Tidied.",
  );
  const onApproval = vi.fn(() => "allowAlways");
  const { session, finish } = await record("move-delete", { onApproval });
  const [{ changes }] = itemsOf(await session.prompt("Tidy"), "fileChange");

  const movedTo = join(sandbox.cwd, "to.txt");
  expect(changes).toEqual([
    { path: from, operation: "move", movedTo, diff: `--- ${from}\n+++ ${from}\n@@ -1,2 +1,2 @@\n-a\n+c\n b\n` },
    { path: gone, operation: "delete", diff: `--- ${gone}\n+++ ${gone}\n@@ -1,1 +0,0 @@\n-z\n` },
  ]);
  expect(onApproval.mock.calls[0][0]).toMatchObject({
    input: { paths: [from, movedTo, gone] },
    detail: expect.stringContaining("-a\n+c"),
  });
  await finish();
});

test("to-do lists, plan mode, questions and settings", async () => {
  const { model, record } = await stage({ effort: "low" });
  const todo = (status) => ({ calls: [{ name: "update_plan", input: { plan: [{ step: "Look", status }] } }] });
  model.script("List it", { reasoning: "A list, then.", ...todo("in_progress") }, todo("completed"), "Listed.");
  const ask = { calls: [tools.question({ text: "Which way?", choices: ["North", "South"] })] };
  model.script("Plan it", ask, { text: ["Here.\n<proposed_plan>\n# Go\n", "- north\n</proposed_plan>\n"] });
  const { session, finish } = await record("plans", { onQuestion: () => ({ answers: { pick: ["North"] } }) });
  expect(optionsOf(session)).toEqual({ model: "gpt-5.5", mode: "never", sandbox: "danger-full-access", effort: "low" });
  expect(session.state.info.configOptions[0].choices.length).toBeGreaterThan(1);

  expect(itemsOf(await session.prompt("List it"), "plan")).toMatchObject([
    { steps: [{ text: "Look", status: "completed" }] },
  ]);
  await session.setOption("mode", "plan");
  await session.setOption("effort", "high");
  await session.setOption("sandbox", "read-only");
  const turn = await session.prompt("Plan it");
  expect(itemsOf(turn, "plan")).toMatchObject([{ text: "# Go\n- north\n" }]);
  expect(itemsOf(turn, "tool")).toMatchObject([{ status: "completed", output: expect.stringContaining("North") }]);
  expect(model.requests.at(-1).body.reasoning.effort).toBe("high");
  expect(optionsOf(session)).toMatchObject({ mode: "plan", sandbox: "read-only", effort: "high" });
  await expect(session.setOption("mode", "yolo")).rejects.toMatchObject({ code: "invalid_argument" });
  await finish();

  const resumed = await record("resume-plan", { resume: session.state.info.resumeToken, mode: "on-request" });
  expect(optionsOf(resumed.session).mode).toBe("on-request");
});

const FORM_SERVER = `
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const properties = { colour: { type: "string", enum: ["red", "blue"] }, count: { type: "integer" }, rush: { type: "boolean" } };
let call;
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params, result } = JSON.parse(line);
  const serverInfo = { name: "shop", version: "1" };
  if (method === "initialize") send({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  else if (method === "tools/list") send({ id, result: { tools: [{ name: "order", inputSchema: { type: "object" } }] } });
  else if (method === "tools/call") {
    call = id;
    const requestedSchema = { type: "object", properties, required: ["colour"] };
    send({ id: "form", method: "elicitation/create", params: { message: "What will it be?", requestedSchema } });
  } else if (id === "form") send({ id: call, result: { content: [{ type: "text", text: JSON.stringify(result.content) }] } });
  else if (id !== undefined) send({ id, error: { code: -32601, message: method } });
});`;

test("an MCP call can be denied, and a server's form is a question", async () => {
  const { model, record, sandbox } = await stage({}, true);
  const mcpServers = { shop: { command: "node", args: [await sandbox.write("shop.cjs", FORM_SERVER)] } };
  const order = { calls: [tools.mcp("shop", "order", { item: "paint" })] };
  model.script("Order", order, order, "Ordered.");
  const decisions = ["deny", "allowAlways"];
  const answers = { colour: ["blue"], count: ["3"], rush: ["No"] };
  const handlers = { onApproval: () => decisions.shift(), onQuestion: () => ({ answers }) };
  const { session, state, finish } = await record("mcp-form", { mcpServers, ...handlers });
  await until(() => state.info.mcpServers?.[0]?.status === "ready");
  const calls = itemsOf(await session.prompt("Order"), "tool");

  expect(calls).toMatchObject([
    { server: "shop", name: "order", input: { item: "paint" }, status: "declined" },
    { status: "completed" },
  ]);
  expect(JSON.parse(calls[1].output)).toEqual({ colour: "blue", count: 3, rush: false });
  expect(calls[1].questions.map((question) => question.answers)).toEqual(Object.values(answers));
  await finish();
});

test("a request for permissions is an approval", async () => {
  const { model, open } = await stage({ sandbox: "read-only", config: { "features.request_permissions_tool": true } });
  const ask = {
    name: "request_permissions",
    input: { reason: "To fetch", permissions: { network: { enabled: true } } },
  };
  model.script("Fetch", { calls: [ask] }, { calls: [ask] }, "Done.");
  const decisions = ["deny", "allow"];
  const session = await open({ mode: "on-request", onApproval: () => decisions.shift() });

  expect(itemsOf(await session.prompt("Fetch"), "tool")).toMatchObject([
    { status: "declined" },
    { status: "completed" },
  ]);
  expect(model.requests.at(-1).messages.at(-1).text).toContain('"enabled":true');
});

test("usage stays each turn's own across a rewind, a compaction and a fork, live and imported", async () => {
  const { model, record, rollouts } = await stage();
  const say = (session, word, inputTokens) => {
    model.script(word, { text: `${word}!`, usage: { inputTokens, outputTokens: 5, cacheReadTokens: 50 } });
    return session.prompt(word);
  };
  const spent = (state) => state.thread().turns.map((turn) => turn.usage?.inputTokens);
  const { session, state, finish } = await record("rewind-compact");
  await say(session, "Alder", 300);
  await session.rewind((await say(session, "Birch", 400)).id);
  await say(session, "Cedar", 400);
  // The prompt waits for the compaction, whose model call counts for the turn that it joins.
  await Promise.all([session.compact(), say(session, "Damson", 500)]);
  expect(spent(state)).toEqual([300, 500, 500]);
  expect(itemsOf(state.thread().turns[1], "compaction")).toMatchObject([{ status: "completed", trigger: "manual" }]);
  await finish();

  const fork = await record("fork", { resume: state.info.resumeToken, fork: true });
  expect(outline(fork.session.snapshot())).toEqual(outline(session.snapshot()));
  await say(fork.session, "Elder", 600);
  expect(spent(fork.state)).toEqual([undefined, undefined, undefined, 600]);
  await fork.finish();

  for (const live of [state, fork.state]) {
    const path = (await rollouts()).findLast((name) => name.includes(live.info.resumeToken));
    const imported = await readTranscript([codexImporter], path);
    expect(outline(imported.snapshot())).toEqual(outline(live.snapshot()));
    expect(spent(imported)).toEqual(spent(live));
  }
});

test("an imported session is resumed from the store, and can be rewound", async () => {
  const { model, open, sessions } = await stage();
  const store = await openSqliteStore({ path: ":memory:" });
  onTestFinished(() => store.close());
  model.script("The word is marzipan", "Noted.");
  const first = await open();
  await first.prompt("The word is marzipan");
  await first.prompt("The number is eleven");
  await first.close();
  const [{ id }] = await importTranscript(store, [codexImporter], sessions);

  const session = await open({ store, reopen: id });
  await session.rewind(session.state.thread().turns[1].id);
  await session.prompt("What was it?");
  const sent = JSON.stringify(model.requests.at(-1).body);
  expect([sent.includes("marzipan"), sent.includes("eleven")]).toEqual([true, false]);
  expect(itemsOf(session.state.thread(), "user").map(({ text }) => text)).toEqual([
    "The word is marzipan",
    "What was it?",
  ]);
  await session.close();
});

test("a history of several pages comes back whole", async () => {
  const { open } = await stage();
  const words = Array.from({ length: 12 }, (_, index) => `Prompt ${index}`);
  const first = await open();
  await Promise.all(words.map((word) => first.prompt(word)));
  await first.close();

  const { state } = await open({ resume: first.state.info.resumeToken });
  expect(itemsOf(state.thread(), "user").map(({ text }) => text)).toEqual(words);
});

test("failures have their own codes", async () => {
  const { model, open, adapter, options, sandbox } = await stage();
  await expect(open({ resume: "01a2ace0-d861-7c30-99aa-cfa03ba28d76" })).rejects.toMatchObject({
    code: "resume_failed",
  });

  const session = await open();
  for (const [status, code] of [
    [401, "auth_required"],
    [429, "rate_limited"],
  ]) {
    model.script(`Fail with ${status}`, { error: { status, message: "No." } });
    expect(await session.prompt(`Fail with ${status}`)).toMatchObject({ status: "failed", error: { code } });
  }

  const config = join(sandbox.home, ".codex/config.toml");
  await writeFile(config, (await readFile(config, "utf8")).replace(/env_key.*/, "requires_openai_auth = true"));
  await expect(openSession(adapter, options)).rejects.toMatchObject({ code: "auth_required" });
});
