import { LIMITS } from "@turnwise/core";
import { openSession } from "@turnwise/core/node";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ask, command, endTurn, item, said } from "../harness.ts";
import { failure, isAlive, isPending, liveAdapter, until } from "../node/puppet.ts";
import { controlled, memoryStore, outcome } from "./controlled.ts";

const handshake = { type: "info", configOptions: [{ id: "model", label: "Model" }] };
const ERROR = { code: "agent_error", message: "No." };

function fakeTime() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
}

describe("commands that cross", () => {
  test("a prompt waits for the rewind before it", async () => {
    const { session, say, begin, sent, reply } = await controlled();
    const turn = begin("one");
    say(endTurn());
    const rewound = session.rewind((await turn).id);
    void outcome(session.prompt("two"));
    expect([await isPending(rewound), sent()]).toEqual([true, ["prompt one", "rewind"]]);
    say({ type: "rewind", count: 1 });
    reply("rewind");
    await rewound;
    expect(sent().at(-1)).toBe("prompt two");
  });

  test("a rewind after a prompt is refused", async () => {
    const { session, say, begin } = await controlled();
    void begin();
    say(endTurn());
    void outcome(session.prompt("two"));
    await expect(session.rewind("turn-1")).rejects.toMatchObject(failure("conflict"));
  });

  test("a compaction runs after the prompt before it, and before the one after", async () => {
    const { session, say, take, sent, reply } = await controlled();
    void session.prompt("one");
    const compacted = session.compact();
    void outcome(session.prompt("two"));
    take();
    expect(sent()).toEqual(["prompt one"]);
    say(endTurn());
    expect(sent()).toEqual(["prompt one", "compact"]);
    reply("compact");
    await compacted;
    expect(sent()).toEqual(["prompt one", "compact", "prompt two"]);
  });

  test("settings are changed one at a time, and a prompt waits for them", async () => {
    const { session, sent, reply } = await controlled({}, { handshake });
    const [first, second] = ["a", "b"].map((value) => session.setOption("model", value));
    void outcome(session.prompt("go"));
    expect(sent()).toEqual(["setOption"]);
    reply("setOption");
    await first;
    expect(sent()).toEqual(["setOption", "setOption"]);
    reply("setOption");
    await second;
    expect(sent().at(-1)).toBe("prompt go");
  });

  test("an interrupt behind a compaction keeps the prompt from being sent", async () => {
    const { session, sent, reply } = await controlled();
    const compacted = session.compact();
    const prompt = outcome(session.prompt("go"));
    await session.interrupt();
    reply("compact");
    await compacted;
    expect([(await prompt).code, sent(), session.state.unsent.length]).toEqual(["aborted", ["compact"], 1]);
  });

  test("an interrupt for a turn that has ended leaves the next alone", async () => {
    const { session, say, begin, sent } = await controlled();
    void begin("one");
    say(endTurn());
    void begin("two");
    await session.interrupt({ turnId: "turn-1" });
    expect(sent()).toEqual(["prompt one", "prompt two"]);
  });

  test("a stored prompt can be withdrawn and sent again under its id in one tick", async () => {
    const { session, say, take, sent } = await controlled({ store: await memoryStore() });
    const first = outcome(session.prompt("first", { id: "draft" }));
    void session.withdraw("draft");
    const second = session.prompt("second", { id: "draft" });
    expect(await first).toMatchObject(failure("aborted"));
    await expect.poll(sent).toEqual(["prompt second"]);
    take();
    say(endTurn());
    expect((await second).items).toMatchObject([{ id: "draft", text: "second" }]);
  });
});

describe("deadlines", () => {
  test("a call that gets no reply rejects, and the session goes on", async () => {
    const { session, sent } = await controlled({ commandTimeoutMs: 5 }, { handshake });
    await expect(session.setOption("model", "a")).rejects.toMatchObject(failure("timeout", "setOption"));
    void outcome(session.prompt("go"));
    expect(sent().at(-1)).toBe("prompt go");
  });

  test("a compaction that gets none closes the session, since its context is unknown", async () => {
    const { session } = await controlled({ commandTimeoutMs: 5 });
    const [compacted, prompt] = [outcome(session.compact()), outcome(session.prompt("go"))];
    expect([(await compacted).code, (await prompt).code]).toEqual(["timeout", "timeout"]);
    expect(session.snapshot()).toMatchObject({ status: "closed", unsent: [{ parts: [{ text: "go" }] }] });
  });

  test("a prompt that is written and not taken can be interrupted, and is stopped if it is taken later", async () => {
    const { session, asked, take, sent } = await controlled();
    fakeTime();
    const prompt = outcome(session.prompt("go", { id: "a" }));
    const interrupted = session.interrupt();
    await vi.advanceTimersByTimeAsync(2000);
    expect(asked).toMatchObject([{ type: "recall" }]);
    await vi.advanceTimersByTimeAsync(8000);
    await interrupted;
    expect([(await prompt).code, session.state.unsent.length]).toEqual(["timeout", 1]);
    take();
    expect([session.state.item("a").text, session.state.unsent, sent().at(-1)]).toEqual(["go", [], "interrupt"]);
  });

  test("a steer may be held for as long as its turn runs", async () => {
    const { session, begin } = await controlled();
    fakeTime();
    void begin();
    void outcome(session.steer("left"));
    await vi.advanceTimersByTimeAsync(3_600_000);
    expect(session.state.queue).toMatchObject([{ held: true }]);
    await expect(session.withdraw(session.state.queue[0].id)).rejects.toMatchObject(failure("conflict"));
  });
});

describe("unsent prompts", () => {
  test("stay with their reason until the app sends or drops them", async () => {
    const { session, say, last, sent, take } = await controlled();
    for (const id of ["a", "b"]) {
      const prompt = outcome(session.prompt(id, { id }));
      say({ type: "prompt.refused", id: last("prompt").id, error: ERROR });
      await prompt;
    }
    expect(session.snapshot().unsent).toEqual(
      ["a", "b"].map((id) => ({ id, parts: [{ type: "text", text: id }], error: ERROR })),
    );
    await session.idle();
    await session.withdraw("a");
    void session.prompt("b again", { id: "b" });
    take();
    expect([session.snapshot().unsent, sent().length]).toEqual([undefined, 3]);
  });

  test("are those queued at a close, and a reopened session doesn't send them", async () => {
    const store = await memoryStore();
    const first = await controlled({ store });
    const compacted = outcome(first.session.compact());
    void outcome(first.session.prompt("later", { id: "a" }));
    await first.session.close();
    await compacted;
    await using again = await openSession(first.adapter, { store, reopen: first.session.id });
    await again.idle();
    expect([first.commands.filter(({ parts }) => parts), again.state.unsent]).toMatchObject([
      [],
      [{ id: "a", error: { code: "session_closed" } }],
    ]);
    await again.withdraw("a");
    expect((await store.snapshot(again.id)).unsent).toBeUndefined();
  });
});

describe("hooks", () => {
  test("hold the prompt before its turn, and its result and the next prompt after", async () => {
    const { session, say, take, sent } = await controlled();
    const waiting = [];
    const hook = (about) => new Promise((resolve) => waiting.push({ ...about, resolve }));
    const extension = session.use({ beforeTurn: hook, afterTurn: hook });
    const turn = session.prompt("one", { id: "a" });
    void outcome(session.prompt("two"));
    await until(() => waiting.length === 1);
    expect([waiting[0].promptId, sent()]).toEqual(["a", []]);
    waiting[0].resolve();
    await until(() => sent().length === 1);
    take();
    say(endTurn());
    await until(() => waiting.length === 2);
    const changes = { files: 1, linesAdded: 2, linesRemoved: 0 };
    await extension.setChanges(waiting[1].turnId, changes);
    expect([await isPending(turn), waiting.length]).toEqual([true, 2]);
    extension.remove();
    waiting[1].resolve();
    expect([(await turn).changes, sent()]).toEqual([changes, ["prompt one", "prompt two"]]);
  });

  test("that hang before a turn leave the prompt unsent", async () => {
    const { session, sent } = await controlled({ commandTimeoutMs: 5 });
    session.use({ beforeTurn: () => new Promise(() => {}) });
    await expect(session.prompt("go")).rejects.toMatchObject(failure("timeout", "beforeTurn"));
    expect([sent(), session.state.unsent.length]).toEqual([[], 1]);
  });

  test("a task that has the session to itself holds later prompts, and is refused while the agent works", async () => {
    const { session, sent } = await controlled();
    const extension = session.use({});
    const during = extension.whileIdle(async () => sent());
    void outcome(session.prompt("go"));
    expect([await during, sent()]).toEqual([[], ["prompt go"]]);
    await expect(extension.whileIdle(async () => {})).rejects.toMatchObject(failure("conflict"));
  });
});

describe("closing", () => {
  test("lets the adapter stop its agent first, and shows what the agent takes meanwhile", async () => {
    const { session, say, begin, take, sent, agent } = await controlled({}, { closes: true });
    const turn = begin();
    const steer = session.steer("left");
    const closed = session.close();
    expect([await isPending(closed), sent().at(-1), agent.closed]).toEqual([true, "close", 0]);
    take();
    say(endTurn(), { type: "closed" });
    await closed;
    expect([(await turn).status, (await steer).items.length, agent.closed]).toEqual(["interrupted", 2, 1]);
  });

  test("doesn't wait for an adapter that never says so", async () => {
    const { session } = await controlled({}, { closes: true });
    fakeTime();
    const closed = session.close();
    await vi.advanceTimersByTimeAsync(3000);
    await closed;
    expect(session.snapshot()).toMatchObject({ status: "closed" });
  });
});

describe("faults", () => {
  test.each([
    ["throws", () => Promise.reject(new Error("No way")), "agent_error"],
    ["hangs", () => new Promise(() => {}), "aborted"],
  ])("a connect that %s after it spawned leaves no process", async (_, then, code) => {
    const controller = new AbortController();
    const seen = {};
    const adapter = liveAdapter(async ({ spawn, signal }) => {
      const { pid } = await spawn({ command: process.execPath, args: ["-e", "setInterval(() => {}, 1000)"] });
      Object.assign(seen, { pid, signal });
      if (code === "aborted") controller.abort();
      return then();
    });
    await expect(openSession(adapter, { signal: controller.signal })).rejects.toMatchObject({ code });
    expect([isAlive(seen.pid), seen.signal.aborted]).toEqual([false, true]);
  });

  test("a write that rejects closes the session with its cause", async () => {
    const connect = async ({ receive }) => {
      receive({ ch: "out", line: JSON.stringify({ facts: [{ type: "ready" }] }) });
      const write = async (line) => line.includes("prompt") && Promise.reject(new Error("link lost"));
      return { write, close: async () => {} };
    };
    const session = await openSession(liveAdapter(connect));
    await expect(session.prompt("go")).rejects.toMatchObject(failure("agent_exited", "link lost"));
  });

  test("a handler's own not_found denies", async () => {
    const store = await memoryStore();
    const onListenerError = vi.fn();
    const { say, last } = await controlled({ onApproval: () => store.snapshot("none"), onListenerError });
    say(ask("r"));
    await expect.poll(() => last("answer")?.option.kind).toBe("deny");
    expect(onListenerError.mock.calls).toMatchObject([[{ code: "not_found" }]]);
  });

  test("a subscriber that edits events changes nothing that the agent gets", async () => {
    const { session, say, last, begin } = await controlled();
    session.subscribe((event) => {
      if (event.type === "prompt.queued") event.prompt.parts[0].text = "edited";
      if (event.type === "request.opened") event.request.options[1].kind = "allow";
    });
    void begin("typed");
    say(ask("r"));
    await session.answer(session.state.requests[0].id, { optionId: "deny" });
    expect([last("prompt").parts[0].text, last("answer").option.kind]).toEqual(["typed", "deny"]);
  });

  test("a list past the limit is refused before its entries are read", async () => {
    const { session } = await controlled();
    const many = Array(LIMITS.listEntries + 1).fill({});
    await expect(session.prompt(many)).rejects.toMatchObject(failure("limit_exceeded"));
    await expect(session.answer("r", { answers: { q: many } })).rejects.toMatchObject(failure("limit_exceeded"));
  });
});

describe("answers", () => {
  test("a denial's reason and its user stay on the item, whatever the agent says", async () => {
    const { session, say, begin } = await controlled();
    void begin();
    say(command("c"), ask("r", { item: "c" }));
    await session.answer(session.state.requests[0].id, { optionId: "deny", message: "Not here.", user: "u1" });
    say({ type: "item.end", id: "c", status: "failed", error: "rejected by user" });
    const verdict = { decision: "deny", by: "app", user: "u1", reason: "Not here." };
    expect(session.state.item("c")).toMatchObject({ status: "declined", error: "Not here.", verdict });
  });

  test.each([["t"], [undefined]])("a question with the item %s shows what was answered, but no secret", async (id) => {
    const { session, say, begin } = await controlled();
    const question = { choices: [], multiple: false, freeText: true };
    const questions = [
      { id: "q", text: "Name?", ...question },
      { id: "s", text: "Key?", secret: true, ...question },
    ];
    void begin();
    if (id) say(item("tool", id));
    say(ask("r", { kind: "question", item: id, questions, options: [{ id: "ok", kind: "answer", label: "OK" }] }));
    await session.answer(session.state.requests[0].id, { answers: { q: ["blue"], s: ["hunter2"] } });
    expect(session.state.turn("turn-1").items[1].questions).toEqual([
      { text: "Name?", answers: ["blue"] },
      { text: "Key?" },
    ]);
  });

  test("a request that doesn't block outlasts its turn", async () => {
    const { session, say, begin } = await controlled();
    void begin();
    say(ask("blocks"), ask("waits", { nonBlocking: true }), endTurn());
    expect(session.state.requests).toMatchObject([{ title: "waits" }]);
  });

  test("a handler gets the session, the item, and a signal that aborts when the request is withdrawn", async () => {
    const onApproval = vi.fn();
    const { session, say, begin } = await controlled({ onApproval });
    void begin();
    say(said("m"), command("c"), ask("r", { item: "c" }));
    const context = onApproval.mock.calls[0][1];
    expect([context.session === session, context.item.id, context.signal.aborted]).toEqual([true, "c", false]);
    say({ type: "request.end", id: "r", outcome: "cancelled" });
    expect(context.signal.aborted).toBe(true);
  });
});

test("a title that the app chose outranks the agent's", async () => {
  const { session, say } = await controlled();
  await session.rename("Mine");
  say({ type: "info", title: "Theirs" });
  expect(session.state.info.title).toBe("Mine");
});
