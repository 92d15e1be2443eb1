import { describe, expect, test } from "vitest";
import { converse, result, toolResult, toolUse } from "./helpers.ts";

const RULE = { type: "addRules", rules: [{ toolName: "Bash", ruleContent: "make" }], behavior: "allow" };
const MODE = { type: "setMode", mode: "acceptEdits" };

/** A session in which the agent has just sent this control request, about a call if it names a tool. */
async function asked(request, request_id: string | number = "r1") {
  const live = await converse();
  const { turn } = await live.begin();
  const about = request.tool_name && { subtype: "can_use_tool", tool_use_id: "call" };
  if (about) live.say(toolUse("call", request.tool_name, request.input));
  live.say({ type: "control_request", request_id, request: { ...about, ...request } });
  const [pending] = live.session.state.requests;
  async function answer(reply) {
    await live.session.answer(pending.id, reply);
    return live.written.at(-1).response.response;
  }
  return { ...live, turn, pending, answer };
}

const make = (fields = {}) => ({ tool_name: "Bash", input: { command: "make" }, ...fields });

describe("an approval", () => {
  test("the answer has the agent's own id, with its type", async () => {
    const { pending, answer, written } = await asked(make(), 0);
    expect(pending).toMatchObject({ kind: "approval", title: "make", itemId: "call" });
    expect(await answer({ optionId: "allow" })).toEqual({ behavior: "allow", updatedInput: { command: "make" } });
    expect(written.at(-1).response.request_id).toBe(0);
  });

  test("a changed input is what the item shows, and must be an object", async () => {
    const { session, answer } = await asked(make());
    await expect(answer({ optionId: "allow", updatedInput: "make" })).rejects.toMatchObject({
      code: "invalid_argument",
    });
    await answer({ optionId: "allow", updatedInput: { command: "make -n" } });
    expect(session.state.item("call").command).toBe("make -n");
  });

  test("our denial stands, whatever the agent then says", async () => {
    const { session, say, answer } = await asked(make());
    expect(await answer({ optionId: "deny", message: "Not now." })).toEqual({ behavior: "deny", message: "Not now." });
    say(toolResult("call", "fine"));
    expect(session.state.item("call").status).toBe("declined");
  });

  test("always grants the narrow rule, and not a change of mode beside it", async () => {
    const { pending, answer } = await asked(make({ permission_suggestions: [MODE, RULE] }));
    expect(pending.options[1]).toEqual({ id: "always", kind: "allowAlways", label: "Always allow: Bash(make)" });
    expect((await answer({ optionId: "always" })).updatedPermissions).toEqual([RULE]);
  });

  test("always is not offered where the agent forbids it", async () => {
    const { pending } = await asked(make({ permission_suggestions: [RULE], suppress_always_allow_rule: true }));
    expect(pending.options.map(({ kind }) => kind)).toEqual(["allow", "deny"]);
  });

  test.for([
    ["the agent withdraws it", { type: "control_cancel_request", request_id: "r1" }],
    ["a hook settles it", toolResult("call", "fine")],
    ["its turn fails", result({ is_error: true })],
  ])("a late answer is refused once %s", async ([, line]) => {
    const { session, say, answer } = await asked(make());
    say(line);
    expect(session.state.requests).toEqual([]);
    await expect(answer({ optionId: "allow" })).rejects.toMatchObject({ code: "not_found" });
  });
});

describe("a question", () => {
  const options = [{ label: "Red", description: "Warm" }, { label: "Blue" }];
  const input = { questions: [{ question: "Which?", header: "Colour", multiSelect: true, options }] };

  test("it can't be allowed, only answered", async () => {
    const { pending, answer } = await asked({ tool_name: "AskUserQuestion", input });
    expect(pending).toMatchObject({
      kind: "question",
      questions: [{ text: "Which?", choices: options, multiple: true }],
    });
    expect(pending.options.map(({ kind }) => kind)).toEqual(["answer", "deny"]);
    const { updatedInput } = await answer({ answers: { [pending.questions[0].id]: ["Red", "Blue"] } });
    expect(updatedInput).toEqual({ ...input, answers: { "Which?": "Red, Blue" } });
  });
});

describe("an MCP server's request", () => {
  const request = { subtype: "elicitation", mcp_server_name: "shop", message: "How many?" };
  const form = { ...request, requested_schema: { properties: { count: { type: "integer" } } } };

  test("a form is a question, whose answers have their fields' types", async () => {
    const { pending, answer } = await asked(form);
    expect(pending).toMatchObject({ kind: "question", title: "How many?", questions: [{ id: "count" }] });
    await expect(answer({ answers: { count: ["few"] } })).rejects.toMatchObject({ code: "invalid_argument" });
    expect(await answer({ answers: { count: ["3"] } })).toEqual({ action: "accept", content: { count: 3 } });
  });

  test("a page to open is an approval", async () => {
    const { pending, answer } = await asked({ ...request, mode: "url", url: "https://shop.example/login" });
    expect(pending).toMatchObject({ kind: "approval", detail: expect.stringContaining("https://shop.example/login") });
    expect(await answer({ optionId: "deny" })).toEqual({ action: "decline" });
  });
});

test.for([
  ["unknown_message", { subtype: "from_the_future" }],
  ["malformed_message", { subtype: "can_use_tool" }],
])("a request that gives %s is still answered", async ([code, request]) => {
  const { session, written } = await asked(request);
  expect(written.at(-1).response).toMatchObject({ subtype: "error", request_id: "r1" });
  expect(session.snapshot()).toMatchObject({ requests: [], diagnostics: [{ code }] });
});

describe("an option", () => {
  const HANDSHAKE = { current_permission_mode: "default", models: [{ value: "big", supportedEffortLevels: ["low"] }] };
  const valueIn = (session, id) => session.state.info.configOptions.find((option) => option.id === id).value;

  test("it changes when the agent agrees, and stays when it doesn't", async () => {
    const { session, respond, requested } = await converse({}, HANDSHAKE);
    const effort = session.setOption("effort", "low");
    respond(await requested("apply_flag_settings"), {});
    await effort;
    const mode = session.setOption("mode", "sideways");
    respond(await requested("set_permission_mode"), { subtype: "error", error: "No.", error_code: "invalid_mode" });

    await expect(mode).rejects.toMatchObject({ code: "invalid_argument", message: "No." });
    expect([valueIn(session, "effort"), valueIn(session, "mode")]).toEqual(["low", "default"]);
  });

  test("an effort that no model has is refused, since the agent would take any", async () => {
    const { session } = await converse({}, HANDSHAKE);
    await expect(session.setOption("effort", "vast")).rejects.toMatchObject({ code: "invalid_argument" });
  });
});

describe("the handshake", () => {
  test("a malformed answer fails at once", async () => {
    await expect(converse({}, { models: "many" })).rejects.toMatchObject({ code: "protocol_error" });
  });

  test("a policy is refused if the agent didn't take its hook", async () => {
    const opening = converse({ policy: () => "allow" }, { hooks_applied: false });
    await expect(opening).rejects.toMatchObject({ code: "unsupported" });
  });

  test.for([
    [{ apiProvider: "firstParty", tokenSource: "none" }, { loggedIn: false }],
    [
      { apiProvider: "firstParty", subscriptionType: "Claude Max" },
      { loggedIn: true, method: "Claude Max" },
    ],
    [{ apiProvider: "bedrock" }, { loggedIn: true, method: "bedrock" }],
  ])("the account %o tells the login", async ([account, auth]) => {
    expect((await converse({}, { account })).session.state.info.auth).toMatchObject(auth);
  });
});
