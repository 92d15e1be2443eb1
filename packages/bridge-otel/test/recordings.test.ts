import { DiagLogLevel, diag, SpanStatusCode } from "@opentelemetry/api";
import * as conventions from "@opentelemetry/semantic-conventions/incubating";
import { SessionState } from "@turnwise/core";
import { expect, test } from "vitest";
import { itemsOf, SESSIONS } from "../../../e2e/bridges/sessions.ts";
import { traceSession } from "../src/index.ts";
import { idOf, msOf, startSdk } from "./sdk.ts";

// The GenAI conventions have a repository of their own, which is ahead of the npm package.
const KNOWN = new Set([...Object.values(conventions), "gen_ai.usage.cache_write.input_tokens"]);
const CONTENT = /messages|arguments|result|description|summary/;
const complaints = [];
const complain = (message) => complaints.push(message);
diag.setLogger({ warn: complain, error: complain }, DiagLogLevel.WARN);

test.each(SESSIONS)("$name", ({ batches }) => {
  const state = new SessionState();
  const [full, bare] = [startSdk(), startSdk()];
  traceSession({ state }, { tracer: full.tracer, content: true });
  traceSession({ state }, { tracer: bare.tracer });
  const events = batches().flat();
  for (const event of events) state.apply(event);
  const spans = new Map(full.spans().map((span) => [idOf(span), span]));
  const items = itemsOf(state);

  const isCall = (item) => ["command", "tool", "fileChange"].includes(item.kind);
  const started = events.filter(
    ({ type, item }) => type === "turn.started" || (type === "item.started" && isCall(item)),
  );
  expect(full.spans().map(idOf).sort()).toEqual(started.map(({ itemId, turnId }) => itemId ?? turnId).sort());

  function expectSpan({ id, status, startedAt, endedAt }, parentId) {
    const span = spans.get(id);
    expect(span.attributes["turnwise.status"]).toBe(status);
    expect(span.parentSpanContext?.spanId).toBe(spans.get(parentId)?.spanContext().spanId);
    expect(msOf(span.startTime)).toBeCloseTo(startedAt, 2);
    expect(msOf(span.endTime)).toBeCloseTo(Math.max(startedAt, endedAt), 2);
    if (status !== "interrupted") expect(span.status.code === SpanStatusCode.ERROR).toBe(status === "failed");
    return span.attributes;
  }

  for (const { parentItemId, turns } of state.snapshot().threads) {
    for (const turn of turns) {
      const attributes = expectSpan(turn, items.find(({ item }) => item.id === parentItemId)?.turnId);
      const said = (key) =>
        JSON.parse(attributes[key] ?? "[]").flatMap(({ parts }) => parts.map((part) => part.content));
      const texts = (...kinds) => turn.items.filter(({ kind }) => kinds.includes(kind)).map(({ text }) => text);
      expect(said("gen_ai.input.messages")).toEqual(texts("user"));
      expect(said("gen_ai.output.messages")).toEqual(texts("assistant", "reasoning"));
      expect(attributes["gen_ai.usage.input_tokens"]).toBe(turn.usage?.inputTokens);
      expect(attributes["gen_ai.usage.output_tokens"]).toBe(turn.usage?.outputTokens);
    }
  }
  for (const { item, turnId } of items) {
    if (item.kind === "subagent") {
      expect(spans.get(state.thread(item.threadId).turns.at(-1).id).attributes["turnwise.summary"]).toBe(item.summary);
    }
    if (!isCall(item)) continue;
    const attributes = expectSpan(item, turnId);
    expect(spans.get(item.id).name).toBe(`execute_tool ${item.name ?? item.kind}`);
    expect(JSON.parse(attributes["gen_ai.tool.call.result"] ?? "{}").output).toBe(item.output);
    expect(attributes["process.exit.code"]).toBe(item.exitCode ?? undefined);
  }

  const keysOf = (sdk) => sdk.spans().flatMap(({ attributes }) => Object.keys(attributes));
  expect(keysOf(full).filter((key) => !key.startsWith("turnwise.") && !KNOWN.has(key))).toEqual([]);
  expect(keysOf(bare)).toEqual(keysOf(full).filter((key) => !CONTENT.test(key)));
  expect(bare.spans().filter(({ status }) => status.message)).toEqual([]);
  expect(complaints.splice(0)).toEqual([]);
});
