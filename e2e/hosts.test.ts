import { claude } from "@turnwise/adapter-claude";
import { sandboxHost, sshHost } from "@turnwise/hosts";
import { claudeCodeSetup } from "@turnwise/testkit";
import { type Sshd, startSshd } from "@turnwise/testkit/hosts";
import { liveScenarios } from "@turnwise/testkit/vitest";
import { afterAll, beforeAll, describe } from "vitest";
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
});
