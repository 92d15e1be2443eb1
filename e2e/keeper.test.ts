/** Keepers with the fake agent. */
import { execFile } from "node:child_process";
import {
  chmodSync,
  cpSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { createClient } from "@turnwise/client";
import { localHost, tool } from "@turnwise/core/node";
import { createServer } from "@turnwise/server";
import { checkEvents } from "@turnwise/testkit";
import { trackChanges } from "@turnwise/workspace";
import { expect, test, vi } from "vitest";
import * as z from "zod";
import { isAlive, SETUP, startStage, until } from "./keeper/stage.ts";

const lastTurn = (session) => session.state.thread().turns.at(-1);
const queued = (session, text) => {
  session.prompt(text).catch(() => {});
  return new Promise((resolve) => session.subscribe(({ type }) => type === "prompt.queued" && resolve()));
};
const moveTool = (run) => ({
  move: tool({
    description: "Moves the task",
    input: z.object({ column: z.string().refine((name) => name !== "done", "Not yet") }),
    run,
  }),
});

test("a kept session is a whole session, and its close leaves nothing", async () => {
  const { keeper, store, cwd, dir, root } = await startStage();
  const events = [];
  const session = await keeper.open("fake", {
    id: "task",
    cwd,
    env: { API_KEY: "a-secret-value" },
    tools: moveTool(({ column }, { sessionId, itemId }) => [column, sessionId, session.state.item(itemId).name]),
    onApproval: (_, { item }) => (item.command === "ls" ? "allow" : "deny"),
    onQuestion: ({ questions }) => ({ answers: { [questions[0].id]: ["that"] } }),
    onEvent: (event) => events.push(event),
  });
  const say = async (text) => (await session.prompt(text)).text;
  expect(await say('tool {"column":"review"}')).toBe('completed: ["review","task","move"]');
  expect(await say('tool {"column":"done"}')).toBe("failed: Invalid input:\ncolumn: Not yet");
  expect([await say("command ls"), await say("command rm")]).toEqual([
    expect.stringMatching(/^completed/),
    expect.stringMatching(/^declined/),
  ]);
  expect(await say("ask")).toBe("that");
  // Only the app knows the refinement, and the agent is asked again for its sake.
  const output = z
    .object({ count: z.number().refine((count) => count % 2 === 0) })
    .transform(({ count }) => BigInt(count));
  expect(await session.prompt("count", { output })).toMatchObject({ status: "completed", output: 4n });

  expect(await keeper.list()).toMatchObject([{ id: "task", agent: "fake", pid: session.keeperPid, attached: 1 }]);
  await expect(keeper.open("fake", { id: "task" })).rejects.toMatchObject({ code: "conflict" });
  const files = readdirSync(dir).map((name) => join(dir, name));
  expect([dir, ...files].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600, 0o600]);
  const { stdout } = await promisify(execFile)("ps", ["-ww", "-o", "args=", "-p", session.keeperPid]);
  expect(stdout).not.toContain("a-secret-value");
  await expect(promisify(execFile)("grep", ["-r", "a-secret-value", root])).rejects.toMatchObject({ code: 1 });

  const hanging = session.prompt("hang");
  await until(() => !session.state.idle && lastTurn(session).status === "running");
  await Promise.all([session.close(), session.close()]);
  expect((await hanging).status).toBe("interrupted");
  expect([checkEvents(events), events[0].seq, events.at(-1).type]).toEqual([[], 1, "session.closed"]);
  expect([session.snapshot(), readdirSync(dir)]).toEqual([await store.snapshot("task"), []]);
  await until(() => !isAlive(session.keeperPid));
  await expect(session.prompt("more")).rejects.toMatchObject({ code: "session_closed" });
  await expect(keeper.attach("task")).rejects.toMatchObject({ code: "not_found" });

  const again = await keeper.open("fake", { reopen: "task" });
  expect((await again.prompt("hello")).text).toBe("hello");
  await keeper.stop("task");
  await until(() => again.state.status === "closed");
  expect([again.state.error, await keeper.list()]).toEqual([undefined, []]);
});

test("while the app is away the queue moves, the policy and budget hold, changes are tracked and tools wait", async () => {
  const { keeper, store, cwd, root } = await startStage();
  const signals = [];
  const stuck = moveTool((_, { signal }) => signals.push(signal) && new Promise(() => {}));
  const first = await keeper.open("guarded", { id: "task", cwd, tools: stuck, budget: { tokens: 1000 } });
  await trackChanges(first, { dir: join(root, "data") });
  expect((await first.prompt("write a.txt")).changes).toMatchObject({ files: 1 });
  const prompts = ['tool {"column":"a"}', "command rm -r x", "write b.txt", 'tool {"column":"b"}'];
  for (const text of prompts) await queued(first, text);
  await until(() => signals.length > 0);
  first.detach();
  await expect(first.prompt("more")).rejects.toMatchObject({ code: "aborted" });

  const stored = async () => (await store.snapshot("task")).threads[0].turns;
  await until(async () => (await stored())[4]?.items.some(({ kind }) => kind === "tool"));
  const run = vi.fn(({ column }) => `moved to ${column}`);
  const second = await keeper.attach("task", { tools: moveTool(run) });
  await second.idle();
  const { turns } = second.state.thread();
  expect([1, 2, 4].map((index) => turns[index].text)).toEqual([
    expect.stringMatching(/^failed: The app died or detached while this tool was running/),
    "declined: Not that",
    "completed: moved to b",
  ]);
  expect([run.mock.calls.length, signals.map(({ aborted }) => aborted)]).toEqual([1, [true]]);
  const changes = await trackChanges(second);
  expect(await changes.diff(turns[3].id)).toMatchObject([{ path: join(cwd, "b.txt"), operation: "add" }]);
  await changes.undo(turns[3].id);
  expect(readdirSync(cwd)).toEqual(["a.txt"]);

  await queued(second, "until go");
  await queued(second, "spend");
  second.detach();
  writeFileSync(join(cwd, "go"), "");
  await until(async () => (await stored()).at(-1).error?.code === "budget_exceeded");
});

test("a request waits for the next app's handler, and the one that left doesn't deny it", async () => {
  const { keeper, cwd } = await startStage();
  const onApproval = vi.fn((_, { signal }) => new Promise((_, reject) => signal.addEventListener("abort", reject)));
  const first = await keeper.open("fake", { id: "task", cwd, onApproval, onListenerError() {} });
  await queued(first, "command ls");
  await until(() => onApproval.mock.calls.length > 0);
  first.detach();
  const second = await keeper.attach("task", { onApproval: () => second && "allow" });
  expect(second.state.requests).toEqual(first.state.requests);
  await second.idle();
  expect(lastTurn(second).text).toMatch(/^completed/);
});

test("a keeper's crash ends only its session, as owner_lost, and its socket is removed", async () => {
  const { keeper, store, cwd, dir } = await startStage();
  const [watched, alone, other] = await Promise.all(["a", "b", "c"].map((id) => keeper.open("fake", { id, cwd })));
  const turn = watched.prompt("command ls");
  await until(() => watched.state.requests.length > 0);
  alone.detach();
  for (const { keeperPid } of [watched, alone]) process.kill(keeperPid, "SIGKILL");
  await expect(watched.interrupt()).rejects.toMatchObject({ code: "session_closed" });
  expect([(await turn).status, watched.state.error.code]).toEqual(["interrupted", "owner_lost"]);
  expect(watched.snapshot()).toEqual(await store.snapshot("a"));
  expect((await store.get("b")).error.code).toBe("owner_lost");
  expect([(await keeper.list()).map(({ id }) => id), readdirSync(dir).length]).toEqual([["c"], 2]);
  expect((await other.prompt("hello")).text).toBe("hello");
});

test("a store that fails in the keeper ends the app's session with that cause", async () => {
  const entry = new URL("../packages/keeper/dist/process.js", import.meta.url);
  const script = `import("${entry}").then(({ runKeeper }) => runKeeper())`;
  const command = ["sh", "-c", 'ulimit -f 4096 && exec "$0" "$@"', process.execPath, "--eval", script];
  const { keeper, cwd } = await startStage({ command });
  const session = await keeper.open("fake", { cwd });
  await expect(session.prompt("flood")).rejects.toMatchObject({ code: "store_error" });
  expect([session.state.status, await keeper.list()]).toEqual(["closed", []]);
});

test("a server finds its keepers again, and wakes a session whose keeper left for being unused", async () => {
  const { keeper, store, cwd } = await startStage({ idleMs: 0 });
  const serve = () => {
    const server = createServer({ token: "t", store, keeper, agents: { fake: {} }, directories: [cwd] });
    const fetch = (url, init) => server.fetch(new Request(url, init));
    return { server, client: createClient({ url: "http://localhost", token: "t", fetch }) };
  };
  const first = serve();
  const { id } = await first.client.start({ agent: "fake", prompt: "command ls" });
  const [{ pid }] = await keeper.list();
  await first.server.close();

  const second = serve();
  const session = await second.client.open(id);
  const { id: requestId, options } = await until(() => session.state.requests[0]);
  await session.answer(requestId, { optionId: options.find(({ kind }) => kind === "allow").id });
  await session.idle();
  expect([lastTurn(session).status, await keeper.list()]).toMatchObject(["completed", [{ pid, status: "idle" }]]);
  session.detach();
  await second.server.close();
  await until(() => !isAlive(pid));
  expect(await store.get(id)).toMatchObject({ status: "closed", asleep: true });

  const third = serve();
  const woken = await third.client.open(id);
  expect((await woken.prompt("hello")).text).toBe("hello");
  expect(await third.client.probe("fake")).toMatchObject({ installed: true });
  await woken[Symbol.asyncDispose]();
  await third.server.close();
  expect(await keeper.list()).toEqual([]);
});

test.each([
  ["a setup that throws", { data: { fail: "throw" } }, "fake", {}, /setup\.mjs failed: The vault is locked/],
  ["a process that exits", { data: { fail: "exit" } }, "fake", {}, /exited with code 7.*Out of luck/s],
  ["a missing module", { setup: "missing.mjs" }, "fake", {}, /Cannot find module.*missing\.mjs/],
  ["a missing program", { command: ["/missing/node"] }, "fake", {}, /could not be started.*ENOENT/],
  ["an unknown agent", {}, "other", {}, /no adapter for "other". Its agents: fake, guarded/],
  ["a missing folder", {}, "fake", { cwd: "/missing" }, /\/missing does not exist/],
])("%s fails the opening with its cause, and leaves nothing", async (_, settings, agent, options, message) => {
  const { keeper, dir } = await startStage(settings);
  await expect(keeper.open(agent, options)).rejects.toThrow(message);
  expect(readdirSync(dir)).toEqual([]);
});

test("refuses what can't reach a keeper, and a folder that won't do", async () => {
  const { keeper, dir, root } = await startStage();
  for (const options of [{ policy: () => "allow" }, { host: localHost }, { model: () => "x" }]) {
    const message = new RegExp(`^\`${Object.keys(options)}\` can't be sent.*Put it in the setup module`);
    await expect(keeper.open("fake", options)).rejects.toThrow(message);
    await expect(keeper.attach("task", options)).rejects.toThrow(message);
  }
  const controller = new AbortController();
  const opening = keeper.open("fake", { signal: controller.signal });
  controller.abort();
  await expect(opening).rejects.toMatchObject({ code: "aborted" });
  chmodSync(dir, 0o777);
  await expect(keeper.open("fake")).rejects.toThrow(/no other's to write/);
  const deep = await startStage({ dir: join(root, "x".repeat(100)) });
  await expect(deep.keeper.open("fake")).rejects.toThrow(/too long to hold a Unix socket/);
});

/** An app with its own copy of the built packages. */
function install(folder) {
  for (const name of ["core", "client", "server", "keeper", "store-sqlite", "testkit", "workspace"]) {
    const [from, to] = [join(import.meta.dirname, "../packages", name), join(folder, "node_modules/@turnwise", name)];
    for (const part of ["package.json", "dist"]) cpSync(join(from, part), join(to, part), { recursive: true });
    for (const other of Object.keys(JSON.parse(readFileSync(join(from, "package.json"), "utf8")).dependencies ?? {})) {
      mkdirSync(dirname(join(to, "node_modules", other)), { recursive: true });
      symlinkSync(realpathSync(join(from, "node_modules", other)), join(to, "node_modules", other));
    }
  }
  cpSync(SETUP, join(folder, "setup.mjs"));
}

test.each([
  ["app.mjs", 'import { createKeeper } from "@turnwise/keeper"'],
  ["app.cjs", 'const { createKeeper } = require("@turnwise/keeper")'],
])("a keeper that %s started works on after a deploy has removed its code", async (name, imports) => {
  const { keeper, root, dir, cwd, path } = await startStage();
  const release = join(root, "release");
  install(release);
  const settings = JSON.stringify({ dir, setup: "setup.mjs", data: { store: path } });
  const opens = `createKeeper(${settings}).open("fake", ${JSON.stringify({ id: "task", cwd })})`;
  writeFileSync(join(release, name), `${imports}; ${opens}.then((session) => session.detach());`);
  await promisify(execFile)(process.execPath, [name], { cwd: release });
  rmSync(release, { recursive: true });

  const session = await keeper.attach("task", { onApproval: () => "allow" });
  const changes = await trackChanges(session, { dir: join(root, "data") });
  expect(await changes.diff((await session.prompt("write a.txt")).id)).toMatchObject([{ operation: "add" }]);
  await session.close();
  expect([session.state.error, readdirSync(dir)]).toEqual([undefined, []]);
});
