/** The capabilities that are things an app can ask of a session. */
import type { ImagePart } from "@turnwise/core";
import { expect } from "vitest";
import { seeded } from "../conformance/variants.ts";
import { gate, type Step } from "../model/script.ts";
import { midCommand } from "./basics.ts";
import { optionOf } from "./session-options.ts";
import { isAlive, itemsOf, mentions, needed, type Stage, textsOf, until } from "./stage.ts";

/** A plain square. */
export const IMAGE: ImagePart = {
  type: "image",
  mediaType: "image/png",
  data: "iVBORw0KGgoAAAANSUhEUgAAABAAAAAQCAIAAACQkWg2AAAAFUlEQVR42mNgaGggDY1qGNUwfDUAAJn5ABDeJGvjAAAAAElFTkSuQmCC",
};

export async function images(stage: Stage): Promise<void> {
  stage.model.script("Describe this", "A square.");
  const turn = await (await stage.open()).prompt([{ type: "text", text: "Describe this" }, IMAGE]);

  expect(turn.status).toBe("completed");
  expect(itemsOf(turn, "user")).toMatchObject([{ text: "Describe this", attachments: [IMAGE] }]);
  const { messages } = await stage.model.waitFor(({ script }) => script === "Describe this");
  expect(messages.flatMap((message) => message.images)).toHaveLength(1);
}

export async function steer(stage: Stage): Promise<void> {
  // The model keeps working until the steer reaches it, however late that is.
  const steps = Array.from({ length: 60 }, (_, step): Step => {
    const work = { calls: [stage.tools.shell(`sleep 0.2; echo step ${step}`)] };
    return (request) => (mentions(request, "turn left") ? "Turned." : work);
  });
  stage.model.script("Keep going", ...steps);
  const session = await stage.open();
  const prompted = session.prompt("Keep going");
  await until("the first command", () => itemsOf(session.state.thread(), "command")[0]);
  const turn = await session.steer("Now turn left");

  expect(turn.id).toBe((await prompted).id);
  expect(turn.status).toBe("completed");
  expect(itemsOf(turn, "user").map(({ text }) => text)).toEqual(["Keep going", "Now turn left"]);
  expect(textsOf(turn).at(-1)).toBe("Turned.");
}

export async function interrupt(stage: Stage): Promise<void> {
  stage.model.script("Tell a long story", { text: ["Once upon ", "a time ", "there was "], hold: gate() });
  const session = await stage.open();
  const prompted = session.prompt("Tell a long story");
  await until("streamed text", () => textsOf(session.state.thread()).join("").startsWith("Once upon"));
  await session.interrupt();

  const turn = await prompted;
  expect(turn.status).toBe("interrupted");
  expect(textsOf(turn)[0]).toMatch(/^Once upon/);
  await stage.chat(session, "Are you still there?");
}

export async function interruptCommand(stage: Stage): Promise<void> {
  const { session, turn: prompted } = await midCommand(stage);
  await session.interrupt();

  const turn = await prompted;
  expect(turn.status).toBe("interrupted");
  expect(itemsOf(turn, "command")).toMatchObject([{ status: "interrupted", exitCode: null }]);
  await stage.chat(session, "Are you still there?");
}

export async function setOption(stage: Stage): Promise<void> {
  const { id, value } = stage.options.option ?? { id: "model", value: needed(stage.options.model, "option") };
  const session = await stage.open();
  const before = await stage.chat(session, "Before the change");
  expect(optionOf(session, id)).not.toBe(value);
  await session.setOption(id, value);

  expect(optionOf(session, id)).toBe(value);
  const after = await stage.chat(session, "After the change");
  if (id === "model") expect(after.request.model).not.toBe(before.request.model);
  expect(session.state.thread()?.turns).toHaveLength(2);
}

export async function stopCommand(stage: Stage): Promise<void> {
  const { command, started } = await stage.endlessCommand();
  const call = needed(stage.tools.backgroundShell?.(command), "tools.backgroundShell");
  stage.model.script("Start the watcher", { calls: [call] }, "It runs.", "It has stopped.");
  const session = await stage.open();
  const [item] = itemsOf(await session.prompt("Start the watcher"), "command");
  const pid = await started();
  expect(item).toMatchObject({ status: "running", background: true });
  await session.stop(item?.id ?? "");

  await session.idle();
  expect(session.state.item(item?.id ?? "")?.status).toMatch(/interrupted|failed/);
  await until("the command's process to end", () => !isAlive(pid));
}

/** Words that never repeat, since an agent may take repetition for a model that is stuck, and ask again. */
function longAnswer(seed: string): string {
  const random = seeded(seed);
  return Array.from({ length: 600 }, () => random(36 ** 6).toString(36)).join(" ");
}

export async function compact(stage: Stage): Promise<void> {
  const session = await stage.open();
  const first = longAnswer("first");
  await stage.chat(session, "The first topic", first);
  await stage.chat(session, "The second topic", longAnswer("second"));
  await session.compact();
  await session.idle();

  expect(itemsOf(session.state.thread(), "compaction")).toMatchObject([{ status: "completed" }]);
  const { request } = await stage.chat(session, "The third topic");
  expect(mentions(request, first), "the model still gets the first answer").toBe(false);
}

export async function rewind(stage: Stage): Promise<void> {
  const session = await stage.open();
  const kept = await stage.chat(session, "Remember the walrus");
  const dropped = await stage.chat(session, "Remember the penguin");
  await session.idle();
  await session.rewind(dropped.turn.id);

  expect(session.state.thread()?.turns.map(({ id }) => id)).toEqual([kept.turn.id]);
  const { request } = await stage.chat(session, "What do you remember?");
  expect({ walrus: mentions(request, "walrus"), penguin: mentions(request, "penguin") }).toEqual({
    walrus: true,
    penguin: false,
  });
}

export async function listSessions(stage: Stage): Promise<void> {
  const first = await stage.open();
  await stage.chat(first, "A conversation to find again");
  const token = await until("a resume token", () => first.state.info.resumeToken);
  await first.close();

  const sessions = await (await stage.open()).listAgentSessions();
  expect(sessions.map(({ resumeToken }) => resumeToken)).toContain(token);
}
