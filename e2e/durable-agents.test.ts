import { readFileSync } from "node:fs";
import { join } from "node:path";
import { claude, claudeImporter } from "@turnwise/adapter-claude";
import { codexImporter } from "@turnwise/adapter-codex";
import { ompImporter } from "@turnwise/adapter-omp";
import { importTranscript } from "@turnwise/core/store";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { claudeCodeSetup, gate, resolveAgent, startRig } from "@turnwise/testkit";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { setup as codexSetup } from "./agents/codex.ts";
import { setup as ompSetup } from "./agents/omp.ts";
import { expectWhole, folder, seenIn, startHost } from "./durable/stage.ts";

const PATIENT = { timeout: 60_000 };

/** In a container, an orphan that has ended may never be reaped. */
function isAlive(pid) {
  try {
    return process.platform === "linux"
      ? !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"))
      : process.kill(pid, 0);
  } catch {
    return false;
  }
}

function storyOf({ threads }) {
  const tell = (item) => (item.kind === "command" ? `$ ${item.output.trim()}` : item.text);
  return threads[0].turns.map(({ status, items }) => [
    status,
    ...items.filter(({ kind }) => ["user", "assistant", "command"].includes(kind)).map(tell),
  ]);
}

describe.each([
  { name: "claude", setup: claudeCodeSetup(claude), importer: claudeImporter, history: ".claude/projects" },
  { name: "omp", setup: ompSetup, importer: ompImporter, history: ".omp/agent/sessions" },
  { name: "codex", setup: codexSetup, importer: codexImporter, history: ".codex/sessions" },
])("$name", ({ name, setup, importer, history }) => {
  async function setUp(file) {
    const path = join(folder, `${name}-${file}.db`);
    const [rig, store] = [await startRig(setup), await openSqliteStore({ path })];
    onTestFinished(async () => {
      await rig.close();
      await store.close();
    });
    rig.model.script("First task", { calls: [rig.tools.shell("echo made")] }, "First answer.");
    for (const nth of ["Third", "Fourth"]) rig.model.script(`${nth} task`, `${nth} answer.`);
    /** How often the model was last shown each of these. */
    const shown = (...texts) => {
      const { messages } = rig.model.requests.findLast(({ side }) => !side);
      return texts.map(
        (text) =>
          messages
            .map((message) => message.text)
            .join("\n")
            .split(text).length - 1,
      );
    };
    const load = async (into = store) => {
      const results = await importTranscript(into, [importer], join(rig.sandbox.home, history));
      return results.filter(({ outcome }) => outcome !== "ignored");
    };
    const ask = async (options, prompt) => {
      const session = await rig.open({ store, ...options });
      await session.prompt(prompt);
      await session.close();
      return session;
    };
    return { rig, path, store, shown, load, ask };
  }
  const first = ["completed", "First task", "$ made", "First answer."];
  const third = ["completed", "Third task", "Third answer."];
  const fourth = ["completed", "Fourth task", "Fourth answer."];

  test("a session survives the death of its host, with its history whole and not doubled", async () => {
    const { rig, path, store, shown, load, ask } = await setUp("death");
    rig.model.script("Second task", { text: "Half an answer", hold: gate() });
    const file = join(folder, `${name}-seen`);
    const agent = {
      name,
      command: resolveAgent(name).command,
      options: rig.options,
      prompts: ["First task", "Second task"],
    };
    const host = startHost({ store: { path }, id: "s", seen: file, agent });
    const { pid } = await host.agent;
    onTestFinished(() => void (isAlive(pid) && process.kill(pid, "SIGKILL")));
    await vi.waitUntil(() => JSON.stringify(seenIn(file)).includes("Half an answer"), PATIENT);
    await host.kill();
    // Left to itself, Claude Code would wait for the model, and then go on with its turn unwatched.
    await vi.waitUntil(() => !isAlive(pid), PATIENT);

    const session = await ask({ reopen: "s" }, "Third task");
    const story = [first, ["interrupted", "Second task", "Half an answer"], third];
    expect(storyOf(session.snapshot())).toEqual(story);
    expect(shown("First task", "First answer.", "Third task")).toEqual([1, 1, 1]);
    const log = await expectWhole(store, "s", seenIn(file));
    expect(log.filter(({ type }) => type === "session.closed").map(({ error }) => error?.code)).toEqual([
      "owner_lost",
      undefined,
    ]);

    expect(await load()).toMatchObject([{ id: "s", outcome: "unchanged" }]);
    expect(storyOf(await store.snapshot("s"))).toEqual(story);
  });

  test("an imported session can be resumed and forked, and importing again adds only what was done elsewhere", async () => {
    const { rig, store, shown, load, ask } = await setUp("import");
    const outside = await ask({ store: undefined }, "First task");
    const [{ id }] = await load();
    await ask({ reopen: id }, "Third task");
    expect(shown("First answer.")).toEqual([1]);
    expect(await load()).toMatchObject([{ id, outcome: "unchanged" }]);

    await ask({ store: undefined, resume: outside.state.info.resumeToken }, "Fourth task");
    expect(await load()).toMatchObject([{ id, outcome: "updated" }]);
    expect(storyOf(await store.snapshot(id))).toEqual([first, third, fourth]);

    rig.model.script("Other way", "Other answer.");
    const fork = await ask({ reopen: id, fork: true }, "Other way");
    expect(shown("First answer.", "Fourth answer.")).toEqual([1, 1]);
    expect((await load()).map(({ outcome }) => outcome)).toEqual(["unchanged", "unchanged"]);
    expect(storyOf(await store.snapshot(fork.id))).toEqual([
      first,
      third,
      fourth,
      ["completed", "Other way", "Other answer."],
    ]);
    expect(storyOf(await store.snapshot(id))).toEqual([first, third, fourth]);
  });

  test("a reopened session rewinds to a turn of an earlier run", async () => {
    const { store, shown, load, ask, rig } = await setUp("rewind");
    const { id } = await ask({}, "First task");
    await ask({ reopen: id }, "Third task");
    const session = await rig.open({ store, reopen: id });
    await session.rewind(session.state.thread().turns[1].id);
    await session.prompt("Fourth task");
    await session.close();
    expect(shown("First answer.", "Third task")).toEqual([1, 0]);
    await load();
    expect(storyOf(await store.snapshot(id))).toEqual([first, fourth]);

    // The agent's own files say the same, though Codex goes on in a second one and keeps the first as it was.
    const other = await openSqliteStore({ path: ":memory:" });
    onTestFinished(() => other.close());
    await load(other);
    const again = await load(other);
    expect(new Set(again.map(({ outcome }) => outcome))).toEqual(new Set(["unchanged"]));
    const stories = await Promise.all(again.map(async (each) => storyOf(await other.snapshot(each.id))));
    expect(stories).toContainEqual([first, fourth]);
    if (name === "codex") expect(again.map((each) => each.id)).toEqual([again[0].id, again[0].id]);
  });
});
