/** Tools that run in the app's process. */
import { type SessionOptions, tool } from "@turnwise/core/node";
import { expect } from "vitest";
import * as z from "zod";
import type { Step } from "../model/script.ts";
import { appCall, calling, promptOnceOffered } from "./offered.ts";
import { scriptDelegation } from "./reports.ts";
import { itemsOf, mentions, type Stage, until } from "./stage.ts";

interface Run {
  column: string;
  signal: AbortSignal;
  sessionId: string;
  itemId?: string;
}

/** The tool `move_task`, and its runs. The column `broken` throws, and `slow` waits to be aborted. */
export function board(): { tools: SessionOptions["tools"]; runs: Run[] } {
  const runs: Run[] = [];
  const move_task = tool({
    description: "Moves the task to another column",
    input: z.object({ column: z.string().refine((column) => column !== "nowhere", "there is no such column") }),
    async run({ column }, { signal, sessionId, itemId }) {
      runs.push({ column, signal, sessionId, itemId });
      if (column === "broken") throw new Error("The board is on fire");
      if (column === "slow") await new Promise((resolve) => signal.addEventListener("abort", resolve));
      return `The task is in ${column.toUpperCase()}`;
    },
  });
  return { tools: { move_task }, runs };
}

export function moveTo(stage: Stage, column: string): Step {
  return (request) => calling(appCall(stage, request, "move_task", { column }));
}

export async function tools(stage: Stage): Promise<void> {
  const { tools, runs } = board();
  const session = await stage.open({ tools });
  await promptOnceOffered(stage, session, (request) => appCall(stage, request, "move_task", { column: "review" }));
  stage.model.script("Move it badly", moveTo(stage, "nowhere"), moveTo(stage, "broken"), "Gave up.");
  expect((await session.prompt("Move it badly")).status).toBe("completed");

  const items = itemsOf(session.state.thread(), "tool");
  const named = { name: "move_task", server: "app" };
  expect(items).toMatchObject([
    { ...named, status: "completed", input: { column: "review" }, output: expect.stringContaining("in REVIEW") },
    { ...named, status: "failed" },
    { ...named, status: "failed" },
  ]);
  expect(itemsOf(session.state.thread(), "fileChange"), "a call is not shown as a move of a file too").toEqual([]);
  expect(runs).toMatchObject([{ column: "review", sessionId: session.id, itemId: items[0]?.id }, { column: "broken" }]);
  for (const words of ["in REVIEW", "there is no such column", "The board is on fire"]) {
    const heard = stage.model.requests.some((request) => mentions(request, words));
    expect(heard, `the model hears "${words}"`).toBe(true);
  }

  stage.model.script("Move it slowly", moveTo(stage, "slow"));
  const slow = session.prompt("Move it slowly");
  const { signal } = await until("the slow call", () => runs[2]);
  expect(signal.aborted).toBe(false);
  await (stage.declares("interrupt") ? session.interrupt() : session.close());
  expect(itemsOf(await slow, "tool")).toMatchObject([{ status: "interrupted" }]);
  expect(signal.aborted, "the tool's signal aborts").toBe(true);
}

export async function fromSubagent(stage: Stage): Promise<void> {
  const { tools, runs } = board();
  const session = await stage.open({ tools });
  await promptOnceOffered(stage, session, (request) => appCall(stage, request, "move_task", { column: "doing" }));
  scriptDelegation(stage, "Delegate the move", [moveTo(stage, "review")]);
  await session.prompt("Delegate the move");
  await session.idle();

  expect(runs.map(({ column }) => column)).toEqual(["doing", "review"]);
  if (stage.limits.hiddenSubagents) return;
  const [child] = itemsOf(session.state.thread(), "subagent");
  expect(itemsOf(session.state.thread(child?.threadId), "tool")).toContainEqual(
    expect.objectContaining({ name: "move_task", server: "app", status: "completed" }),
  );
}
