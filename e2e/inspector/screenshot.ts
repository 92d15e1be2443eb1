/** Takes the README's picture of the inspector, from the real Claude Code on a scripted model. */
import { rm } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { gate } from "@turnwise/testkit";
import { launchChromium } from "../browser.ts";
import { buildPage } from "./build-page.ts";
import { type Stage, startStage } from "./stage.ts";

const SOURCE = `export function backoff(attempt, { base = 100, cap = 30_000 } = {}) {
  return base * 2 ** attempt;
}
`;
const TEST = `import { backoff } from "./src/backoff.js";
const ok = backoff(20) <= 30_000;
console.log("\\x1b[32m✓\\x1b[0m doubles the delay on each attempt");
console.log(ok ? "\\x1b[32m✓\\x1b[0m stays under the cap" : "\\x1b[31m✗ stays under the cap\\x1b[0m \\x1b[2mexpected 30000, got 104857600\\x1b[0m");
process.exitCode = ok ? 0 : 1;
`;

/** Plays a short piece of work, and returns while one subagent is still at it. */
export async function play({ page, model, tools, sandbox, begin }: Stage): Promise<void> {
  const file = await sandbox.write("src/backoff.js", SOURCE);
  await sandbox.write("test.js", TEST);
  await sandbox.write("package.json", '{"type":"module"}');
  await sandbox.write("~/.claude/settings.json", '{"permissions":{"defaultMode":"acceptEdits","allow":["Bash"]}}');
  const finished = () => page.locator('.state[data-state="idle"]').waitFor();

  for (const prompt of ["Why is the upload test flaky?", "Add a --json flag to the status command"]) {
    model.script(prompt, "Done.");
    await begin(prompt);
    await page.locator('.turn-end[data-status="completed"]').waitFor();
    await finished();
    await page.getByRole("link", { name: "New session" }).click();
  }

  const usage = { inputTokens: 21_400, outputTokens: 180 };
  const helper = (description: string, prompt: string) => tools.subagent({ description, prompt, background: true });
  const edit = { file_path: file, old_string: "base * 2 ** attempt", new_string: "Math.min(cap, base * 2 ** attempt)" };
  model.script(
    "Retries wait",
    {
      usage,
      reasoning: "The delay doubles without a limit, so the cap is probably unused.",
      calls: [tools.shell("node test.js")],
    },
    {
      usage,
      calls: [
        { name: "Read", input: { file_path: file } },
        helper("Audit the other callers", "Audit every caller."),
        helper("Check the docs", "Compare the docs."),
      ],
    },
    { usage, before: 1200, calls: [{ name: "Edit", input: edit }] },
    {
      usage,
      before: 900,
      text: "`backoff` took a `cap` but **never applied it**. That is fixed, and two subagents are checking the rest.",
    },
    { usage, before: 2200, text: "The docs already describe the cap. The audit is still running." },
  );
  const [audit, docs] = [gate(), gate()];
  model.script(
    "Audit every caller",
    { calls: [tools.shell("grep -rn 'backoff(' src")] },
    { before: audit, text: "Done." },
  );
  model.script("Compare the docs", { before: docs, text: "The docs promise at most 30 s, which now holds." });
  await begin("Retries wait for hours once a host is down. Find out why and fix it.");
  await page.locator('.turn-end[data-status="completed"]').waitFor();
  await page.waitForTimeout(2000);
  docs.open();
  await page.getByText("The audit is still running").waitFor();
  await page.waitForTimeout(2500);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [assets, browser] = await Promise.all([buildPage(), launchChromium()]);
  const stage = await startStage(browser, assets, {
    tracked: true,
    context: { viewport: { width: 1280, height: 970 }, deviceScaleFactor: 2 },
  });
  try {
    await play(stage);
    await stage.page.screenshot({ path: fileURLToPath(new URL("../../docs/images/inspector.png", import.meta.url)) });
  } finally {
    await stage.close();
    await browser.close();
    await rm(assets, { recursive: true });
  }
}
