import { TurnwiseError } from "@turnwise/core";
import { describe, expect, it } from "vitest";
import { approval, delta, done, message, recordingOf } from "./puppet.ts";
import { startRig, texts, until } from "./rig.ts";

describe("a remote session", () => {
  it("resolves a prompt with its turn, and holds what the store holds", async () => {
    const rig = await startRig();
    const session = await rig.create();
    const text = "héllo \u2028 \r\n\ndata: 😀";
    const turn = await session.prompt(text, { id: "__proto__/a b%?#" });
    expect(turn).toMatchObject({
      status: "completed",
      items: [{ id: "__proto__/a b%?#", text }, { text: `echo: ${text}` }],
    });
    await session.idle();
    expect(session.snapshot()).toEqual(await rig.store.snapshot(session.id));
    expect((await rig.call("GET", `/sessions/${session.id}/snapshot`)).body).toEqual(session.snapshot());
    const { body } = await rig.call("GET", `/sessions/${session.id}/items/${encodeURIComponent("__proto__/a b%?#")}`);
    expect(body.item.text).toBe(text);
  });

  it("keeps prompts in the order of the calls, however the requests travel", async () => {
    const rig = await startRig();
    const delays = [40, 20, 0];
    const slowFirst = async (url, init) => {
      if (url.endsWith("/prompts")) await new Promise((resolve) => setTimeout(resolve, delays.shift()));
      return fetch(url, init);
    };
    const session = await rig.connect({ fetch: slowFirst }).create({ agent: "puppet" });
    const turns = ["a", "b", "c"].map((text) => session.prompt(text));
    await session.idle();
    expect(rig.prompts()).toEqual(["a", "b", "c"]);
    expect((await Promise.all(turns)).map((turn) => turn.items[0].text)).toEqual(["a", "b", "c"]);
  });

  it("carries images", async () => {
    const session = await (await startRig()).create();
    const image = { type: "image", mediaType: "image/png", data: "AAAA" };
    expect((await session.prompt([{ type: "text", text: "see" }, image])).items[0].attachments).toEqual([image]);
  });

  it("steers, withdraws and interrupts", async () => {
    const rig = await startRig();
    const { session, turn } = await rig.hold();
    const steered = session.steer("faster");
    const queued = session.prompt("later", { id: "later" }).catch((error) => error);
    await session.withdraw("later");
    expect(session.state.queue.map(({ id }) => id)).not.toContain("later");
    expect(await queued).toMatchObject({ code: "aborted" });
    await until(() => session.state.queue.length === 0);
    await session.interrupt();
    expect(session.state.thread().turns[0].status).toBe("interrupted");
    expect(texts(await turn)).toEqual(["hold", "faster"]);
    expect((await steered).id).toBe((await turn).id);
  });

  it("withdraws on a signal while the prompt is queued, and interrupts its own turn after that", async () => {
    const rig = await startRig();
    const session = await rig.create();
    const [first, second] = [new AbortController(), new AbortController()];
    const running = session.prompt("hold", { signal: first.signal });
    const queued = session.prompt("never", { signal: second.signal });
    second.abort();
    await expect(queued).rejects.toMatchObject({ code: "aborted" });
    await until(() => session.state.thread().turns[0]?.status === "running");
    first.abort();
    expect((await running).status).toBe("interrupted");
    await expect(session.prompt("no", { signal: first.signal })).rejects.toMatchObject({ code: "aborted" });
    expect(rig.prompts()).toEqual(["hold"]);
  });

  it("answers once", async () => {
    const rig = await startRig();
    const { session } = await rig.hold();
    rig.say(approval("a"));
    const { id } = await until(() => session.state.requests[0]);
    await expect(session.answer(id, { optionId: "maybe" })).rejects.toMatchObject({ code: "invalid_argument" });
    await session.answer(id, { optionId: "no", message: "Keep it." });
    expect(session.state.requests).toEqual([]);
    expect(rig.agents[0].commands.at(-1)).toMatchObject({ option: { id: "no" }, message: "Keep it." });
    await expect(session.answer(id, { optionId: "yes" })).rejects.toMatchObject({ code: "not_found" });
  });

  it("is not idle while a subagent outlives the turn, and stops that one", async () => {
    const rig = await startRig();
    const { session, turn } = await rig.hold();
    rig.say({ type: "item", id: "child", kind: "subagent", description: "Look", background: true }, done);
    await turn;
    let idle = false;
    const waiting = session.idle().then(() => {
      idle = true;
    });
    await session.listAgentSessions();
    expect(idle).toBe(false);
    await session.stop("child");
    expect(session.state.item("child").status).toBe("interrupted");
    await waiting;
  });

  it("sets an option, compacts, rewinds and lists the agent's own sessions", async () => {
    const session = await (await startRig()).create();
    await session.setOption("model", "large");
    expect(session.state.info.configOptions[0].value).toBe("large");
    await session.prompt("one");
    const second = await session.prompt("two");
    await session.compact("briefly");
    expect(session.state.turn(second.id).items.at(-1)).toMatchObject({ kind: "compaction", summary: "briefly" });
    await session.rewind(second.id);
    expect(session.state.thread().turns.map(texts)).toEqual([["one", "echo: one"]]);
    expect(await session.listAgentSessions()).toEqual([{ resumeToken: "kept", title: "An old one" }]);
  });

  it("rejects as a local session does", async () => {
    const session = await (await startRig({ agent: { capabilities: [] } })).create();
    await expect(session.steer("x")).rejects.toBeInstanceOf(TurnwiseError);
    await expect(session.compact()).rejects.toMatchObject({ code: "unsupported" });
    await expect(session.prompt(" ")).rejects.toMatchObject({ code: "invalid_argument" });
    await expect(session.prompt("refuse")).rejects.toMatchObject({ code: "rate_limited", message: "Not now." });
    await session.prompt("once", { id: "p" });
    await expect(session.prompt("once", { id: "p" })).rejects.toMatchObject({ code: "conflict" });
    await expect(session.withdraw("..")).rejects.toMatchObject({ code: "invalid_argument" });
    await session.close();
    await session.close();
    await expect(session.prompt("late")).rejects.toMatchObject({ code: "session_closed" });
  });

  it("iterates up to the close, which `await using` does", async () => {
    const rig = await startRig();
    const session = await rig.create();
    const heard = [];
    session.subscribe((event) => heard.push(event));
    const events = session[Symbol.asyncIterator]();
    await session.prompt("hi");
    await session[Symbol.asyncDispose]();
    const iterated = [];
    for await (const event of { [Symbol.asyncIterator]: () => events }) iterated.push(event);
    expect(iterated).toEqual(heard);
    expect(iterated.at(-1).type).toBe("session.closed");
    expect([rig.agents[0].closed, session.connection.status]).toEqual([true, "detached"]);
  });

  it("detaches and leaves the agent running", async () => {
    const rig = await startRig();
    const { session, turn } = await rig.hold();
    const next = session[Symbol.asyncIterator]().next();
    session.detach();
    await expect(turn).rejects.toMatchObject({ code: "aborted" });
    expect((await next).done).toBe(true);
    const again = await rig.client.open(session.id);
    rig.say(delta("m", "still here"), done);
    await again.idle();
    expect([again.state.item("m").text, session.state.item("m")]).toEqual(["still here", undefined]);
  });

  it("reports an agent that dies, and frees its place", async () => {
    const rig = await startRig({ limits: { openSessions: 1 } });
    const { session, turn } = await rig.hold();
    rig.agents[0].exit(3);
    expect((await turn).status).toBe("interrupted");
    await expect(session.interrupt()).rejects.toMatchObject({
      code: "session_closed",
      message: expect.stringContaining("code 3"),
    });
    expect((await rig.create()).state.status).toBe("open");
  });
});

describe("the client", () => {
  it("tells what the operator offers, and none of an agent's options", async () => {
    const agent = { label: "Puppet", capabilities: ["mode"], modes: ["plan"], options: { env: { KEY: "secret" } } };
    const rig = await startRig({ agent });
    expect(await rig.client.config()).toEqual({
      agents: [{ name: "puppet", label: "Puppet", capabilities: ["mode"], modes: ["plan"] }],
      directories: [rig.project],
      recordings: true,
      limits: { bodyBytes: 16 * 1024 * 1024, openSessions: 64 },
    });
  });

  it("lists, pages and searches", async () => {
    const rig = await startRig({ owner: "here" });
    const [a, b] = [await rig.create(), await rig.create()];
    await a.prompt("apples & pears");
    await b.prompt("bananas");
    await b.close();
    const first = await rig.client.list({ limit: 1 });
    const second = await rig.client.list({ limit: 1, cursor: first.next });
    expect([...first.sessions, ...second.sessions]).toMatchObject([
      { id: b.id, status: "closed", preview: "bananas", readOnly: false },
      { id: a.id, status: "open", owner: "here" },
    ]);
    expect((await rig.client.list({ search: "& PEARS" })).sessions.map(({ id }) => id)).toEqual([a.id]);
  });

  it("resumes into the same state, once however many ask", async () => {
    const rig = await startRig();
    const session = await rig.create();
    const watcher = await rig.client.open(session.id);
    await session.prompt("before");
    await session.close();
    await Promise.all([session.resume({ model: "large" }), rig.client.resume(session.id, { model: "large" })]);
    expect(rig.agents.map(({ options }) => options)).toEqual([
      {},
      { resume: session.state.info.resumeToken, model: "large" },
    ]);
    await session.prompt("after");
    await until(() => watcher.state.seq >= session.state.seq);
    expect(watcher.state.thread().turns.map((turn) => turn.items[0].text)).toEqual(["before", "after"]);
  });

  it("resumes under the operator's name for the agent, with its options", async () => {
    const { adapter, agents } = await startRig();
    const named = (KIND) => ({ adapter, options: { env: { KIND }, replaceEnv: true, instructions: "Be brief." } });
    const rig = await startRig({ agents: { real: named("real"), demo: named("demo") } });
    const session = await rig.client.create({ agent: "demo", instructions: "In French." });
    await session.close();
    await session.resume();
    expect(agents.map(({ env, options }) => [env, options.instructions])).toEqual([
      [{ KIND: "demo" }, "Be brief.\n\nIn French."],
      [{ KIND: "demo" }, "Be brief.\n\nIn French."],
    ]);
  });

  it("forks and deletes", async () => {
    const rig = await startRig();
    const original = await rig.create();
    await original.prompt("shared");
    const copy = await rig.client.open((await rig.client.fork(original.id)).id);
    await copy.prompt("only here");
    expect([original, copy].map(({ state }) => state.thread().turns.length)).toEqual([1, 2]);
    expect(rig.agents[1].options.fork).toBe(true);

    await rig.client.delete(original.id);
    expect(rig.agents.map(({ closed }) => closed)).toEqual([true, false]);
    await until(() => original.connection.status === "detached");
    expect(original.connection.error.code).toBe("not_found");
    await expect(rig.client.open(original.id)).rejects.toMatchObject({ code: "not_found" });
    expect(rig.errors).toEqual([]);
  });
});

describe("a recording", () => {
  it("opens read-only, with what it left running", async () => {
    const rig = await startRig();
    const text = recordingOf(message("m", "Found a trunk"), delta("n", "and"));
    const { id } = await rig.client.addRecording(text, { title: "Attic" });
    const session = await rig.client.open(id);
    expect([session.readOnly, session.hasEarlier, session.state.item("n").status]).toEqual([true, false, "running"]);
    await session.idle();
    for (const command of [() => session.prompt("x"), () => session.resume(), () => rig.client.fork(id)]) {
      await expect(command()).rejects.toMatchObject({ code: "read_only" });
    }
    expect((await rig.client.list({ search: "TRUNK" })).sessions).toMatchObject([
      { id, title: "Attic", preview: "Tidy the attic" },
    ]);
    expect((await rig.client.list({ search: "cellar" })).sessions).toEqual([]);
    await rig.client.delete(id);
    expect((await rig.client.list()).sessions).toEqual([]);
    expect(rig.agents).toEqual([]);
  });

  it("reads the same with a BOM and CRLF", async () => {
    const rig = await startRig();
    const text = recordingOf(message("m"), done);
    const snapshotOf = async (each) => (await rig.client.open((await rig.client.addRecording(each)).id)).snapshot();
    expect(await snapshotOf(`\ufeff${text.replaceAll("\n", "\r\n")}`)).toEqual(await snapshotOf(text));
  });

  it("may pass the body limit only when the operator adds it", async () => {
    const rig = await startRig({ limits: { bodyBytes: 1000, recordings: 1 } });
    const large = recordingOf(message("m", "x".repeat(2000)));
    await expect(rig.client.addRecording(large)).rejects.toMatchObject({ code: "too_large" });
    const { id } = await rig.server.addRecording(large);
    expect((await rig.server.addRecording(large)).id).toBe(id);
    await expect(rig.client.addRecording(recordingOf())).rejects.toMatchObject({ code: "limit_exceeded" });
  });

  it("is refused when it is none, or nothing reads it", async () => {
    const { client } = await startRig();
    await expect(client.addRecording("hello")).rejects.toMatchObject({ code: "invalid_recording" });
    await expect(client.addRecording(recordingOf().replace("puppet", "other"))).rejects.toThrow(/protocol "other"/);
    const without = await startRig({ adapterForRecording: undefined });
    await expect(without.client.addRecording(recordingOf())).rejects.toMatchObject({ code: "unsupported" });
  });
});
