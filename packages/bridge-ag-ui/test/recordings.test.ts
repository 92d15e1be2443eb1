import { setImmediate as breathe } from "node:timers/promises";
import { MessageSchema } from "@ag-ui/core/schemas";
import { SessionState } from "@turnwise/core";
import { describe, expect, test } from "vitest";
import { feed, itemsOf, SESSIONS } from "../../../e2e/bridges/sessions.ts";
import { runAgent, toAgUiEvents, toAgUiMessages } from "../src/index.ts";
import { connect } from "./client.ts";

function expectSameAsSnapshot(messages, state) {
  const byId = new Map(messages.map((message) => [message.id, message]));
  expect(byId.size).toBe(messages.length);
  for (const { item, turnId, parentId } of itemsOf(state)) {
    const { id, kind, status } = item;
    const message = byId.get(id);
    expect(message.subagentRunId).toBe(parentId && turnId);
    if (kind === "user") expect(message.content[0]?.text ?? message.content).toBe(item.text);
    else if (kind === "assistant" || kind === "reasoning") {
      expect(message).toMatchObject({ role: kind, content: item.text, metadata: { turnwise: { status } } });
    } else if (["plan", "notice", "compaction"].includes(kind)) expect(message.content).toEqual(item);
    else {
      const { name, arguments: input } = message.toolCalls[0].function;
      const { command, changes, description, exitCode } = item;
      const result = byId.get(`${id}:result`);
      expect(name).toBe(item.name ?? kind);
      if (kind === "tool") expect(JSON.parse(input)).toEqual(item.input ?? {});
      else expect(JSON.parse(input)).toMatchObject(JSON.parse(JSON.stringify({ command, changes, description })));
      expect(result).toMatchObject({ toolCallId: id, content: item.output ?? item.summary ?? "" });
      expect(result.metadata.turnwise.status).toBe(status);
      expect(result.metadata.turnwise.exitCode).toBe(exitCode);
    }
  }
}

function expectSubagentsClosed(events) {
  const ids = (...types) => events.flatMap(({ type, subagentRunId }) => (types.includes(type) ? [subagentRunId] : []));
  expect(ids("SUBAGENT_FINISHED", "SUBAGENT_ERROR").sort()).toEqual(ids("SUBAGENT_STARTED").sort());
  return new Set(ids("SUBAGENT_STARTED"));
}

describe.each(SESSIONS)("$name", ({ batches: load }) => {
  test("one run, and the history, say what the snapshot says", async () => {
    const state = new SessionState();
    const options = { threadId: "thread", runId: "run", until: "closed", askAfterMs: Number.POSITIVE_INFINITY };
    const stream = toAgUiEvents({ state }, options);
    const { agent, events, run } = connect(() => stream);
    const running = run();
    const batches = load();
    await feed(state, batches);
    const last = await running;

    expectSameAsSnapshot(agent.messages, state);
    expectSameAsSnapshot(MessageSchema.array().parse(toAgUiMessages({ state })), state);
    // A later snapshot would hide a fault in the events, so there may be one only where something was taken back.
    const undoes = ({ type, patch, item }) =>
      type === "turns.rewound" || patch?.text !== undefined || patch?.status === "running" || item?.attachments;
    if (!batches.flat().some(undoes)) expect(events.filter(({ type }) => type === "MESSAGES_SNAPSHOT")).toHaveLength(1);
    const runs = batches.flat().filter(({ type, threadId }) => type === "turn.started" && threadId !== "root");
    expect(expectSubagentsClosed(events)).toEqual(new Set(runs.map(({ turnId }) => turnId)));
    const turns = state.snapshot().threads.flatMap((thread) => thread.turns);
    const sum = (usages) => usages.reduce((total, usage) => total + (usage?.outputTokens ?? 0), 0);
    expect(sum(last.usage ?? [])).toBe(sum(turns.map(({ usage }) => usage)));
    const status = state.thread().turns.at(-1)?.status;
    const outcome = state.error || status === "failed" ? undefined : status === "interrupted" ? "cancelled" : "success";
    expect([last.type, last.outcome?.type]).toEqual([outcome ? "RUN_FINISHED" : "RUN_ERROR", outcome]);
  });

  if (!load().some((batch) => batch.some(({ type }) => type === "request.opened"))) return;
  test("so do runs that end at each request, and resume after its answer", async () => {
    const state = new SessionState();
    const answered = new Set();
    const session = { state, answer: async (id) => answered.add(id) };
    const { agent, events, run } = connect((input) => runAgent(session, input, { until: "closed", askAfterMs: 0 }));
    const conversing = (async () => {
      const given = new Map();
      while ((await run({ resume: [...given.values()] })).outcome?.type === "interrupt") {
        for (const { id, reason, toolCallId } of agent.pendingInterrupts) {
          if (reason === "tool_call") expect(agent.messages.some((message) => message.id === toolCallId)).toBe(true);
          const payload = reason === "input_required" ? { answers: {} } : { approved: true };
          given.set(id, { interruptId: id, status: "resolved", payload });
        }
      }
    })();
    let failed = false;
    conversing.catch(() => {
      failed = true;
    });
    for (const batch of load()) {
      for (const event of batch) state.apply(event);
      do await breathe();
      while (!failed && state.requests.some(({ id }) => !answered.has(id)));
    }
    await conversing;

    expectSameAsSnapshot(agent.messages, state);
    expectSubagentsClosed(events);
  });
});
