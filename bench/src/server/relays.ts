/** The contenders that have no store. */
import { once } from "node:events";
import { writeSync } from "node:fs";
import { open } from "node:fs/promises";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import type { Adapter } from "@turnwise/core";
import { openSession } from "@turnwise/core/node";
import { dial, type Job, split } from "./wire.ts";

/** Writes frames to a session's readers. */
type Send = (frames: Buffer) => void;

/** Serves the routes that the load uses. `start` begins a session, and gives what to do at its prompt. */
async function serve(start: (id: number, send: Send) => Promise<(() => void) | undefined>): Promise<string> {
  const sessions: { readers: Set<ServerResponse>; prompt?(): void }[] = [];
  const server = createServer(async ({ url = "" }, response) => {
    const known = sessions[Number(url.split("/")[3])];
    if (url.endsWith("/events")) {
      known?.readers.add(response);
      return void response.writeHead(200, { "Content-Type": "text/event-stream" }).write(":\n\n");
    }
    known?.prompt?.();
    if (known) return void response.end("{}");
    const session: (typeof sessions)[number] = { readers: new Set() };
    const id = sessions.push(session) - 1;
    session.prompt = await start(id, (frames) => {
      for (const reader of session.readers) reader.write(frames);
    });
    response.end(JSON.stringify({ id }));
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Appends all that has come meanwhile to one file, waits for the disk off the event loop, and only then sends it. */
async function syncFirst(folder: string): Promise<(frames: Buffer, send: Send) => void> {
  const file = await open(join(folder, "log"), "a");
  const waiting: [Buffer, Send][] = [];
  let syncing = false;
  const drain = async (): Promise<void> => {
    while (waiting.length > 0) {
      const batch = waiting.splice(0);
      writeSync(file.fd, Buffer.concat(batch.map(([frames]) => frames)));
      await file.datasync();
      for (const [frames, send] of batch) send(frames);
    }
    syncing = false;
  };
  return (frames, send) => {
    waiting.push([frames, send]);
    if (!syncing) setImmediate(drain);
    syncing = true;
  };
}

/** The least that can be done: number each line and write it to the session's readers. It parses nothing. */
export async function relay({ name, agentPort, folder }: Job): Promise<string> {
  const pass = name === "synced" ? await syncFirst(folder) : (frames: Buffer, send: Send) => send(frames);
  return serve(async (id, send) => {
    let seq = 0;
    const socket = dial(agentPort);
    split(socket, "\n", (lines) => {
      pass(Buffer.from(lines.map((line) => `id: ${id}:${++seq}\ndata: ${line}\n\n`).join("")), send);
    });
    await once(socket, "connect");
    return undefined;
  });
}

/** Whole sessions, with each event sent as it comes. A reader gets those from the first delta on. */
export function unstored({ folder }: Job, adapter: Adapter): Promise<string> {
  return serve(async (id, send) => {
    const session = await openSession(adapter, { cwd: folder });
    let seq = 0;
    session.subscribe((event) => {
      if (seq === 0 && !(event.type === "item.started" && event.item.kind === "assistant")) return;
      send(Buffer.from(`id: ${id}:${++seq}\ndata: ${JSON.stringify(event)}\n\n`));
    });
    return () => void session.prompt("Fix the failing test.");
  });
}
