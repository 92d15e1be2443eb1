import { localHost, openSession } from "@turnwise/core/node";
import { describe, expect, test, vi } from "vitest";
import { ask, command, delta, endTurn, item, OPTIONS, subagent } from "../harness.ts";
import { failure, isPending, liveAdapter, puppet, temporaryFolder } from "./puppet.ts";

const neverConnects = liveAdapter(() => expect.unreachable(), { capabilities: ["resume", "fork"] });

describe("options", () => {
  test.each([
    [{ modle: "x" }, "invalid_argument", "modle"],
    [{ cwd: "/no/such/folder" }, "invalid_argument", "/no/such/folder"],
    [{ cwd: process.execPath }, "invalid_argument", "working directory"],
    [{ fork: true }, "invalid_argument", "`fork` needs"],
    [{ reopen: "a" }, "invalid_argument", "needs a `store`"],
    [{ record: "/no/such/folder/a.jsonl" }, "invalid_argument", "Can't record"],
    [{ model: "x" }, "unsupported", '"model"'],
    [{ mcpServers: { a: { command: "a" } } }, "unsupported", '"mcpServers"'],
    [{ signal: AbortSignal.abort() }, "aborted", ""],
  ])("%j is refused before the agent starts", async (options, code, message) => {
    await expect(openSession(neverConnects, options)).rejects.toMatchObject(failure(code, message));
  });

  test("one that the handshake rules out is refused too", async () => {
    const handshake = { type: "info", capabilities: ["mode"] };
    await expect(puppet({ model: "x" }, { handshake })).rejects.toMatchObject(failure("unsupported", '"model"'));
  });

  test("reach the adapter, with env merged over the host's unless it replaces it", async () => {
    const host = { ...localHost, env: { A: "host", B: "host" } };
    const cwd = temporaryFolder();
    const { agent, session } = await puppet({ host, cwd, env: { B: "the app's" }, model: "m", mcpServers: {} });
    expect(agent.context).toMatchObject({ cwd, host });
    expect([agent.context.env, agent.context.options]).toEqual([{ A: "host", B: "the app's" }, { model: "m" }]);
    expect(JSON.stringify(session.snapshot())).not.toContain("the app's");
    expect((await puppet({ host, env: { B: "app" }, replaceEnv: true })).agent.context.env).toEqual({ B: "app" });
  });
});

describe("requests", () => {
  test("wait in the state with no handler, and take one answer", async () => {
    const { session, say, commands, begin } = await puppet();
    void begin();
    say(command("c"), ask("0", { item: "c" }));
    const [{ id }] = session.state.requests;
    await expect(session.answer(id, { optionId: "maybe" })).rejects.toMatchObject(
      failure("invalid_argument", "allow, deny"),
    );
    await session.answer(id, { optionId: "deny", message: "No.", updatedInput: { a: 1 } });
    expect(commands.at(-1)).toMatchObject({ request: "0", option: OPTIONS[1], message: "No.", updatedInput: { a: 1 } });
    expect([session.state.requests, session.state.item("c").status]).toEqual([[], "declined"]);
    await expect(session.answer(id, { optionId: "allow" })).rejects.toMatchObject(failure("not_found"));
  });

  test("of one session can't be answered in another", async () => {
    const [one, other] = [await puppet(), await puppet()];
    for (const { say } of [one, other]) say(ask("0"));
    await expect(other.session.answer(one.session.state.requests[0].id, { optionId: "allow" })).rejects.toMatchObject(
      failure("not_found"),
    );
  });

  test.each([
    ["allow", "allow"],
    ["allowAlways", "allow"],
    ["denyAlways", "deny"],
    [{ optionId: "deny" }, "deny"],
  ])("onApproval's %j picks %s", async (decision, picked) => {
    const { say, commands } = await puppet({ onApproval: async () => decision });
    say(ask("r"));
    await expect.poll(() => commands[1]?.option.id).toBe(picked);
  });

  test("a handler that throws denies, and one that says nothing leaves the request", async () => {
    const onListenerError = vi.fn();
    const onApproval = ({ title }) => (title === "throws" ? expect.unreachable() : undefined);
    const { session, say, commands } = await puppet({ onApproval, onListenerError });
    say(ask("silent"), ask("throws"));
    await expect.poll(() => commands.slice(1)).toMatchObject([{ request: "throws", option: { id: "deny" } }]);
    expect([onListenerError.mock.calls.length, session.state.requests[0].title]).toEqual([1, "silent"]);
  });

  test("a question takes only answers that fit it", async () => {
    const { session, say, commands } = await puppet({ onApproval: () => "allow" });
    const questions = [
      { id: "q", text: "Which?", choices: [{ label: "a" }, { label: "b" }], multiple: false, freeText: false },
    ];
    say(ask("r", { kind: "question", questions, options: [{ id: "ok", kind: "answer", label: "OK" }] }));
    const answer = (answers) => session.answer(session.state.requests[0].id, { answers });
    for (const [answers, fault] of [
      [{}, "has no answer"],
      [{ q: ["a", "b"] }, "takes one"],
      [{ q: ["c"] }, "not a choice"],
      [{ z: ["a"] }, 'no question "z"'],
    ]) {
      await expect(answer(answers)).rejects.toMatchObject(failure("invalid_argument", fault));
    }
    await answer({ q: ["b"] });
    expect(commands[1]).toMatchObject({ option: { id: "ok" }, answers: { q: ["b"] } });
  });

  test("past the limit are denied, so that the agent doesn't wait", async () => {
    const { say, commands } = await puppet();
    say(Array.from({ length: 1025 }, (_, i) => ask(`r${i}`)));
    expect(commands.slice(1)).toMatchObject([{ request: "r1024", option: { id: "deny" } }]);
  });
});

describe("calls", () => {
  const handshake = { type: "info", configOptions: [{ id: "model", label: "Model" }] };

  test("wait for the agent's reply, and reject with its error", async () => {
    const { session, say, commands } = await puppet({}, { handshake });
    const [set, listed, compacted] = [
      session.setOption("model", "big"),
      session.listAgentSessions(),
      session.compact("short"),
    ];
    expect(commands.slice(1)).toMatchObject([
      { option: "model", value: "big" },
      { type: "listSessions" },
      { instructions: "short" },
    ]);
    say({ type: "reply", id: commands[2].id, value: [{ resumeToken: "a" }] });
    expect([await listed, await isPending(set)]).toEqual([[{ resumeToken: "a" }], true]);
    say(
      { type: "reply", id: commands[3].id },
      { type: "reply", id: commands[1].id, error: { code: "agent_error", message: "No such model" } },
    );
    await expect(set).rejects.toMatchObject(failure("agent_error", "No such model"));
    await compacted;
    await expect(session.setOption("colour", "red")).rejects.toMatchObject(failure("unsupported", "It has: model"));
  });

  test("stop takes a subagent or background work, and rewind an idle session", async () => {
    const { session, say, commands, begin } = await puppet();
    void begin();
    say(subagent("s"), item("tool", "t"));
    await expect(session.stop("t")).rejects.toMatchObject(failure("invalid_argument"));
    await expect(session.stop("x")).rejects.toMatchObject(failure("not_found"));
    await expect(session.rewind("turn-1")).rejects.toMatchObject(failure("conflict"));
    const stopped = session.stop("s");
    expect(commands.at(-1)).toMatchObject({ type: "stop", item: "s" });
    say({ type: "reply", id: commands.at(-1).id }, endTurn("interrupted"));
    await stopped;
    await expect(session.rewind("turn-9")).rejects.toMatchObject(failure("not_found"));
    session.rewind("turn-1").catch(() => {});
    await expect.poll(() => commands.at(-1)).toMatchObject({ type: "rewind", turns: [{ id: "turn-1" }] });
  });

  test("that the agent lacks are refused, never ignored", async () => {
    const { session, commands } = await puppet({}, { capabilities: [] });
    const calls = [
      session.steer("a"),
      session.interrupt(),
      session.setOption("a", "b"),
      session.stop("a"),
      session.compact(),
      session.rewind("a"),
      session.listAgentSessions(),
      session.prompt([{ type: "image", mediaType: "image/png", data: "" }]),
      session.answer("a", { updatedInput: {} }),
    ];
    for (const { reason } of await Promise.allSettled(calls))
      expect(reason).toMatchObject(failure("unsupported", "facts"));
    expect(commands).toHaveLength(1);
  });
});

describe("subscribers", () => {
  test("one that throws or rejects harms no one else", async () => {
    const onListenerError = vi.fn();
    const { session, say, begin } = await puppet({ onListenerError });
    const heard = [];
    session.subscribe(() => expect.unreachable());
    session.subscribe(() => Promise.reject(new Error("late")));
    session.subscribe((event) => heard.push(event));
    const turn = begin();
    say(endTurn());
    expect((await turn).status).toBe("completed");
    await expect.poll(() => onListenerError.mock.calls.length).toBe(heard.length * 2);
  });

  test("iterating gives the same events, to the close", async () => {
    const { session, say, begin, events } = await puppet();
    const iterated = (async () => {
      const seen = [];
      for await (const event of session) seen.push(event);
      return seen;
    })();
    void begin();
    say(delta("m", "Hi"));
    await session.close();
    expect(await iterated).toEqual(events.slice(1));
  });
});

describe("close", () => {
  test("settles every promise, ends the agent once, and refuses what comes after", async () => {
    const { session, say, agent, begin } = await puppet();
    const promises = Promise.allSettled([
      begin(),
      session.prompt("queued"),
      session.compact(),
      session.idle(),
      session.interrupt(),
    ]);
    say(subagent("s", { background: true }), ask("r"));
    await isPending(promises);
    await Promise.all([session.close(), session[Symbol.asyncDispose]()]);
    expect((await promises).map(({ value, reason }) => reason?.code ?? value?.status)).toEqual([
      "interrupted",
      "session_closed",
      "session_closed",
      undefined,
      undefined,
    ]);
    expect([agent.closed, session.state.item("s").status, session.state.error]).toEqual([1, "interrupted", undefined]);
    await expect(session.prompt("late")).rejects.toMatchObject(failure("session_closed"));
  });

  test("follows the session's signal", async () => {
    const controller = new AbortController();
    const { session, agent } = await puppet({ signal: controller.signal });
    controller.abort();
    await expect.poll(() => [session.state.status, agent.closed]).toEqual(["closed", 1]);
  });
});
