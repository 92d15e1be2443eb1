import { fork } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { claude } from "@turnwise/adapter-claude";
import { createClient } from "@turnwise/client";
import { checkEvents, claudeCodeSetup, gate, resolveAgent, startRig } from "@turnwise/testkit";
import { type Postgres, postgresMissing, startPostgres } from "@turnwise/testkit/stores";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import type { Settings } from "./server/process.ts";

const token = "a-token-for-tests";
const until = (condition) => vi.waitUntil(condition, { timeout: 90_000 });

function killIfAlive(pid) {
  try {
    process.kill(pid, "SIGKILL");
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

async function startServer(settings: Settings) {
  const child = fork(join(import.meta.dirname, "server/process.ts"), [JSON.stringify(settings)], {
    cwd: join(import.meta.dirname, ".."),
    execArgv: ["--import", "tsx"],
    stdio: ["ignore", "ignore", "pipe", "ipc"],
  });
  let stderr = "";
  child.stderr.on("data", (chunk) => {
    stderr += chunk;
  });
  const exited = once(child, "exit");
  const stop = async (signal) => void (child.kill(signal) && (await exited));
  const agents = [];
  child.on("message", (message) => typeof message === "number" && agents.push(message));
  onTestFinished(async () => {
    await stop("SIGTERM");
    // An agent in the middle of a turn may outlive a server that was killed.
    if (child.signalCode === "SIGKILL") for (const pid of agents) killIfAlive(pid);
  });
  const [url] = await Promise.race([once(child, "message"), exited.then(() => [])]);
  if (!url) throw new Error(`The server ended before it listened. ${stderr}`);
  const call = async (method, route, body?) => {
    const headers = { Authorization: `Bearer ${token}` };
    const response = await fetch(`${url}/api${route}`, { method, headers, body: JSON.stringify(body) });
    return { status: response.status, body: await response.json() };
  };
  return { url, stop, call, stderr: () => stderr };
}

/** Follows a session from a server, and keeps every event that it hears. */
async function follow(options, id) {
  const session = await createClient({ ...options, token }).open(id);
  onTestFinished(() => session.detach());
  const heard = [];
  session.subscribe((event) => heard.push(event));
  return { session, heard, from: session.state.seq };
}

/** The whole log, as a reader with no client gets it. */
async function logOf(url, id, last) {
  const response = await fetch(`${url}/api/sessions/${id}/events`, { headers: { Authorization: `Bearer ${token}` } });
  let text = "";
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    if (text.includes(`:${last}\ndata: `) && text.endsWith("\n\n")) break;
  }
  return text.split("\n").flatMap((line) => (line.startsWith("data: ") ? [JSON.parse(line.slice(6))] : []));
}

function storyOf({ threads }) {
  const said = ({ kind }) => kind === "user" || kind === "assistant";
  return threads[0].turns.map(({ status, items }) => [status, ...items.filter(said).map(({ text }) => text)]);
}

describe.skipIf(postgresMissing())("two servers on one PostgreSQL, with Claude Code", () => {
  let postgres: Postgres;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres?.stop());

  async function startPair() {
    const rig = await startRig(claudeCodeSetup(claude), { approvals: true });
    onTestFinished(() => rig.close());
    const { cwd, env } = rig.options;
    const settings = {
      token,
      database: await postgres.createDatabase(),
      command: resolveAgent("claude").command,
      cwd,
      env,
    };
    const [owner, other] = await Promise.all([startServer(settings), startServer(settings)]);
    const { id } = (await owner.call("POST", "/sessions", { agent: "claude" })).body;
    /** How often the model was last shown each of these. */
    const shown = (...texts) => {
      const { messages } = rig.model.requests.findLast(({ side }) => !side);
      const all = messages.map(({ text }) => text).join("\n");
      return texts.map((text) => all.split(text).length - 1);
    };
    return { rig, owner, other, id, shown, ...(await follow({ url: other.url, servers: [owner.url] }, id)) };
  }

  test("a client on one drives the other's session, sees that owner killed, and resumes", async () => {
    const { rig, owner, other, id, shown, session, heard, from } = await startPair();
    rig.model.script("First task", { calls: [rig.tools.shell("touch made")] }, "First answer.");
    rig.model.script("Second task", { text: "Half an answer", hold: gate() });
    rig.model.script("Third task", "Third answer.");

    expect(await other.call("POST", `/sessions/${id}/prompts`, { prompt: "First task" })).toMatchObject({
      status: 409,
      body: { error: { code: "not_owner", owner: owner.url, message: expect.stringContaining(owner.url) } },
    });
    const first = session.prompt("First task");
    const request = await until(() => session.state.requests[0]);
    await session.answer(request.id, { optionId: request.options.find(({ kind }) => kind === "allow").id });
    expect((await first).status).toBe("completed");
    expect(existsSync(join(rig.options.cwd, "made"))).toBe(true);

    const second = session.prompt("Second task", { id: "second" });
    const queued = session.prompt("Never taken").catch((error) => error);
    await until(() => JSON.stringify(heard).includes("Half an answer") && session.state.queue.length === 1);
    await owner.stop("SIGKILL");
    expect((await second).status).toBe("interrupted");
    expect(await queued).toMatchObject({ code: "session_closed" });
    await session.idle();
    await until(() => session.state.status === "closed");
    expect(session.state.error).toEqual({ code: "owner_lost", message: expect.stringContaining(owner.url) });
    await expect(session.prompt("Too soon")).rejects.toMatchObject({ code: "session_closed" });

    await session.resume();
    expect((await other.call("GET", `/sessions/${id}`)).body).toMatchObject({ status: "open", owner: other.url });
    const retry = await other.call("POST", `/sessions/${id}/prompts`, { prompt: "Second task", id: "second" });
    expect(retry.status).toBe(202);
    await session.prompt("Third task");
    expect(shown("First task", "First answer.", "Third task")).toEqual([1, 1, 1]);
    await session.close();

    expect(storyOf(session.snapshot())).toEqual([
      ["completed", "First task", "First answer."],
      ["interrupted", "Second task", "Half an answer"],
      ["completed", "Third task", "Third answer."],
    ]);
    expect(session.snapshot()).toEqual((await other.call("GET", `/sessions/${id}/snapshot`)).body);
    const log = await logOf(other.url, id, session.state.seq);
    expect(checkEvents(log)).toEqual([]);
    expect(heard).toEqual(log.slice(from));
    expect(owner.stderr() + other.stderr()).toBe("");
  });

  test("it interrupts there, stops a subagent there, and forks and wakes it where it is", async () => {
    const { rig, owner, other, id, shown, session } = await startPair();
    const child = { description: "Look around", prompt: "Child task", background: true };
    rig.model.script("Child task", { text: "Looking", hold: gate() });
    rig.model.script("Parent task", { calls: [rig.tools.subagent(child)] }, "It has started.");
    rig.model.script("Long task", { text: "So far", hold: gate() });
    rig.model.script("Other way", "Other answer.");

    const long = session.prompt("Long task");
    await until(() => storyOf(session.snapshot()).flat().includes("So far"));
    await session.interrupt();
    expect((await long).status).toBe("interrupted");

    const subagent = (await session.prompt("Parent task")).items.find(({ kind }) => kind === "subagent");
    expect(subagent.status).toBe("running");
    await session.stop(subagent.id);
    await session.idle();
    expect(session.state.item(subagent.id).status).toBe("interrupted");

    const copy = await createClient({ url: other.url, token }).fork(id);
    expect(copy).toMatchObject({ forkedFrom: id, owner: other.url, status: "open" });
    const { session: forked } = await follow({ url: owner.url, servers: [other.url] }, copy.id);
    await forked.prompt("Other way");
    expect(shown("It has started.", "Other way")).toEqual([1, 1]);
    expect(storyOf(session.snapshot()).flat()).not.toContain("Other way");

    const list = createClient({ url: owner.url, token }).watchList();
    onTestFinished(list.detach);
    const listed = () => list.current.sessions.find((each) => each.id === id);
    rig.model.script("Wake up", "Awake.");
    await session.sleep();
    await until(() => listed()?.asleep);
    expect((await session.prompt("Wake up")).text).toBe("Awake.");
    expect(shown("It has started.", "Other way", "Wake up")).toEqual([1, 0, 1]);
    await until(() => listed().owner === other.url);
    expect(owner.stderr() + other.stderr()).toBe("");
  });
});
