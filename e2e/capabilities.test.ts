import { readFileSync } from "node:fs";
import { claude } from "@turnwise/adapter-claude";
import { claudeCodeSetup, startRig } from "@turnwise/testkit";
import { expect, onTestFinished, test } from "vitest";
import { acpColumns, nativeColumns, PAGE, render } from "../scripts/capabilities.ts";
import { claudeAcpSetup } from "./agents/claude-acp.ts";
import { setup as cline } from "./agents/cline.ts";
import { setup as codex } from "./agents/codex.ts";
import { codexAcpSetup } from "./agents/codex-acp.ts";
import { setup as copilot } from "./agents/copilot.ts";
import { setup as gemini } from "./agents/gemini.ts";
import { setup as grok } from "./agents/grok.ts";
import { setup as kimi } from "./agents/kimi.ts";
import { setup as omp } from "./agents/omp.ts";
import { setup as ompAcp } from "./agents/omp-acp.ts";
import { setup as opencode } from "./agents/opencode.ts";
import { setup as pi } from "./agents/pi.ts";
import { setup as qwen } from "./agents/qwen.ts";

const SETUPS = {
  claude: claudeCodeSetup(claude),
  codex,
  omp,
  pi,
  gemini,
  opencode,
  qwen,
  copilot,
  cline,
  kimi,
  grok,
  "omp-acp": ompAcp,
  "claude-acp": claudeAcpSetup(),
  "claude-acp v2": claudeAcpSetup({ protocolVersion: 2 }),
  "codex-acp": codexAcpSetup(),
  "codex-acp v2": codexAcpSetup({ protocolVersion: 2 }),
};

test("docs/capabilities.md is up to date", () => {
  const page = readFileSync(PAGE, "utf8").replaceAll("\r\n", "\n");
  expect(page, "run `pnpm exec tsx scripts/capabilities.ts`").toBe(render());
});

test.each([...nativeColumns(), ...acpColumns()])(
  "the real $name declares what its column says",
  async ({ name, declared }) => {
    const rig = await startRig(SETUPS[name]);
    onTestFinished(() => rig.close());
    const { capabilities } = (await rig.open()).state.info;
    expect(capabilities.toSorted()).toEqual(declared.toSorted());
  },
);
