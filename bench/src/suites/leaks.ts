import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Adapter } from "@turnwise/core";
import type { Fact } from "@turnwise/core/adapter";
import { openSession } from "@turnwise/core/node";
import { atMost, heapBytes, type Row } from "../measure.ts";

const WARM_UP = 500;
const SESSIONS = 1000;

/** An agent that is `cat`: the adapter writes the facts that it wants to hear back. */
function echoed(folder: string): Adapter {
  const factsOfPrompt = (id: string): Fact[] => [
    { type: "prompt.sent", id, text: "Go." },
    { type: "prompt.taken", id },
    { type: "item", kind: "subagent", id: "child", background: true },
    { type: "watch", id: "child", path: join(folder, "child.jsonl") },
    { type: "text", kind: "assistant", id: "reply", delta: "Working. ".repeat(1000) },
    { type: "due", withinMs: 60_000 },
    { type: "turn.end", status: "completed" },
  ];
  return {
    contract: 1,
    name: "cat",
    protocol: "cat",
    capabilities: [],
    connect: ({ spawn }) => spawn({ command: "cat", args: [], folders: [folder] }),
    createDecoder: ({ report, write }) => ({
      encode: ({ type, id }) => write(JSON.stringify(type === "prompt" ? factsOfPrompt(id) : [{ type: "ready" }])),
      decode: (frame) => frame.ch === "out" && JSON.parse(frame.line).forEach(report),
    }),
  };
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Each session has a process, a watched file and a timer, and is closed with work still running. */
export default async function leaks(): Promise<Row[]> {
  const folder = mkdtempSync(join(tmpdir(), "turnwise-bench-"));
  const { signal } = new AbortController();
  let survivors = 0;
  async function after(sessions: number): Promise<{ heap: number; handles: number; files: number }> {
    for (let i = 0; i < sessions; i++) {
      const session = await openSession(echoed(folder), { cwd: folder, signal });
      await session.prompt("Go.", { signal });
      await session.close();
      if (session.pid === undefined || isAlive(session.pid)) survivors++;
    }
    await sleep(100);
    return {
      heap: heapBytes() / 1e6,
      handles: process.getActiveResourcesInfo().length,
      files: readdirSync("/dev/fd").length,
    };
  }
  const before = await after(WARM_UP);
  const now = await after(SESSIONS);
  rmSync(folder, { recursive: true });
  const grown = [now.handles - before.handles, now.files - before.files, survivors];
  return [
    atMost("heap after 1,000 sessions, against before", now.heap, before.heap, 1.05, "MB"),
    {
      work: "handles and timers, open files, and processes that they left",
      result: grown.join(", "),
      target: "none",
      met: grown.every((count) => count <= 0),
    },
  ];
}
