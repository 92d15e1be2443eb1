import { readFile } from "node:fs/promises";
import { localHost } from "@turnwise/core/node";
import { expect, test } from "vitest";
import { copilot, gemini } from "../src/index.ts";
import { FakeAgent, folder, open, SESSION, until } from "./fake-agent.ts";

const WITH_POLICY = {
  adapter: { policy: { kinds: ["command"], modes: ["careful", "plan"] } },
  policy: () => "ask",
  policyKinds: ["command"],
};

function agentIn(currentModeId, handlers = {}) {
  const availableModes = ["careful", "plan", "hasty"].map((id) => ({ id, name: id }));
  const modes = { currentModeId, availableModes };
  return new FakeAgent({
    "session/new": () => ({ sessionId: SESSION, modes }),
    "session/set_mode": () => ({}),
    ...handlers,
  });
}

test("an unknown agent shows a policy nothing, so one is refused", async () => {
  await expect(open(new FakeAgent(), { ...WITH_POLICY, adapter: {} })).rejects.toMatchObject({ code: "unsupported" });
});

test("a mode that hides calls is replaced with a notice, and refused later", async () => {
  const agent = agentIn("hasty");
  const session = await open(agent, WITH_POLICY);
  expect((await session.prompt("Go")).items).toContainEqual(expect.objectContaining({ code: "mode_replaced" }));
  await expect(session.setOption("mode", "hasty")).rejects.toMatchObject({ code: "unsupported" });
  agent.update("current_mode_update", { currentModeId: "hasty" });
  await until(() => agent.got("session/set_mode").length === 2);
  expect(agent.got("session/set_mode").map(({ modeId }) => modeId)).toEqual(["careful", "careful"]);
});

test("with a policy, no approval can be given for always", async () => {
  const toolCall = { toolCallId: "c", kind: "execute", title: "ls" };
  const options = ["allow_always", "allow_once", "reject_once"].map((kind) => ({ optionId: kind, name: kind, kind }));
  const agent = agentIn("careful", {
    async "session/prompt"() {
      agent.update("tool_call", toolCall);
      await agent.ask("session/request_permission", { toolCall, options });
      return { stopReason: "end_turn" };
    },
  });
  const session = await open(agent, WITH_POLICY);
  const turn = session.prompt("Go");
  const request = await until(() => session.state.requests[0]);
  expect(request.options.map(({ kind }) => kind)).toEqual(["allow", "deny"]);
  await session.answer(request.id, { optionId: "allow_once" });
  await turn;
});

const launchOf = (adapter, context) => adapter.connect({ options: {}, spawn: async (launch) => launch, ...context });

test("Gemini gets an admin policy, unless the machine's own would displace it", async () => {
  const context = { policy: true, host: localHost, env: { HOME: await folder() } };
  const { args } = await launchOf(gemini(), context);
  expect(args.at(-2)).toBe("--admin-policy");
  expect(await readFile(args.at(-1), "utf8")).toContain('decision = "ask_user"');
  const host = { ...localHost, realpath: async (path) => path };
  await expect(launchOf(gemini(), { ...context, host })).rejects.toMatchObject({ code: "unsupported" });
});

test("Copilot gets stdio servers on its command line, but never their secrets", async () => {
  const { args } = await launchOf(copilot(), { options: { mcpServers: { docs: { command: "docs" } } } });
  expect(JSON.parse(args.at(-1)).mcpServers.docs).toMatchObject({ command: "docs" });
  const mcpServers = { docs: { command: "docs", env: { KEY: "secret" } } };
  await expect(launchOf(copilot(), { options: { mcpServers } })).rejects.toMatchObject({ code: "unsupported" });
});
