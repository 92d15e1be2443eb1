/** A contender in a process of its own, with this process as all of its agents and all of its readers. */
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { get, type IncomingMessage } from "node:http";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { SESSION_ID } from "../streams/acp.ts";
import { type Job, split, TOKEN, type Usage } from "./wire.ts";

const headers = { Authorization: `Bearer ${TOKEN}` };
const HANDSHAKE: Record<string, object> = {
  initialize: { protocolVersion: 1 },
  "session/new": { sessionId: SESSION_ID },
};

/** A session in the middle of a turn. */
export interface Streaming {
  /** Has its agent send an ACP update. */
  send(update: object): void;
  /** Opens its event stream, which nothing reads until the caller does. */
  open(lastEventId?: string): Promise<IncomingMessage>;
}

export interface Stage {
  startSession(): Promise<Streaming>;
  usage(what: keyof Usage): Promise<number>;
  close(): Promise<void>;
}

export async function startStage(name: Job["name"], sessions: number): Promise<Stage> {
  const folder = await mkdtemp(join(tmpdir(), "turnwise-bench-"));
  const agents = createServer({ noDelay: true }, playAgent);
  await once(agents.listen(0, "127.0.0.1"), "listening");
  const argument = JSON.stringify({
    name,
    sessions,
    folder,
    agentPort: (agents.address() as AddressInfo).port,
  } satisfies Job);
  const child = fork(fileURLToPath(new URL("contender.ts", import.meta.url)), [argument]);
  const exited = once(child, "exit");
  const failed = exited.then(() => Promise.reject(new Error(`The ${name} process ended.`)));
  const answer = async <Value>(): Promise<Value> => (await Promise.race([once(child, "message"), failed]))[0];
  const url = await answer<string>();

  async function post(path: string, body: object): Promise<{ id: string }> {
    const response = await fetch(`${url}/api${path}`, { method: "POST", headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(await response.text());
    return (await response.json()) as { id: string };
  }

  return {
    async startSession() {
      const [[agent], { id }] = await Promise.all([once(agents, "connection"), post("/sessions", { agent: "acp" })]);
      await post(`/sessions/${id}/prompts`, { prompt: "Fix the failing test." });
      return {
        send(update) {
          const params = { sessionId: SESSION_ID, update };
          agent.write(`${JSON.stringify({ jsonrpc: "2.0", method: "session/update", params })}\n`);
        },
        async open(lastEventId = "") {
          const options = { agent: false, headers: { ...headers, "Last-Event-ID": lastEventId } };
          const request = get(`${url}/api/sessions/${id}/events`, options);
          const [response] = (await once(request, "response")) as [IncomingMessage];
          if (response.statusCode !== 200) throw new Error(`A stream was refused with ${response.statusCode}.`);
          return response.setEncoding("utf8");
        },
      };
    },
    usage(what) {
      child.send(what);
      return answer();
    },
    async close() {
      if (child.connected) child.disconnect();
      await exited;
      agents.close();
      await rm(folder, { recursive: true });
    },
  };
}

/** It answers the handshake, and never ends a turn. */
function playAgent(socket: Socket): void {
  // The contender's exit resets the connection.
  socket.setEncoding("utf8").on("error", () => {});
  split(socket, "\n", (lines) => {
    for (const line of lines) {
      const { id, method } = JSON.parse(line);
      const result = HANDSHAKE[method];
      if (result) socket.write(`${JSON.stringify({ jsonrpc: "2.0", id, result })}\n`);
    }
  });
}
