import { LIMITS } from "@turnwise/core";
import { openSession } from "@turnwise/core/node";
import { describe, expect, test } from "vitest";
import { codex } from "../src/index.ts";
import { fakeCodex, refusal, SILENCE, until } from "./fake-agent.ts";
import { command, itemsOf, message, OPENED, prompt, ROOT, spawn, turnOf } from "./wire.ts";

const failure = (code, words) => ({ code, message: expect.stringContaining(words) });

describe("bad input", () => {
  test("a missing binary says how to install it", async () => {
    const opening = openSession(codex({ command: "turnwise-no-such-agent" }));
    await expect(opening).rejects.toMatchObject(failure("agent_not_found", "@openai/codex"));
  });

  test.each([
    ["a missing login", { "account/read": () => ({ requiresOpenaiAuth: true }) }, "auth_required", "codex login"],
    ["a refused handshake", { initialize: refusal("Too old") }, "agent_error", "Too old"],
    ["a refused thread", { "thread/start": refusal("Bad config") }, "agent_error", "Bad config"],
    ["a result of another shape", { "thread/start": () => ({ thread: 1 }) }, "protocol_error", "thread/start"],
  ])("%s is named, and the agent is ended", async (_, handlers, code, words) => {
    const agent = fakeCodex(handlers);
    await expect(agent.open()).rejects.toMatchObject(failure(code, words));
    expect(agent.closed).toBe(true);
  });

  test("a hung handshake times out", async () => {
    const agent = fakeCodex({ initialize: () => SILENCE });
    await expect(agent.open({ handshakeTimeoutMs: 20 })).rejects.toMatchObject({ code: "timeout" });
    expect(agent.closed).toBe(true);
  });

  test("a crash before the handshake gives the tail of stderr", async () => {
    const agent = fakeCodex({ initialize: () => SILENCE });
    const opening = agent.open();
    await agent.call("initialize");
    agent.stderr.write("config.toml: line 3\n");
    agent.exit(1);
    await expect(opening).rejects.toMatchObject(failure("agent_exited", "config.toml: line 3"));
  });

  test("a crash in mid-turn keeps what came, and settles every call", async () => {
    const agent = fakeCodex({ "thread/list": () => SILENCE });
    const { session, turn, ended } = await agent.midTurn();
    const waiting = Promise.allSettled([session.prompt("Next"), session.listAgentSessions()]);
    agent.send(turn.completed(spawn("s", ["child"])), turn.delta("agentMessage/delta", "m", "Half"));
    agent.exit(101);

    const items = [{ text: "Go" }, { status: "interrupted" }, { text: "Half", status: "interrupted" }];
    expect(await ended).toMatchObject({ status: "interrupted", items });
    expect((await waiting).map(({ status }) => status)).toEqual(["rejected", "rejected"]);
    expect(session.snapshot().error).toMatchObject(failure("agent_exited", "101"));
  });

  test("a line that is no JSON and one over the limit are skipped", async () => {
    const agent = fakeCodex();
    const { session, turn, ended } = await agent.midTurn();
    agent.stdout.write("Update available!\n");
    const piece = Buffer.alloc(2 ** 20, "x");
    for (let sent = 0; sent <= LIMITS.lineBytes; sent += piece.length) {
      await new Promise((resolve) => agent.stdout.write(piece, resolve));
    }
    agent.stdout.write("\n");
    agent.send(turn.completed(message("m", "Fine")), turn.end());

    expect((await ended).items[1].text).toBe("Fine");
    expect(session.snapshot().diagnostics.map(({ code }) => code)).toEqual(["invalid_json", "limit_exceeded"]);
  });

  test("CRLF, U+2028 and a read that ends inside a character change nothing", async () => {
    const agent = fakeCodex();
    const { turn, ended } = await agent.midTurn();
    const lines = [turn.completed(message("m", "a\u2028🙂")), turn.end()].map((each) => `${JSON.stringify(each)}\r\n`);
    for (const byte of Buffer.from(lines.join("\r\n"))) agent.stdout.write(Buffer.of(byte));

    expect((await ended).items[1].text).toBe("a\u2028🙂");
  });

  test.each([
    ["thread/resume", "no rollout found"],
    ["thread/turns/list", "unreadable"],
  ])("a resume never starts afresh when %s fails", async (method, words) => {
    const agent = fakeCodex({ [method]: refusal(words) });
    await expect(agent.open({ resume: ROOT })).rejects.toMatchObject(failure("resume_failed", words));
    expect(agent.calls("thread/start")).toEqual([]);
  });

  test.each(["account/read", "model/list"])("a session does without %s", async (method) => {
    const { state } = await fakeCodex({ [method]: refusal("Unknown method") }).open();
    expect(state.info).toMatchObject({ agentVersion: "0.177.3", resumeToken: ROOT });
  });

  test("a refused prompt rejects, and the next one runs", async () => {
    const results = [refusal("Too long"), () => ({ turn: { id: "t" } })];
    const agent = fakeCodex({ "turn/start": () => results.shift()() });
    const session = await agent.open();
    await expect(session.prompt("One")).rejects.toMatchObject(failure("agent_error", "Too long"));
    const ended = session.prompt("Two");
    await agent.call("turn/start", 1);
    agent.send(turnOf(ROOT, "t").start, turnOf(ROOT, "t").end());

    expect(await ended).toMatchObject({ status: "completed", items: [{ text: "Two" }] });
  });
});

describe("options", () => {
  test("each reaches Codex in its own terms", async () => {
    const agent = fakeCodex();
    const mcpServers = { a: { command: "a", args: ["b"] }, b: { url: "http://b.test", headers: { k: "v" } } };
    const own = { command: "my-codex", args: ["-c", "x=1"], sandbox: "read-only", effort: "low", config: { y: 2 } };
    await agent.open({ model: "m", mode: "never", instructions: "Be brief.", mcpServers }, own);

    expect(agent.launches).toMatchObject([{ command: "my-codex", args: ["app-server", "-c", "x=1"] }]);
    expect(agent.calls("thread/start")[0]).toEqual({
      cwd: process.cwd(),
      model: "m",
      approvalPolicy: "never",
      sandbox: "read-only",
      developerInstructions: "Be brief.",
      config: {
        y: 2,
        model_reasoning_effort: "low",
        "mcp_servers.a": { command: "a", args: ["b"] },
        "mcp_servers.b": { url: "http://b.test", http_headers: { k: "v" } },
      },
    });
  });

  test.each([
    [{ mode: "yolo" }, {}, "invalid_argument"],
    [{}, { sandbox: "none" }, "invalid_argument"],
    [{ mcpServers: { "a.b": { command: "x" } } }, {}, "invalid_argument"],
    [{ mcpServers: { a: { url: "http://a.test", transport: "sse" } } }, {}, "unsupported"],
  ])("%j %j is refused before Codex starts", async (options, own, code) => {
    const agent = fakeCodex();
    await expect(agent.open(options, own)).rejects.toMatchObject({ code });
    expect(agent.launches).toEqual([]);
  });

  test("a thread of an older version can't be rewound, and says so", async () => {
    const agent = fakeCodex({ "thread/resume": () => ({ ...OPENED, thread: { id: ROOT, historyMode: "legacy" } }) });
    const session = await agent.open({ resume: ROOT });
    await expect(session.rewind("any")).rejects.toMatchObject({ code: "unsupported" });
  });
});

describe("commands", () => {
  test("steer and interrupt name the parent's turn while a child runs", async () => {
    const agent = fakeCodex({ "turn/steer": () => ({ turnId: "t1" }) });
    const { session, state, turn } = await agent.midTurn();
    agent.send(turn.completed(spawn("s", ["child"])), turnOf("child", "c1").start);
    await until(() => itemsOf(state.thread())[0]);
    const steered = session.steer("Left");
    const steer = await agent.call("turn/steer");
    agent.send(turn.completed({ ...prompt("u", "Left"), clientId: steer.clientUserMessageId }));
    const interrupted = session.interrupt();

    expect(steer).toMatchObject({ threadId: ROOT, expectedTurnId: "t1" });
    expect(await agent.call("turn/interrupt")).toEqual({ threadId: ROOT, turnId: "t1" });
    agent.send(turn.end("interrupted"));
    await interrupted;
    expect((await steered).items).toMatchObject([{ text: "Go" }, { status: "running" }, { text: "Left" }]);
  });

  test("a steer that just misses its turn opens the next", async () => {
    const agent = fakeCodex({
      "turn/steer"() {
        agent.send(turnOf(ROOT, "t1").end());
        throw new Error("no active turn to steer");
      },
    });
    const { session } = await agent.midTurn();
    const steered = session.steer("Left");
    await agent.call("turn/start", 1);
    agent.send(turnOf(ROOT, "t2").start, turnOf(ROOT, "t2").end());

    expect(await steered).toMatchObject({ origin: "user", status: "completed", items: [{ text: "Left" }] });
  });

  test("an interrupt that comes before the turn has an id waits for it", async () => {
    const agent = fakeCodex();
    const session = await agent.open();
    const ended = session.prompt("Go");
    await agent.call("turn/start");
    const interrupted = session.interrupt();
    agent.send(turnOf(ROOT, "t1").start);

    expect(await agent.call("turn/interrupt")).toEqual({ threadId: ROOT, turnId: "t1" });
    agent.send(turnOf(ROOT, "t1").end());
    await interrupted;
    expect((await ended).status).toBe("interrupted");
  });

  test("the turn is over while a process runs on, and idle waits for it", async () => {
    const agent = fakeCodex();
    const { session, state, turn, ended } = await agent.midTurn();
    agent.send(turn.started(command("c")), turn.end());
    const [, { id }] = (await ended).items;
    expect([state.item(id).background, session.snapshot().idle]).toEqual([true, false]);

    agent.send(turn.completed(command("c", { status: "completed", exitCode: 0, aggregatedOutput: "late" })));
    await session.idle();
    expect(state.item(id)).toMatchObject({ status: "completed", output: "late" });
  });

  test("a compaction that fails rejects, and lets the waiting prompt go", async () => {
    const agent = fakeCodex();
    const { session, turn, ended } = await agent.midTurn();
    agent.send(turn.end());
    await ended;
    await expect(session.compact("Briefly")).rejects.toMatchObject({ code: "unsupported" });

    const compacted = session.compact();
    session.prompt("Next").catch(() => {});
    await agent.call("thread/compact/start");
    expect(agent.calls("turn/start")).toHaveLength(1);
    agent.send(turnOf(ROOT, "k").start, turnOf(ROOT, "k").end("failed", { message: "Too big" }));
    await expect(compacted).rejects.toMatchObject(failure("agent_error", "Too big"));
    expect((await agent.call("turn/start", 1)).input).toEqual([{ type: "text", text: "Next" }]);
  });

  test("sessions are listed from every page, and a result of another shape rejects", async () => {
    const pages = [
      { data: [{ id: "a", name: "Named", updatedAt: 2 }], nextCursor: "more" },
      { data: [{ id: "b", preview: "First line\nSecond" }], nextCursor: null },
      { data: 5 },
    ];
    const session = await fakeCodex({ "thread/list": () => pages.shift() }).open();

    expect(await session.listAgentSessions()).toEqual([
      { resumeToken: "a", title: "Named", updatedAt: 2000 },
      { resumeToken: "b", title: "First line" },
    ]);
    await expect(session.listAgentSessions()).rejects.toMatchObject({ code: "protocol_error" });
  });
});
