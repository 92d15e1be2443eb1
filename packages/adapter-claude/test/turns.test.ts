import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { deltaOf, isSilent } from "../src/live/deltas.ts";
import {
  assistant,
  converse,
  decoded,
  framesOf,
  itemsOf,
  messageOf,
  play,
  replayed,
  result,
  system,
  textsOf,
  until,
} from "./helpers.ts";

const turnsOf = (name: string) => replayed(name).threads[0].turns;
const event = (body: object) => ({ type: "stream_event", event: body, parent_tool_use_id: null });
const delta = (text: string) => event({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text } });

describe("turns", () => {
  test("a turn that a notification starts doesn't settle the user's prompt", async () => {
    const { session, say, written } = await converse();
    const prompted = session.prompt("What happened?");
    const { uuid } = await until(() => written.find(({ type }) => type === "user"));
    say(
      { type: "command_lifecycle", command_uuid: uuid, state: "queued" },
      system("init"),
      result({ num_turns: 0, origin: { kind: "task-notification" } }),
      { type: "command_lifecycle", command_uuid: uuid, state: "started" },
      system("init"),
      assistant("It was lost."),
      result(),
    );
    expect(textsOf(await prompted)).toEqual(["It was lost."]);
    expect(session.state.thread()?.turns.map(({ origin }) => origin)).toEqual(["agent", "user"]);
  });

  test("a version without lifecycle lines takes prompts in order", async () => {
    const { session, say, written } = await converse();
    const prompted = session.prompt("Hello");
    await until(() => written.find(({ type }) => type === "user"));
    say(system("init"), assistant("Hi."), result());
    expect(await prompted).toMatchObject({ origin: "user", items: [{ text: "Hello" }, { text: "Hi." }] });
  });

  test("a prompt that the agent drops is rejected", async () => {
    const { session, say, written } = await converse();
    const prompted = session.prompt("Hello");
    const { uuid } = await until(() => written.find(({ type }) => type === "user"));
    say({ type: "command_lifecycle", command_uuid: uuid, state: "cancelled" });
    await expect(prompted).rejects.toMatchObject({ code: "aborted" });
  });

  test("success with is_error is a failure, whose text is the error", () => {
    const [turn] = turnsOf("api-error");
    expect(turn).toMatchObject({ status: "failed", error: { message: expect.stringContaining("400") } });
    expect(textsOf(turn)).toEqual([]);
  });

  test("a rate limit has its own code, and is in the session's info", () => {
    const snapshot = decoded(
      system("init"),
      { type: "rate_limit_event", rate_limit_info: { rateLimitType: "five_hour", utilization: 1, resetsAt: 60 } },
      result({ is_error: true, result: "Limit reached", api_error_status: 429 }),
    );
    expect(snapshot.threads[0].turns[0].error).toEqual({ code: "rate_limited", message: "Limit reached" });
    expect(snapshot.info.rateLimits).toEqual([{ name: "five_hour", usedPercent: 100, resetsAt: 60_000 }]);
  });

  test("an interrupted turn keeps the text that was cut off, and its request is withdrawn", () => {
    const { snapshot, events } = play(framesOf("interrupt"));
    expect(snapshot.threads[0].turns[1].items[1]).toMatchObject({ text: "Once upon a time", status: "interrupted" });
    expect(events.filter((each) => "outcome" in each).at(-1)).toMatchObject({ outcome: "cancelled" });
  });

  test("a compaction has its size and its summary, which is no prompt", () => {
    expect(turnsOf("compact")[1].items).toMatchObject([
      { kind: "user", text: "/compact" },
      { kind: "compaction", trigger: "manual", tokensBefore: 120, tokensAfter: 1052, summary: "The word is plum." },
    ]);
  });

  test("a compaction that fails rejects compact(), and opens no turn", async () => {
    const { session, say, written, begin } = await converse();
    await begin();
    say(result());
    const compacting = session.compact("Keep the names");
    const { uuid } = await until(() => written.find((line) => line.message?.content === "/compact Keep the names"));
    say(
      { type: "command_lifecycle", command_uuid: uuid, state: "started" },
      system("status", { status: "compacting" }),
      system("status", { status: null, compact_result: "failed", compact_error: "Too short" }),
      result(),
    );
    await expect(compacting).rejects.toThrow("Too short");
    expect(session.state.thread()?.turns).toMatchObject([{ items: [{}, { kind: "compaction", status: "failed" }] }]);
  });
});

describe("usage", () => {
  test("cached input is part of the input", () => {
    const usage = { input_tokens: 3, cache_read_input_tokens: 90, cache_creation_input_tokens: 7, output_tokens: 5 };
    expect(decoded(system("init"), result({ usage })).threads[0].turns[0].usage).toEqual({
      inputTokens: 100,
      outputTokens: 5,
      cacheReadTokens: 90,
      cacheWriteTokens: 7,
    });
  });

  test("zeros are unknown", () => {
    const snapshot = decoded(
      system("init"),
      result({ usage: { input_tokens: 0, output_tokens: 0 }, total_cost_usd: 0 }),
    );
    expect([snapshot.threads[0].turns[0].usage, snapshot.info.costUsd]).toEqual([undefined, undefined]);
  });
});

describe("streamed text", () => {
  test("it grows by deltas, and the whole block that follows adds nothing", () => {
    const { snapshot, events } = play(framesOf("text-thinking"));
    const [first] = itemsOf(snapshot, "assistant");
    const deltas = events.flatMap((each) =>
      each.itemId === first.id && each.type === "item.delta" ? [each.text] : [],
    );
    expect(deltas.length).toBeGreaterThan(1);
    expect(deltas.join("")).toBe("Hello! How can I help?");
    expect(itemsOf(snapshot, "reasoning")).toHaveLength(2);
  });

  test("a stream that breaks and is retried leaves its text interrupted", () => {
    const snapshot = decoded(
      event({ type: "message_start", message: { id: "broken" } }),
      delta("Hal"),
      system("api_retry", { attempt: 1, max_retries: 10, error_status: null, error: "unknown" }),
      assistant("Whole."),
      result(),
    );
    expect(itemsOf(snapshot)).toMatchObject([
      { text: "Hal", status: "interrupted" },
      { kind: "notice", text: "The model request failed. Retrying, attempt 1 of 10." },
      { text: "Whole.", status: "completed" },
    ]);
  });

  test("the real binary's deltas take the short path", () => {
    const frames = framesOf("text-thinking").filter((frame) =>
      /^(text|thinking)_/.test(messageOf(frame).event?.delta?.type),
    );
    expect(frames.length).toBeGreaterThan(5);
    expect(frames.filter(({ line }) => deltaOf(line) === undefined)).toEqual([]);
  });

  test.for(["text-thinking", "interrupt", "steer-now", "compact"])("both paths give the same events: %s", (name) => {
    const frames = framesOf(name);
    const indented = frames.map((frame) => (frame.ch === "out" ? { ...frame, line: ` ${frame.line}` } : frame));
    expect(play(indented).events).toEqual(play(frames).events);
  });

  test("the short path reads a line as JSON.parse does, or not at all", () => {
    const pieces = fc.constantFrom(
      '"',
      "\\",
      "\\u12",
      "\n",
      "}",
      ",",
      "0",
      "é",
      '"},"x":{"',
      ',"parent_tool_use_id":"a"',
    );
    const partial = (json) => ({ type: "input_json_delta", partial_json: json });
    const lines = fc
      .tuple(fc.string({ unit: "binary" }), fc.boolean())
      .map(([text, isText]) => (isText ? delta(text) : event({ ...delta("").event, delta: partial(text) })))
      .map((message) => JSON.stringify(message));
    const property = fc.property(lines, fc.nat(), fc.option(pieces), (whole, place, piece) => {
      const at = whole.length - (place % 60);
      const line = whole.slice(0, at) + (piece ?? "") + whole.slice(at);
      const [read, silent] = [deltaOf(line), isSilent(line)];
      if (piece === null) expect(read !== undefined || silent).toBe(true);
      if (!read && !silent) return;
      const parsed = JSON.parse(line);
      expect(parsed.parent_tool_use_id).toBeNull();
      expect(read?.text).toBe(parsed.event.delta.text);
    });
    fc.assert(property, { seed: 358, numRuns: 2000 });
  });
});

test("warnings are notices, bookkeeping is dropped, and the rest is a diagnostic", () => {
  const snapshot = decoded(
    system("init"),
    system("informational", { content: "A tip.", level: "suggestion" }),
    system("notification", { text: "Running low." }),
    system("hook_response", { hook_name: "Stop", outcome: "error", stderr: "No." }),
    system("hook_response", { hook_name: "Stop", outcome: "success" }),
    system("session_writes_lost", { error_code: "ENOSPC" }),
    { type: "keep_alive" },
    system("from_the_future"),
  );
  expect(itemsOf(snapshot)).toMatchObject([
    { level: "info", text: "A tip." },
    { level: "warning", text: "Running low." },
    { level: "warning", text: "The hook Stop failed. No." },
    { level: "error", text: expect.stringContaining("ENOSPC") },
  ]);
  expect(snapshot.diagnostics).toMatchObject([{ code: "unknown_message", line: expect.stringContaining("future") }]);
});
