import { setImmediate as breathe } from "node:timers/promises";
import { afterEach, expect, test, vi } from "vitest";
import { countSubscriptions, handwritten } from "../../../e2e/bridges/sessions.ts";
import { toUIMessageStream, toUIMessages } from "../src/index.ts";
import { read } from "./client.ts";

afterEach(() => vi.useRealTimers());
const texts = ({ parts }) => parts.map((part) => part.text ?? part.data?.item.text ?? part.toolName);
const APPROVAL = { id: "r", threadId: "root", kind: "approval", title: "ls", itemId: "c", options: [] };

test("a subagent keeps updating after its parent's turn, and the turn that it wakes joins the reply", async () => {
  const s = handwritten();
  const reading = read(toUIMessageStream(s));
  s.start("sub", "subagent", { description: "Look", background: true, threadId: "child" });
  s.emit("thread.added", { threadId: "child", parentItemId: "sub" });
  s.emit("turn.started", { threadId: "child", turnId: "run", origin: "parent" });
  s.emit("turn.ended", { status: "completed" });
  await breathe();
  s.start("said", "assistant", { text: "Found it." }, { threadId: "child", turnId: "run" });
  s.end("said");
  s.update("sub", { summary: "Found it." });
  s.end("sub");
  await breathe();
  s.emit("turn.started", { turnId: "woken", origin: "agent" });
  s.start("a", "assistant", { text: "Done." }, { turnId: "woken" });
  s.end("a");
  s.emit("turn.ended", { turnId: "woken", status: "completed" });
  s.emit("session.activity", { idle: true });

  const { message, chunks } = await reading;
  expect(texts(message)).toEqual(["subagent", "Found it.", "Done."]);
  expect(message.parts[1].data.parentId).toBe("sub");
  expect(chunks.at(-1)).toEqual({ type: "finish", finishReason: "stop" });
});

test("a reply ends when the next prompt is taken, though the session is never idle", async () => {
  const s = handwritten();
  const reading = read(toUIMessageStream(s));
  s.emit("turn.ended", { status: "completed" });
  s.emit("turn.started", { turnId: "next", origin: "user" });
  s.start("q", "user", { text: "More." }, { turnId: "next" });
  s.start("a", "assistant", { text: "Other." }, { turnId: "next" });
  expect((await reading).message).toEqual({
    id: "reply:p",
    metadata: { status: "completed" },
    role: "assistant",
    parts: [],
  });
});

test("live output is sent whole, so at most every 100 ms, and the last of it is never lost", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const s = handwritten();
  const reading = read(toUIMessageStream(s));
  s.start("c", "command");
  for (let ms = 0; ms < 250; ms++) {
    await breathe();
    s.delta("c", "x", "output");
    vi.advanceTimersByTime(1);
  }
  s.end("c");
  s.finish();
  const outputs = (await reading).chunks.filter(({ type }) => type === "tool-output-available");
  expect(outputs.map(({ output, preliminary }) => [output.output.length, preliminary])).toEqual([
    [100, true],
    [200, true],
    [250, undefined],
  ]);
  expect(vi.getTimerCount()).toBe(0);
});

test("text streams delta by delta, and a reader that lags gets the deltas joined", async () => {
  const s = handwritten();
  const [eager, lagging] = [read(toUIMessageStream(s)), toUIMessageStream(s)];
  s.start("__proto__", "assistant");
  for (const word of ["a", "b", "c"]) {
    await breathe();
    s.delta("__proto__", word);
  }
  s.end("__proto__");
  s.finish();
  const deltas = ({ chunks }) => chunks.flatMap(({ delta }) => delta ?? []);
  expect(deltas(await eager)).toEqual(["a", "b", "c"]);
  expect(deltas(await read(lagging))).toEqual(["abc"]);
});

test("late news: text that grows or is replaced after its end, an item put before another, a revised call", async () => {
  const s = handwritten();
  const reading = read(toUIMessageStream(s));
  const steps = [
    () => s.start("a", "assistant", { text: "One" }),
    () => s.end("a"),
    () => s.update("a", { text: "One two" }),
    () => s.update("a", { text: "Three" }),
    () => s.start("c", "command", { output: "old" }, { before: "a" }),
    () => s.end("c", "interrupted"),
    () => s.update("c", { output: "new", exitCode: 0, status: "completed" }),
    () => s.start("x", "hologram"),
    () => s.emit("hologram.shown"),
    () => s.end("x"),
    () => s.finish(),
  ];
  for (const step of steps) await breathe(step());

  const { message } = await reading;
  expect(texts(message)).toEqual(["One", " two", "Three", "command"]);
  expect(message.parts[2].providerMetadata.turnwise).toEqual({ id: "a", status: "completed", replaces: true });
  expect(message.parts[3]).toMatchObject({ state: "output-available", output: { output: "new", exitCode: 0 } });
  expect(texts(toUIMessages(s)[1])).toEqual(["command", "Three"]);
});

test("a rewind ends the stream of a reply that is gone", async () => {
  const s = handwritten();
  const reading = read(toUIMessageStream(s));
  s.emit("turn.ended", { status: "completed" });
  s.emit("turns.rewound", { turnIds: ["t"] });
  await reading;
  expect(toUIMessages(s)).toEqual([]);
});

test("a restored state is caught up with", async () => {
  const [s, ahead] = [handwritten(), handwritten()];
  const reading = read(toUIMessageStream(s));
  for (const each of [s, ahead]) each.start("a", "assistant", { text: "One" });
  await breathe();
  ahead.delta("a", " two");
  ahead.end("a");
  ahead.finish();
  s.state.restore(ahead.state.snapshot());
  expect((await reading).message.parts).toMatchObject([{ text: "One two", state: "done" }]);
});

test("work whose end is never reported is no spinner", async () => {
  const s = handwritten();
  s.start("c", "command", { untracked: true });
  s.finish();
  const [part] = (await read(toUIMessageStream(s))).message.parts;
  expect([part.state, part.preliminary, part.toolMetadata.status]).toEqual(["output-available", undefined, "running"]);
});

test("a request that the session's own handler settles in time never reaches the client", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const s = handwritten();
  const reading = read(toUIMessageStream(s));
  vi.advanceTimersByTime(1000);
  s.start("c", "command");
  s.emit("request.opened", { request: APPROVAL });
  await breathe(vi.advanceTimersByTime(49));
  s.emit("request.closed", { requestId: "r", outcome: "allowed" });
  s.end("c");
  s.finish();
  expect((await reading).message.parts[0].approval).toBeUndefined();
});

test("a reader that goes away leaves no subscription and no timer", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const s = handwritten();
  const subscriptions = countSubscriptions(s.state);
  const reader = toUIMessageStream(s).getReader();
  s.start("c", "command");
  await reader.read();
  s.delta("c", "x", "output");
  expect([subscriptions(), vi.getTimerCount()]).toEqual([1, 2]);
  await reader.cancel();
  expect([subscriptions(), vi.getTimerCount()]).toEqual([0, 0]);
});

test.each([
  ["interrupted", { type: "abort" }, []],
  ["failed", { type: "finish", finishReason: "error" }, ["No credit."]],
])("a turn that is %s", async (status, last, errors) => {
  const s = handwritten();
  const reading = read(toUIMessageStream(s));
  if (status === "failed") s.emit("turn.updated", { patch: { error: { code: "agent_error", message: "No credit." } } });
  s.finish(status);
  const result = await reading;
  expect([result.chunks.at(-1), result.errors, result.message.metadata.status]).toEqual([last, errors, status]);
});

test.each([
  ["completed", { stopReason: "end_turn" }, "stop"],
  ["completed", { stopReason: "max_tokens" }, "length"],
  ["completed", { stopReason: "length" }, "length"],
  ["completed", { stopReason: "refusal" }, "content-filter"],
  ["failed", { error: { code: "agent_error", message: "Cut.", kind: "output_limit" } }, "length"],
  [
    "failed",
    { stopReason: "error", error: { code: "agent_error", message: "No.", kind: "refusal" } },
    "content-filter",
  ],
  ["failed", { error: { code: "agent_error", message: "Down.", kind: "server_error" } }, "error"],
])("a turn that is %s with %j finishes as %s", async (status, patch, finishReason) => {
  const s = handwritten();
  s.emit("turn.updated", { patch });
  s.emit("turn.ended", { status });
  s.emit("session.activity", { idle: true });
  expect((await read(toUIMessageStream(s))).chunks.at(-1)).toEqual({ type: "finish", finishReason });
});

test("citations are sources, a call has its images and verdict, and a superseded message is taken back", async () => {
  const s = handwritten();
  const reading = read(toUIMessageStream(s));
  const images = [{ type: "image", mediaType: "image/png", data: "AAAA" }];
  const verdict = { decision: "allow", by: "policy" };
  s.start("old", "assistant", { text: "Wrong." });
  s.end("old");
  await breathe();
  s.update("old", { superseded: true });
  s.start("c", "tool", { name: "look", images, verdict, resultUnknown: true });
  s.end("c");
  s.start("new", "assistant", { text: "Right.", citations: [{ url: "https://example.com/" }, { title: "Notes" }] });
  s.end("new");
  s.finish();

  const history = toUIMessages(s).at(-1).parts;
  expect(history).toMatchObject([
    { type: "data-item", data: { item: { text: "Wrong.", superseded: true } } },
    { output: { images }, toolMetadata: { verdict, resultUnknown: true } },
    { type: "text", text: "Right." },
    { type: "source-url", url: "https://example.com/" },
    { type: "source-document", title: "Notes" },
  ]);
  expect((await reading).message.parts).toMatchObject([
    { text: "Wrong." },
    { text: "", providerMetadata: { turnwise: { id: "old", replaces: true, superseded: true } } },
    ...JSON.parse(JSON.stringify(history)),
  ]);
});
