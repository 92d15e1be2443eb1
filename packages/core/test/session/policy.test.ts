import { LIMITS } from "@turnwise/core";
import { tool } from "@turnwise/core/node";
import { describe, expect, test, vi } from "vitest";
import * as z from "zod";
import { ask, command, endTurn, item, OPTIONS, subagent } from "../harness.ts";
import { failure, until } from "../node/puppet.ts";
import { controlled } from "./controlled.ts";

const check = (id) => ({ type: "policy.check", id: `check-${id}`, item: id });
const byCommand = ({ item }) => ({ ls: "allow", rm: { deny: "No removing." } })[item.command] ?? "ask";

async function inTurn(options, more) {
  const run = await controlled(options, more);
  void run.begin();
  const response = async (count = 1) => (await until(() => run.asked.length >= count && run.asked))[count - 1];
  return { ...run, response };
}

describe("a policy", () => {
  test("is refused where the agent shows fewer kinds than the app settles for", async () => {
    const policy = () => "allow";
    await expect(controlled({ policy }, { policyKinds: ["command"] })).rejects.toMatchObject(
      failure("unsupported", "read, write"),
    );
    const handshake = { type: "info", policyKinds: [] };
    await expect(controlled({ policy, policyKinds: ["command"] }, { handshake })).rejects.toMatchObject(
      failure("unsupported"),
    );
    const { agent } = await controlled({ policy, policyKinds: ["command"] }, { policyKinds: ["command"] });
    expect(agent.context.policy).toBe(true);
  });

  test("allows and denies, and the item says so", async () => {
    const { session, say, asked, response } = await inTurn({ policy: byCommand });
    say(command("ls"), check("ls"), command("rm"), check("rm"));
    await response(2);
    expect(asked).toEqual([
      { type: "policy.verdict", id: "check-ls" },
      { type: "policy.verdict", id: "check-rm", deny: "No removing." },
    ]);
    expect(session.state.item("ls").verdict).toEqual({ decision: "allow", by: "policy" });
    expect(session.state.item("rm")).toMatchObject({
      status: "declined",
      error: "No removing.",
      verdict: { by: "policy" },
    });
  });

  test.each([
    ["allow", undefined, "running"],
    ["deny", "The user denied this call.", "declined"],
  ])("asks, and a person says %s", async (decision, deny, status) => {
    const { session, say, response, last } = await inTurn({ policy: byCommand, onApproval: () => decision });
    say(command("make"), check("make"));
    expect((await response()).deny).toBe(deny);
    expect([session.state.item("make"), last("answer")]).toMatchObject([
      { status, verdict: { decision, by: "app" } },
      undefined,
    ]);
  });

  test.each([
    ["throws", () => expect.unreachable()],
    ["hangs", () => new Promise(() => {})],
    ["gives nonsense", () => true],
  ])("that %s denies", async (_, policy) => {
    const onListenerError = vi.fn();
    const { say, response } = await inTurn({ policy, policyTimeoutMs: 5, onListenerError });
    say(command("ls"), check("ls"));
    expect([(await response()).deny, onListenerError.mock.calls.length]).toEqual([
      expect.stringContaining("policy failed"),
      1,
    ]);
  });

  test("denies a call that has no item", async () => {
    const { say, response } = await inTurn({ policy: () => "allow" });
    say(check("unseen"));
    expect((await response()).deny).toContain("did not show");
  });

  test("allows no call that the agent shows only after its interrupted turn has ended", async () => {
    const { session, say, response } = await inTurn({ policy: () => "allow" });
    const interrupted = session.interrupt();
    say(endTurn("interrupted"), command("ls"), check("ls"));
    await interrupted;
    expect((await response()).deny).toBe("The turn was interrupted.");
  });

  test("is aborted by an interrupt, which withdraws its approval", async () => {
    const { session, say, response } = await inTurn({ policy: byCommand });
    say(command("make"), check("make"));
    await until(() => session.state.requests.length === 1);
    const interrupted = session.interrupt();
    expect([(await response()).deny, session.state.requests]).toEqual(["The turn was interrupted.", []]);
    say(endTurn());
    await interrupted;
    expect(session.state.item("make").status).toBe("interrupted");
  });

  test("allows no call whose approval crossed an interrupt", async () => {
    const { session, say, last } = await inTurn({ policy: () => "allow" });
    void session.interrupt();
    say(command("ls"), ask("r", { item: "ls" }));
    await until(() => last("answer"));
    expect(last("answer").option.kind).toBe("deny");
  });

  test("answers the agent's own approvals unseen, and shows the rest with no lasting option", async () => {
    const options = [...OPTIONS, { id: "always", kind: "allowAlways", label: "Always" }];
    const { session, say, commands, events } = await inTurn({ policy: byCommand });
    for (const id of ["ls", "rm", "make"]) say(ask(`r-${id}`, { item: id, options }), command(id));
    await until(() => session.state.requests.length === 1);
    expect(commands.slice(2)).toMatchObject([
      { request: "r-ls", option: { kind: "allow" } },
      { request: "r-rm", option: { kind: "deny" }, message: "No removing." },
    ]);
    expect(events.filter(({ type }) => type === "request.opened")).toMatchObject([
      { request: { itemId: "make", options: OPTIONS } },
    ]);
  });

  test("is asked once for a call that is checked and then put up for approval", async () => {
    const policy = vi.fn(() => "allow");
    const { say, response, last } = await inTurn({ policy });
    say(command("ls"), check("ls"));
    await response();
    say(ask("r", { item: "ls" }));
    await until(() => last("answer"));
    expect([last("answer").option.kind, policy.mock.calls.length]).toEqual(["allow", 1]);
  });

  test("never allows what needs a person, or what has no item to judge", async () => {
    const { session, say, last } = await inTurn({ policy: () => "allow" });
    say(command("ls"), ask("person", { item: "ls", needsPerson: true }), ask("bare"));
    await until(() => session.state.requests.length === 2);
    expect(last("answer")).toBeUndefined();
  });
});

describe("a tool", () => {
  const move = tool({
    description: "Moves",
    input: z.object({ column: z.enum(["doing", "review"]) }),
    run: ({ column }, { sessionId, itemId }) => ({ column, sessionId, itemId }),
  });
  const call = (name, input, more = {}) => [
    item("tool", "t", { name, server: "app", input, ...more }),
    { type: "tool.call", id: "call", name, input, item: "t" },
  ];
  const giving = (run) => ({ tools: { t: { description: "", run } } });

  test("is offered with its JSON Schema, and runs with its checked input", async () => {
    const { session, say, agent, response } = await inTurn({ tools: { move } });
    expect(agent.context.tools).toMatchObject([
      { name: "move", inputSchema: { type: "object", required: ["column"] } },
    ]);
    say(call("move", { column: "doing", more: 1 }));
    const text = JSON.stringify({ column: "doing", sessionId: session.id, itemId: "t" });
    expect(await response()).toEqual({
      type: "tool.result",
      id: "call",
      content: [{ type: "text", text }],
      isError: false,
    });
  });

  test.each([
    ["invalid input", { tools: { t: move } }, "column"],
    ["input that JSON Schema refuses", { tools: { t: { ...move, input: { required: ["column"] } } } }, "column"],
    ["a throw", giving(() => Promise.reject(new Error("Boom"))), "Boom"],
    ["a result past the limit", giving(() => "é".repeat(LIMITS.toolResultBytes / 2 + 1)), "over the limit"],
    ["an unknown name", { tools: { move } }, "no tool"],
  ])("fails its item for %s, and tells the model", async (_, options, words) => {
    const { session, say, response } = await inTurn(options);
    say(call("t", {}));
    expect(await response()).toMatchObject({ isError: true, content: [{ text: expect.stringContaining(words) }] });
    say({ type: "item.end", id: "t", status: "completed" });
    expect(session.state.item("t")).toMatchObject({ status: "failed", error: expect.stringContaining(words) });
  });

  test("can give images", async () => {
    const content = [
      { type: "text", text: "Here" },
      { type: "image", mediaType: "image/png", data: "AA==" },
    ];
    const { say, response } = await inTurn(giving(() => content));
    say(call("t", {}));
    expect((await response()).content).toEqual(content);
  });

  test.each([
    ["an interrupt", ({ session }) => void session.interrupt(), true],
    ["the close", ({ session }) => session.close(), true],
    ["a withdrawal", ({ say }) => say({ type: "withdrawn", id: "call" }), true],
    ["an interrupt, in a background subagent", ({ session }) => void session.interrupt(), false, "s"],
  ])("at %s has its signal aborted: %s", async (_, act, aborted, thread) => {
    const signals = [];
    const run = await inTurn(giving((_, { signal }) => new Promise(() => signals.push(signal))));
    run.say(subagent("s", { background: true }), call("t", {}, { thread }));
    await until(() => signals.length === 1);
    await act(run);
    expect(signals[0].aborted).toBe(aborted);
  });

  test("is seen by the policy even where the agent shows nothing, and is not run if denied", async () => {
    const run = vi.fn();
    const policy = vi.fn(() => ({ deny: "Not now." }));
    const { say, response } = await inTurn({ ...giving(run), policy });
    say(call("t", { a: 1 }));
    expect(await response()).toMatchObject({ isError: true, content: [{ text: "Not now." }] });
    expect([run.mock.calls, policy.mock.calls]).toMatchObject([
      [],
      [[{ item: { name: "t", server: "app", input: { a: 1 } } }]],
    ]);
  });

  test("has its plain name and needs no approval, unlike another server's of that name", async () => {
    const { session, say, last } = await inTurn({ tools: { move } });
    say(item("tool", "ours", { name: "mcp__app__move" }), ask("a", { item: "ours" }));
    say(item("tool", "theirs", { name: "move", server: "other" }), ask("b", { item: "theirs" }));
    await until(() => last("answer"));
    expect([session.state.item("ours"), last("answer").request, session.state.requests]).toMatchObject([
      { name: "move", server: "app" },
      "a",
      [{ itemId: "theirs" }],
    ]);
  });

  test.each([
    [{ "two words": move }, "a name is"],
    [{ t: { run() {} } }, "description"],
    [{ t: { ...move, input: z.string() } }, "must be an object"],
    [{ t: { ...move, input: z.object({ at: z.date() }) } }, "Date"],
  ])("that is wrong is refused: %#", async (tools, words) => {
    await expect(controlled({ tools })).rejects.toMatchObject(failure("invalid_argument", words));
  });
});
