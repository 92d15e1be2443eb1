import { expect, test } from "vitest";
import { ask, command, end, endTurn, inTurn, item, OPTIONS, settle, subagent } from "../harness.ts";

test("a request has the runtime's own id, and belongs to its item's thread", () => {
  const run = inTurn().say(
    subagent("s"),
    command("c", { thread: "s" }),
    ask("0", { item: "c" }),
    ask("0", { item: "c" }),
  );
  expect(run.state.requests).toEqual([
    { id: "request-1", threadId: "thread-s", itemId: "c", kind: "approval", title: "0", options: OPTIONS },
  ]);
});

test("a request that matches no item or thread is shown at once", () => {
  const run = inTurn().say(ask("a", { item: "unknown" }), ask("b", { thread: "unknown" }));
  expect(run.state.requests.map(({ threadId, itemId }) => [threadId, itemId])).toEqual([
    ["root", undefined],
    ["root", undefined],
  ]);
});

test.each([
  ["its item starts later", [ask("r", { item: "c" }), command("c", { thread: "s" })]],
  ["it names its item later", [ask("r"), command("c", { thread: "s" }), ask("r", { item: "c" })]],
])("a request finds its item and thread when %s", (_, facts) => {
  const run = inTurn().say(subagent("s", { background: true }), facts, command("other"), endTurn());
  expect(run.state.requests).toMatchObject([{ itemId: "c", threadId: "thread-s" }]);
  expect(run.say(end("s")).state.requests).toEqual([]);
});

test.each([
  ["before the item starts", [ask("r", { item: "c" }), settle("r", "denied"), command("c"), end("c")]],
  ["before the request names its item", [command("c"), ask("r"), settle("r", "denied"), ask("r", { item: "c" })]],
  ["before the request is seen", [command("c"), settle("r", "denied"), ask("r", { item: "c" })]],
  ["after the item has ended", [command("c"), ask("r", { item: "c" }), end("c", "failed"), settle("r", "denied")]],
])("a denial %s still declines the call", (_, facts) => {
  expect(inTurn().say(facts).status("c")).toBe("declined");
});

test("a request settles once, and an allowed call runs on", () => {
  const run = inTurn().say(command("c"), ask("r", { item: "c" }), settle("r", "allowed"), settle("r", "denied"));
  expect(run.ofType("request.closed")).toMatchObject([{ outcome: "allowed" }]);
  expect(run.say(end("c")).status("c")).toBe("completed");
});

test("a withdrawn request interrupts its call, unless that has ended", () => {
  const run = inTurn().say(item("tool", "a"), ask("a", { item: "a" }), settle("a", "cancelled"), end("a", "failed"));
  run.say(item("tool", "b"), ask("b", { item: "b" }), end("b"), settle("b", "cancelled"), end("b"));
  expect(["a", "b"].map(run.status)).toEqual(["interrupted", "completed"]);
});

test("a request about an item that was rewound is about none", () => {
  const run = inTurn().say(command("c"), { type: "rewind", count: 1 }, ask("r", { item: "c" }));
  expect(run.state.requests[0]).not.toHaveProperty("itemId");
  expect(run.say(settle("r", "denied")).events.at(-1).type).toBe("request.closed");
});

test("a turn's end cancels its requests, but not those of background work", () => {
  const run = inTurn().say(ask("plain"), command("c", { background: true }), ask("of-command", { item: "c" }));
  run.say(subagent("s", { background: true }), ask("of-child", { thread: "s" }), endTurn("failed"));
  expect(run.state.requests.map(({ title }) => title)).toEqual(["of-command", "of-child"]);
  expect(run.ofType("request.closed")).toMatchObject([{ outcome: "cancelled" }]);
});

test("a repeat is no event, and can't move a request to another item", () => {
  const run = inTurn().say(
    command("a"),
    command("b"),
    ask("r"),
    ask("r"),
    ask("r", { item: "later" }),
    ask("s", { item: "a" }),
  );
  run.say(ask("s", { item: "b" }), { type: "info", cwd: "/project" });
  expect([run.events.at(-1).type, run.ofType("request.updated"), run.diagnostics()]).toEqual([
    "request.opened",
    [],
    [],
  ]);
});
