import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { claudeImporter } from "@turnwise/adapter-claude";
import type { Session } from "@turnwise/core";
import { openSession, readTranscript, type SessionOptions } from "@turnwise/core/node";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { fakeAgent } from "@turnwise/testkit";
import { expect, onTestFinished, test } from "vitest";
import { itemsOf, stage } from "./claude-stage.ts";

const wordsIn = (text: string): string[] => text.match(/\bWORD\d\b/g) ?? [];
const shownIn = (session: Session) => itemsOf(session.state.thread(), "user").flatMap(({ text }) => wordsIn(text));

async function stored() {
  const store = await openSqliteStore({ path: ":memory:" });
  onTestFinished(() => store.close());
  const { model, open, sandbox } = await stage();
  const projects = join(sandbox.home, ".claude", "projects");
  return {
    model,
    store,
    sandbox,
    open: (options?: SessionOptions) => open({ store, ...options }),
    fileOf: ({ state }: Session) => join(projects, readdirSync(projects).join(), `${state.info.resumeToken}.jsonl`),
    /** The prompts that the session shows, which must be those that the model gets. */
    async held(session: Session) {
      const shown = shownIn(session);
      await session.prompt("Recall");
      const said = model.requests.at(-1).messages.filter(({ role }) => role === "user");
      expect(said.flatMap(({ text }) => wordsIn(text))).toEqual(shown);
      await session.close();
      return shown;
    },
  };
}

test("a fork that was never prompted keeps its own history, model and effort", async () => {
  const { model, open, held } = await stored();
  const original = await open();
  await original.setOption("model", "claude-opus-5-6");
  await original.setOption("effort", "low");
  await original.prompt("WORD1");
  const last = await original.prompt("WORD2");
  const fork = await open({ reopen: original.id, fork: true });
  await fork.close();
  await original.rewind(last.id);
  await original.prompt("WORD3");

  expect(await held(await open({ reopen: fork.id }))).toEqual(["WORD1", "WORD2"]);
  expect(model.requests.at(-1).body).toMatchObject({ model: "claude-opus-5-6", output_config: { effort: "low" } });
});

test("a session that is closed as its first turn starts can be reopened, even with no transcript", async () => {
  const { open, held, fileOf } = await stored();
  const session = await open();
  const closed = new Promise((resolve) => {
    session.subscribe((event) => event.type === "turn.started" && resolve(session.close()));
  });
  await Promise.all([closed, session.prompt("WORD1")]);
  expect(await held(await open({ reopen: session.id, fork: true }))).toEqual(["WORD1"]);

  rmSync(fileOf(session));
  const again = await open({ reopen: session.id });
  expect(again.snapshot().unsent).toMatchObject([{ parts: [{ text: "WORD1" }] }]);
  expect(await held(again)).toEqual([]);
});

test("a rewind that the agent had not saved holds, and a prompt that it had not saved is unsent", async () => {
  const { open, held, fileOf } = await stored();
  const session = await open();
  await session.prompt("WORD1");
  const last = await session.prompt("WORD2");
  const beforeRewind = readFileSync(fileOf(session));
  await session.rewind(last.id);
  await session.prompt("WORD3");
  await session.close();
  writeFileSync(fileOf(session), beforeRewind);

  const again = await open({ reopen: session.id });
  expect(again.snapshot().unsent).toMatchObject([{ parts: [{ text: "WORD3" }] }]);
  expect(await held(again)).toEqual(["WORD1"]);
});

test("a rewind to before a compaction holds after a reopen", async () => {
  const { open, held } = await stored();
  const session = await open();
  await session.prompt("WORD1");
  const last = await session.prompt("WORD2");
  await session.compact();
  await session.rewind(last.id);
  await session.close();

  expect(await held(await open({ reopen: session.id }))).toEqual(["WORD1"]);
});

test("what is handed over reaches the model, and is no prompt, live or on import", async () => {
  const { model, store, sandbox, open, fileOf } = await stored();
  const first = await openSession(
    fakeAgent((turn) => turn.say("The code is 4711.")),
    { store, cwd: sandbox.cwd },
  );
  await first.prompt("What is the code?");
  await first.close();
  const session = await open({ reopen: first.id, handOver: true });
  await session.prompt("Go on");
  await session.close();

  expect(JSON.stringify(model.requests.at(-1).messages)).toContain("4711");
  const promptsOf = ({ turns }) => turns.map((turn) => itemsOf(turn, "user").map(({ text }) => text));
  expect(promptsOf(session.state.thread())).toEqual([["What is the code?"], ["Go on"]]);
  expect(promptsOf((await readTranscript([claudeImporter], fileOf(session))).thread())).toEqual([["Go on"]]);
});
