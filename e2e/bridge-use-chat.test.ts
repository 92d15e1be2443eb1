import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { claude } from "@turnwise/adapter-claude";
import { claudeCodeSetup, gate, startRig } from "@turnwise/testkit";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { serveChat } from "../examples/use-chat/src/server.ts";
import { CURRENT_MAJORS } from "./bridges/current/folder.ts";
import { countSubscriptions } from "./bridges/sessions.ts";
import { launchChromium } from "./browser.ts";

const current = (name: string) => [name, join(CURRENT_MAJORS, "node_modules", name)];
const PATIENT = { timeout: 60_000 };

let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser.close());

/** The example, on the real Claude Code and a scripted model, open in a fresh tab. */
async function start(alias: Record<string, string>) {
  const rig = await startRig(claudeCodeSetup(claude), { approvals: true });
  onTestFinished(() => rig.close());
  const session = await rig.open();
  const subscriptions = countSubscriptions(session.state);
  const server = await serveChat(session, { alias, tsconfig: join(import.meta.dirname, "../tsconfig.json") });
  const page = await browser.newPage();
  const faults: string[] = [];
  onTestFinished(async () => {
    await page.close();
    server.close();
    expect(faults).toEqual([]);
  });
  page.setDefaultTimeout(PATIENT.timeout);
  page.on("pageerror", (error) => faults.push(error.message));
  await page.goto(server.url);
  return {
    ...rig,
    session,
    page,
    subscriptions,
    click: (name: string) => page.getByRole("button", { name }).click(),
    see: (text: string) => page.getByText(text).first().waitFor(),
    call: (name: string, text: string) => page.getByRole("group", { name }).getByText(text, { exact: true }).waitFor(),
    status: (text: string | RegExp) => page.getByRole("status").getByText(text).waitFor(),
    async send(prompt: string) {
      await page.getByRole("textbox", { name: "Prompt" }).fill(prompt);
      await page.getByRole("button", { name: "Send" }).click();
    },
  };
}

describe.each([
  ["AI SDK 6", {}],
  ["AI SDK 7", Object.fromEntries(["ai", "@ai-sdk/react", "react", "react-dom"].map(current))],
])("%s", (_, alias) => {
  test("text streams, and approvals and a question are answered in the page", async () => {
    const { model, tools, sandbox, page, send, see, click, call, status } = await start(alias);
    const hold = gate();
    const [allowed, denied] = ["touch allowed && echo made-it", "touch denied"];
    model.script(
      "Make files",
      { reasoning: "Two files.", text: ["First ", "<b>this</b>."], hold, calls: [tools.shell(allowed)] },
      { calls: [tools.shell(denied)] },
      { calls: [tools.question({ text: "Which colour?", choices: ["Red", "Blue"] })] },
      ({ messages }) => (messages.some(({ text }) => text.includes("Blue")) ? "Blue it is." : "No answer."),
    );

    await send("Make files");
    await see("Two files.");
    await see("First <b>this</b>.");
    await status("streaming");
    hold.open();
    await click("Allow");
    await call(allowed, "made-it");
    await click("Deny");
    await call(denied, "declined");
    await page.getByRole("combobox").selectOption("Blue");
    await click("Answer");
    await see("Blue it is.");
    await status("ready");

    expect(["allowed", "denied"].map((name) => existsSync(join(sandbox.cwd, name)))).toEqual([true, false]);
    const said = () => page.locator("article p, article legend, article small").allTextContents();
    const before = (await said()).filter((text) => text !== "" && text !== "Which colour?");
    await page.reload();
    await see("Blue it is.");
    expect(await said()).toEqual(before);
  });

  test("a background subagent goes on after the turn and through a reload; an interrupt and a crash end all", async () => {
    const stage = await start(alias);
    const { model, tools, sandbox, session, page, subscriptions, send, see, click, call, status } = stage;
    const [child, never] = [gate(), gate()];
    const wait = "touch began; until [ -e go ]; do sleep 0.1; done; echo went";
    const task = { description: "Scout", prompt: "Look around", background: true };
    model.script("Delegate", { calls: [tools.subagent(task)] }, "It is on its way.", "The scout is back.");
    model.script("Look around", { before: child, calls: [tools.shell(wait)] }, "Nothing to see.");
    model.script("Ramble", { text: "Once upon", hold: never });
    model.script("Crash", { text: "Just before", hold: never });

    await send("Delegate");
    await see("It is on its way.");
    await expect.poll(() => session.state.thread()?.turns[0]?.status, PATIENT).toBe("completed");
    await call("Scout", "running");
    child.open();
    await click("Allow");
    await expect.poll(() => existsSync(join(sandbox.cwd, "began")), PATIENT).toBe(true);

    const { href } = new URL(page.url());
    await page.goto("about:blank");
    await expect.poll(subscriptions, PATIENT).toBe(0);
    await page.goto(href);
    await status("streaming");
    writeFileSync(join(sandbox.cwd, "go"), "");
    await call(wait, "went");
    await call("Scout", "completed");
    await see("The scout is back.");
    await status("ready");
    expect(await page.locator("article").count()).toBe(2);

    await send("Ramble");
    await see("Once upon");
    await click("Interrupt");
    await status("ready");
    expect(session.state.thread()?.turns.at(-1)?.status).toBe("interrupted");

    await send("Crash");
    await see("Just before");
    process.kill(session.pid as number, "SIGKILL");
    await status(/SIGKILL/);
  });
});
