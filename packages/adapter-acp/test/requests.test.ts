import { describe, expect, test } from "vitest";
import { FakeAgent, FULL_V1, FULL_V2, NEVER, open, until } from "./fake-agent.ts";
import { block, call, host, patch, shell, turn } from "./frames.ts";

const options = [
  { optionId: "always", name: "Always", kind: "allow_always" },
  { optionId: "allow-once", name: "Once", kind: "allow_once" },
  { optionId: "reject-once", name: "No", kind: "reject_once" },
];
const toolCall = { toolCallId: "c\n1", kind: "execute", title: "rm a", rawInput: { command: "rm a" } };
const selected = (optionId) => ({ outcome: { outcome: "selected", optionId } });
const asks = (described, id = 0) => ({
  id,
  method: "session/request_permission",
  params: { sessionId: "s", toolCall: described, options },
});
const answers = (optionId, id = 0) => host({ id, result: selected(optionId) });

describe.each([
  { protocolVersion: 1, offer: FULL_V1, permission: { toolCall, options } },
  {
    protocolVersion: 2,
    offer: FULL_V2,
    permission: { title: "rm a", subject: { type: "tool_call", toolCall }, options },
  },
])("version $protocolVersion", ({ protocolVersion, offer, permission }) => {
  /** A session in the middle of a turn that never ends. */
  async function midTurn(settings = {}) {
    const agent = new FakeAgent({
      initialize: () => offer,
      "session/prompt": () => (protocolVersion === 2 ? { messageId: "m" } : NEVER),
    });
    const session = await open(agent, { adapter: { protocolVersion }, ...settings });
    void session.prompt("Go.");
    await until(() => session.state.thread().turns.length > 0);
    return { agent, session, pending: () => until(() => session.state.requests[0]) };
  }

  test.each([0, "0", "a-uuid"])("an option is chosen by kind, and answered under the id %j", async (id) => {
    const { agent } = await midTurn({ onApproval: () => "allow" });
    expect(await agent.ask("session/request_permission", permission, id)).toEqual({
      jsonrpc: "2.0",
      id,
      result: selected("allow-once"),
    });
  });

  test("a request that precedes its call gets the item later, and a second answer is refused", async () => {
    const { agent, session, pending } = await midTurn();
    const response = agent.ask("session/request_permission", permission);
    const { id, ...request } = await pending();
    expect(request).toMatchObject({ kind: "approval", title: "rm a", input: { command: "rm a" } });
    agent.update("tool_call_update", toolCall);
    const itemId = await until(() => session.state.requests[0].itemId);
    await session.answer(id, { optionId: "reject-once" });
    expect((await response).result).toEqual(selected("reject-once"));
    agent.update("tool_call_update", { toolCallId: toolCall.toolCallId, status: "completed" });
    await until(() => session.state.item(itemId).status === "declined");
    await expect(session.answer(id, { optionId: "always" })).rejects.toMatchObject({ code: "not_found" });
  });

  test("an interrupt cancels what is pending, and what crosses it", async () => {
    const { agent, session, pending } = await midTurn();
    const before = agent.ask("session/request_permission", permission);
    await pending();
    void session.interrupt();
    expect((await before).result).toEqual({ outcome: { outcome: "cancelled" } });
    const form = { mode: "form", message: "Go on?", requestedSchema: {} };
    expect((await agent.ask("elicitation/create", form)).result).toEqual({ action: "cancel" });
    expect(session.state.requests).toEqual([]);
  });

  test("the agent can withdraw a request", async () => {
    const { agent, session, pending } = await midTurn();
    const response = agent.ask("session/request_permission", permission, 7);
    await pending();
    agent.send({ method: "$/cancel_request", params: { requestId: 7 } });
    expect(await response).toMatchObject({ error: { code: -32800 } });
    expect(session.state.requests).toEqual([]);
  });

  test("a form is a question, whose answers go back in the form's own types", async () => {
    const { agent, session, pending } = await midTurn();
    const properties = {
      colour: { type: "string", title: "Colour", oneOf: [{ const: "t", title: "Teal" }] },
      colour_custom: { type: "string" },
      sizes: { type: "array", items: { enum: ["S", "M"] } },
      count: { type: "integer" },
      sure: { type: "boolean" },
    };
    const form = { mode: "form", message: "Order", requestedSchema: { properties, required: ["count"] } };
    const response = agent.ask("elicitation/create", form);
    const { id, kind, questions } = await pending();
    expect(kind).toBe("question");
    expect(questions).toMatchObject([
      { id: "colour", choices: [{ label: "Teal" }], freeText: true, optional: true },
      { id: "sizes", multiple: true, freeText: false },
      { id: "count", freeText: true },
      { id: "sure", choices: [{ label: "Yes" }, { label: "No" }] },
    ]);
    await expect(session.answer(id, { answers: { count: ["1.5"] } })).rejects.toThrow("must be an integer");
    await session.answer(id, { answers: { colour: ["Mauve"], sizes: ["S", "M"], count: ["3"], sure: ["No"] } });
    expect((await response).result).toEqual({
      action: "accept",
      content: { colour_custom: "Mauve", sizes: ["S", "M"], count: 3, sure: false },
    });
  });

  test.each([
    [
      "Approve or Deny",
      { value: { type: "string", enum: ["Approve", "Deny"] } },
      { action: "accept", content: { value: "Deny" } },
    ],
    ["no fields", {}, { action: "decline" }],
  ])("a form with %s is an approval", async (_, properties, result) => {
    const { agent } = await midTurn({ onApproval: () => "deny" });
    const form = { mode: "form", message: "Allow tool: write", requestedSchema: { properties } };
    expect((await agent.ask("elicitation/create", form)).result).toEqual(result);
  });
});

test("a denied call that the agent calls completed is declined, with no output", () => {
  const ending = patch({ status: "completed", content: [block("Rejected")] });
  const { items } = turn([shell("rm a"), asks({ toolCallId: "c" }), answers("reject-once"), ending]);
  expect(items).toMatchObject([{ status: "declined", output: "", exitCode: null, error: "Rejected" }]);
});

test("a denied call that the agent never announces is still shown", () => {
  expect(turn([asks(toolCall), answers("reject-once")]).items).toMatchObject([
    { kind: "command", command: "rm a", status: "declined" },
  ]);
});

test("an approval that names another id than its call is shown, and adds no item", () => {
  const { items, events } = turn([
    shell("ls"),
    asks({ toolCallId: "other", title: "ls" }),
    answers("allow-once"),
    patch({ status: "completed" }),
  ]);
  expect(events.filter(({ type }) => type === "request.opened")).toMatchObject([{ request: { title: "ls" } }]);
  expect(items).toMatchObject([{ status: "completed" }]);
});

test("a diff that only the request has goes to the item", () => {
  const content = [{ type: "diff", path: "/p/a", oldText: "", newText: "new\n" }];
  const { items } = turn([
    call({ kind: "edit", title: "write" }),
    asks({ toolCallId: "c", content }),
    answers("always"),
    patch({ status: "completed", content: [block("Wrote it.")] }),
  ]);
  expect(items).toMatchObject([
    { changes: [{ path: "/p/a", operation: "add", diff: expect.stringContaining("+new") }] },
  ]);
});

test("a question that Codex's bridge puts in a field's title is the question's text", async () => {
  const agent = new FakeAgent();
  const session = await open(agent);
  const pick = { type: "string", title: "Which colour?", description: "Pick", _meta: { codex: {} } };
  void agent.ask("elicitation/create", { mode: "form", message: "Input", requestedSchema: { properties: { pick } } });
  expect((await until(() => session.state.requests[0])).questions).toMatchObject([
    { text: "Which colour?", header: "Pick" },
  ]);
});

test("an option of an unknown kind never passes for consent", async () => {
  const agent = new FakeAgent();
  const session = await open(agent);
  void agent.ask("session/request_permission", { toolCall, options: [{ optionId: "x", name: "X", kind: "_maybe" }] });
  expect((await until(() => session.state.requests[0])).options).toEqual([{ id: "x", kind: "deny", label: "X" }]);
});
