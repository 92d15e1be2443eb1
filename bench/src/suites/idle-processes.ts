/** What open, idle sessions with real processes cost. `pnpm bench idle-processes [SESSIONS]`. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Adapter } from "@turnwise/core";
import { openSession } from "@turnwise/core/node";
import type { Row } from "../measure.ts";

/** Sampling of the process table has stopped by then. */
const SETTLE_MS = 8000;
const MEASURED_MS = 10_000;

const silent: Adapter = {
  contract: 1,
  name: "silent",
  protocol: "silent",
  capabilities: [],
  connect: (context) => context.spawn({ command: "cat", args: [] }),
  createDecoder: (context) => ({ encode: () => context.report({ type: "ready" }), decode() {} }),
};

export default async function idleProcesses([count = "100"]: string[]): Promise<Row[]> {
  const sessions = await Promise.all(Array.from({ length: Number(count) }, () => openSession(silent)));
  await sleep(SETTLE_MS);
  const before = process.cpuUsage();
  await sleep(MEASURED_MS);
  const { user, system } = process.cpuUsage(before);
  await Promise.all(sessions.map((session) => session.close()));
  const percent = ((user + system) / 1000 / MEASURED_MS) * 100;
  const work = `${count} idle sessions, each with a process: share of a core`;
  return [{ work, result: `${percent.toFixed(2)}%`, target: "< 1%", met: percent < 1 }];
}
