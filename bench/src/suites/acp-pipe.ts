import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import { client, methods, ndJsonStream } from "@agentclientprotocol/sdk/unstable";
import { acp } from "@turnwise/adapter-acp";
import { openSession } from "@turnwise/core/node";
import { atLeast, atMost, heapBytes, type Row, race } from "../measure.ts";
import { SESSION_ID, turnLines } from "../streams/acp.ts";
import { TURN } from "../traffic.ts";

const MEGABYTE = 1_000_000;

/** An agent that answers a prompt with a file's lines, `repeats` times over, after the lines of another. */
const AGENT = `
const [head, body, repeats] = process.argv.slice(1);
const read = require("node:fs").readFileSync;
const write = (data) => new Promise((resolve) => process.stdout.write(data, resolve));
const results = {
  initialize: { protocolVersion: 1 },
  "session/new": { sessionId: "${SESSION_ID}" },
  "session/prompt": { stopReason: "end_turn" },
};
require("node:readline").createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method } = JSON.parse(line);
  if (method === "session/prompt") {
    await write(read(head));
    for (let i = 0, lines = read(body); i < Number(repeats); i++) await write(lines);
  }
  await write(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] }) + "\\n");
});`;

async function agentArgs(folder: string, head: string[], body: string[], repeats: number): Promise<string[]> {
  const files = [join(folder, "head.jsonl"), join(folder, "body.jsonl")] as const;
  await writeFile(files[0], head.map((line) => `${line}\n`).join(""));
  await writeFile(files[1], body.map((line) => `${line}\n`).join(""));
  return ["-e", AGENT, ...files, String(repeats)];
}

/** Into the state, with a subscriber. */
async function throughTurnwise(args: string[], cwd: string, items: number): Promise<void> {
  const session = await openSession(acp({ command: process.execPath, args }), { cwd });
  let events = 0;
  session.subscribe(() => events++);
  const turn = await session.prompt("Go.");
  await session.close();
  if (turn.items.length !== items || events === 0 || session.snapshot().diagnostics.length > 0)
    throw new Error(`turnwise made ${turn.items.length} items of ${items}.`);
}

/** Into a handler that only counts. */
async function throughSdk(args: string[], cwd: string, updates: number): Promise<void> {
  const child = spawn(process.execPath, args, { stdio: ["pipe", "pipe", "inherit"] });
  const stream = ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>);
  let seen = 0;
  await client({ name: "bench" })
    .onNotification(methods.client.session.update, () => void seen++)
    .connectWith(stream, async (agent) => {
      await agent.request(methods.agent.initialize, { protocolVersion: 1, clientCapabilities: { subagents: {} } });
      const { sessionId } = await agent.request(methods.agent.session.new, { cwd, mcpServers: [] });
      await agent.request(methods.agent.session.prompt, { sessionId, prompt: [{ type: "text", text: "Go." }] });
    });
  child.stdin.end();
  await once(child, "exit");
  if (seen !== updates) throw new Error(`The SDK delivered ${seen} updates of ${updates}.`);
}

async function throughput(folder: string, turns: number): Promise<Row> {
  const lines = Array.from({ length: turns }, (_, turn) => [...turnLines(turn, TURN)]).flat();
  const args = await agentArgs(folder, lines, [], 0);
  const items = 1 + turns * (2 * TURN.items + TURN.subagents);
  const [ours = 0, theirs = 0] = await race([
    () => throughTurnwise(args, folder, items),
    () => throughSdk(args, folder, lines.length),
  ]);
  const rate = (ms: number): number => (lines.length / ms) * 1000;
  const work = `acp: ${lines.length.toLocaleString("en")} updates through a pipe, against the SDK's client`;
  return atLeast(work, rate(ours), rate(theirs), 2);
}

/** The heap while one command streams `megabytes` of output, against the heap after the first twentieth of it. */
async function endlessOutput(folder: string, megabytes: number): Promise<Row> {
  const line = (update: object): string =>
    JSON.stringify({ jsonrpc: "2.0", method: "session/update", params: { sessionId: SESSION_ID, update } });
  const data = `${"x".repeat(99)}\n`.repeat(100);
  const start = line({ sessionUpdate: "tool_call", toolCallId: "c", kind: "execute", title: "yes" });
  const chunk = line({ sessionUpdate: "tool_call_update", toolCallId: "c", _meta: { terminal_output: { data } } });
  const args = await agentArgs(folder, [start], Array(MEGABYTE / data.length).fill(chunk), megabytes);
  const session = await openSession(acp({ command: process.execPath, args }), { cwd: folder });
  const heaps: number[] = [];
  let streamed = 0;
  session.subscribe((event) => {
    if (event.type !== "item.delta") return;
    streamed += event.text.length;
    if (streamed % ((megabytes * MEGABYTE) / 20) === 0) heaps.push(heapBytes() / MEGABYTE);
  });
  await session.prompt("Go.");
  await session.close();
  if (heaps.length !== 20) throw new Error(`Only ${streamed} bytes of output came through.`);
  const work = `acp: peak heap over ${megabytes.toLocaleString("en")} MB of one command's output, against the first twentieth`;
  return atMost(work, Math.max(...heaps), heaps[0] ?? 0, 1.2, "MB");
}

/** A live agent behind a real pipe. The agent only copies a file. */
export default async function acpPipe(args: string[]): Promise<Row[]> {
  const scale = args.includes("quick") ? 0.1 : 1;
  const folder = await mkdtemp(join(tmpdir(), "turnwise-bench-"));
  try {
    return [await throughput(folder, 1000 * scale), await endlessOutput(folder, 1000 * scale)];
  } finally {
    await rm(folder, { recursive: true });
  }
}
