import { LIMITS, TurnwiseError } from "@turnwise/core";
import { describe, expect, test } from "vitest";
import { end, endTurn, said, subagent } from "../harness.ts";
import { failure, isPending, puppet } from "./puppet.ts";

const IMAGE = { type: "image", mediaType: "image/png", data: "AA==" };

describe("prompt", () => {
  test("is in the state at once under the app's id, and resolves with its turn whatever the status", async () => {
    const { session, say, take } = await puppet();
    const turn = session.prompt([{ type: "text", text: "Look" }, IMAGE], { id: "mine" });
    expect(session.state.queue).toMatchObject([{ id: "mine" }]);
    take();
    say(said("m"), endTurn("failed"));
    expect(await turn).toMatchObject({
      status: "failed",
      items: [{ id: "mine", text: "Look", attachments: [IMAGE] }, { id: "m" }],
    });
  });

  test("sent during a turn waits in the queue, and opens its own", async () => {
    const { session, say, take, sent, begin } = await puppet();
    const first = begin("one");
    const second = session.prompt("two");
    expect(sent()).toEqual(["prompt one"]);
    say(endTurn());
    expect([(await first).id, await isPending(second), sent()]).toEqual(["turn-1", true, ["prompt one", "prompt two"]]);
    take();
    say(endTurn());
    expect((await second).id).toBe("turn-2");
  });

  test("is not settled by a turn that the agent started", async () => {
    const { session, say, take } = await puppet();
    const turn = session.prompt("go");
    say({ type: "turn.start", origin: "agent" }, endTurn());
    expect(await isPending(turn)).toBe(true);
    take();
    say(endTurn());
    expect(await turn).toMatchObject({ id: "turn-2", origin: "user" });
  });

  test("waits for an agent that is about to wake", async () => {
    const { session, say, sent } = await puppet();
    say({ type: "due", withinMs: 60_000 });
    session.prompt("go").catch(() => {});
    say({ type: "turn.start", origin: "agent" });
    expect(sent()).toEqual([]);
    say(endTurn());
    expect(sent()).toEqual(["prompt go"]);
  });

  test("can be made from inside an event", async () => {
    const { session, say, sent, begin } = await puppet();
    session.subscribe((event) => event.type === "turn.ended" && session.prompt("again").catch(() => {}));
    const turn = begin();
    say(endTurn());
    await turn;
    expect(sent()).toEqual(["prompt go", "prompt again"]);
  });

  test("rejects when the agent refuses it, or its adapter throws, and the next one goes", async () => {
    const { session, say, commands, sent } = await puppet();
    const [refused, next] = [session.prompt("one"), session.prompt("two")];
    next.catch(() => {});
    say({ type: "prompt.refused", id: commands[1].id, error: { code: "rate_limited", message: "Later." } });
    await expect(refused).rejects.toMatchObject(failure("rate_limited", "Later."));
    expect(sent()).toEqual(["prompt one", "prompt two"]);

    const encode = ({ type }) => {
      if (type === "prompt") throw new Error("No way");
    };
    const createDecoder = ({ report }) => ({ encode, decode: () => report({ type: "ready" }) });
    const broken = await puppet({}, { createDecoder });
    await expect(broken.session.prompt("go")).rejects.toMatchObject(failure("adapter_error", "No way"));
    await broken.session.idle();
  });

  test.each([[""], [" \n"], [[]], [7], [[{ type: "video" }]], ["go", { id: "" }], ["go", { timeout: 1 }]])(
    "%j %j is refused",
    async (...args) => {
      const { session } = await puppet();
      const error = await session.prompt(...args).catch((thrown) => thrown);
      expect([error instanceof TurnwiseError, error.code]).toEqual([true, "invalid_argument"]);
    },
  );

  test("refuses an id that is taken, and a queue that is full", async () => {
    const { session, begin } = await puppet();
    void begin("go", { id: "a" });
    await expect(session.prompt("again", { id: "a" })).rejects.toMatchObject(failure("conflict"));
    for (let i = 0; i < LIMITS.queuedPrompts; i++) session.prompt("wait").catch(() => {});
    await expect(session.prompt("over")).rejects.toMatchObject(failure("limit_exceeded"));
    expect(session.state.queue).toHaveLength(LIMITS.queuedPrompts);
  });
});

describe("withdraw", () => {
  test("takes a queued prompt back, but not one that the agent has", async () => {
    const { session, say, sent, begin } = await puppet();
    void begin("one", { id: "a" });
    const queued = session.prompt("two", { id: "b" }).catch((error) => error);
    await session.withdraw("b");
    expect(await queued).toMatchObject(failure("aborted"));
    await expect(session.withdraw("a")).rejects.toMatchObject(failure("conflict"));
    await expect(session.withdraw("b")).rejects.toMatchObject(failure("not_found"));
    say(endTurn());
    expect(sent()).toEqual(["prompt one"]);
  });

  test("is what a signal does to a queued prompt; a running one it interrupts", async () => {
    const { session, say, sent, begin } = await puppet();
    const [running, queued] = [new AbortController(), new AbortController()];
    const turn = begin("one", { signal: running.signal });
    const second = session.prompt("two", { signal: queued.signal });
    queued.abort();
    await expect(second).rejects.toMatchObject(failure("aborted"));
    await expect(session.prompt("three", { signal: queued.signal })).rejects.toMatchObject(failure("aborted"));
    running.abort();
    await expect.poll(sent).toEqual(["prompt one", "interrupt"]);
    say(endTurn());
    expect((await turn).status).toBe("interrupted");
  });
});

describe("steer", () => {
  test("joins the running turn, ahead of the queue", async () => {
    const { session, say, take, sent, begin } = await puppet();
    const turn = begin();
    session.prompt("later").catch(() => {});
    const steered = session.steer("left");
    take();
    expect(sent()).toEqual(["prompt go", "steer left"]);
    say(endTurn());
    expect(await steered).toBe(await turn);
    expect((await turn).items.map(({ text }) => text)).toEqual(["go", "left"]);
  });

  test("with no turn to join is a prompt", async () => {
    const { session, sent } = await puppet();
    session.steer("left").catch(() => {});
    expect(sent()).toEqual(["prompt left"]);
  });
});

describe("interrupt", () => {
  test("is sent once, and resolves when the turn has ended", async () => {
    const { session, say, sent, begin } = await puppet();
    await session.interrupt();
    const turn = begin();
    const both = Promise.all([session.interrupt(), session.interrupt()]);
    expect([await isPending(both), sent()]).toEqual([true, ["prompt go", "interrupt"]]);
    say(endTurn());
    await both;
    expect((await turn).status).toBe("interrupted");
  });

  test("right after a prompt stops that prompt's turn", async () => {
    const { session, say, take, sent } = await puppet();
    const turn = session.prompt("go");
    const interrupted = session.interrupt();
    await isPending(interrupted);
    take();
    await expect.poll(sent).toEqual(["prompt go", "interrupt"]);
    say(endTurn());
    expect((await turn).status).toBe("interrupted");
  });
});

test("idle waits for background work, and for the turn that its end wakes", async () => {
  const { session, say, begin } = await puppet();
  const turn = begin();
  say(subagent("s"), endTurn());
  await turn;
  const idle = session.idle();
  expect(await isPending(idle)).toBe(true);
  say(end("s"), { type: "due", withinMs: 60_000 });
  expect(await isPending(idle)).toBe(true);
  say({ type: "turn.start", origin: "agent" }, endTurn(), { type: "due", withinMs: 20 });
  await idle;
  expect(session.state.thread().turns).toHaveLength(2);
});
