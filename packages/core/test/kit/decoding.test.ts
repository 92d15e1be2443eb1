import { describe, expect, test } from "vitest";
import { TurnwiseError } from "../../src/index.ts";
import { DeltaLines, OpenRequests, PendingCalls, providerFailure, stripColours } from "../../src/kit.ts";

function reporter() {
  const facts = [];
  return { facts, report: (fact) => facts.push(fact) };
}

const throwing = (error) => () => {
  throw error;
};

describe("pending calls", () => {
  const rules = { name: (call) => call, isHandshake: (call) => call === "initialize" };
  const error = { code: "agent_error", message: "no" };

  test("an error reply rejects the command once, and 0 is not '0'", () => {
    const context = reporter();
    const calls = new PendingCalls(context, rules);
    calls.sent(0, "compact");
    expect([calls.answered("0", () => error), calls.answered(0, () => error), calls.answered(0, () => error)]) //
      .toEqual([false, true, false]);
    expect(context.facts).toEqual([{ type: "reply", id: "0", error }]);
  });

  test.each([new TurnwiseError("malformed_message", "models: not a list"), new TypeError("a bug")])(
    "a handshake whose reader throws is fatal at once: %s",
    (thrown) => {
      const context = reporter();
      const calls = new PendingCalls(context, rules);
      calls.sent(1, "initialize");
      expect(() => calls.answered(1, throwing(thrown))).toThrow(thrown);
      expect(context.facts).toMatchObject([{ type: "fatal", error: { code: "protocol_error" } }]);
    },
  );

  test("a refusal that the reader throws goes to the command behind the call, even if `failed` throws", () => {
    const context = reporter();
    const calls = new PendingCalls(context, { ...rules, commandId: () => "c1", failed: throwing(new Error("bug")) });
    calls.sent("own-1", "fork");
    expect(() => calls.answered("own-1", throwing(new TurnwiseError("conflict", "busy")))).toThrow("bug");
    expect(context.facts).toEqual([{ type: "reply", id: "c1", error: { code: "conflict", message: "busy" } }]);
  });

  test("`failed` can take a failure over, and hears of the exit", () => {
    const context = reporter();
    const heard = [];
    const calls = new PendingCalls(context, { ...rules, failed: (call, { code }) => heard.push([call, code]) > 0 });
    for (const call of ["initialize", "prompt", "list"]) calls.sent(call, call);
    calls.answered(
      calls.find((call) => call === "prompt"),
      () => error,
    );
    calls.exited();
    expect(heard).toEqual([
      ["prompt", "agent_error"],
      ["list", "agent_exited"],
    ]);
    expect(context.facts).toEqual([]);
  });
});

test("a request is answered once and ended once, and a reused wire id cancels the earlier one", () => {
  const context = reporter();
  const requests = new OpenRequests(context);
  const fields = { kind: "approval", title: "Run?", options: [] };
  requests.open(7, { id: "a", ...fields }, "first");
  requests.open(7, { id: "b", ...fields }, "second");
  expect(() => requests.answer("a", () => {})).toThrow("no longer waits");
  expect(() => requests.answer("b", throwing(new Error("bad answer")))).toThrow("bad answer");
  requests.answer("b", ({ wireId, ask }) => expect([wireId, ask]).toEqual([7, "second"]));
  expect(() => requests.answer("b", () => {})).toThrow("no longer waits");
  requests.end(7, "denied", { message: "no" });
  requests.end(7, "cancelled");
  expect(context.facts.filter(({ type }) => type === "request.end")).toEqual([
    { type: "request.end", id: "a", outcome: "cancelled" },
    { type: "request.end", id: "b", outcome: "denied", message: "no" },
  ]);
  expect(requests.all()).toEqual([]);
});

describe("delta lines", () => {
  const path = ["params", "delta"];
  const line = (delta, { id = "m1", at = 1 } = {}) => JSON.stringify({ params: { id, delta }, at });

  test("gives the text of a like line, and leaves every other to the plain parse", () => {
    const lines = new DeltaLines({ varying: ["at"] });
    lines.learn(line("a"), path, "m1");
    for (const text of ["", 'say "hi"\n', "\\", "😀", '"},"at":1}']) {
      expect(lines.read(line(text, { at: 1234.5 }))).toEqual({ text, value: "m1" });
    }
    const others = [
      line("x", { id: "m2" }),
      line(3),
      line("x", { at: {} }),
      `${line("x")}}`,
      line("x").slice(0, -1),
      line("x").replace('"x"', '"\\q"'),
      line("x").replace('"x"', '"x","delta":"y"'),
      JSON.stringify({ at: 1, params: { delta: "x", id: "m1" } }),
    ];
    for (const other of others) expect(lines.read(other), other).toBeUndefined();
  });

  test("is not misled by another field of the same name", () => {
    const lines = new DeltaLines();
    const twin = (first) => JSON.stringify({ delta: first, params: { delta: "a" } });
    lines.learn(twin("a"), path, 1);
    expect(lines.read(twin("z"))).toBeUndefined();
  });

  test("skips trailing fields only where nothing else follows them", () => {
    const last = (delta, partial) => JSON.stringify({ params: { index: 0, delta, partial }, message: partial });
    const early = (index) => JSON.stringify({ params: { delta: "a", partial: {}, index } });
    const lines = new DeltaLines({ trailing: ["partial", "message"] });
    lines.learn(last("a", { text: "a" }), path, 0);
    expect(lines.read(last("b", { text: "ab" }))?.text).toBe("b");
    lines.forget();
    lines.learn(early(0), path, 0);
    expect(lines.read(early(1))).toBeUndefined();
  });
});

test.each([
  [{ message: 'mock API error (429): {"message":"Too fast."}' }, { code: "rate_limited", status: 429 }],
  [{ message: '{"error":{"code":429,"message":"Too fast."}}' }, { code: "rate_limited", status: 429 }],
  [{ message: '{"error":{"message":"{\\"code\\": 401}"}}' }, { code: "auth_required", status: 401 }],
  [{ message: "401 bad key" }, { code: "auth_required", status: 401 }],
  [{ message: "API Error: 529 {}" }, { code: "agent_error", kind: "overloaded", status: 529 }],
  [{ message: "400 prompt is too long" }, { code: "agent_error", kind: "context_full", status: 400 }],
  [
    { message: "no", status: 500 },
    { code: "agent_error", kind: "server_error", status: 500 },
  ],
  [
    { message: "no", name: "usageLimitExceeded" },
    { code: "rate_limited", kind: "usage_limit" },
  ],
  [
    { message: "no", name: "sandboxError" },
    { code: "agent_error", kind: "sandboxError" },
  ],
  [{ message: "fetch failed" }, { code: "agent_error", kind: "network" }],
  [{ message: "line 429 of 401 files", name: "other" }, { code: "agent_error" }],
])("classes %j", (error, failure) => {
  expect(providerFailure(error)).toStrictEqual({ message: error.message, ...failure });
});

test("strips colours and links, and keeps their text", () => {
  expect(stripColours("\x1b[1;38;5;2mSmall\x1b[22m \x1b]8;;http://a\x07link\x1b]8;;\x1b\\ [1m")).toBe("Small link [1m");
});
