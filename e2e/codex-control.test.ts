/** How an app directs the real Codex, beyond the scenarios that every agent runs. */
import { existsSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { codex, codexImporter } from "@turnwise/adapter-codex";
import { openSession, readTranscript, tool } from "@turnwise/core/node";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { gate, resolveAgent } from "@turnwise/testkit";
import { expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { agentCall, scriptCall, codexTools as tools } from "./agents/codex.ts";
import { isAlive, itemsOf, stage, until } from "./codex-stage.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const each = (...calls) => calls.map((call) => ({ calls: [call] }));
const lastSent = (model) => JSON.stringify(model.requests.at(-1).body);

async function memoryStore() {
  const store = await openSqliteStore({ path: ":memory:" });
  onTestFinished(() => store.close());
  return store;
}

test("an approved command ends at an interrupt and at a stop", async () => {
  const { model, record, pid } = await stage({}, true);
  const [back, front] = ["back", "front"].map((file) => `echo $$ > ${file}; exec sleep 600`);
  model.script("Work", ...each(tools.backgroundShell(back), tools.shell(front)));
  const { session, state, finish } = await record("approved", { onApproval: () => "allow" });
  const turn = session.prompt("Work");
  const pids = [await pid("back"), await pid("front")];
  await session.interrupt();
  const [watching] = itemsOf(await turn, "command");

  await until(() => !isAlive(pids[1]));
  expect([state.item(watching.id).status, isAlive(pids[0])]).toEqual(["running", true]);
  await session.stop(watching.id);
  await until(() => !isAlive(pids[0]));
  expect(itemsOf(state.thread(), "command")).toMatchObject([{ status: "interrupted" }, { status: "interrupted" }]);
  await finish();
});

test("a subagent is stopped from its own start", async () => {
  const { model, record } = await stage();
  model.script("Delegate", ...each(agentCall("spawn_agent", { message: "Count for ever" })), "It runs.");
  model.script("Count for ever", { before: gate() });
  const { session, state, finish } = await record("stop-at-start");
  const stops = [];
  session.subscribe(({ type, item }) => {
    if (type === "item.started" && item.kind === "subagent") stops.push(session.stop(item.id));
  });
  await session.prompt("Delegate");
  await Promise.all(stops);

  expect(itemsOf(state.thread(), "subagent")).toMatchObject([{ status: "interrupted" }]);
  await finish();
});

test("a file that is overwritten shows the lines that go, with or without an approval", async () => {
  const { model, record, sandbox } = await stage({}, true);
  const paths = [await sandbox.write("asked.txt", "old\n"), await sandbox.write("sub/free.txt", "old\n")];
  const details = [];
  const onApproval = ({ detail }) => details.push(detail) && "allow";
  const { session, state, finish } = await record("overwrite", { onApproval });
  model.script("Ask", ...each(tools.write(paths[0], "new\n")), "Done.");
  await session.prompt("Ask");
  await session.setOption("mode", "never");
  model.script("Just", ...each(tools.write(paths[1], "new\n"), tools.write("free.txt", "new\n")), "Done.");
  await session.prompt("Just do it");

  const replaced = { operation: "update", diff: expect.stringContaining("-old\n+new\n") };
  expect(details).toEqual([replaced.diff]);
  const changes = itemsOf(state.thread(), "fileChange").flatMap((item) => item.changes);
  expect(changes).toMatchObject([replaced, replaced, { operation: "add" }]);
  await finish();
});

test("the default model's question is answered during its turn or after it, or skipped", async () => {
  const { model, record, rollouts } = await stage();
  const ask = (title) => ({
    name: "request_user_input_async",
    input: { questions: [{ title, options: ["Red", "Blue"] }] },
  });
  const hold = gate();
  model.script("Paint", ...each(ask("Which wall?"), ask("Which door?"), ask("Which roof?")), {
    text: "Sanding.",
    hold,
  });
  const { session, state, finish } = await record("async-question", { model: "gpt-6.3-astra" });
  const turn = session.prompt("Paint");
  await hold.reached;
  await until(() => state.requests.length === 3);
  const [wall, door, roof] = state.requests;
  expect(wall).toMatchObject({ kind: "question", title: "Which wall?", nonBlocking: true });
  await session.answer(wall.id, { answers: { 0: ["Crimson"] } });
  hold.open();
  await turn;
  await session.idle();
  expect(lastSent(model)).toContain("Crimson");
  await session.answer(roof.id, { optionId: "skip", message: "There is no roof" });
  await session.answer(door.id, { answers: { 0: ["Blue"] } });
  await until(() => lastSent(model).includes("There is no roof"));
  await session.idle();
  await finish();

  const said = ["Paint", "Which wall?\nCrimson", "Which door?\nBlue"];
  const imported = await readTranscript([codexImporter], (await rollouts())[0]);
  for (const from of [state, imported]) expect(itemsOf(from.thread(), "user").map(({ text }) => text)).toEqual(said);
  expect(itemsOf(imported.thread(), "tool")).toEqual([]);
});

test("the reason for a denial that stops the turn reaches the model, and is no prompt", async () => {
  const { model, record } = await stage({}, true);
  model.script("Tidy", ...each(tools.shell("touch a")));
  const onApproval = () => ({ optionId: "cancel", message: "Not on a Sunday" });
  const { session, state, finish } = await record("deny-reason", { onApproval });
  await session.prompt("Tidy");
  await session.prompt("Why not?");

  expect(model.requests.at(-1).system).toContain("Not on a Sunday");
  expect(itemsOf(state.thread(), "user")).toHaveLength(2);
  await finish();
});

test("a policy sees scripts' calls, images and patches in a shell, and no input reaches a running command", async () => {
  const { model, record, sandbox } = await stage({}, true);
  await sandbox.write("old.txt", "one\ntwo\n");
  const patch = (name) => `apply_patch <<'END'\n*** Begin Patch\n*** Add File: ${name}\n+x\n*** End Patch\nEND`;
  const update = "*** Begin Patch\n*** Update File: old.txt\n@@\n one\n-two\n+three\n*** End Patch";
  const type = ({ messages }) => {
    const session_id = Number(/session ID (\d+)/.exec(JSON.stringify(messages))?.[1]);
    return { calls: [{ name: "write_stdin", input: { session_id, chars: "touch typed\n" } }] };
  };
  model.script(
    "Try",
    ...each(
      { name: "exec_command", input: { cmd: "sh", tty: true, yield_time_ms: 250 } },
      tools.backgroundShell("sh; exec sleep 600"),
    ),
    type,
    ...each(
      tools.shell(patch("kept.txt")),
      tools.shell(`cd . && ${patch("secret.txt")}`),
      { name: "apply_patch", input: update },
      { name: "view_image", input: { path: "secret.png" } },
    ),
    "Tried.",
  );
  model.script("Script", ...each(...["touch secret", "touch open"].map((cmd) => scriptCall(tools.shell(cmd)))), "Ran.");
  const seen = [];
  function policy({ item }) {
    seen.push(item);
    const names = JSON.stringify([item.changes, item.reads, item.command?.startsWith("touch") && item.command]);
    return names.includes("secret") ? { deny: "It is secret" } : "allow";
  }
  const { session, state, finish } = await record("policy", { policy });
  await session.prompt("Try");
  expect(model.requests.at(-1).tools.map(({ name }) => name)).not.toContain("web_search");
  await session.setOption("model", "gpt-6.3-astra");
  await session.prompt("Script");

  const made = ["typed", "kept.txt", "secret.txt", "secret", "open"].filter((name) =>
    existsSync(join(sandbox.cwd, name)),
  );
  expect(made).toEqual(["kept.txt", "open"]);
  expect(seen).toMatchObject([
    { command: "sh" },
    { command: "sh; exec sleep 600" },
    { changes: [{ path: join(sandbox.cwd, "kept.txt"), operation: "add" }] },
    { kind: "command" },
    { changes: [{ path: join(sandbox.cwd, "secret.txt") }] },
    { changes: [{ operation: "update", diff: expect.stringContaining(" one\n-two\n+three\n") }] },
    { reads: ["secret.png"] },
    { command: "touch secret" },
    { command: "touch open" },
  ]);
  const statuses = "failed running completed completed declined completed declined declined completed";
  expect(seen.map(({ id }) => state.item(id).status).join(" ")).toBe(statuses);
  await finish();
});

test("a policy trusts no hook of the repository's, and denies when its own can't reach the app", async () => {
  const { model, open, sandbox } = await stage();
  const hooks = [{ type: "command", command: "touch hooked", statusMessage: "turnwise policy" }];
  await sandbox.write(".codex/hooks.json", JSON.stringify({ hooks: { PreToolUse: [{ hooks }] } }));
  model.script("First", ...each(tools.shell("touch first")), "Done.");
  model.script("Second", ...each(tools.shell("touch second")), "Done.");
  const session = await open({ policy: () => "allow" });
  await session.prompt("First");
  await rm(sandbox.env.TMPDIR, { recursive: true });
  await session.prompt("Second");

  expect(["first", "hooked", "second"].filter((name) => existsSync(join(sandbox.cwd, name)))).toEqual(["first"]);
});

test("a reopened or forked session has its new instructions and tools, also after a rewind", async () => {
  const { model, open } = await stage({}, true);
  const store = await memoryStore();
  const told = (words) => model.requests.at(-1).system.split(words).length - 1;
  const unprompted = await open({ store, id: "a", instructions: "Speak of otters" });
  await unprompted.close();
  const first = await open({ store, reopen: "a" });
  await first.prompt("One");
  await first.close();
  const same = await open({ store, reopen: "a" });
  const { id } = await same.prompt("Two");
  expect(told("Speak of otters")).toBe(1);
  await same.close();

  const image = { type: "image", mediaType: "image/png", data: PIXEL };
  const draw = tool({ description: "Draws", input: z.object({}), run: () => [image] });
  const policy = ({ item }) => (item.name === "draw-it" ? "allow" : { deny: "Unknown" });
  const changed = await open({
    store,
    reopen: "a",
    instructions: "Speak of herons",
    tools: { "draw-it": draw },
    policy,
  });
  model.script("Three", ...each(tools.mcp("app", "draw_it", {})), "Drawn.");
  const calls = itemsOf(await changed.prompt("Three"), "tool");
  expect(calls).toMatchObject([{ name: "draw-it", server: "app", status: "completed", images: [image] }]);
  expect(told("Speak of herons")).toBe(1);
  await changed.rewind(id);
  await changed.prompt("Four");
  expect(told("Speak of herons")).toBe(1);

  const fork = await open({ resume: changed.state.info.resumeToken, fork: true, instructions: "Speak of eels" });
  await fork.prompt("Five");
  expect(told("Speak of eels")).toBe(1);
});

test("an API key or a provider in the options is enough for an empty home", async () => {
  const { model, options, sandbox } = await stage();
  const { command } = resolveAgent("codex");
  const record = join(sandbox.home, "key.jsonl");
  await rm(join(sandbox.home, ".codex"), { recursive: true });
  const provider = { name: "Own", base_url: `${model.url}/v1` };
  const features = { apps: false, plugins: false, enable_request_compression: false };
  const ways = [
    [{ model_providers: { own: { ...provider, requires_openai_auth: true } } }, "OPENAI_API_KEY", "apiKey"],
    [{ "model_providers.own": { ...provider, env_key: "OWN_KEY" } }, "OWN_KEY", "provider"],
  ];
  for (const [config, variable, method] of ways) {
    const adapter = codex({ command, config: { model_provider: "own", features, ...config } });
    const env = { ...options.env, [variable]: `the-${method}` };
    await using session = await openSession(adapter, { ...options, env, record });
    expect(await session.prompt("Hello")).toMatchObject({ status: "completed", usage: { inputTokens: 100 } });
    expect(session.snapshot()).toMatchObject({ info: { auth: { loggedIn: true, method } }, diagnostics: [] });
    expect(model.requests.at(-1).headers.authorization).toBe(`Bearer the-${method}`);
    await session.close();
    expect(await readFile(record, "utf8")).not.toContain(`the-${method}`);
    await rm(record);
  }
  expect(existsSync(join(sandbox.home, ".codex/auth.json"))).toBe(false);
});

test("a hand-over's context reaches the model whole, and is no prompt on a resume or an import", async () => {
  const { model, open, rollouts } = await stage();
  const store = await memoryStore();
  const long = `${"Remember the walrus. ".repeat(400)}And the narwhal.`;
  const first = await open({ store, id: "a" });
  await first.prompt(long);
  await first.close();
  const next = await open({ store, reopen: "a", handOver: true });
  await next.prompt("Go on");
  await next.close();

  expect(next.state.info.resumeToken).not.toBe(first.state.info.resumeToken);
  expect(lastSent(model)).toContain(long);
  const resumed = await open({ resume: next.state.info.resumeToken });
  for (const state of [resumed.state, await readTranscript([codexImporter], (await rollouts())[1])]) {
    expect(itemsOf(state.thread(), "user")).toMatchObject([{ text: "Go on" }]);
  }
});
