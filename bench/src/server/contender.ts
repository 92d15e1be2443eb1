/** The process under load. It sends its URL, then its usage whenever it is asked. */
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { acp } from "@turnwise/adapter-acp";
import type { Adapter } from "@turnwise/core";
import { createServer } from "@turnwise/server";
import { listen } from "@turnwise/server/node";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { heapBytes } from "../measure.ts";
import { prepareChores } from "./chores.ts";
import { relay, unstored } from "./relays.ts";
import { dial, type Job, split, TOKEN, type Usage } from "./wire.ts";

const job: Job = JSON.parse(process.argv[2] ?? "");
let doChores: Awaited<ReturnType<typeof prepareChores>> | undefined;

/** The ACP adapter as an app gets it. Only the agent's pipe is a socket. */
const adapter: Adapter = {
  ...acp({ command: "none" }),
  async connect({ receive }) {
    const socket = dial(job.agentPort);
    split(socket, "\n", (lines) => {
      for (const line of lines) receive({ ch: "out", line });
    });
    return { write: (line) => void socket.write(`${line}\n`), close: async () => void socket.destroy() };
  },
};

async function turnwise({ name, sessions, folder }: Job): Promise<string> {
  const store = await openSqliteStore({ path: name === "memory" ? ":memory:" : join(folder, "sessions.db") });
  if (name === "busy") doChores = await prepareChores(store, sessions);
  const limits = { openSessions: sessions };
  const server = createServer({ token: TOKEN, store, agents: { acp: { adapter } }, directories: [folder], limits });
  return (await listen(server)).url;
}

const delay = monitorEventLoopDelay({ resolution: 1 });
let measuring = false;
let chores: Promise<void> | undefined;

const answers: { [Question in keyof Usage]: () => number | Promise<number> } = {
  heapBytes,
  cpuMs() {
    const { user, system } = process.cpuUsage();
    return (user + system) / 1000;
  },
  /** One question begins the measurement and the chores, and the next ends them. */
  async loopDelayMs() {
    measuring = !measuring;
    if (measuring) {
      delay.reset();
      delay.enable();
      chores = doChores?.(() => measuring);
      return 0;
    }
    delay.disable();
    await chores;
    return delay.percentile(99) / 1e6;
  },
};

const start = { disk: turnwise, memory: turnwise, busy: turnwise, relay, synced: relay, unstored }[job.name];
process.on("disconnect", () => process.exit());
process.on("message", async (question: keyof Usage) => process.send?.(await answers[question]()));
process.send?.(await start(job, adapter));
