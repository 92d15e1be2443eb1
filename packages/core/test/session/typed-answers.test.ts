import { expect, test } from "vitest";
import * as z from "zod";
import { end, endTurn, said, subagent, watch } from "../harness.ts";
import { failure, isPending, until } from "../node/puppet.ts";
import { controlled, memoryStore } from "./controlled.ts";

const output = z.object({ verdict: z.enum(["ok", "changes"]) });
const usage = { inputTokens: 10, outputTokens: 1 };
let count = 0;
const answer = (text, more = {}) => [said(`m${++count}`, { text }), endTurn("completed", { usage, ...more })];

test.each([['{"verdict":"ok"}'], ['Here:\n```json\n{"verdict":"ok"}\n```\nDone {now}.'], ['It is {"verdict":"ok"}.']])(
  "%j is read, checked and kept with the turn",
  async (text) => {
    const { session, say, begin, last } = await controlled();
    const turn = begin("Review", { output });
    expect(last("prompt").parts[1].text).toContain('"enum":["ok","changes"]');
    say(answer(text));
    expect(await turn).toMatchObject({
      status: "completed",
      text,
      output: { verdict: "ok" },
      items: [{ text: "Review" }, {}],
    });
    expect(session.state.turn("turn-1").output).toEqual({ verdict: "ok" });
  },
);

test("a wrong answer is asked for again in the same turn, which a rewind removes whole", async () => {
  const { session, say, take, begin, last, reply } = await controlled();
  const turn = begin("Review", { output: z.toJSONSchema(output) });
  say(answer('{"verdict":"maybe"}', { checkpoint: "first" }));
  expect([last("prompt").parts[0].text, session.state.queue]).toEqual([expect.stringContaining("verdict"), []]);
  take();
  say(answer('{"verdict":"ok"}', { checkpoint: "second" }));
  const { id, items, ...rest } = await turn;
  expect(items.map(({ kind }) => kind)).toEqual(["user", "assistant", "notice", "assistant"]);
  expect(rest).toMatchObject({ output: { verdict: "ok" }, usage: { inputTokens: 20 }, checkpoint: "first" });

  const rewound = session.rewind(id);
  expect(last("rewind").turns.map(({ checkpoint }) => checkpoint)).toEqual(["first", "second"]);
  say({ type: "rewind", count: 2 });
  reply("rewind");
  await rewound;
  expect(session.state.thread().turns).toEqual([]);
});

test("a turn that never gives a valid one fails after three attempts", async () => {
  const { say, take, begin, sent } = await controlled();
  const turn = begin("Review", { output });
  for (const _ of [1, 2]) {
    say(answer("Looks fine."));
    take();
  }
  say(answer("Looks fine."));
  expect([await turn, sent().length]).toMatchObject([
    { status: "failed", error: failure("invalid_output", "not JSON") },
    3,
  ]);
});

test("an interrupt between two attempts stops the second", async () => {
  const { session, say, take, begin, sent } = await controlled();
  const turn = begin("Review", { output });
  say(answer("No JSON"));
  const interrupted = session.interrupt();
  take();
  expect(sent().at(-1)).toBe("interrupt");
  say(endTurn());
  await interrupted;
  expect((await turn).status).toBe("interrupted");
});

test("a turn that fails by itself is not asked again, and a close is no completion", async () => {
  const { session, say, begin, sent } = await controlled();
  const failed = begin("Review", { output });
  say(endTurn("failed"));
  expect([(await failed).status, sent().length]).toEqual(["failed", 1]);
  const closed = begin("Review", { output });
  say(answer("No JSON"));
  await session.close();
  expect((await closed).status).toBe("interrupted");
});

test("a schema may be asynchronous and transform, and the store keeps JSON", async () => {
  const store = await memoryStore();
  const { session, say, take, sent } = await controlled({ store });
  const dated = z.object({ at: z.string().transform(async (text) => new Date(text)) });
  const turn = session.prompt("When?", { output: dated });
  await until(() => sent().length === 1);
  take();
  say(answer('{"at":"2020-01-01T00:00:00.000Z"}'));
  expect((await turn).output).toEqual({ at: new Date("2020-01-01") });
  expect((await store.snapshot(session.id)).threads[0].turns[0].output).toEqual({ at: "2020-01-01T00:00:00.000Z" });
});

test("an adapter that can have it enforced gets the schema, and the prompt as it was typed", async () => {
  const { begin, last } = await controlled({}, { native: ["output"] });
  expect(await isPending(begin("Review", { output }))).toBe(true);
  expect(last("prompt")).toMatchObject({ parts: [{ text: "Review" }], output: { schema: { required: ["verdict"] } } });
});

test("a steer and what is no schema are refused", async () => {
  const { session } = await controlled();
  await expect(session.steer("a", { output })).rejects.toMatchObject(failure("invalid_argument"));
  await expect(session.prompt("a", { output: "json" })).rejects.toMatchObject(failure("invalid_argument", "schema"));
});

test("a turn's text is its last answer, not a progress note or a message that was taken back", async () => {
  const { say, begin } = await controlled();
  const turn = begin();
  say(said("answer"), said("note", { progress: true }), said("old", { superseded: true }), endTurn());
  expect((await turn).text).toBe("answer");
});

test("an interrupt while the turn's end waits for a subagent's file keeps it from being asked again", async () => {
  const { session, agent, say, begin, sent } = await controlled();
  const turn = begin("Review", { output });
  say(subagent("s"), watch("s"), end("s"), answer("No JSON"));
  expect(session.state.turn("turn-1").status).toBe("running");
  void session.interrupt();
  agent.receive({ ch: "quiet", path: "/s" });
  await until(() => sent().length > 1 || session.state.idle);
  expect(sent()).toEqual(["prompt Review"]);
  expect((await turn).status).toBe("interrupted");
});
