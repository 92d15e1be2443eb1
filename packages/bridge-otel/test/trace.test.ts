import { ROOT_CONTEXT, SpanStatusCode, trace } from "@opentelemetry/api";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { countSubscriptions, handwritten } from "../../../e2e/bridges/sessions.ts";
import { traceSession } from "../src/index.ts";
import { idOf, msOf, startSdk } from "./sdk.ts";

beforeEach(() => vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] }));
afterEach(() => vi.useRealTimers());

/** The exporter has timers of its own, of no length. */
const timersLeft = () => vi.advanceTimersByTime(1).getTimerCount();

function traced(options?) {
  const s = handwritten();
  const { tracer, spans } = startSdk();
  const subscriptions = countSubscriptions(s.state);
  const stop = traceSession(s, { tracer, ...options });
  return { ...s, stop, subscriptions, spans, span: (id) => spans().find((span) => idOf(span) === id) };
}

test("a background subagent's span outlives its parent's, and each run of it has one", () => {
  const s = traced();
  const child = { threadId: "child", turnId: "run" };
  s.start("sub", "subagent", { description: "Secret", background: true, threadId: "child" });
  s.emit("turn.started", { ...child, origin: "parent" });
  s.emit("turn.ended", { status: "completed" });
  vi.runAllTimers();
  expect(s.spans().map(idOf)).toEqual(["t"]);

  s.update("sub", { agentType: "explorer" });
  s.emit("turn.ended", { ...child, status: "completed" });
  s.emit("turn.started", { ...child, turnId: "again", origin: "parent" });
  s.emit("turn.ended", { ...child, turnId: "again", status: "failed" });
  vi.runAllTimers();
  const [parent, first, second] = s.spans();
  expect([parent.name, first.name]).toEqual(["invoke_agent test", "invoke_agent explorer"]);
  expect(msOf(first.endTime)).toBeGreaterThan(msOf(parent.endTime));
  for (const span of [first, second]) expect(span.parentSpanContext).toEqual(parent.spanContext());
  expect(second.status).toEqual({ code: SpanStatusCode.ERROR });
  expect(JSON.stringify(first.attributes)).not.toContain("Secret");
});

test("an ended span waits for late news, but not for ever, and keeps its end time", () => {
  const s = traced();
  s.start("c", "command");
  s.end("c", "interrupted");
  const { endedAt } = s.state.item("c");
  vi.advanceTimersByTime(1999);
  s.update("c", { status: "completed", exitCode: 0 });
  s.finish();
  vi.advanceTimersByTime(1999);
  s.emit("turn.updated", { patch: { usage: { inputTokens: 3, outputTokens: 1, cacheReadTokens: 2 } } });
  vi.advanceTimersByTime(2);
  s.update("c", { exitCode: 1 });

  expect(s.span("c").attributes).toMatchObject({ "turnwise.status": "completed", "process.exit.code": 0 });
  expect(msOf(s.span("c").endTime)).toBe(endedAt);
  expect(s.span("t").attributes["gen_ai.usage.cache_read.input_tokens"]).toBe(2);
  expect(timersLeft()).toBe(0);
});

test("a crash is an error on what it ended, and an interrupt is none", () => {
  const s = traced({ content: true });
  s.start("stopped", "command");
  s.end("stopped", "interrupted");
  const at = 1_900_000_000_000;
  s.emit("turn.ended", { status: "interrupted", at });
  s.emit("session.closed", { error: { code: "agent_exited", message: "Killed." }, at });
  expect(s.span("stopped").status.code).toBe(SpanStatusCode.UNSET);
  expect(s.span("t").status).toEqual({ code: SpanStatusCode.ERROR, message: "Killed." });
  expect(s.span("t").attributes["error.type"]).toBe("agent_exited");
});

test("stopping ends every span, the subscription and the timer", () => {
  const s = traced();
  for (const id of ["__proto__", "ended"]) s.start(id, "command");
  s.end("ended");
  s.start("x", "hologram");
  s.emit("hologram.shown");
  s.stop();
  s.stop();
  expect(s.spans().map((span) => [idOf(span), span.attributes["turnwise.status"]])).toEqual([
    ["ended", "completed"],
    ["__proto__", "running"],
    ["t", "running"],
  ]);
  expect([s.subscriptions(), timersLeft()]).toEqual([0, 0]);
});

test("the wait for an approval shows as two events", () => {
  const s = traced();
  s.start("c", "command");
  s.emit("request.opened", { request: { id: "r", threadId: "root", itemId: "c", kind: "approval" } });
  s.emit("request.opened", { request: { id: "q", threadId: "root", kind: "question" } });
  s.emit("request.closed", { requestId: "r", outcome: "denied" });
  s.stop();
  expect(s.span("c").events.map(({ attributes }) => Object.values(attributes)[0])).toEqual(["approval", "denied"]);
  expect(s.span("t").events).toHaveLength(1);
});

test("a restored state ends the spans whose end it skipped", () => {
  const [s, ahead] = [traced(), handwritten()];
  for (const each of [s, ahead]) each.start("c", "command");
  ahead.end("c", "failed");
  ahead.finish();
  s.state.restore(ahead.state.snapshot());
  vi.runAllTimers();
  expect(s.spans().map(({ attributes }) => attributes["turnwise.status"])).toEqual(["completed", "failed"]);
});

test("turns go under the app's span, with the app's attributes", () => {
  const outer = startSdk().tracer.startSpan("request");
  const attributes = { "gen_ai.provider.name": "anthropic", "gen_ai.conversation.id": "mine" };
  const s = traced({ parent: () => trace.setSpan(ROOT_CONTEXT, outer), attributes });
  s.stop();
  expect(s.span("t").parentSpanContext).toEqual(outer.spanContext());
  expect(s.span("t").attributes).toMatchObject(attributes);
});

test("attributes have the conventions' current names, and a call has its agent and verdict", () => {
  const s = traced({ content: true });
  const verdict = { decision: "deny", by: "policy", reason: "No." };
  s.start("c", "tool", { name: "look", verdict, images: [{ type: "image", mediaType: "image/png", data: "AAAA" }] });
  s.start("old", "assistant", { text: "Wrong.", superseded: true });
  const error = { code: "agent_error", message: "Full.", kind: "context_full" };
  s.emit("turn.updated", { patch: { usage: { inputTokens: 3, outputTokens: 1, cacheWriteTokens: 2 }, error } });
  s.emit("turn.ended", { status: "failed" });
  s.stop();
  const { attributes } = s.span("t");
  expect(attributes).toMatchObject({
    "gen_ai.usage.cache_write.input_tokens": 2,
    "turnwise.error.kind": "context_full",
  });
  expect(JSON.stringify(attributes)).not.toMatch(/provider|cache_creation|Wrong/);
  expect(s.span("c").attributes).toMatchObject({
    "gen_ai.agent.name": "test",
    "gen_ai.tool.call.result": '{"images":[{"mediaType":"image/png"}]}',
    "turnwise.verdict.decision": "deny",
    "turnwise.verdict.by": "policy",
    "turnwise.verdict.description": "No.",
  });
});
