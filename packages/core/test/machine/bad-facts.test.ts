import { createPlayer, LIMITS } from "@turnwise/core";
import { wire } from "@turnwise/core/adapter";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import {
  ask,
  command,
  delta,
  end,
  factsAdapter,
  inTurn,
  item,
  output,
  play,
  prompt,
  said,
  subagent,
} from "../harness.ts";

const nested = (depth) => JSON.parse(`${"[".repeat(depth)}${"]".repeat(depth)}`);
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));

function decodedBy(decode, lines = ["x"]) {
  const createDecoder = (context) => ({ decode: (frame) => decode(frame, context), encode() {} });
  const player = createPlayer({ ...factsAdapter, name: "third-party", createDecoder }, {});
  for (const line of lines) player.push({ t: 0, ch: "out", line });
  return player.state.snapshot();
}

describe("a faulty adapter", () => {
  test("that throws gets a diagnostic with its name and the frame, and the session goes on", () => {
    const { diagnostics, info, status } = decodedBy(
      ({ line }, { report }) => {
        if (line === "bad") throw new Error("boom");
        report({ type: "info", title: line });
      },
      ["good", "bad", "after"],
    );
    expect(diagnostics).toEqual([
      { code: "adapter_error", message: "At frame 2, the third-party adapter threw: boom", frame: 2, line: "bad" },
    ]);
    expect([info.title, status]).toEqual(["after", "open"]);
  });

  test.each([
    [undefined, "unknown fact type undefined"],
    [{ type: "constructor" }, "unknown fact type constructor"],
    [{ type: "text", id: 7, kind: "assistant", delta: "" }, "text: id:"],
    [{ type: "text", id: "m", kind: "assistant" }, "text: delta:"],
    [{ type: "text", id: "m", kind: "command", delta: "" }, "text: kind:"],
    [{ type: "output", id: "c", mode: "all", text: "" }, "output: mode:"],
    [{ type: "item", id: "t", kind: "tool", input: 1n }, "not JSON"],
    [{ type: "exit", id: "c", code: 1.5, source: "field" }, "exit: code:"],
  ])("that reports %o gets a diagnostic that names the fault", (fact, fault) => {
    const [diagnostic] = decodedBy((_, { report }) => report(fact)).diagnostics;
    expect(diagnostic.code).toBe("invalid_fact");
    expect(diagnostic.message).toContain("At frame 1, the third-party adapter reported an invalid fact");
    expect(diagnostic.message).toContain(fault);
  });

  test("can't change an item's kind", () => {
    const run = inTurn().say(item("tool", "t"), command("t"), delta("t", "x"), output("t", "final", "x"), {
      type: "rerun",
      id: "t",
      run: "2",
    });
    expect(run.diagnostics()).toEqual(times(4, () => "invalid_fact"));
    expect(run.item("t")).toEqual({ id: "t", kind: "tool", status: "running", startedAt: 0, name: "" });
  });

  test("can't set what the machine owns", () => {
    const run = inTurn().say(command("c", { output: "made up", exitCode: 0 }), subagent("s", { threadId: "root" }));
    expect([run.item("c").output, run.item("c").exitCode, run.item("s").threadId]).toEqual(["", null, "thread-s"]);
  });

  test("that goes on changing a list it reported doesn't change the state", () => {
    const steps = [{ text: "one", status: "pending" }];
    const { threads } = decodedBy((_, { report }) => {
      for (const fact of [...prompt("p"), item("plan", "plan", { steps })]) report(fact);
      steps[0].status = "completed";
    });
    expect(threads[0].turns[0].items[1].steps).toEqual([{ text: "one", status: "pending" }]);
  });

  test("of another contract, or not made yet, is refused", () => {
    expect(() => createPlayer({ ...factsAdapter, contract: 2 }, {})).toThrow(/needs contract 2/);
    expect(() => createPlayer(() => factsAdapter, {})).toThrow(/Call its factory/);
  });
});

describe("a bad line", () => {
  test.each(["Welcome!", "[1]", '{"cut'])("%s is kept in a diagnostic, and a blank one is nothing", (line) => {
    const run = play().push({ ch: "out", line: " \r" }).push({ ch: "out", line });
    expect(run.state.snapshot().diagnostics).toMatchObject([{ code: "invalid_json", frame: 2, line }]);
  });

  test("that the host had to skip is a diagnostic with no line", () => {
    const run = play().push({ ch: "skip", code: "limit_exceeded", reason: "Too long." });
    expect(run.state.snapshot().diagnostics).toStrictEqual([
      { code: "limit_exceeded", message: "Too long.", frame: 1 },
    ]);
  });

  test("with many faults is kept in the first ten diagnostics alone", () => {
    const faults = times(12, () => ({ type: "diagnostic", code: "odd", message: "" }));
    const diagnostics = play().say(faults).say(faults).ofType("diagnostic");
    expect([diagnostics.length, diagnostics.filter(({ diagnostic }) => diagnostic.line).length]).toEqual([24, 20]);
  });

  test("that is huge is kept in part, and the diagnostic says so", () => {
    const [{ line, message }] = play()
      .push({ ch: "out", line: "x".repeat(100_000) })
      .state.snapshot().diagnostics;
    expect([line.length, message]).toEqual([65_536, expect.stringContaining("from 100000 characters")]);
  });

  test("that doesn't fit its schema is the agent's fault, not the adapter's", () => {
    const read = wire(z.looseObject({ id: z.string() }));
    expect(decodedBy(() => read({ id: 1 })).diagnostics).toMatchObject([
      { code: "malformed_message", message: expect.stringContaining("id:") },
    ]);
  });
});

test.each(["__proto__", "constructor", "toString", "", "a\nb", "root"])("%j is just an id", (id) => {
  const run = inTurn().say(subagent(id), said("m", { thread: id }), ask(id, { item: id }), end(id));
  expect([run.status(id), run.turns()[0].items.length, run.state.snapshot().threads[1].turns[0].items.length]).toEqual([
    "completed",
    2,
    1,
  ]);
});

test("an agent's id that equals a prompt's is another item", () => {
  const [user, assistant] = inTurn()
    .say(said("p", { text: "reply" }))
    .turns()[0].items;
  expect([user.text, assistant.text]).toEqual(["p", "reply"]);
  expect(assistant.id).not.toBe(user.id);
});

describe("limits", () => {
  test("JSON depth: just under is kept, and over it the item comes without its input", () => {
    const run = inTurn().say(
      item("tool", "under", { input: nested(LIMITS.jsonDepth) }),
      item("tool", "over", { input: nested(LIMITS.jsonDepth + 1) }),
    );
    run.push({
      ch: "out",
      line: `{"facts":[{"type":"item","kind":"tool","id":"far","input":${"[".repeat(1e5)}${"]".repeat(1e5)}}]}`,
    });
    expect(run.outline()).toEqual(["running: p under over far"]);
    expect(["under", "over", "far"].map((id) => "input" in run.item(id))).toEqual([true, false, false]);
    expect(run.state.snapshot().diagnostics.map(({ message }) => /deeper than 128/.test(message))).toEqual([
      true,
      true,
    ]);
  });

  test("subagent depth: the limit is reached and never passed", () => {
    const run = inTurn().say(times(10_000, (i) => subagent(`s${i}`, i > 0 ? { thread: `s${i - 1}` } : {})));
    expect(run.state.snapshot().threads).toHaveLength(LIMITS.subagentDepth + 1);
    expect(run.diagnostics()).toEqual(["limit_exceeded"]);
  });

  test("pending requests: those past the limit are refused", () => {
    const run = inTurn().say(times(LIMITS.pendingRequests, (i) => ask(`r${i}`)));
    expect(run.diagnostics()).toEqual([]);
    run.say(times(5000, (i) => ask(`more${i}`)));
    expect([run.state.requests.length, run.diagnostics()[0]]).toEqual([LIMITS.pendingRequests, "limit_exceeded"]);
  });

  test("waiting facts: a chain at the limit is placed, and one more is refused", () => {
    const chain = times(LIMITS.waitingFacts, (i) => item("notice", `n${i + 1}`, { after: `n${i}` }));
    const { threads, diagnostics } = decodedBy((_, { report }) => {
      for (const fact of [...prompt("p"), ...chain.reverse(), end("never"), item("notice", "n0")]) report(fact);
    });
    expect(threads[0].turns[0].items).toHaveLength(LIMITS.waitingFacts + 2);
    expect(diagnostics).toMatchObject([{ code: "limit_exceeded" }]);
  });
});
