/** Diffs, undo and hand-over on the real agents. */
import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { claude } from "@turnwise/adapter-claude";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { claudeCodeSetup, startRig } from "@turnwise/testkit";
import { trackChanges } from "@turnwise/workspace";
import { expect, onTestFinished, test } from "vitest";
import { setup as codex } from "./agents/codex.ts";
import { setup as gemini } from "./agents/gemini.ts";
import { setup as omp } from "./agents/omp.ts";

const SETUPS = { claude: claudeCodeSetup(claude), codex, omp, gemini };

async function rigOf(name) {
  const rig = await startRig(SETUPS[name]);
  onTestFinished(() => rig.close());
  return rig;
}

test.each(Object.keys(SETUPS))(
  "%s: edits by tool, shell and subagent have the exact diff, and undo gives the bytes back",
  async (name) => {
    const { model, tools, sandbox, open } = await rigOf(name);
    const files = () => {
      const entries = readdirSync(sandbox.cwd, { withFileTypes: true }).filter((entry) => entry.isFile());
      return Object.fromEntries(entries.map(({ name }) => [name, readFileSync(join(sandbox.cwd, name), "latin1")]));
    };
    await sandbox.write("settings.txt", "size=1\r\nname=a");
    await sandbox.write("old.txt", "unused\n");
    const before = files();
    model.script(
      "Remove the old file",
      { calls: [tools.shell("rm old.txt")] },
      tools.report?.("Removed.") ?? "Removed.",
    );
    model.script(
      "Make the edits",
      { calls: [tools.write(join(sandbox.cwd, "new.txt"), "fresh\n")] },
      { calls: [tools.shell("sed -i s/1/2/ settings.txt")] },
      { calls: [tools.subagent({ description: "Tidy", prompt: "Remove the old file", background: false })] },
      ...(tools.awaitSubagent ? [(request) => ({ calls: [tools.awaitSubagent(request)] })] : []),
      "Done.",
    );
    const session = await open();
    const changes = await trackChanges(session, { dir: join(sandbox.home, "turnwise") });
    const turn = await session.prompt("Make the edits");
    await session.idle();

    const diff = await changes.diff(turn.id);
    expect(
      diff.map(({ operation, path, diff }) => [
        operation,
        relative(sandbox.cwd, path),
        diff.match(/^[-+](?![-+]).*/gm),
      ]),
    ).toEqual([
      ["add", "new.txt", ["+fresh"]],
      ["delete", "old.txt", ["-unused"]],
      ["update", "settings.txt", ["-size=1", "+size=2"]],
    ]);
    expect(session.state.turn(turn.id).changes).toEqual({ files: 3, linesAdded: 2, linesRemoved: 2 });
    const rewind = session.state.info.capabilities.includes("rewind");
    await changes.undo(turn.id, { rewind });
    expect([files(), session.state.thread().turns.length === 0]).toEqual([before, rewind]);
  },
);

test("each agent hands over to each other, and the new model's request holds the earlier facts", {
  timeout: 600_000,
}, async () => {
  const order = "claude codex omp gemini claude omp claude gemini codex gemini omp codex claude".split(" ");
  expect(new Set(order.slice(1).map((to, i) => `${order[i]} ${to}`)).size).toBe(12);
  const store = await openSqliteStore({ path: ":memory:" });
  onTestFinished(() => store.close());
  const rigs = {};
  for (const name of Object.keys(SETUPS)) rigs[name] = await rigOf(name);
  const { cwd } = rigs.claude.sandbox;

  const facts = [];
  for (const [step, name] of order.entries()) {
    const { model, tools, open } = rigs[name];
    const sent = model.requests.length;
    model.script("", { calls: [tools.shell(`echo output-$((${step} + 100))`)] }, `answer-${step}.`);
    const session = await open({ store, cwd, ...(step === 0 ? { id: "task" } : { reopen: "task", handOver: true }) });
    const turn = await session.prompt(`question-${step}.`);
    await session.close();
    expect([name, turn.status, turn.text]).toEqual([name, "completed", `answer-${step}.`]);
    const request = JSON.stringify(model.requests.slice(sent).find(({ side }) => !side).body);
    expect([name, facts.filter((fact) => !request.includes(fact))]).toEqual([name, []]);
    facts.push(`question-${step}.`, `output-${step + 100}`, `answer-${step}.`);
  }
  const { turns } = (await store.snapshot("task")).threads[0];
  const prompts = turns.map(({ agent, items }) => [
    agent,
    ...items.filter(({ kind }) => kind === "user").map(({ text }) => text),
  ]);
  expect(prompts).toEqual(order.map((name, step) => [rigs[name].adapter.name, `question-${step}.`]));
});
