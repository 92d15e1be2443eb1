import { probe } from "@turnwise/core/node";
import { describe, expect, test } from "vitest";
import { compareHistory } from "../src/history.ts";
import { acp } from "../src/index.ts";
import { Prompts, quote, withoutContext } from "../src/prompts.ts";
import { FakeAgent, NEVER, open, rpcError, SESSION, until } from "./fake-agent.ts";

const turn = (id, status, ...more) => ({ status, items: [{ kind: "user", id, text: `Say ${id}.` }, ...more] });
const unsent = (id) => ({ id, parts: [{ type: "text", text: `Say ${id}.` }] });
const worked = { kind: "command" };

describe("a reopened agent's history", () => {
  test.each([
    ["is whole", [turn("a", "completed"), turn("b", "interrupted")], "Say a.Say b.", {}],
    [
      "lacks the last prompts",
      [turn("a", "completed"), turn("b", "failed"), turn("c", "interrupted")],
      "Say a.",
      { lost: ["c", "b"] },
    ],
    ["lacks one that it worked on", [turn("a", "interrupted", worked)], "", { forgotten: [{ id: "a" }] }],
    [
      "has one as a reminder",
      [turn("a", "interrupted", worked), turn("b", "completed")],
      `${quote("Say a.")}\nSay b.`,
      {},
    ],
    ["was compacted", [turn("a", "interrupted"), turn("b", "completed"), turn("c", "completed")], "Say c.", {}],
    ["is not replayed", [turn("a", "completed"), turn("b", "interrupted")], "", {}],
    ["has an unsent prompt", [turn("a", "completed")], "Say a.\nSay y.", { found: ["y"] }],
  ])("%s", (_, turns, replayed, differences) => {
    const previous = { turns, unsent: [unsent("x"), unsent("y")] };
    expect(compareHistory(previous, replayed)).toMatchObject({ lost: [], forgotten: [], found: [], ...differences });
  });
});

test("context is a resource where the agent takes one, and is no part of a replayed prompt", () => {
  const prompts = new Prompts();
  const parts = [{ type: "text", text: "Go on." }];
  prompts.embeds = false;
  const plain = prompts.blocks(parts, "So far");
  expect(withoutContext(plain.map(({ text }) => text).join(""))).toBe("Go on.");
  prompts.embeds = true;
  expect(prompts.blocks(parts, "So far")).toMatchObject([{ resource: { text: plain[0].text } }, ...parts]);
});

describe("a prompt that Gemini drops", () => {
  async function afterFirst(end) {
    const answer = [];
    const agent = new FakeAgent({
      initialize: () => ({ protocolVersion: 1, agentInfo: { name: "gemini-cli", version: "1" } }),
      "session/prompt": () => (answer[0] ? { stopReason: "end_turn" } : new Promise((...both) => answer.push(...both))),
      "session/cancel": () => answer[0]({ stopReason: "cancelled" }),
    });
    const session = await open(agent);
    const first = session.prompt("Count the ships");
    await until(() => answer[0]);
    await end({ agent, session, fail: answer[1] });
    const { items } = await first;
    expect((await session.prompt("Next")).items[0].text).toBe("Next");
    return { items, sent: agent.got("session/prompt")[1].prompt.map(({ text }) => text) };
  }

  test("at a cancel goes with the next prompt, as a quote", async () => {
    const { sent } = await afterFirst(({ session }) => session.interrupt());
    expect(sent).toEqual([expect.stringContaining("\n> Count the ships\n"), "Next"]);
  });

  test("is kept by a cancel during a command", async () => {
    const { sent } = await afterFirst(async ({ agent, session }) => {
      agent.update("tool_call", { toolCallId: "c", kind: "execute", title: "sleep 9", status: "in_progress" });
      await until(() => session.state.thread().turns[0].items[1]);
      await session.interrupt();
    });
    expect(sent).toEqual(["Next"]);
  });

  test("as a bad request is not sent again, and a notice says so", async () => {
    const { items, sent } = await afterFirst(({ fail }) => fail({ code: 400, message: "Bad image" }));
    expect(sent).toEqual(["Next"]);
    expect(items.at(-1)).toMatchObject({ code: "prompt_forgotten" });
  });
});

describe("closing", () => {
  const initialize = () => ({
    protocolVersion: 1,
    agentCapabilities: { sessionCapabilities: { close: {}, delete: {} } },
  });

  test("cancels the turn and closes the agent's session", async () => {
    const agent = new FakeAgent({ initialize, "session/prompt": () => NEVER, "session/close": () => ({}) });
    const session = await open(agent);
    const running = session.prompt("Go");
    await until(() => agent.got("session/prompt")[0]);
    await session.close();
    expect((await running).status).toBe("interrupted");
    expect(agent.received.slice(-2)).toMatchObject([
      { method: "session/cancel" },
      { method: "session/close", params: { sessionId: SESSION } },
    ]);
  });

  test("a probe deletes the session that it made, and tells of the login", async () => {
    const agent = new FakeAgent({ initialize, "session/delete": () => ({}) });
    const found = await probe(acp({ command: "fake", checksLogin: true }), { host: agent.host });
    expect(found).toMatchObject({ installed: true, auth: { loggedIn: true } });
    expect(agent.got("session/delete")).toEqual([{ sessionId: SESSION }]);
    const loggedOut = new FakeAgent({ "session/new": rpcError(-32000, "Log in") });
    expect(await probe(acp({ command: "fake" }), { host: loggedOut.host })).toMatchObject({
      auth: { loggedIn: false },
    });
  });
});
