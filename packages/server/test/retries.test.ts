import { describe, expect, it } from "vitest";
import { approval, puppet } from "./puppet.ts";
import { scratch, startRig, texts, until } from "./rig.ts";

const keyed = (key, body) => ({ body, headers: { "Idempotency-Key": key } });

describe("a retry", () => {
  it("of a prompt runs once, at the same time, later and after a restart", async () => {
    const root = await scratch();
    const first = await startRig({ root });
    const session = await first.create();
    const send = (rig, prompt = "deploy") =>
      rig.call("POST", `/sessions/${session.id}/prompts`, keyed("k", { prompt }));
    const answers = await Promise.all([send(first), send(first), send(first)]);
    await until(() => session.state.thread().turns[0]?.status === "completed");
    answers.push(await send(first));
    expect((await send(first, "destroy")).status).toBe(409);
    await first.close();

    const whileClosed = await startRig({ root });
    answers.push(await send(whileClosed));
    const resumed = await startRig({ root });
    await resumed.client.resume(session.id);
    expect((await send(resumed, "destroy")).body.error.code).toBe("conflict");
    answers.push(await send(resumed));
    await (await resumed.client.open(session.id)).prompt("next");

    expect(new Set(answers.map(({ status, body }) => `${status} ${body.promptId}`))).toEqual(
      new Set([`202 ${session.state.thread().turns[0].items[0].id}`]),
    );
    expect([...first.prompts(), ...resumed.prompts()]).toEqual(["deploy", "next"]);
  });

  it("is known by the prompt's id alone, even once that was withdrawn", async () => {
    const rig = await startRig();
    const { session } = await rig.hold();
    const send = (prompt) => rig.call("POST", `/sessions/${session.id}/prompts`, { body: { prompt, id: "p" } });
    await Promise.all([send("a"), send([{ type: "text", text: "a" }])]);
    expect((await send("b")).status).toBe(409);
    await session.withdraw("p");
    expect((await send("a")).status).toBe(202);
    await session.interrupt();
    await session.idle();
    expect(rig.prompts()).toEqual(["hold"]);
  });

  it("of a create or a fork starts one agent, after a restart too", async () => {
    const root = await scratch();
    const ids = [];
    const agents = [];
    for (let life = 0; life < 2; life++) {
      const rig = await startRig({ root });
      const twice = async (route, body) =>
        (await Promise.all([1, 2].map(() => rig.call("POST", route, keyed("k", body))))).map(
          (answer) => answer.body.id,
        );
      const created = await twice("/sessions", { agent: "puppet" });
      ids.push([...created, ...(await twice(`/sessions/${created[0]}/fork`))]);
      agents.push(rig.agents.length);
      await rig.close();
    }
    expect([new Set(ids[0]).size, ids[1], agents]).toEqual([2, ids[0], [2, 0]]);
  });

  it("runs if the first attempt failed", async () => {
    const rig = await startRig();
    const session = await rig.create();
    const compact = async () => (await rig.call("POST", `/sessions/${session.id}/compact`, keyed("k"))).status;
    await session.close();
    expect(await compact()).toBe(409);
    await session.resume();
    expect(await compact()).toBe(200);
  });

  it("of a create or a fork whose agent died while starting starts it again", async () => {
    const { adapter, agents } = puppet();
    let healthy = false;
    const connect = async (context) => {
      if (healthy) return adapter.connect(context);
      const die = () => context.receive({ ch: "exit", code: 1, signal: null });
      return { write: () => setImmediate(die), close: async () => {} };
    };
    const rig = await startRig({ agent: { adapter: { ...adapter, connect } } });
    const twice = async (route, body) => {
      healthy = false;
      expect((await rig.call("POST", route, keyed("k", body))).status).toBe(502);
      healthy = true;
      const answer = await rig.call("POST", route, keyed("k", body));
      expect(answer).toMatchObject({ status: 201, body: { status: "open" } });
      return rig.client.open(answer.body.id);
    };
    const session = await twice("/sessions", { agent: "puppet" });
    await session.prompt("hi");
    await twice(`/sessions/${session.id}/fork`);
    expect(agents.map(({ options }) => options)).toEqual([{}, { resume: session.state.info.resumeToken, fork: true }]);
  });

  it("is made by the client when an answer is lost, and each command runs once", async () => {
    const rig = await startRig();
    const lost = new Set();
    const lossy = async (url, init) => {
      const response = await fetch(url, init);
      const key = init.headers["Idempotency-Key"];
      if (!key || lost.has(key)) return response;
      lost.add(key);
      throw new TypeError("fetch failed");
    };
    const session = await rig.connect({ fetch: lossy }).create({ agent: "puppet" });
    expect(texts(await session.prompt("hi"))).toEqual(["hi", "echo: hi"]);
    rig.say(approval("a"));
    await session.answer((await until(() => session.state.requests[0])).id, { optionId: "yes" });
    await session.compact();
    expect(lost.size).toBe(4);
    expect(rig.agents.map(({ commands }) => commands.map(({ type }) => type))).toEqual([
      ["start", "prompt", "answer", "compact"],
    ]);
  });
});

describe("two servers on one store", () => {
  async function startPair() {
    const root = await scratch();
    const owner = await startRig({ root, owner: "http://owner.test/" });
    const other = await startRig({ root });
    const contacted = new Set();
    const routed = (url, init) => {
      contacted.add(new URL(url).origin);
      return fetch(url.replace("http://owner.test", owner.url), init);
    };
    return { owner, other, contacted, routed, id: (await owner.create()).id };
  }

  it("name the owner in a 409", async () => {
    const { other, id } = await startPair();
    for (const [method, route, body] of [
      ["POST", "/prompts", { prompt: "x" }],
      ["POST", "/interrupt"],
      ["POST", "/resume"],
      ["POST", "/close"],
      ["DELETE", ""],
    ]) {
      const answer = await other.call(method, `/sessions/${id}${route}`, { body });
      expect(answer).toMatchObject({
        status: 409,
        body: { error: { code: "not_owner", owner: "http://owner.test/" } },
      });
    }
  });

  it("are both used by a client that lists the owner", async () => {
    const { owner, other, routed, id } = await startPair();
    const session = await other.connect({ fetch: routed, servers: ["http://owner.test"] }).open(id);
    expect(texts(await session.prompt("there"))).toEqual(["there", "echo: there"]);
    await session.close();
    await session.resume();
    await session.prompt("here");
    expect([owner.prompts(), other.prompts()]).toEqual([["there"], ["here"]]);

    // And back, on a stream that began while this server was the owner.
    const late = await other.client.open(id);
    await until(() => late.connection.status === "live");
    await session.close();
    await owner.client.resume(id);
    await session.prompt("there again");
    await until(() => late.state.thread().turns[2]?.status === "completed");
    expect([...owner.errors, ...other.errors]).toEqual([]);
  });

  it("never lead a client to a server that it doesn't list", async () => {
    const { other, routed, contacted, id } = await startPair();
    const session = await other.connect({ fetch: routed, servers: ["http://owner.test:81"] }).open(id);
    await expect(session.prompt("x")).rejects.toMatchObject({ code: "not_owner", owner: "http://owner.test/" });
    expect([...contacted]).toEqual([other.url]);
  });

  it("let one of them resume", async () => {
    const { owner, other, id } = await startPair();
    await owner.call("POST", `/sessions/${id}/close`);
    const answers = await Promise.all([owner, other].map((rig) => rig.call("POST", `/sessions/${id}/resume`)));
    expect(answers.map(({ body }) => body.error?.code ?? body.status).sort()).toEqual(["not_owner", "open"]);
  });
});
