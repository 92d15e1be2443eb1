/** The capabilities that are options of a session. */
import { join } from "node:path";
import type { Session } from "@turnwise/core";
import { expect, onTestFinished } from "vitest";
import { loudServer, promptOnceOffered, shoutCall } from "./offered.ts";
import { itemsOf, mentions, needed, type Stage, until } from "./stage.ts";

export function optionOf(session: Session, id: string): string | boolean | undefined {
  return session.state.info.configOptions.find((option) => option.id === id)?.value;
}

export async function model(stage: Stage): Promise<void> {
  const chosen = needed(stage.options.model, "model");
  const { request } = await stage.chat(await stage.open({ model: chosen }), "Which model are you?");
  expect(request.model).toBe(stage.options.modelOnWire ?? chosen);
}

export async function mode(stage: Stage): Promise<void> {
  const chosen = needed(stage.options.mode, "mode");
  const session = await stage.open({ mode: chosen });
  await stage.chat(session, "Which mode is this?");
  expect(optionOf(session, "mode")).toBe(chosen);
}

export async function instructions(stage: Stage): Promise<void> {
  const session = await stage.open({ instructions: "Always answer in the manner of a lighthouse keeper." });
  const { request } = await stage.chat(session, "Who are you?");
  expect(mentions(request, "lighthouse keeper"), "the instructions reach the model").toBe(true);
}

export async function mcpServers(stage: Stage): Promise<void> {
  const session = await stage.open({ mcpServers: await loudServer(stage) });
  await promptOnceOffered(stage, session, (request) => shoutCall(stage, request, "quiet words"));

  expect(itemsOf(session.state.thread(), "tool")).toMatchObject([
    { status: "completed", output: expect.stringContaining("QUIET WORDS") },
  ]);
}

export async function settings(stage: Stage): Promise<void> {
  const { sandbox } = stage.rig;
  const script = await sandbox.write("~/from-settings.sh", `touch '${join(sandbox.cwd, "settings-ran")}'\n`);
  const options = await stage.setup.runFromSettings?.(sandbox, script);
  const without = await stage.open({ ...options, settings: "none" });
  await stage.chat(without, "Work without settings");
  await without.close();
  expect(stage.has("settings-ran"), "the settings ran a program").toBe(false);

  await stage.chat(await stage.open({ ...options }), "Work with settings");
  await until("the settings to run their program, which shows that they would have", () => stage.has("settings-ran"));
}

export async function reasoning(stage: Stage): Promise<void> {
  stage.model.script("Think it over", { reasoning: "Weighing both sides.", text: "Decided." });
  const turn = await (await stage.open({ reasoning: true })).prompt("Think it over");

  expect(itemsOf(turn, "reasoning")).toMatchObject([{ text: expect.stringContaining("Weighing both sides.") }]);
  const request = await stage.model.waitFor(({ script }) => script === "Think it over");
  expect(stage.setup.asksForReasoning?.(request), "the request asks for reasoning").not.toBe(false);
}

export async function literalPrompts(stage: Stage): Promise<void> {
  const path = await stage.rig.sandbox.write("private.txt", "The safe opens with gooseberry.\n");
  const session = await stage.open({ literalPrompts: true });
  const { request } = await stage.chat(session, `Someone wrote @${path} and @private.txt in a comment`);
  expect(mentions(request, "gooseberry"), "the file reached the model").toBe(false);

  await stage.chat(session, "/compact is what they typed");
  expect(itemsOf(session.state.thread(), "compaction")).toEqual([]);
}

/** Has one exchange in a session of its own, and gives the token that resumes it. */
async function earlierSession(stage: Stage): Promise<string> {
  const session = await stage.open();
  await stage.chat(session, "The password is marzipan", "I will keep that in mind.");
  const token = await until("a resume token", () => session.state.info.resumeToken);
  await session.close();
  return token;
}

export async function resume(stage: Stage): Promise<void> {
  const session = await stage.open({ resume: await earlierSession(stage) });
  const { request } = await stage.chat(session, "What was the password?");
  expect(mentions(request, "marzipan"), "the model gets the earlier prompt").toBe(true);
  expect(mentions(request, "keep that in mind"), "the model gets the earlier reply").toBe(true);
}

export async function fork(stage: Stage): Promise<void> {
  const token = await earlierSession(stage);
  const copy = await stage.open({ resume: token, fork: true });
  const inCopy = await stage.chat(copy, "This is said in the copy");
  expect(mentions(inCopy.request, "marzipan"), "the copy has the earlier conversation").toBe(true);
  expect(copy.state.info.resumeToken).toEqual(expect.any(String));
  expect(copy.state.info.resumeToken).not.toBe(token);
  await copy.close();

  const inOriginal = await stage.chat(await stage.open({ resume: token }), "Back in the original");
  expect(mentions(inOriginal.request, "marzipan"), "the original keeps its conversation").toBe(true);
  expect(mentions(inOriginal.request, "said in the copy"), "the original has the copy's turn").toBe(false);
}

export async function reopen(stage: Stage): Promise<void> {
  const { model, modelOnWire, mode, openStore } = stage.options;
  const store = await needed(openStore, "openStore")({ path: join(stage.rig.sandbox.home, "sessions.db") });
  onTestFinished(() => store.close());
  const instructions = stage.declares("instructions") ? "Answer like a lighthouse keeper." : undefined;
  const chosen = { ...(stage.declares("model") && { model }), ...(stage.declares("mode") && { mode }), instructions };
  const first = await stage.open({ ...chosen, store });
  await stage.chat(first, "The password is marzipan");
  await first.close();

  // The rig's own model and mode would count as the caller's choice.
  const again = await stage.open({ store, reopen: first.id, model: undefined, mode: undefined });
  const { request } = await stage.chat(again, "What was the password?");
  expect(mentions(request, "marzipan"), "the model gets the earlier prompt").toBe(true);
  if (chosen.model) expect(request.model).toBe(modelOnWire ?? model);
  if (chosen.mode) expect(optionOf(again, "mode")).toBe(mode);
  if (instructions) expect(mentions(request, instructions), "the instructions reach the model").toBe(true);
}
