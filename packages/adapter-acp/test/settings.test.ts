import { expect, test } from "vitest";
import { FakeAgent, FULL_V1, FULL_V2, open, rpcError, SESSION } from "./fake-agent.ts";
import { play, say, turn, update } from "./frames.ts";

const modes = (currentModeId) => ({
  currentModeId,
  availableModes: [
    { id: "ask", name: "Ask" },
    { id: "auto", name: "Auto" },
  ],
});
const models = { currentModelId: "small", availableModels: [{ modelId: "small" }, { modelId: "large" }] };
const values = ({ configOptions }) => Object.fromEntries(configOptions.map(({ id, value }) => [id, value]));

test("the older lists of modes and models are options, which are set before the first prompt", async () => {
  const agent = new FakeAgent({
    "session/new": () => ({ sessionId: SESSION, modes: modes("ask"), models }),
    "session/set_mode": () => ({}),
    "session/set_model": () => null,
  });
  const session = await open(agent, { mode: "auto", model: "large" });
  expect(agent.got("session/set_mode")).toEqual([{ sessionId: SESSION, modeId: "auto" }]);
  expect(agent.got("session/set_model")).toEqual([{ sessionId: SESSION, modelId: "large" }]);
  expect(values(session.state.info)).toEqual({ mode: "auto", model: "large" });
  expect((await session.prompt("Hi")).model).toBe("large");
});

test.each([
  [1, FULL_V1, "id"],
  [2, FULL_V2, "configId"],
])("version %i: config options are set by the agent's own ids", async (protocolVersion, offer, key) => {
  const current = { llm: "small", fast: false };
  const groups = [
    {
      group: "all",
      name: "All",
      options: [
        { value: "small", name: "S" },
        { value: "large", name: "L" },
      ],
    },
  ];
  const configOptions = () => [
    { [key]: "llm", name: "Model", category: "model", type: "select", currentValue: current.llm, options: groups },
    { [key]: "fast", name: "Fast", type: "boolean", currentValue: current.fast },
  ];
  const agent = new FakeAgent({
    initialize: () => offer,
    "session/new": () => ({ sessionId: SESSION, configOptions: configOptions() }),
    "session/set_config_option": ({ configId, value }) => {
      if (value === "absent") return rpcError(-32602, "No such model")();
      current[configId] = value;
      return { configOptions: configOptions() };
    },
  });
  const session = await open(agent, { adapter: { protocolVersion }, model: "large" });
  await session.setOption("fast", true);
  await expect(session.setOption("fast", "yes")).rejects.toMatchObject({ code: "invalid_argument" });
  await expect(session.setOption("model", "absent")).rejects.toThrow("No such model");
  expect(values(session.state.info)).toEqual({ model: "large", fast: true });
  expect(session.state.info.configOptions[0].choices).toEqual([
    { value: "small", label: "S" },
    { value: "large", label: "L" },
  ]);
});

test("a loaded session that comes back in another mode is set to the one that was asked for", async () => {
  const agent = new FakeAgent({
    initialize: () => ({ protocolVersion: 1, agentCapabilities: { loadSession: true } }),
    "session/load": () => ({ modes: modes("auto") }),
    "session/set_mode": () => ({}),
  });
  const session = await open(agent, { resume: SESSION, mode: "ask" });
  expect(agent.got("session/set_mode")).toMatchObject([{ modeId: "ask" }]);
  expect(values(session.state.info)).toEqual({ mode: "ask" });
});

test("a mode that the agent refuses fails the opening", async () => {
  const agent = new FakeAgent({
    "session/new": () => ({ sessionId: SESSION, modes: modes("ask") }),
    "session/set_mode": rpcError(-32602, "Unknown mode"),
  });
  await expect(open(agent, { mode: "wild" })).rejects.toThrow(/session\/set_mode: Unknown mode/);
});

test("the agent's own changes are followed", () => {
  const { info } = play(
    [
      update("current_mode_update", { currentModeId: "auto" }),
      update("session_info_update", { title: "Fix the test" }),
      update("usage_update", { used: 1200, size: 8000, cost: { amount: 0.25, currency: "USD" } }),
    ],
    { session: { modes: modes("ask") } },
  );
  expect(values(info)).toEqual({ mode: "auto" });
  expect(info).toMatchObject({ title: "Fix the test", context: { used: 1200, size: 8000 }, costUsd: 0.25 });
});

test("a change of mode that comes as a message is not one, unless it names no mode", () => {
  const { info, items } = turn([say("[MODE_UPDATE] auto"), say("[MODE_UPDATE] other")], {
    session: { modes: modes("ask") },
  });
  expect(values(info)).toEqual({ mode: "auto" });
  expect(items).toMatchObject([{ text: "[MODE_UPDATE] other" }]);
});
