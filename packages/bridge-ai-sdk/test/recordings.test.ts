import { setImmediate as breathe } from "node:timers/promises";
import { SessionState } from "@turnwise/core";
import { validateUIMessages } from "ai";
import { describe, expect, test } from "vitest";
import { feed, itemsOf, SESSIONS } from "../../../e2e/bridges/sessions.ts";
import { hasAnswers, streamChat, toUIMessageStream, toUIMessages } from "../src/index.ts";
import { read } from "./client.ts";

const STATES = { completed: "output-available", failed: "output-error", interrupted: "output-error" };

/** What the parts of these replies say of each item. */
function shown(messages) {
  const items = new Map();
  for (const part of messages.flatMap(({ role, parts }) => (role === "assistant" ? parts : []))) {
    if (part.type === "data-item") items.set(part.id, part.data);
    else if (part.type !== "dynamic-tool") {
      const { id, status, replaces } = part.providerMetadata.turnwise;
      const text = (replaces ? "" : (items.get(id)?.text ?? "")) + part.text;
      items.set(id, { type: part.type, text, status, state: part.state });
    } else if (!part.toolMetadata.requestId) {
      const { status, parentId, output = part.output } = part.toolMetadata;
      const { toolName, input, state, preliminary } = part;
      items.set(part.toolCallId, { toolName, input, output, status, parentId, state, preliminary });
    }
  }
  return items;
}

function expectSameAsSnapshot(messages, state) {
  const items = shown(messages);
  for (const { item, parentId } of itemsOf(state)) {
    const { kind, id, status, text } = item;
    const got = items.get(id);
    const call = {
      status,
      parentId,
      preliminary: undefined,
      state: STATES[status] ?? expect.stringMatching(/error|denied/),
    };
    if (kind === "user" && !parentId) continue;
    if (kind === "command") {
      const { command, output, exitCode } = item;
      expect(got).toMatchObject({ ...call, toolName: kind, input: { command }, output: { output, exitCode } });
    } else if (kind === "tool") {
      expect(got).toMatchObject({ ...call, toolName: item.name, input: item.input ?? {} });
      expect(got.output?.output).toBe(item.output);
    } else if (kind === "subagent") {
      expect(got).toMatchObject({ ...call, input: { description: item.description } });
      expect(got.output?.summary).toBe(item.summary);
    } else if (kind === "fileChange") expect(got).toMatchObject({ ...call, input: { changes: item.changes } });
    else if (!parentId && (kind === "assistant" || kind === "reasoning")) {
      // A part that a request cut short can't be given its status later.
      const type = kind === "assistant" ? "text" : kind;
      expect(got).toEqual({ type, text, status: got?.status === "running" ? "running" : status, state: "done" });
    } else expect(got).toEqual({ item, parentId });
  }
}

function promptIdsOf(batches) {
  const isPrompt = ({ type, threadId, item }) => type === "item.started" && threadId === "root" && item.kind === "user";
  return batches.flat().flatMap((event) => (isPrompt(event) ? [event.itemId] : []));
}

describe.each(SESSIONS)("$name", ({ batches: load }) => {
  test("streams and history say what the snapshot says", async () => {
    const batches = load();
    const state = new SessionState();
    const reading = [undefined, ...promptIdsOf(batches)].map((promptId) =>
      read(toUIMessageStream({ state }, { promptId, until: "closed", askAfterMs: Number.POSITIVE_INFINITY })),
    );
    await feed(state, batches);
    const streamed = (await Promise.all(reading)).map(({ message }) => message);
    const history = toUIMessages({ state });

    expectSameAsSnapshot(streamed, state);
    expectSameAsSnapshot(history, state);
    for (const { status } of shown(streamed).values()) expect(status).not.toBe("running");
    for (const { id, role, metadata } of history) {
      if (role === "assistant") expect(streamed.find((each) => each.id === id).metadata).toEqual(metadata);
    }
    const prompts = itemsOf(state).filter(({ item, parentId }) => item.kind === "user" && !parentId);
    expect(history.filter(({ role }) => role === "user").map(({ id, parts }) => [id, parts.at(-1).text])).toEqual(
      prompts.map(({ item }) => [item.id, item.text]),
    );
    await validateUIMessages({ messages: streamed });
    if (history.length > 0) await validateUIMessages({ messages: history });
  });

  if (!load().some((batch) => batch.some(({ type }) => type === "request.opened"))) return;
  test("so do streams that stop at each request, and go on after its answer", async () => {
    const batches = load();
    const state = new SessionState();
    const answered = new Set();
    const session = { state, answer: async (id) => answered.add(id) };
    const options = { until: "closed", askAfterMs: 0 };
    const outcomes = new Map(batches.flat().map(({ requestId, outcome }) => [requestId, outcome]));

    async function converse(promptId) {
      let { message, chunks } = await read(toUIMessageStream(session, { ...options, promptId }));
      while (chunks.at(-1).finishReason === "tool-calls") {
        for (const part of message.parts) {
          const approved = outcomes.get(part.approval?.descriptor.id) !== "denied";
          if (part.state === "approval-requested") {
            Object.assign(part, { state: "approval-responded", approval: { ...part.approval, approved } });
          } else if (part.toolMetadata?.kind === "question" && part.state === "input-available") {
            Object.assign(part, { state: "output-available", output: { answers: {} } });
          }
        }
        expect(hasAnswers({ messages: [message] })).toBe(true);
        const stream = await streamChat(session, { messages: [structuredClone(message)] }, options);
        ({ message, chunks } = await read(stream, message));
      }
      return message;
    }

    const reading = [];
    for (const batch of batches) {
      for (const event of batch) state.apply(event);
      reading.push(...promptIdsOf([batch]).map(converse));
      const waits = () => state.requests.some(({ id }) => !answered.has(id));
      do await breathe();
      while (waits());
    }
    const messages = await Promise.all(reading);

    expectSameAsSnapshot([...messages, ...toUIMessages(session).filter(({ id }) => id === "reply")], state);
    expect(messages.some((message) => hasAnswers({ messages: [message] }))).toBe(false);
    await validateUIMessages({ messages });
  });
});
