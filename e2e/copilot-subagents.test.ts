import { gate, startRig } from "@turnwise/testkit";
import { expect, onTestFinished, test } from "vitest";
import { setup } from "./agents/copilot.ts";

test("of two background subagents, the second calls first, and each keeps its own command", async () => {
  const rig = await startRig(setup);
  onTestFinished(() => rig.close());
  const { model, tools } = rig;
  const [parent, first, second, secondDone] = [gate(), gate(), gate(), gate()];
  const launch = (name) => tools.subagent({ description: name, prompt: `Do the ${name} job`, background: true });
  model.script("Delegate", { calls: [launch("first"), launch("second")] }, { before: parent });
  model.script("Do the first job", { before: first, calls: [tools.shell("echo first")] }, { before: gate() });
  model.script("Do the second job", { before: second, calls: [tools.shell("echo second")] }, { before: secondDone });
  const session = await rig.open({ onApproval: () => "allow" });
  void session.prompt("Delegate").catch(() => {});
  const children = () => session.state.thread()?.turns[0]?.items.filter(({ kind }) => kind === "subagent") ?? [];
  const commands = () =>
    children().map(({ description, threadId }) => [
      description,
      ...session.state.thread(threadId).turns.flatMap(({ items }) => items.flatMap(({ command }) => command ?? [])),
    ]);
  await Promise.all([parent.reached, first.reached, second.reached]);
  second.open();
  await secondDone.reached;
  first.open();
  await expect.poll(commands, { timeout: 60_000 }).toEqual([
    ["first", "echo first"],
    ["second", "echo second"],
  ]);
});
