import { openSession } from "@turnwise/core/node";
import { expect, test } from "vitest";
import * as api from "../src/index.ts";
import { folder } from "./fake-agent.ts";

const { acp: _, presets, ...factories } = api;

/** What the adapter would start. Nothing is started. */
function launchOf(adapter) {
  return adapter.connect({ options: {}, spawn: async (launch) => launch });
}

test("each preset has a factory that starts its program", async () => {
  const adapters = Object.values(factories).map((factory) => factory());
  expect(adapters.map(({ name }) => name).sort()).toEqual(Object.keys(presets).sort());
  for (const adapter of adapters) {
    const { command, args } = presets[adapter.name];
    expect(await launchOf(adapter)).toMatchObject({ command, args });
  }
});

test("a command replaces the preset's, and arguments follow the preset's", async () => {
  expect(await launchOf(api.gemini({ command: "/opt/gemini", args: ["--debug"] }))).toMatchObject({
    command: "/opt/gemini",
    args: ["--acp", "--debug"],
  });
});

test("a missing agent says how to install it", async () => {
  const cwd = await folder();
  await expect(openSession(api.opencode({ command: `${cwd}/missing` }), { cwd })).rejects.toMatchObject({
    code: "agent_not_found",
    message: expect.stringContaining("npm install -g opencode-ai"),
  });
});
