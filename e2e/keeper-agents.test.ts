/** The app is killed while a real agent works in a keeper. The keeper runs from the sources here. */
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createKeeper } from "@turnwise/keeper";
import { gate, startRig } from "@turnwise/testkit";
import { expect, onTestFinished, test } from "vitest";
import { SETUPS } from "./keeper/real-setup.ts";
import { ALL, isAlive, startStage, until } from "./keeper/stage.ts";

test.each(ALL ? Object.keys(SETUPS) : ["claude", "codex"])(
  "%s outlives kills in mid-reply, at an approval, in a command and during a subagent, but not its keeper",
  { timeout: 400_000 },
  async (name) => {
    const rig = await startRig(SETUPS[name], { approvals: true });
    onTestFinished(() => rig.close());
    const { model, tools, sandbox } = rig;
    const { cwd, home, env } = sandbox;
    const setup = new URL("keeper/real-setup.ts", import.meta.url);
    const data = { modelUrl: model.url, sandbox: { cwd, home, env } };
    const stage = await startStage({ setup, data, execArgv: ["--import", "tsx"] }, createKeeper);
    const { keeper, store } = stage;
    const [reply, child] = [gate(), gate()];
    const command = "echo once >> started; while [ ! -e go ]; do sleep 0.1; done; echo finished";
    model.script("Do the work", { text: ["One, ", "two."], hold: reply, calls: [tools.shell(command)] }, "Done.");
    model.script("Child's task", { before: child, ...(tools.report?.("Reported.") ?? { text: "Reported." }) });
    model.script(
      "Delegate it",
      { calls: [tools.subagent({ description: "Help", prompt: "Child's task", background: true })] },
      "Delegated.",
    );

    const first = await keeper.open(name, { ...rig.options, id: "task" });
    first.detach();
    const stored = () => store.snapshot("task");
    const items = async () => (await stored()).threads[0].turns.flatMap((turn) => turn.items);
    const killAppWhen = async (job, moment) => {
      const app = stage.startApp({ id: "task", ...job });
      await app.attached;
      await moment();
      await app.kill();
    };
    const isIdle = () => until(async () => (await stored()).idle);

    await killAppWhen({ prompt: "Do the work" }, () => reply.reached);
    reply.open();
    await killAppWhen({}, () => until(async () => (await stored()).requests.length === 1));
    await killAppWhen({ allow: true }, () => until(() => existsSync(join(cwd, "started"))));
    writeFileSync(join(cwd, "go"), "");
    await killAppWhen({}, isIdle);
    // Gemini's subagents run in the foreground, and only in this mode.
    const mode = name === "gemini" ? "yolo" : undefined;
    await killAppWhen({ allow: true, mode, prompt: "Delegate it" }, async () => {
      await child.reached;
      if (!mode) await until(async () => (await items()).some(({ text }) => text === "Delegated."));
    });
    child.open();
    await killAppWhen({ allow: true }, isIdle);

    const last = await keeper.attach("task");
    expect([last.pid, isAlive(last.pid)]).toEqual([first.pid, true]);
    const { turns } = last.state.thread();
    expect(turns.filter(({ status }) => status !== "completed")).toEqual([]);
    expect(turns[0].items.filter(({ kind }) => ["assistant", "command"].includes(kind))).toMatchObject([
      { text: "One, two." },
      { status: "completed", output: expect.stringContaining("finished") },
      { text: "Done." },
    ]);
    expect(readFileSync(join(cwd, "started"), "utf8")).toBe("once\n");
    expect((await items()).filter(({ kind }) => kind === "subagent")).toMatchObject([{ status: "completed" }]);
    expect(JSON.stringify(model.requests.map(({ messages }) => messages))).not.toMatch(/aborted by user/i);

    process.kill(last.keeperPid, "SIGKILL");
    await until(() => last.state.status === "closed" && !isAlive(last.pid));
    expect(last.state.error.code).toBe("owner_lost");
    await stage.expectWhole(first);
  },
);
