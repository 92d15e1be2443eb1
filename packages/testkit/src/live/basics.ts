/** What every agent must do, whatever it declares. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Turn } from "@turnwise/core";
import type { LocalSession } from "@turnwise/core/node";
import { expect } from "vitest";
import { gate } from "../model/script.ts";
import { isAlive, itemsOf, type Stage, textsOf, until } from "./stage.ts";

/**
 * The local host learns of an agent's descendants on a timer of 100 ms in this process. A longer timer fires after it,
 * however slow the machine is.
 */
const SAMPLED_MS = 300;

export async function text(stage: Stage): Promise<void> {
  const chunks = ["Héllo, ", "世界 🌍", "\n\nA second paragraph."];
  const hold = gate();
  stage.model.script("Greet me", { reasoning: ["A greeting ", "is wanted."], text: chunks, hold });
  stage.model.script("And once more", "Hello again.");
  const session = await stage.open();
  const first = session.prompt("Greet me", { id: "greeting" });
  await until("streamed text", () => textsOf(session.state.thread()).some((each) => each.startsWith("Héllo")));
  const second = session.prompt("And once more");
  expect(session.state.idle).toBe(false);
  hold.open();

  const turn = await first;
  expect(turn).toMatchObject({ origin: "user", status: "completed" });
  expect(itemsOf(turn, "user")).toMatchObject([{ id: "greeting", text: "Greet me" }]);
  expect(itemsOf(turn, "assistant")).toMatchObject([{ text: chunks.join(""), status: "completed" }]);
  if (!stage.limits.noReasoning) {
    const thought = itemsOf(turn, "reasoning").map((item) => item.text);
    expect(thought.join("")).toMatch(/A greeting.*is wanted\./s);
  }
  expect(textsOf(await second)).toEqual(["Hello again."]);
  await session.idle();
  expect(session.state.thread()?.turns.map(({ status }) => status)).toEqual(["completed", "completed"]);
}

export async function shell(stage: Stage): Promise<void> {
  const { model, tools, rig, limits } = stage;
  // The first line looks like an echo of the command, and is real output.
  await rig.sandbox.write("pass.sh", "printf '$ sh pass.sh\\n  indented é\\n\\nlast\\n'\n");
  await rig.sandbox.write("fail.sh", "echo broken; exit 3\n");
  const steps = ["sh pass.sh", "sh fail.sh", "true"].map((command) => ({ calls: [tools.shell(command)] }));
  model.script("Run the checks", ...steps, "Ran them.");
  const turn = await (await stage.open()).prompt("Run the checks");

  const commands = itemsOf(turn, "command").map((item) => ({
    ...item,
    output: item.output.replaceAll("\r\n", "\n").replace(/\n+$/, ""),
  }));
  const ending = (exitCode: number, status: string): object =>
    limits.noExitCodes ? { exitCode: null } : { exitCode, status };
  expect(commands).toMatchObject([
    { command: "sh pass.sh", output: "$ sh pass.sh\n  indented é\n\nlast", ...ending(0, "completed") },
    { command: "sh fail.sh", output: "broken", ...ending(3, "failed") },
    { command: "true", output: "", ...ending(0, "completed") },
  ]);
  expect(turn.status).toBe("completed");
}

export async function edit(stage: Stage): Promise<void> {
  const path = join(stage.rig.sandbox.cwd, "notes.txt");
  stage.model.script("Take notes", { calls: [stage.tools.write(path, "one\ntwo\n")] }, "Written.");
  const turn = await (await stage.open()).prompt("Take notes");

  expect(await readFile(path, "utf8")).toBe("one\ntwo\n");
  expect(itemsOf(turn, "fileChange")).toMatchObject([
    { status: "completed", changes: [{ path: expect.stringMatching(/notes\.txt$/) }] },
  ]);
  expect(turn.status).toBe("completed");
}

/** The stage's agent runs on its default model name and settings. */
export async function defaults(stage: Stage): Promise<void> {
  const { model, tools, rig } = stage;
  const calls = [tools.shell("echo as installed"), tools.write(join(rig.sandbox.cwd, "notes.txt"), "one\n")];
  model.script("Work as installed", ...calls.map((call) => ({ calls: [call] })), "Worked.");
  const turn = await (await stage.open()).prompt("Work as installed");

  expect(turn).toMatchObject({ status: "completed", text: "Worked." });
  expect(itemsOf(turn, "command")).toMatchObject([
    { command: "echo as installed", status: "completed", output: expect.stringMatching(/^as installed\s*$/) },
  ]);
  expect(itemsOf(turn, "fileChange")).toMatchObject([{ status: "completed" }]);
  expect(stage.has("notes.txt")).toBe(true);
}

export async function modelError(stage: Stage): Promise<void> {
  const message = "The scripted model refuses";
  stage.model.script("Try something", { error: { status: 400, message } });
  const session = await stage.open();
  const turn = await session.prompt("Try something");

  if (stage.limits.modelErrorAsText) expect(textsOf(turn).join("\n")).toContain(message);
  else expect(turn).toMatchObject({ status: "failed", error: { message: expect.stringContaining(message) } });
  await stage.chat(session, "Try another thing");
}

/** Opens a session, and waits until a command that never ends is running in its first turn. */
export async function midCommand(stage: Stage): Promise<{ session: LocalSession; turn: Promise<Turn>; pid: number }> {
  const { command, started } = await stage.endlessCommand();
  stage.model.script("Run the long job", { calls: [stage.tools.shell(command)] });
  const session = await stage.open();
  const turn = session.prompt("Run the long job");
  const pid = await started();
  await until("the command's item", () => itemsOf(session.state.thread(), "command")[0]);
  return { session, turn, pid };
}

async function expectAllGone(session: LocalSession, turn: Turn, commandPid: number): Promise<void> {
  expect(turn.status).toBe("interrupted");
  expect(itemsOf(turn, "command")).toMatchObject([{ status: expect.stringMatching(/interrupted|failed/) }]);
  expect(session.state.status).toBe("closed");
  await until("the agent's process to end", () => session.pid === undefined || !isAlive(session.pid));
  await until("the command's process to end", () => !isAlive(commandPid));
}

export async function close(stage: Stage): Promise<void> {
  const { session, turn, pid } = await midCommand(stage);
  await session.close();

  await expectAllGone(session, await turn, pid);
  expect(session.state.error).toBeUndefined();
}

export async function kill(stage: Stage): Promise<void> {
  const { session, turn, pid } = await midCommand(stage);
  if (session.pid === undefined) throw new Error("The agent has no process to kill. Name `kill` in limits.skip.");
  await sleep(SAMPLED_MS);
  process.kill(session.pid, "SIGKILL");
  await until("the session to close", () => session.state.status === "closed");

  await expectAllGone(session, await turn, pid);
  expect(session.state.error?.code).toBe("agent_exited");
  await expect(session.prompt("Anyone there?")).rejects.toMatchObject({ code: "session_closed" });
}
