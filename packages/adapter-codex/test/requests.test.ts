import { expect, test } from "vitest";
import { fakeCodex, until } from "./fake-agent.ts";
import { command, itemsOf } from "./wire.ts";

const APPROVAL = "item/commandExecution/requestApproval";

/** A session in which Codex has started the command `c`, and has asked this. */
async function asked(method, params, id: string | number = 0) {
  const agent = fakeCodex();
  const { session, state, turn, ended } = await agent.midTurn();
  agent.send(turn.started(command("c", { processId: null })), turn.ask(id, method, { itemId: "c", ...params }));
  const request = await until(() => state.requests[0]);
  async function answer(reply) {
    await session.answer(request.id, reply);
    return (await agent.response(id)).result;
  }
  return { agent, session, state, turn, ended, request, answer, items: () => itemsOf(state.thread()) };
}

test.each([0, "0", "turnwise-1", "__proto__"])("the request id %j comes back as it was", async (id) => {
  const { request, answer, items } = await asked(APPROVAL, { command: "/bin/bash -lc ls", reason: "To look" }, id);

  expect(request).toMatchObject({ title: "ls", detail: "To look", itemId: items()[0].id, input: { command: "ls" } });
  expect(await answer({ optionId: "accept" })).toEqual({ decision: "accept" });
});

test("Codex's own decisions are the options, and a denial is always among them", async () => {
  const rule = { acceptWithExecpolicyAmendment: { execpolicy_amendment: ["git", "status"] } };
  const { request, answer } = await asked(APPROVAL, { availableDecisions: ["cancel", rule, "accept"] });

  expect(request.options.map(({ kind }) => kind)).toEqual(["allow", "allowAlways", "deny", "deny"]);
  expect(request.options[1].label).toContain("git status");
  expect(await answer({ optionId: request.options[1].id })).toEqual({ decision: rule });
});

test("a denied command is declined, whatever Codex calls it", async () => {
  const { agent, turn, ended, answer } = await asked(APPROVAL, {});
  await answer({ optionId: "decline" });
  agent.send(turn.completed(command("c", { status: "failed", aggregatedOutput: "rejected", exitCode: 1 })), turn.end());

  expect((await ended).items[1]).toMatchObject({ status: "declined", output: "", exitCode: null });
});

test("denying input for a running command doesn't decline that command", async () => {
  const { agent, turn, ended, request, answer } = await asked(APPROVAL, { kind: "writeStdin", approvalId: "a1" });
  expect(request.itemId).toBeUndefined();
  await answer({ optionId: "decline" });
  agent.send(turn.completed(command("c", { status: "completed", aggregatedOutput: "ok", exitCode: 0 })), turn.end());

  expect((await ended).items[1]).toMatchObject({ status: "completed", output: "ok", exitCode: 0 });
});

test("an approval that matches no item is shown, and a network rule can deny for good", async () => {
  const never = { applyNetworkPolicyAmendment: { network_policy_amendment: { host: "a.test", action: "deny" } } };
  const network = { itemId: "other", networkApprovalContext: { host: "a.test" }, availableDecisions: [never] };
  const { request } = await asked(APPROVAL, network);

  expect(request).toMatchObject({ title: "Connect to a.test", options: [{ kind: "denyAlways" }, { kind: "deny" }] });
  expect(request.itemId).toBeUndefined();
});

test.each([
  ["withdraws it", ({ agent, turn }) => agent.send(turn.note("serverRequest/resolved", { requestId: 0 }))],
  ["fails the turn", ({ agent, turn }) => agent.send(turn.end("failed", { message: "No" }))],
  ["dies", ({ agent }) => agent.exit(1)],
])("a request is cancelled when Codex %s, and a late answer is refused", async (_, act) => {
  const scene = await asked(APPROVAL, {});
  act(scene);
  await until(() => scene.state.requests.length === 0);

  await expect(scene.answer({ optionId: "accept" })).rejects.toThrow();
  expect(scene.agent.received.filter(({ result }) => result)).toEqual([]);
});

test("the answer to a secret question reaches Codex, and is not kept in the item", async () => {
  const questions = [{ id: "pin", question: "Your PIN?", isSecret: true, options: null }];
  const { request, answer, state } = await asked("item/tool/requestUserInput", { itemId: "q", questions });

  expect(request).toMatchObject({ kind: "question", questions: [{ id: "pin", freeText: true, choices: [] }] });
  expect(await answer({ answers: { pin: ["mauve"] } })).toEqual({ answers: { pin: { answers: ["mauve"] } } });
  expect(itemsOf(state.thread(), "tool")).toMatchObject([{ status: "completed" }]);
  expect(JSON.stringify(state.snapshot())).not.toContain("mauve");
});

test("a form's answers get their fields' types, and a wrong one leaves the request pending", async () => {
  const sizes = { type: "array", items: { anyOf: [{ const: "s", title: "Small" }] } };
  const requestedSchema = { properties: { count: { type: "integer" }, sizes, note: { type: "string" } } };
  const form = { serverName: "shop", mode: "form", message: "Order", requestedSchema };
  const { answer } = await asked("mcpServer/elicitation/request", form);

  await expect(answer({ answers: { count: ["1.5"] } })).rejects.toThrow('"count" must be an integer');
  const content = { count: 2, sizes: ["s"] };
  expect(await answer({ answers: { count: ["2"], sizes: ["Small"] } })).toEqual({ action: "accept", content });
});

test("a server's link is an approval that shows it", async () => {
  const link = { serverName: "shop", mode: "url", message: "Sign in", url: "https://shop.test/in" };
  const { request, answer } = await asked("mcpServer/elicitation/request", link);

  expect(request).toMatchObject({ kind: "approval", title: "Sign in", detail: link.url });
  expect(await answer({ optionId: "accept" })).toEqual({ action: "accept" });
});

test.each([
  ["attestation/generate", -32601, "unknown_message"],
  [APPROVAL, -32602, "malformed_message"],
])("%s, which can't be served, still gets a response", async (method, code, diagnostic) => {
  const agent = fakeCodex();
  const session = await agent.open();
  agent.send({ id: 9, method, params: {} });

  expect((await agent.response(9)).error.code).toBe(code);
  expect(session.snapshot()).toMatchObject({ status: "open", requests: [], diagnostics: [{ code: diagnostic }] });
});

test("a question says that it is secret and doesn't block, and its item keeps the other answers", async () => {
  const questions = [
    { id: "pin", question: "Your PIN?", isSecret: true },
    { id: "name", question: "Your name?" },
  ];
  const { request, answer, items } = await asked("item/tool/requestUserInput", {
    itemId: "q",
    questions,
    isBlocking: false,
  });
  await answer({ answers: { pin: ["1234"], name: ["Ada"] } });

  expect([request.nonBlocking, ...request.questions.map(({ secret }) => secret)]).toEqual([true, true, undefined]);
  expect(items()[1].questions).toEqual([{ text: "Your PIN?" }, { text: "Your name?", answers: ["Ada"] }]);
});
