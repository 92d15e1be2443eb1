import { readdirSync } from "node:fs";
import { join } from "node:path";
import { startRig } from "@turnwise/testkit";
import { expect, onTestFinished, test, vi } from "vitest";
import opencodeServe from "../examples/opencode-adapter/src/adapter.ts";
import { setup } from "./agents/opencode.ts";

test("the example adapter drives `opencode serve`", async () => {
  const prepare = async (context) => ({ ...(await setup.prepare(context)), adapter: opencodeServe(context) });
  const { model, tools, sandbox, open, close } = await startRig({ ...setup, prepare }, { approvals: true });
  onTestFinished(close);
  model.script(
    "Run the checks",
    { reasoning: "They are quick.", text: ["Running ", "them."], calls: [tools.shell("echo one; exit 3")] },
    { calls: [tools.shell("true")] },
    { calls: [tools.write(join(sandbox.cwd, "notes.txt"), "one\n")] },
    { calls: [tools.shell("touch denied")] },
    "One failed.",
  );
  model.script("Wait a while", { calls: [tools.shell("echo started; sleep 600")] });
  model.script("Try once more", { error: { status: 401, message: "The key is wrong." } });
  const session = await open({
    record: process.env.TURNWISE_RECORD,
    onApproval: ({ title }) => (title === "touch denied" ? { optionId: "reject", message: "Not that file." } : "allow"),
  });

  const checks = await session.prompt("Run the checks");
  expect(checks).toMatchObject({ status: "completed", usage: { inputTokens: 500, outputTokens: 50 } });
  expect(checks.items).toMatchObject([
    { kind: "user" },
    { kind: "reasoning", text: "They are quick." },
    { kind: "assistant", text: "Running them." },
    { kind: "command", status: "failed", output: "one\n", exitCode: 3 },
    { kind: "command", status: "completed", output: "", exitCode: 0 },
    { kind: "fileChange", status: "completed" },
    { kind: "command", status: "declined" },
    { kind: "assistant", text: "One failed." },
  ]);
  expect(readdirSync(sandbox.cwd).filter((name) => /notes|denied/.test(name))).toEqual(["notes.txt"]);
  expect(JSON.stringify(model.requests.at(-1).messages)).toContain("Not that file.");

  const waiting = session.prompt("Wait a while");
  await vi.waitUntil(() => session.state.thread().turns[1]?.items.at(-1)?.output, 60_000);
  await session.interrupt();
  expect(await waiting).toMatchObject({ status: "interrupted", items: [{}, { status: "interrupted" }] });

  expect((await session.prompt("Try once more")).error).toMatchObject({ code: "auth_required", status: 401 });
  await session.close();
  expect(session.snapshot().diagnostics).toEqual([]);
  expect(() => process.kill(session.pid, 0)).toThrow();
});
