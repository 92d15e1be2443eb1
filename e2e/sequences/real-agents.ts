/** The pinned agents as targets. One model server and one HOME serve many sequences. */
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { claude } from "@turnwise/adapter-claude";
import { type AgentSetup, claudeCodeSetup, type ModelRequest, type Reply, startRig } from "@turnwise/testkit";
import { setup as codex } from "../agents/codex.ts";
import { setup as gemini } from "../agents/gemini.ts";
import { setup as omp } from "../agents/omp.ts";
import { setup as pi } from "../agents/pi.ts";
import { Responder } from "./responder.ts";
import type { Target } from "./target.ts";

export const REAL_AGENTS = {
  claude: { setup: claudeCodeSetup(claude), models: ["claude-haiku-4-5", "claude-sonnet-5-6"] },
  codex: { setup: codex, models: ["another-model", "gpt-5.5"] },
  omp: { setup: omp, models: ["mock/second", "mock/scripted"] },
  pi: { setup: pi, models: ["mock/second", "mock/scripted"] },
  gemini: { setup: gemini, models: ["gemini-2.5-pro"] },
} satisfies Record<string, { setup: AgentSetup; models: string[] }>;

export type RealAgent = keyof typeof REAL_AGENTS;

/** Waits for a file, and gives up when the sandbox is gone. */
const WAIT = 'while [ -e "$PWD/wait.sh" ] && [ ! -e "released-$1" ]; do sleep 0.1; done\n';

/** The processes whose HOME is this one. Only Linux tells. */
function processesIn(home: string): string[] {
  return (process.platform === "linux" ? readdirSync("/proc") : []).filter(Number).flatMap((pid) => {
    try {
      if (!readFileSync(`/proc/${pid}/environ`, "latin1").includes(`HOME=${home}\0`)) return [];
      return `${pid} ${readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ").slice(0, 200)}`;
    } catch {
      // It ended after the listing, or is another user's.
      return [];
    }
  });
}

export async function startRealAgent(name: RealAgent): Promise<Target> {
  const { setup, models }: { setup: AgentSetup; models: string[] } = REAL_AGENTS[name];
  let releases = 0;
  let waiting = false;
  const responder = new Responder({
    ...setup.tools,
    waitingCommand() {
      waiting = true;
      return `sh wait.sh ${releases}`;
    },
    release() {
      if (waiting) writeFileSync(join(rig.sandbox.cwd, `released-${releases++}`), "");
      waiting = false;
    },
  });

  function answer(request: ModelRequest): string | Reply | undefined {
    const heard = { model: request.model, text: JSON.stringify(request.body) };
    const last = request.messages.at(-1)?.text ?? "";
    const own = setup.side?.(request);
    // Claude Code keeps its tools on offer when it asks for a summary.
    if (own === undefined && !request.side && !last.includes("TEXT ONLY")) return responder.reply(heard);
    return /summar/i.test(last) ? responder.summary(heard) : own;
  }

  const rig = await startRig({ ...setup, side: answer }, { approvals: true });
  await rig.sandbox.write("wait.sh", WAIT);
  return {
    responder,
    models,
    patienceMs: 60_000,
    // A stored session must bring its own model back.
    open: (options) => rig.open({ ...options, ...(options.reopen && { model: undefined }) }),
    kill: ({ pid }) => void (pid && process.kill(pid, "SIGKILL")),
    processes: () => processesIn(rig.sandbox.home),
    pause: sleep,
    [Symbol.asyncDispose]: () => rig.close(),
  };
}
