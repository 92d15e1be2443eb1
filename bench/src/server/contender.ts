/** The process under load. It sends its URL, then its usage whenever it is asked. */
import { once } from "node:events";
import { createServer as createHttpServer, type ServerResponse } from "node:http";
import { type AddressInfo, connect, type Socket } from "node:net";
import { join } from "node:path";
import { acp } from "@turnwise/adapter-acp";
import type { Adapter } from "@turnwise/core";
import { createServer } from "@turnwise/server";
import { listen } from "@turnwise/server/node";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { heapBytes } from "../measure.ts";
import { type Job, split, TOKEN, type Usage } from "./wire.ts";

function dial(port: number): Socket {
  return connect({ port, host: "127.0.0.1", noDelay: true }).setEncoding("utf8");
}

/** The ACP adapter, a store and the server, all as an app gets them. Only the agent's pipe is a socket. */
async function turnwise({ name, agentPort, sessions, folder }: Job): Promise<string> {
  const adapter: Adapter = {
    ...acp({ command: "none" }),
    async connect({ receive }) {
      const socket = dial(agentPort);
      split(socket, "\n", (lines) => {
        for (const line of lines) receive({ ch: "out", line });
      });
      return { write: (line) => void socket.write(`${line}\n`), close: async () => void socket.destroy() };
    },
  };
  const store = await openSqliteStore({ path: name === "disk" ? join(folder, "sessions.db") : ":memory:" });
  const limits = { openSessions: sessions };
  const server = createServer({ token: TOKEN, store, agents: { acp: { adapter } }, directories: [folder], limits });
  return (await listen(server)).url;
}

/** The least that can be done: number each line and write it to the session's readers. It parses and keeps nothing. */
async function relay({ agentPort }: Job): Promise<string> {
  const readersOf: Set<ServerResponse>[] = [];
  const server = createHttpServer(({ url = "" }, response) => {
    const known = readersOf[Number(url.split("/")[3])];
    if (url.endsWith("/events")) {
      known?.add(response);
      return void response.writeHead(200, { "Content-Type": "text/event-stream" }).write(":\n\n");
    }
    if (known) return void response.end("{}");
    const readers = new Set<ServerResponse>();
    const id = readersOf.push(readers) - 1;
    let seq = 0;
    const socket = dial(agentPort);
    split(socket, "\n", (lines) => {
      const frames = Buffer.from(lines.map((line) => `id: ${id}:${++seq}\ndata: ${line}\n\n`).join(""));
      for (const reader of readers) reader.write(frames);
    });
    socket.once("connect", () => response.end(JSON.stringify({ id })));
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

const job: Job = JSON.parse(process.argv[2] ?? "");
process.on("disconnect", () => process.exit());
process.on("message", (question: keyof Usage) => {
  const { user, system } = process.cpuUsage();
  process.send?.(question === "cpuMs" ? (user + system) / 1000 : heapBytes());
});
process.send?.(await (job.name === "relay" ? relay : turnwise)(job));
