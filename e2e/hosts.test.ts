import { readFileSync } from "node:fs";
import { join } from "node:path";
import { claude } from "@turnwise/adapter-claude";
import { codex as codexAdapter } from "@turnwise/adapter-codex";
import { openSession } from "@turnwise/core/node";
import { sandboxHost, sshHost } from "@turnwise/hosts";
import { claudeCodeSetup, resolveAgent, startRig } from "@turnwise/testkit";
import { type Sshd, startSshd } from "@turnwise/testkit/hosts";
import { liveScenarios } from "@turnwise/testkit/vitest";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { setup as codex } from "./agents/codex.ts";

const SCENARIOS = [
  "shell",
  "approvals",
  "interrupt",
  "interrupt-command",
  "background-subagent",
  "resume",
  "tools",
  "policy",
  "output",
  "probe",
];

/** Each scenario runs through each host with one agent. `TURNWISE_LIVE=all` runs it with both. */
function share(half) {
  return SCENARIOS.filter((_, i) => process.env.TURNWISE_LIVE === "all" || i % 2 === half);
}

let sshd: Sshd;
beforeAll(async () => {
  sshd = await startSshd();
});
afterAll(() => sshd.stop());

describe("over SSH", () => {
  const host = () => sshHost(sshd);
  liveScenarios(claudeCodeSetup(claude), { host, only: share(0) });
  liveScenarios(codex, { host, only: share(1) });
});

describe("in the sandbox, with only the model's port to reach", () => {
  const host = ({ sandbox, modelUrl }) =>
    sandboxHost({ writable: [sandbox.cwd, sandbox.home], network: [new URL(modelUrl).host] });
  liveScenarios(claudeCodeSetup(claude), { host, only: share(1) });
  liveScenarios(codex, { host, only: share(0) });

  test("Codex's own sandbox starts inside it", async () => {
    await using rig = await startRig(codex, { host });
    const settings = ['sandbox_mode="workspace-write"', "sandbox_workspace_write.exclude_slash_tmp=true"];
    const args = settings.flatMap((setting) => ["-c", setting]);
    rig.model.script("write", { calls: [rig.tools.shell("echo written > file")] }, "Done.");
    const adapter = codexAdapter({ command: resolveAgent(codex.pinned).command, args });
    await using session = await openSession(adapter, rig.options);
    await session.prompt("write");
    expect(readFileSync(join(rig.sandbox.cwd, "file"), "utf8")).toBe("written\n");
  });
});
