import { localHost } from "@turnwise/core/node";
import { startRig } from "@turnwise/testkit";
import { expect, onTestFinished, test, vi } from "vitest";
import { acpScenarios, BASICS } from "./acp-scenarios.ts";
import { geminiSetup, setup } from "./agents/gemini.ts";

acpScenarios(
  setup,
  [...BASICS, "text", "edit", "model-error", "model", "mode", "resume", "images", "usage", "policy", "tools"],
  {
    model: "gemini-2.5-pro",
    mode: "autoEdit",
    limits: {
      noExitCodes: "Gemini sends no exit code",
      hiddenSubagents: "Gemini shows only the call that delegates",
      skip: {
        questions: "Gemini has no question tool in ACP mode",
        "background-subagent": "Gemini's subagents run in the foreground",
      },
    },
  },
);

test("Gemini without a login fails the opening, and `authMethod` logs in", async () => {
  const rig = await startRig(geminiSetup({}, { security: { folderTrust: { enabled: false } } }));
  onTestFinished(() => rig.close());
  await expect(
    rig.open({ env: { GEMINI_API_KEY: undefined, GOOGLE_GEMINI_BASE_URL: undefined } }),
  ).rejects.toMatchObject({
    code: "auth_required",
    message: expect.stringContaining("gemini-api-key"),
  });

  const keyed = await startRig(
    geminiSetup({ authMethod: "gemini-api-key" }, { security: { folderTrust: { enabled: false } } }),
  );
  onTestFinished(() => keyed.close());
  keyed.model.script("Hello", "Logged in.");
  expect((await (await keyed.open()).prompt("Hello")).items.at(-1)).toMatchObject({ text: "Logged in." });
});

test("Gemini rewrites a file through the host", async () => {
  const rig = await startRig(geminiSetup({ fs: true }));
  onTestFinished(() => rig.close());
  const path = await rig.sandbox.write("notes.txt", "none\n");
  const write = vi.fn(localHost.write);
  rig.model.script("Take notes", { calls: [rig.tools.write(path, "one\n")] }, "Written.");
  const turn = await (await rig.open({ host: { ...localHost, write } })).prompt("Take notes");
  expect(turn.items[1]).toMatchObject({ kind: "fileChange", status: "completed" });
  expect(write.mock.calls).toEqual([[path, "one\n"]]);
});
