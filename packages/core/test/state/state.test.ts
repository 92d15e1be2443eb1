import { LIMITS, SessionState, TurnwiseError } from "@turnwise/core";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { TextBuffer } from "../../src/state/text-buffer.ts";
import { ask, delta, endTurn, inTurn, prompt, said, subagent } from "../harness.ts";

const busy = () =>
  inTurn().say(said("a"), endTurn(), prompt("q"), subagent("s"), delta("m", "Hi"), ask("r"), prompt("later")[0]);

test("what did not change keeps its identity, and what was handed out never changes", () => {
  const run = busy();
  const before = run.state.snapshot();
  const copy = structuredClone(before);
  expect(run.state.snapshot()).toBe(before);
  const after = run.say(delta("m", "!")).state.snapshot();
  const same = (pick) => pick(before) === pick(after);
  expect(
    [
      (s) => s.threads[1],
      (s) => s.threads[0].turns[0],
      (s) => s.threads[0].turns[1].items[1],
      (s) => s.requests,
      (s) => s.queue,
    ].map(same),
  ).not.toContain(false);
  expect(after.threads[0].turns[1].items[2].text).toBe("Hi!");
  run.exit();
  expect(before).toEqual(copy);
});

test("a subscription by id hears only its item or thread, until it is stopped", () => {
  const run = busy();
  const [ofItem, ofThread] = [vi.fn(), vi.fn()];
  const stop = run.state.subscribeTo("item", "m", ofItem);
  run.state.subscribeTo("thread", "thread-s", ofThread);
  run.say(delta("m", "!"), delta("n", "x", { thread: "s" }));
  stop();
  run.say(delta("m", "?"));
  expect(ofItem.mock.calls).toMatchObject([[{ text: "!" }]]);
  expect(ofThread.mock.calls).toMatchObject([[{ type: "item.started" }], [{ text: "x" }]]);
});

test("a snapshot at any point, and the events after it, give the same state", () => {
  const run = busy()
    .say(delta("m", "!"), said("first", { after: null }))
    .exit();
  const live = new SessionState();
  for (const event of run.events) {
    live.apply(event);
    const resumed = new SessionState({ snapshot: JSON.parse(JSON.stringify(live.snapshot())) });
    for (const each of run.events) resumed.apply(each);
    expect(resumed.snapshot()).toEqual(run.state.snapshot());
  }
});

test("restore replaces all content, and says so", () => {
  const { state } = busy();
  const restored = vi.fn();
  const snapshot = inTurn().state.snapshot();
  state.onRestore(restored);
  state.restore(snapshot);
  expect([state.snapshot(), state.item("m"), restored.mock.calls.length]).toEqual([snapshot, undefined, 1]);
});

test("a gap throws, and an unknown event or item kind is passed on", () => {
  const { state } = inTurn();
  expect(() => state.apply({ type: "session.activity", seq: state.seq + 2, at: 0, idle: true })).toThrow(
    /can't follow/,
  );
  const heard = vi.fn();
  state.subscribe(heard);
  state.apply({ type: "from.the.future", seq: state.seq + 1, at: 0 });
  const item = { id: "x", kind: "hologram", status: "running", startedAt: 0 };
  state.apply({
    type: "item.started",
    seq: state.seq + 1,
    at: 0,
    threadId: "root",
    turnId: "turn-1",
    itemId: "x",
    item,
  });
  expect([heard.mock.calls.length, state.item("x")]).toEqual([2, item]);
});

test("a reader that falls too far behind gets what was buffered, and then an error", async () => {
  const state = new SessionState();
  const events = state.events();
  for (let seq = 1; seq <= LIMITS.bufferedEvents * 2; seq++)
    state.apply({ type: "session.activity", seq, at: 0, idle: true });
  let last = 0;
  const read = async () => {
    for await (const { seq } of events) last = seq;
  };
  await expect(read()).rejects.toMatchObject({ code: "limit_exceeded" });
  expect(last).toBe(LIMITS.bufferedEvents);
});

test("only the last hundred diagnostics are kept", () => {
  const run = inTurn().say(Array.from({ length: 150 }, (_, i) => ({ type: "diagnostic", code: `${i}`, message: "" })));
  expect([run.diagnostics().length, run.diagnostics()[0], run.ofType("diagnostic").length]).toEqual([100, "50", 150]);
});

test("text that grows and is dropped equals the plain string, whenever it is read", () => {
  const steps = fc.array(fc.tuple(fc.string({ maxLength: 4 }), fc.constantFrom(0, 0, 0, 1, 5), fc.nat(300)), {
    maxLength: 700,
    size: "max",
  });
  const property = fc.property(steps, (all) => {
    const buffer = new TextBuffer("start");
    let plain = "start";
    for (const [text, most, dice] of all) {
      const drop = Math.min(most, plain.length);
      buffer.append(text, drop);
      plain = (plain + text).slice(drop);
      if (dice < 2) expect(buffer.toString()).toBe(plain);
    }
    expect(buffer.toString()).toBe(plain);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test("an error from another copy of turnwise is recognized", async () => {
  vi.resetModules();
  const other = await import("../../src/model/errors.ts");
  expect(other.TurnwiseError).not.toBe(TurnwiseError);
  expect(
    [new other.TurnwiseError("timeout", ""), new Error(), null].map((each) => each instanceof TurnwiseError),
  ).toEqual([true, false, false]);
});
