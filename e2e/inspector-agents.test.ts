/** What is particular to each real agent, as the inspector shows it: above all, its provider's errors. */
import { claude } from "@turnwise/adapter-claude";
import { claudeCodeSetup, startRig } from "@turnwise/testkit";
import { expect, onTestFinished, test } from "vitest";
import { startOptionsOf } from "../packages/cli/src/commands/serve.ts";
import { setup as codex } from "./agents/codex.ts";
import { setup as gemini } from "./agents/gemini.ts";
import { setup as omp } from "./agents/omp.ts";
import { ANTHROPIC, GOOGLE, OPENAI } from "./inspector/provider-errors.ts";
import { eventually, useChromium } from "./inspector/tabs.ts";

const { serve, open } = useChromium();
const NOT_LOGGED_IN = /^The agent is not logged in/;
const RATE_LIMITED = /^The provider's rate limit is reached/;

/** Offers the agent as `turnwise serve` does, and opens the form. */
async function start(setup, { env: more = {}, ownMode = true } = {}) {
  const rig = await startRig(setup, { approvals: true });
  onTestFinished(() => rig.close());
  const { cwd, env, mode, ...own } = rig.options;
  const { adapter } = rig;
  const options = startOptionsOf(adapter);
  const agent = { adapter, options: { ...options, ...own, ...(ownMode && { mode }), env: { ...env, ...more } } };
  const tab = await open((await serve({ agents: { [adapter.name]: agent }, cwds: [cwd] })).url);
  const { page, send, turns } = tab;

  async function finish(prompt, ...steps) {
    const before = (await turns()).length;
    rig.model.script(prompt, ...steps);
    await send(prompt);
    await eventually(async () => (await turns()).filter((status) => status !== "running").length).toBe(before + 1);
  }
  /** Gives what the turn's last row says of the error, which must be in words. */
  async function fail(prompt, error) {
    await finish(prompt, { error });
    const said = await page.locator(".turn-end").last().getByRole("alert").innerText();
    expect(said).not.toMatch(/\{\s*\\?"/);
    return said;
  }
  async function denyWithReason(prompt) {
    rig.model.script(prompt, { calls: [rig.tools.shell("touch denied")] }, "Understood.");
    await send(prompt);
    const reason = page.getByRole("textbox", { name: "Reason" });
    await reason.fill("Not that file");
    const warned = await page.getByText("won't hear the reason").isVisible();
    await reason.press("Enter");
    await page.getByText("Denied by you: Not that file").waitFor();
    await page.locator('.state[data-state="idle"]').waitFor();
    return { warned, heard: rig.model.requests.some(({ body }) => JSON.stringify(body).includes("Not that file")) };
  }
  return { ...rig, ...tab, finish, fail, denyWithReason };
}

const tall = (page) => page.setViewportSize({ width: 1280, height: 2400 });

test("Claude Code: its real models and modes, errors that show once, a retry, and no internal command", async () => {
  const { page, field, fail, finish, transcript } = await start(claudeCodeSetup(claude), {
    env: { CLAUDE_CODE_MAX_RETRIES: "1" },
  });
  await tall(page);
  await eventually(() => page.getByLabel("Mode", { exact: false }).last().innerText()).toMatch(/plan/i);
  expect(await page.getByLabel("Model").innerText()).toMatch(/haiku/i);
  await fail("Refuse this", { status: 400, message: "The scripted model refuses" });
  expect((await transcript.innerText()).match(/The scripted model refuses/g)).toHaveLength(1);

  await finish("Retry this", { error: { ...ANTHROPIC.rateLimit, times: 1 } }, "Through.");
  await transcript.getByText(/429.*Retrying/).waitFor();
  expect(await fail("Limit this", ANTHROPIC.rateLimit)).toMatch(RATE_LIMITED);
  expect(await fail("Sign in", ANTHROPIC.wrongKey)).toMatch(NOT_LOGGED_IN);

  await field.fill("/");
  expect(await page.getByRole("listbox").innerText()).not.toContain("/_");
});

test("Codex: a reason is heard, a steer outlasts Stop, and its provider's errors are told", async () => {
  const { page, field, button, model, tools, send, unsent, queued, fail, denyWithReason } = await start(codex);
  await tall(page);
  expect(await denyWithReason("Touch it")).toEqual({ warned: false, heard: true });
  expect(await field.getAttribute("placeholder")).toBe("Write a prompt");

  model.script("Sleep", { calls: [tools.shell("echo begun; sleep 600")] });
  await send("Sleep a while");
  await page.locator(".request .primary").click();
  await page.locator('article[data-kind="command"][data-status="running"]').waitFor();
  await field.fill("Change course");
  await button("Steer").click();
  await queued.getByText("with the agent").waitFor();
  expect(await button("Withdraw").count()).toBe(0);
  await button("Stop").click();
  await unsent.getByText("Change course").waitFor();
  await button("Discard").click();

  expect(await fail("Sign in", OPENAI.wrongKey)).toMatch(NOT_LOGGED_IN);
  expect(await fail("Limit this", OPENAI.rateLimit)).toMatch(RATE_LIMITED);
  expect(await fail("Use it up", OPENAI.usageLimit)).toMatch(/^The account's allowance is used up/);
  await page.getByText(/^Rate limit, .*reached, resets/).waitFor();
});

test("Oh My Pi: a mode can be chosen, the default asks, and its provider's errors are told", async () => {
  const { page, fail, denyWithReason } = await start(omp, { ownMode: false });
  await tall(page);
  const modes = page.getByLabel("Mode").last().locator("option");
  await eventually(() => modes.evaluateAll((all) => all.map(({ value }) => value))).toEqual([
    "",
    "always-ask",
    "write",
    "yolo",
  ]);
  expect(await modes.first().innerText()).toMatch(/^Default \(always.ask\)$/i);
  expect(await denyWithReason("Touch it")).toEqual({ warned: false, heard: true });
  expect(await fail("Sign in", OPENAI.wrongKey)).toMatch(NOT_LOGGED_IN);
  expect(await fail("Limit this", OPENAI.rateLimit)).toMatch(RATE_LIMITED);
});

test("Gemini CLI: a reason it won't hear, a result it doesn't tell, and its provider's errors in words", async () => {
  const { page, button, model, tools, send, fail, denyWithReason } = await start(gemini);
  await tall(page);
  expect(await denyWithReason("Touch it")).toEqual({ warned: true, heard: false });

  model.script("Exit", { calls: [tools.shell("exit 3")] }, "It ended.");
  await send("Exit with three");
  await page.locator(".request .primary").click();
  await page.locator('article[data-status="unknown"]').getByText("Result unknown").waitFor();
  await page.locator('.state[data-state="idle"]').waitFor();

  model.script("Retry", { error: { status: 503, message: "The model is overloaded." } });
  await send("Retry this");
  await page.getByText(/^\[Retry 1\/\d+\] The model is overloaded/).waitFor();
  await page.locator(".turn-end").getByText("Retrying").waitFor();
  await button("Stop").click();
  await page.locator('.state[data-state="idle"]').waitFor();

  expect(await fail("Sign in", GOOGLE.wrongKey)).toMatch(NOT_LOGGED_IN);
  expect(await fail("Limit this", GOOGLE.rateLimit)).toMatch(RATE_LIMITED);
});
