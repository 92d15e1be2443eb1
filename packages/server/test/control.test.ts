import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { openSession } from "@turnwise/core/node";
import { importTranscript } from "@turnwise/core/store";
import { listen } from "@turnwise/server/node";
import { fakeAgent } from "@turnwise/testkit";
import * as workspace from "@turnwise/workspace";
import { describe, expect, it, onTestFinished } from "vitest";
import * as z from "zod";
import { approval, done, puppet, recordingOf } from "./puppet.ts";
import { scratch, startRig, texts, until } from "./rig.ts";

describe("a typed answer", () => {
  it("is checked on the server as JSON Schema, and in the client by the schema itself", async () => {
    const rig = await startRig({ agent: { adapter: fakeAgent((turn) => turn.answer({ count: 3 })) } });
    const session = await rig.create();
    const doubled = await session.prompt("x", { output: z.object({ count: z.number().transform((n) => n * 2) }) });
    expect([doubled.output, doubled.text, session.state.turn(doubled.id).output]).toEqual([
      { count: 6 },
      '{"count":3}',
      { count: 3 },
    ]);
    for (const count of [z.string(), z.number().refine((n) => n > 5)]) {
      const turn = await session.prompt("x", { output: z.object({ count }) });
      expect([turn.status, turn.error.code, turn.output]).toEqual(["failed", "invalid_output", undefined]);
    }
  });

  it("fails the turn, and not the server, when its schema would run for ever", async () => {
    const rig = await startRig({ agent: { adapter: fakeAgent((turn) => turn.answer(`${"a".repeat(60)}!`)) } });
    const session = await rig.create();
    const turn = await session.prompt("x", { output: { type: "string", pattern: "^(a+)+$" } });
    expect(turn.error).toMatchObject({ code: "invalid_output", message: expect.stringContaining("too long") });
    await expect(session.prompt("x", { output: { description: "x".repeat(70_000) } })).rejects.toThrow("64 kB");
  });
});

it("an unsent prompt is sent again under its id, once, or withdrawn with no agent", async () => {
  const rig = await startRig();
  const { session } = await rig.hold();
  const byKey = () =>
    rig.call("POST", `/sessions/${session.id}/prompts`, {
      body: { prompt: "keyed" },
      headers: { "Idempotency-Key": "k" },
    });
  const queued = Promise.allSettled(["a", "b"].map((id) => session.prompt(id, { id })));
  await until(() => session.state.queue.length === 2);
  const { promptId } = (await byKey()).body;
  await session.close();
  await queued;
  await session.withdraw("b");
  await expect(session.withdraw("b")).rejects.toMatchObject({ code: "not_found" });
  await expect(session.prompt("a", { id: "a" })).rejects.toMatchObject({ code: "session_closed" });
  await session.resume();
  await session.sleep();
  await byKey();
  expect(texts(await session.prompt("edited", { id: "a" }))).toEqual(["edited", "echo: edited"]);
  await expect(session.prompt("edited", { id: "a" })).rejects.toMatchObject({ code: "conflict" });
  expect([rig.prompts(), session.state.unsent.map(({ id }) => id)]).toEqual([["hold", "edited"], [promptId]]);
  expect(session.snapshot().unsent).toEqual((await rig.store.snapshot(session.id)).unsent);
});

it("an interrupt that names a turn leaves the next one running", async () => {
  const rig = await startRig();
  const { session } = await rig.hold();
  const turnId = session.state.thread().turns[0].id;
  session.prompt("hold on").catch(() => {});
  await session.interrupt({ turnId });
  await until(() => session.state.thread().turns[1]);
  await rig.call("POST", `/sessions/${session.id}/interrupt`, { body: { turnId } });
  expect(rig.agents[0].commands.filter(({ type }) => type === "interrupt")).toHaveLength(1);
});

it("a first prompt is sent although the caller left, and a refused one leaves no session", async () => {
  const { adapter, prompts } = puppet();
  const leave = new AbortController();
  const connect = (context) => {
    leave.abort();
    return adapter.connect(context);
  };
  const rig = await startRig({ agent: { adapter: { ...adapter, connect } } });
  const init = {
    body: { agent: "puppet", prompt: "first" },
    headers: { "Idempotency-Key": "k" },
    signal: leave.signal,
  };
  await expect(rig.call("POST", "/sessions", init)).rejects.toThrow();
  await until(() => prompts().length === 1);
  const again = await rig.client.start({ agent: "puppet", prompt: "first", key: "k" });
  await expect(rig.client.start({ agent: "puppet", prompt: " " })).rejects.toThrow("empty");
  expect([(await rig.client.list()).sessions.map(({ id }) => id), prompts()]).toEqual([[again.id], ["first"]]);
});

it("a session is handed over, and stays with its agent if the next can't start", async () => {
  const agents = {
    puppet: { adapter: puppet().adapter },
    next: { adapter: fakeAgent((turn) => turn.say(turn.context)), options: { policy: () => "allow" } },
    out: { adapter: fakeAgent(undefined, { loggedIn: false }) },
  };
  const rig = await startRig({ agents });
  const { session } = await rig.hold();
  await expect(session.handOver({ agent: "next" })).rejects.toMatchObject({ code: "conflict" });
  await session.interrupt();
  await expect(session.handOver({ agent: "out" })).rejects.toMatchObject({ code: "auth_required" });
  await expect(rig.client.fork(session.id, { agent: "out" })).rejects.toMatchObject({ code: "auth_required" });
  expect((await rig.client.list()).sessions).toHaveLength(1);
  await session.prompt("the attic");
  await session.handOver({ agent: "next" });
  expect([session.state.info.agent, (await session.prompt("go on")).text]).toEqual([
    "next",
    expect.stringContaining("the attic"),
  ]);
  expect(await rig.client.probe("out")).toMatchObject({ installed: true, auth: { loggedIn: false } });
});

it("probes that overlap start one agent", async () => {
  const rig = await startRig();
  await Promise.all([1, 2, 3].map(() => rig.client.probe("puppet")));
  expect(rig.agents.map(({ closed }) => closed)).toEqual([true]);
});

it("a client can't shed the settings of an agent whose modes the operator limits", async () => {
  const rig = await startRig({ agent: { modes: ["plan"] } });
  await expect(rig.client.start({ agent: "puppet", settings: "none" })).rejects.toMatchObject({ code: "forbidden" });
});

it("a turn's changes are shown and undone, while the agent runs and after", async () => {
  const dir = await scratch();
  const placed = {
    trackChanges: (session) => workspace.trackChanges(session, { dir }),
    openChanges: (store, id, place) => workspace.openChanges(store, id, { ...place, dir }),
    freeCheckpointsOnDelete: (store, place) => workspace.freeCheckpointsOnDelete(store, { ...place, dir }),
  };
  const rig = await startRig({ workspace: placed });
  const file = join(rig.project, "a.txt");
  await writeFile(file, "old\n");
  const { session, turn } = await rig.hold();
  await writeFile(file, "new\n");
  rig.say(done);
  const { id } = await turn;
  expect(await session.diff(id)).toMatchObject([
    { path: file, operation: "update", diff: expect.stringContaining("+new") },
  ]);
  const undo = await session.undo(id);
  expect([await readFile(file, "utf8"), session.state.turn(id).changes.undone]).toEqual(["old\n", true]);
  await session.close();
  await session.undo(undo.id);
  expect([await readFile(file, "utf8"), (await session.diff(id)).length, rig.errors]).toEqual(["new\n", 1, []]);
});

it("an imported session is resumed and forked by the agent with its adapter, in a mode that is allowed", async () => {
  const { adapter, agents } = puppet();
  const rig = await startRig({ agents: { helper: { adapter, modes: ["plan"] } } });
  const choices = ["plan", "anything"].map((value) => ({ value, label: value }));
  const importer = {
    contract: 1,
    name: "puppet",
    capabilities: adapter.capabilities,
    identify: () => ({ id: "old", cwd: rig.project }),
    async read({ report }) {
      report({
        type: "info",
        resumeToken: "old",
        configOptions: [{ id: "mode", label: "Mode", value: "anything", choices }],
      });
      for (const fact of [{ type: "prompt.sent", id: "p", text: "hi" }, { type: "prompt.taken", id: "p" }, done])
        report(fact);
    },
  };
  await writeFile(join(rig.root, "old.jsonl"), "{}\n");
  await importTranscript(rig.store, [importer], join(rig.root, "old.jsonl"));
  const [{ id }] = (await rig.client.list()).sessions;
  await rig.client.fork(id);
  await rig.client.resume(id);
  expect(agents.map(({ options }) => options)).toEqual([
    { resume: "old", mode: "plan", fork: true },
    { resume: "old", mode: "plan" },
  ]);
});

it("a session that the app opened is served, and a Unix socket can be listened on", async () => {
  const rig = await startRig({ agents: {} });
  const local = await openSession(rig.adapter, { store: rig.store });
  await rig.server.serve(local);
  expect(texts(await (await rig.client.open(local.id)).prompt("hi"))).toEqual(["hi", "echo: hi"]);
  const path = join(rig.root, "socket");
  onTestFinished((await listen(rig.server, { path })).close);
  await expect(listen(rig.server, { path })).rejects.toMatchObject({ code: "conflict" });
  await rig.close();
  expect(local.state.status).toBe("closed");
});

it("a wide body under the size limit is refused before it is parsed or checked", async () => {
  const rig = await startRig();
  const { session } = await rig.hold();
  rig.say(approval("a"));
  const answer = `/requests/${(await until(() => session.state.requests[0])).id}/answer`;
  const many = (count, each) => Array.from({ length: count }, (_, index) => each(index)).join();
  const post = async (route, body) => (await rig.call("POST", `/sessions/${session.id}${route}`, { body })).status;
  for (const [route, body] of [
    ["/prompts", `{"prompt":[${"{},".repeat(1_350_000)}{}]}`],
    ["/prompts", `{"prompt":[${many(1025, () => "{}")}]}`],
    ["/prompts", `{${many(2000, (index) => `"${index}":0`)}}`],
    [answer, `{"answers":{${many(100, (index) => `"${index}":[${many(1000, () => 0)}]`)}}}`],
    [answer, `{"updatedInput":${"[".repeat(1_000_000)}`],
  ]) {
    expect(await post(route, body)).toBe(413);
  }
  expect(await post("/prompts", JSON.stringify({ prompt: '\\",[{'.repeat(100_000) }))).toBe(202);
  expect(await post(answer, `{"optionId":"yes","updatedInput":[${many(5000, () => 0)}]}`)).toBe(200);
});

it("a wide recording is refused before it is replayed", async () => {
  const { client } = await startRig();
  const wide = Array(300_000).fill({});
  for (const text of [
    JSON.stringify({ recording: 1, argv: wide }),
    recordingOf({ wide }),
    recordingOf() + "x\n".repeat(300_000),
  ]) {
    await expect(client.addRecording(text)).rejects.toMatchObject({ code: "too_large" });
  }
});
