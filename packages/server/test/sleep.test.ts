import { TurnwiseError } from "@turnwise/core";
import { openSession } from "@turnwise/core/node";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { describe, expect, it, onTestFinished } from "vitest";
import { approval, done, puppet } from "./puppet.ts";
import { scratch, startRig, texts, until } from "./rig.ts";

const isAsleep = ({ state }) => state.status === "closed" && state.info.asleep;

describe("an idle agent", () => {
  it("sleeps, and the next prompts wake it once, with its settings", async () => {
    const opened = [];
    const agent = { options: { model: "small", instructions: "Be brief.", budget: { tokens: 100, ms: 900_000 } } };
    const rig = await startRig({ limits: { idleMs: 300 }, agent, onSession: ({ id }) => opened.push(id) });
    const budget = { tokens: 500, toolCalls: 3 };
    const session = await rig.client.create({
      agent: "puppet",
      mode: "plan",
      instructions: "In French.",
      budget,
      prompt: "hold",
    });
    const heard = [];
    const iterating = (async () => {
      for await (const { type } of session) heard.push(type);
    })();
    await session.setOption("model", "large");
    await session.interrupt();
    await until(() => isAsleep(session) && rig.agents[0].closed);
    await session.interrupt();
    await session.rename("Asleep");
    expect(await rig.client.get(session.id)).toMatchObject({ asleep: true, title: "Asleep" });

    const other = await rig.client.open(session.id);
    const [turn] = await Promise.all([session.prompt("two"), other.prompt("three")]);
    expect(texts(turn)).toEqual(["two", "echo: two"]);
    expect(rig.agents[1].options).toMatchObject({
      model: "large",
      mode: "plan",
      instructions: "Be brief.\n\nIn French.",
    });
    expect(session.state.info.budget).toEqual({ tokens: 100, ms: 900_000, toolCalls: 3 });
    expect(opened).toEqual([session.id, session.id]);

    await until(() => isAsleep(session));
    await session.close();
    await iterating;
    expect(heard.filter((type) => type === "turn.ended")).toHaveLength(3);
    await expect(session.prompt("closed")).rejects.toMatchObject({ code: "session_closed" });
    expect(rig.errors).toEqual([]);
  });

  it("stays awake with a waiting request, background work, or no way to resume", async () => {
    const rig = await startRig({ limits: { idleMs: 50 } });
    const sessions = [];
    for (const fact of [
      { ...approval("a"), nonBlocking: true },
      { type: "item", id: "child", kind: "subagent", description: "Look", background: true },
      { type: "item", id: "server", kind: "command", command: "serve", background: true, untracked: true },
      { type: "info", capabilities: [] },
      { type: "info" },
    ]) {
      const { session, turn } = await rig.hold();
      rig.say(fact, done);
      await turn;
      sessions.push(session);
    }
    await until(() => isAsleep(sessions.at(-1)));
    expect(sessions.map(({ state }) => state.status)).toEqual(["open", "open", "open", "open", "closed"]);
    await sessions[1].stop("child");
    await until(() => isAsleep(sessions[1]));
    expect(rig.errors).toEqual([]);
  });

  it("sleeps through a restart, and wakes on whichever server is asked", async () => {
    const root = await scratch();
    const first = await startRig({ root, limits: { idleMs: 600_000 } });
    const session = await first.create();
    await session.prompt("one");
    await first.close();
    const second = await startRig({ root });
    expect(texts(await (await second.client.open(session.id)).prompt("two"))).toEqual(["two", "echo: two"]);
    expect(second.agents[0].options.resume).toBe(session.state.info.resumeToken);
  });
});

it("a hook that throws refuses the session, and leaves no agent", async () => {
  const onSession = () => Promise.reject(new TurnwiseError("forbidden", "No credit."));
  const rig = await startRig({ onSession, limits: { openSessions: 1 } });
  for (const _ of [1, 2])
    await expect(rig.client.start({ agent: "puppet", prompt: "x" })).rejects.toThrow("No credit.");
  expect([rig.agents.map(({ closed }) => closed), rig.prompts()]).toEqual([[true, true], []]);
  expect((await rig.client.list()).sessions).toEqual([]);
});

it("a keeper's sessions outlive the server, and the next one counts, hooks and drives them", async () => {
  const root = await scratch();
  const store = await openSqliteStore({ path: `${root}/sessions.db`, owner: "a keeper" });
  const fake = puppet();
  const kept = new Map();
  onTestFinished(() => Promise.all([...kept.values()].map((each) => each.close())).then(() => store.close()));
  const running = () => [...kept.values()].filter(({ state }) => state.status === "open");
  const keeper = {
    async open(_agent, options) {
      const session = Object.assign(await openSession(fake.adapter, { ...options, store }), { detach() {} });
      kept.set(session.id, session);
      return session;
    },
    attach: async (id) => kept.get(id),
    list: async () => running(),
  };
  const first = await startRig({ root, keeper, agents: { puppet: {} } });
  const { session, turn } = await first.hold();
  fake.say(approval("a"));
  const request = await until(() => session.state.requests[0]);
  await first.close();

  const hooked = [];
  const options = {
    root,
    keeper,
    port: first.port,
    limits: { openSessions: 1, idleMs: 50 },
    onSession: ({ id }) => hooked.push(id),
  };
  const second = await startRig(options);
  await expect(second.create()).rejects.toMatchObject({ code: "limit_exceeded" });
  await session.answer(request.id, { optionId: "yes" });
  fake.say(done);
  expect((await turn).status).toBe("completed");
  await until(() => isAsleep(session));
  expect(texts(await session.prompt("awake"))).toEqual(["awake", "echo: awake"]);
  expect([hooked, second.agents, second.errors]).toEqual([[session.id, session.id], [], []]);
});
