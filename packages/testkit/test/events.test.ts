import { checkEvents } from "@turnwise/testkit";
import { expect, test } from "vitest";

const info = { agent: "toy", cwd: "/", capabilities: [], configOptions: [], slashCommands: [] };
const root = { threadId: "root", turnId: "t" };
const child = { threadId: "child", turnId: "c" };
const base = { status: "running", startedAt: 0 };
const shell = { kind: "command", command: "ls", output: "", exitCode: null, truncated: false, background: false };

const turn = (where, origin) => ({ type: "turn.started", ...where, origin });
const turnEnd = (where) => ({ type: "turn.ended", ...where, status: "completed" });
const start = (id, fields) => ({ type: "item.started", ...root, itemId: id, item: { id, ...base, ...fields } });
const end = (itemId) => ({ type: "item.ended", ...root, itemId, status: "completed" });
const update = (itemId, patch) => ({ type: "item.updated", ...root, itemId, patch });
const spawn = [
  start("s", { kind: "subagent", description: "", background: true, threadId: "child" }),
  { type: "thread.added", threadId: "child", parentItemId: "s" },
  turn(child, "parent"),
];
const idle = { type: "session.activity", idle: true };
const closed = { type: "session.closed" };
const options = [{ id: "y", kind: "allow", label: "Yes" }];
const ask = { type: "request.opened", request: { id: "r", threadId: "root", kind: "approval", title: "", options } };
const error = { code: "aborted", message: "" };
const queued = { type: "prompt.queued", prompt: { id: "p", parts: [] } };
const dequeued = (fields) => ({ type: "prompt.dequeued", promptId: "p", ...fields });
const totals = (toolCalls) => ({
  type: "session.updated",
  patch: { totals: { inputTokens: 0, outputTokens: 0, ms: 0, toolCalls } },
});

/** The rules that these events break, when they follow the start of a turn. */
function brokenBy(events) {
  const opening = [{ type: "session.opened", info }, { type: "session.activity", idle: false }, turn(root, "user")];
  const stamped = [...opening, ...events].map((event, index) => ({ seq: index + 1, at: 0, ...event }));
  return checkEvents(stamped, { maxOutputBytes: 8 }).map(({ rule }) => rule);
}

test.each([
  ["a child outlives its parent's turn", [...spawn, turnEnd(root), turnEnd(child), end("s"), idle, closed]],
  [
    "a subagent runs again",
    [...spawn, turnEnd(child), end("s"), update("s", { status: "running" }), turn({ ...child, turnId: "d" }, "parent")],
  ],
  ["late detail corrects an ended item", [start("x", shell), end("x"), update("x", { status: "failed", exitCode: 1 })]],
  ["untracked work goes on in an idle session", [...spawn, update("s", { untracked: true }), turnEnd(root), idle]],
  ["a stored session opens again", [turnEnd(root), closed, { type: "session.opened", info }]],
  ["an unsent prompt is withdrawn", [queued, dequeued({ error, unsent: true }), dequeued({ error })]],
  ["an event is of a later release", [{ type: "something.new" }]],
])("nothing is wrong when %s", (_, events) => expect(brokenBy(events)).toEqual([]));

test.each([
  ["stream", "a number is skipped", [{ ...turnEnd(root), seq: 9 }]],
  ["stream", "an event is malformed", [{ ...turnEnd(root), status: "over" }]],
  ["stream", "an item is unknown", [end("x")]],
  ["stream", "a request closes that is not pending", [{ type: "request.closed", requestId: "r", outcome: "denied" }]],
  ["stream", "a total falls", [totals(2), totals(1)]],
  [
    "stream",
    "a command's text grows",
    [start("x", shell), { ...end("x"), type: "item.delta", field: "text", text: "a" }],
  ],
  ["rule 1", "a denied call completes", [start("x", { ...shell, verdict: { decision: "deny", by: "app" } }), end("x")]],
  ["rule 3", "a prompt leaves the queue with no reason", [queued, dequeued({})]],
  ["rule 3", "a prompt is held that is not queued", [{ type: "prompt.held", promptId: "p" }]],
  ["rule 1", "two turns run at once", [turn({ ...root, turnId: "u" }, "agent")]],
  ["rule 1", "a turn ends twice", [turnEnd(root), turnEnd(root)]],
  ["rule 1", "an item ends twice", [start("x", shell), end("x"), end("x")]],
  ["rule 1", "a command runs again", [start("x", shell), end("x"), update("x", { status: "running" })]],
  ["rule 2", "a foreground item outlives its turn", [start("x", shell), turnEnd(root)]],
  ["rule 3", "the session is idle in a turn", [idle]],
  ["rule 3", "the session is idle with a child at work", [...spawn, turnEnd(root), idle]],
  ["rule 4", "a turn runs at the close", [closed]],
  ["rule 4", "a request waits at the close", [ask, turnEnd(root), closed]],
  ["rule 4", "an event follows the close", [turnEnd(root), closed, ask]],
  ["rule 5", "a child's turn ends with its parent's", [...spawn, turnEnd(child), turnEnd(root)]],
  ["rule 7", "a subagent ends before its child", [...spawn, end("s"), turnEnd(child)]],
  [
    "rule 8",
    "a straggler gets a turn of its own",
    [...spawn, turnEnd(child), end("s"), turn({ ...child, turnId: "d" }, "parent"), turnEnd({ ...child, turnId: "d" })],
  ],
  ["rule 9", "an item appears twice", [start("x", shell), start("x", shell)]],
  ["rule 13", "a nonzero exit is completed", [start("x", { ...shell, exitCode: 2 }), end("x")]],
  [
    "rule 14",
    "output passes its bound in bytes",
    [start("x", shell), { type: "item.delta", ...root, itemId: "x", field: "output", text: "世界世" }],
  ],
])("%s is broken when %s", (rule, _, events) => expect(brokenBy(events)).toEqual([rule]));
