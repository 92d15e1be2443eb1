import { localHost } from "@turnwise/core/node";
import { startRig } from "@turnwise/testkit";
import { expect, onTestFinished, test } from "vitest";
import { acpScenarios, BASICS } from "./acp-scenarios.ts";
import { ompAcpSetup, setup } from "./agents/omp-acp.ts";

acpScenarios(setup, [...BASICS, "close", "fork", "listSessions", "mcpServers", "setOption", "questions", "subagents"], {
  model: "mock/second",
  modelOnWire: "second",
  limits: {
    lateUsage: "OMP counts tokens at a turn's end",
    modelErrorAsText: "OMP's ACP mode sends a model's error as a message",
    hiddenSubagents: "OMP's ACP mode shows only a subagent's progress and report",
    skip: {
      mode: "OMP's only other mode takes no plain reply, so it has a test of its own",
      "subagent-tools": "OMP's ACP mode gives a subagent none of the session's MCP servers",
      "background-subagent": "OMP's ACP mode sends nothing once the prompt has returned",
    },
  },
});

test("OMP runs commands in the host's terminal, replays them as history, and changes its mode", async () => {
  const rig = await startRig(ompAcpSetup({ terminal: true, history: true }));
  onTestFinished(() => rig.close());
  await rig.sandbox.write("README.md", "");
  rig.model.script("List the files", { calls: [rig.tools.shell("ls; exit 3")] }, "One file.");
  const items = [
    { kind: "user", text: "List the files" },
    { kind: "command", command: "ls; exit 3", output: "README.md\n", exitCode: 3, status: "failed" },
    { kind: "assistant", text: "One file." },
  ];
  const started = [];
  const host = {
    ...localHost,
    spawn(spec) {
      started.push(spec.args.at(-1));
      return localHost.spawn(spec);
    },
  };
  const first = await rig.open({ host });
  expect((await first.prompt("List the files")).items).toMatchObject(items);
  expect(started).toContain("ls; exit 3");
  await first.close();

  const second = await rig.open({ resume: first.state.info.resumeToken, mode: "plan" });
  expect(second.snapshot()).toMatchObject({ threads: [{ turns: [{ status: "completed", items }] }], diagnostics: [] });
  expect(second.state.info.configOptions.find(({ id }) => id === "mode")?.value).toBe("plan");
});
