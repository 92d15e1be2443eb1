import { SessionState, snapshotSchema } from "@turnwise/core";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ask, command, end, endTurn, inTurn, output, play, said, subagent, watch } from "../harness.ts";

const numRuns = Number(process.env.FUZZ_RUNS ?? 400);
const seed = Number(process.env.FUZZ_SEED ?? 1);

const of = fc.constantFrom;
const shape = (required, optional = {}) =>
  fc.record({ ...required, ...optional }, { requiredKeys: Object.keys(required) });
const typed = (type, required, optional) => shape({ type: of(type), ...required }, optional);

const children = of("s1", "s2", "s3");
const commands = of("c1", "c2");
const messages = of("m1", "m2");
const anyItem = fc.oneof(children, commands, messages, of("t1"));
const name = of("1", "2", "3");
const status = of("completed", "failed", "declined", "interrupted");
const text = of("", "a", "$ c1", "\n", "é😀", "0123456789");
const flag = fc.boolean();
const place = { thread: children, turn: name, after: fc.option(anyItem) };
const ending = { survived: flag, until: name, run: name };

const fact = fc.oneof(
  {
    weight: 3,
    arbitrary: typed("item", { kind: of("subagent"), id: children }, { thread: children, background: flag, run: name }),
  },
  { weight: 3, arbitrary: typed("item.end", { id: anyItem, status }, ending) },
  { weight: 2, arbitrary: typed("turn.start", { origin: of("user", "agent") }, { id: name }) },
  { weight: 2, arbitrary: typed("turn.end", { status: of("completed", "failed", "interrupted") }, { id: name }) },
  typed("item", { kind: of("subagent"), id: children }, { status, summary: text, untracked: flag, ...ending }),
  typed(
    "item",
    { kind: of("command"), id: commands, command: commands },
    { thread: children, status, background: flag, untracked: flag },
  ),
  typed("item", { kind: of("assistant"), id: messages }, { ...place, text, status }),
  typed("item", { kind: of("tool", "compaction", "notice", "plan"), id: of("t1", "t2") }, { ...place, status }),
  typed("text", { kind: of("assistant"), id: messages, delta: text }, { thread: children }),
  typed("output", { id: commands, mode: of("append", "view", "final"), text }, { echo: flag, stderr: flag }),
  typed("exit", { id: commands, code: of(0, 1), source: of("terminal", "field", "text") }),
  typed("rerun", { id: children, run: name }),
  typed("watch", { id: anyItem, path: name }),
  typed("marker", { id: anyItem, marker: name }),
  typed("prompt.sent", { id: name, text }),
  typed("prompt.taken", { id: name }),
  typed("prompt.refused", { id: name, error: of({ code: "agent_error", message: "" }) }),
  typed("cancel"),
  typed("due", { withinMs: of(0, 100) }),
  typed("rewind", { count: of(0, 1, 2) }),
  typed("usage", { id: name, usage: of({ inputTokens: 1, outputTokens: 2 }) }, place),
  fc.tuple(name, shape({}, { item: anyItem, thread: children })).map(([id, more]) => ask(id, more)),
  typed("request.end", { id: name, outcome: of("allowed", "denied", "cancelled") }),
);

const step = fc.oneof(
  { weight: 12, arbitrary: fact.map((each) => ["say", each]) },
  of(50, 300, 6000).map((ms) => ["wait", ms]),
  name.map((path) => ["quiet", path]),
);

test("any facts in any order keep every rule, and the events alone rebuild the state", () => {
  const property = fc.property(fc.array(step, { maxLength: 80, size: "max" }), (steps) => {
    const run = play({ maxOutputBytes: 12 });
    for (const [how, what] of steps) run[how](what);
    run.exit();
    const copy = new SessionState();
    for (const event of JSON.parse(JSON.stringify(run.events))) copy.apply(event);
    expect(snapshotSchema.parse(copy.snapshot())).toEqual(run.state.snapshot());
  });
  fc.assert(property, { seed, numRuns });
}, 3_600_000);

test("any interleaving of two feeds, with repeats, gives the same threads", () => {
  const rows = fc.array(fc.record({ isCommand: flag, onStdout: flag }), { minLength: 1, maxLength: 6 });
  const choices = fc.infiniteStream(fc.record({ fromFile: flag, twice: flag }), { noHistory: true });
  const property = fc.property(rows, choices, (items, choice) => {
    const factsOf = ({ isCommand }, i, more) =>
      isCommand
        ? [command(`i${i}`, { thread: "s", ...more }), output(`i${i}`, "final", `out${i}`), end(`i${i}`)]
        : [said(`i${i}`, { thread: "s", ...more })];
    const file = items.map((each, i) => factsOf(each, i, { after: i === 0 ? null : `i${i - 1}` }));
    const stdout = [
      [subagent("s", { background: true }), watch("s")],
      [endTurn()],
      ...items.flatMap((each, i) => (each.onStdout ? [factsOf(each, i)] : [])),
      [end("s")],
    ];
    const run = inTurn();
    while (file.length + stdout.length > 0) {
      const { fromFile, twice } = choice.next().value;
      const facts = fromFile ? (file.shift() ?? stdout.shift()) : (stdout.shift() ?? file.shift());
      run.say(facts, twice ? facts : []);
    }
    run.quiet("/s");
    expect(run.turns("s")).toMatchObject([
      {
        status: "completed",
        items: items.map(({ isCommand }, i) => ({
          id: `i${i}`,
          status: "completed",
          ...(isCommand && { output: `out${i}` }),
        })),
      },
    ]);
  });
  fc.assert(property, { seed, numRuns });
}, 3_600_000);
