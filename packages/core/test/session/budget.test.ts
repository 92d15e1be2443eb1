import { describe, expect, test } from "vitest";
import { command, end, endTurn, subagent } from "../harness.ts";
import { failure, until } from "../node/puppet.ts";
import { controlled, outcome } from "./controlled.ts";

const spend = (id, inputTokens, more = {}) => ({ type: "usage", id, usage: { inputTokens, outputTokens: 0 }, ...more });
const prices = { big: { input: 10, output: 50, cacheRead: 1 }, "*": { input: 1, output: 1 } };

async function inTurn(options, more) {
  const run = await controlled(options, more);
  const turn = run.session.prompt("go");
  await until(() => run.sent().length === 1);
  run.take();
  return { ...run, turn };
}

test("totals count subagents, and price each model and cached tokens", async () => {
  const { session, say, turn } = await inTurn({ prices });
  const usage = { inputTokens: 3e6, cacheReadTokens: 2e6, outputTokens: 1e6 };
  say({ type: "usage", id: "a", usage, model: "vendor/big-2" }, spend("advisor", 1e6, { model: "small" }));
  say(subagent("s"), spend("b", 1e6, { thread: "s" }), end("s"), endTurn());
  expect(Object.keys((await turn).usageByModel)).toEqual(["vendor/big-2", "small"]);
  expect(session.state.info.totals).toMatchObject({ inputTokens: 5e6, outputTokens: 1e6, usd: 73, toolCalls: 1 });
});

test("an agent's count of the session's cost enforces dollars, though its tokens come with no cost", async () => {
  const { session, say, turn } = await inTurn({ budget: { usd: 1 } });
  say({ type: "info", costUsd: 0.25 }, spend("a", 100), endTurn());
  expect([(await turn).status, session.state.info.totals.usd]).toEqual(["completed", 0.25]);
  say({ type: "info", costUsd: 1.25 });
  await expect(session.prompt("more")).rejects.toMatchObject(failure("budget_exceeded", "usd"));
});

describe("past a budget", () => {
  test("no compaction is sent", async () => {
    const { session, say, sent } = await inTurn({ budget: { tokens: 100 }, commandTimeoutMs: 5000 });
    say(endTurn("completed", { usage: { inputTokens: 100, outputTokens: 1 } }));
    expect([(await outcome(session.compact())).code, sent()]).toEqual(["budget_exceeded", ["prompt go"]]);
  });

  test.each([
    [{ tokens: 100 }, [spend("a", 101)]],
    [{ usd: 1 }, [spend("a", 2e6)]],
    [{ toolCalls: 1 }, [command("a"), command("b")]],
    [{ ms: 5 }, []],
  ])("of %j the turn is stopped, and fails naming the limit", async (budget, facts) => {
    const { say, sent, turn } = await inTurn({ budget, prices });
    say(facts);
    await until(() => sent().at(-1) === "interrupt");
    say(endTurn("interrupted"));
    const [name] = Object.keys(budget);
    expect(await turn).toMatchObject({ status: "failed", error: { ...failure("budget_exceeded", name), kind: name } });
  });

  test("a turn fails whose usage comes with its end, and no later prompt is sent", async () => {
    const { session, say, sent, turn } = await inTurn({ budget: { tokens: 100 } });
    const queued = outcome(session.prompt("next"));
    say(endTurn("completed", { usage: { inputTokens: 100, outputTokens: 1 } }));
    expect([(await turn).status, (await queued).code]).toEqual(["failed", "budget_exceeded"]);
    expect([sent(), session.state.unsent.length]).toEqual([["prompt go"], 1]);
  });

  test("background work is stopped, and so is the turn that its end wakes", async () => {
    const { session, say, sent, turn, last } = await inTurn({ budget: { tokens: 100 } });
    say(subagent("s", { background: true }), endTurn());
    await turn;
    say(spend("a", 101, { thread: "s" }));
    expect([last("stop").item, session.state.turn("turn-1").items.at(-1).code]).toEqual(["s", "budget_exceeded"]);
    say(end("s", "interrupted"), { type: "turn.start", origin: "agent" });
    expect(sent().at(-1)).toBe("interrupt");
  });

  test("an agent that can't be stopped is ended", async () => {
    const { session, say, turn } = await inTurn({ budget: { tokens: 100 } }, { capabilities: ["usage"] });
    say(spend("a", 101));
    expect([(await turn).status, session.state.error.code]).toEqual(["failed", "budget_exceeded"]);
  });
});

test("a budget that can't be enforced is refused, and a model with no price stops the turn", async () => {
  const refused = (budget, capabilities) => outcome(controlled({ budget }, { capabilities }));
  expect(await refused({ usd: 1 }, ["usage"])).toMatchObject(failure("unsupported", "`prices`"));
  expect(await refused({ tokens: 1 }, [])).toMatchObject(failure("unsupported", "tokens"));
  const { say, turn } = await inTurn({ budget: { usd: 1 }, prices: { big: prices.big } });
  say(spend("a", 1, { model: "other" }), endTurn());
  expect((await turn).error).toMatchObject(failure("unsupported", '"other"'));
});
