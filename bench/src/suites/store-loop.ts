import { atMost, numberArgument, type Row } from "../measure.ts";
import { prepareFanOut } from "../server/fan-out.ts";
import { startStage } from "../server/stage.ts";
import type { Job } from "../server/wire.ts";

const LOAD = { readersEach: 5, deltasPerSecond: 10 };
const WARM_UP_SECONDS = 3;

async function loopDelayMs(name: Job["name"], sessions: number, seconds: number): Promise<number> {
  const stage = await startStage(name, sessions);
  try {
    const stream = await prepareFanOut(stage, { ...LOAD, sessions });
    await stream(WARM_UP_SECONDS);
    await stage.usage("loopDelayMs");
    if ((await stream(seconds)).faults > 0) throw new Error(`The readers of the ${name} process missed events.`);
    return await stage.usage("loopDelayMs");
  } finally {
    await stage.close();
  }
}

/** The `server` suite's load on SQLite, with searches, forks and deletions going on, against the same with no store. */
export default async function storeLoop(args: string[]): Promise<Row[]> {
  const seconds = args.includes("quick") ? 4 : 15;
  const sessions = numberArgument(args, "sessions", 200);
  const ours = await loopDelayMs("busy", sessions, seconds);
  const theirs = await loopDelayMs("unstored", sessions, seconds);
  return [atMost("the event loop's p99 delay, with a busy SQLite store against none", ours, theirs, 2)];
}
