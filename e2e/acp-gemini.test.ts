import { existsSync } from "node:fs";
import { join } from "node:path";
import { localHost } from "@turnwise/core/node";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { gate, startRig } from "@turnwise/testkit";
import { expect, onTestFinished, test, vi } from "vitest";
import { acpScenarios, BASICS } from "./acp-scenarios.ts";
import { geminiSetup, setup } from "./agents/gemini.ts";

acpScenarios(
  setup,
  [
    ...BASICS,
    "text",
    "edit",
    "model-error",
    "model",
    "mode",
    "resume",
    "images",
    "usage",
    "policy",
    "tools",
    "defaults",
  ],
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

test("a policy sees what Gemini would run unasked, in every mode", async () => {
  const rig = await startRig(setup);
  onTestFinished(() => rig.close());
  const { model, tools, sandbox } = rig;
  const seen = [];
  const session = await rig.open({
    mode: "autoEdit",
    policyKinds: ["command", "read", "write"],
    policy({ item }) {
      seen.push(item);
      return item.kind === "subagent" ? "allow" : { deny: "Not today" };
    },
  });
  const path = join(sandbox.cwd, "made");
  const attempts = [
    tools.shell("ls"),
    tools.shell("> made"),
    tools.shell("touch made; if ("),
    tools.write(path, "text"),
    { name: "grep_search", input: { pattern: "a" } },
    { name: "list_directory", input: { dir_path: "." } },
    tools.subagent({ description: "", prompt: "Child's task", background: false }),
  ];
  for (const mode of ["default", "yolo", "plan"]) {
    if (mode !== "default") await session.setOption("mode", mode);
    model.script("Child's task", { calls: [tools.shell("touch made")] }, tools.report("Tried."));
    model.script(`Try in ${mode}`, { calls: attempts }, "Tried.");
    const { items } = await session.prompt(`Try in ${mode}`);
    const calls = items.filter(({ kind }) => /command|fileChange|tool/.test(kind));
    expect(
      calls.filter(({ status }) => status === "completed"),
      mode,
    ).toEqual([]);
    expect(existsSync(path), mode).toBe(false);
  }
  expect(seen[0]).toMatchObject({ command: "ls" });
});

test("Gemini comes back in plan mode with its model, and holds the prompts that the session shows", async () => {
  const rig = await startRig(setup, { approvals: true });
  const store = await openSqliteStore({ path: join(rig.sandbox.home, "store.db") });
  onTestFinished(() => rig.close().then(() => store.close()));
  const first = await rig.open({ store, id: "kept", mode: "plan", model: "gemini-2.5-pro" });
  for (const [prompt, stop] of [
    ["ask-one", () => first.interrupt()],
    ["ask-two", () => first.close()],
  ]) {
    const hold = gate();
    rig.model.script(prompt, { text: "Thinking", hold });
    const turn = first.prompt(prompt);
    await hold.reached;
    await stop();
    await turn;
  }

  const second = await rig.open({ store, reopen: "kept" });
  rig.model.script("ask-three", "Done.");
  await second.prompt("ask-three");
  const request = await rig.model.waitFor(({ script }) => script === "ask-three");
  const shown = second.state.thread().turns.map(({ items }) => items[0].text);
  expect(shown).toEqual(["ask-one", "ask-two", "ask-three"]);
  expect(JSON.stringify(request.body).match(/ask-(?:one|two|three)/g)).toEqual(shown);
  expect(request.model).toBe("gemini-2.5-pro");
  expect(second.state.info.configOptions.find(({ id }) => id === "mode").value).toBe("plan");
});
