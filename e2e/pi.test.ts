import { piImporter } from "@turnwise/adapter-omp";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { startRig } from "@turnwise/testkit";
import { liveScenarios } from "@turnwise/testkit/vitest";
import { expect, onTestFinished, test } from "vitest";
import { setup } from "./agents/pi.ts";
import { familyScenarios, itemsOf } from "./pi-family.ts";

liveScenarios(setup, { model: "mock/second", modelOnWire: "second", openStore: openSqliteStore });
familyScenarios(setup, piImporter);

const EXTENSION = `export default function (pi) {
  pi.registerCommand("deploy", {
    description: "Deploys the project",
    async handler(_args, { ui }) {
      const target = await ui.select("Where to?", ["staging", "production"]);
      if (await ui.confirm("Deploy?", target)) ui.notify("Deployed to " + target, "info");
    },
  });
}`;

test("an extension's command asks, reports and ends its turn without the model", async () => {
  const rig = await startRig(setup);
  onTestFinished(() => rig.close());
  await rig.sandbox.write("~/.pi/agent/extensions/deploy.js", EXTENSION);
  const session = await rig.open({ onQuestion: () => ({ answers: { answer: ["staging"] } }) });
  expect(session.state.info.slashCommands).toContainEqual({ name: "deploy", description: "Deploys the project" });

  const turn = await session.prompt("/deploy");
  expect(turn.status).toBe("completed");
  expect(itemsOf(session.snapshot(), "notice")).toMatchObject([{ text: "Deployed to staging" }]);
  expect(rig.model.requests).toEqual([]);
});

test("without a login a prompt is refused, and the session stays open", async () => {
  const rig = await startRig(setup);
  onTestFinished(() => rig.close());
  await rig.sandbox.write("~/.pi/agent/models.json", '{"providers":{}}');
  const session = await rig.open({ model: undefined });
  await expect(session.prompt("Hello")).rejects.toMatchObject({ code: "auth_required" });
  expect(session.snapshot()).toMatchObject({ status: "open", idle: true });
});
