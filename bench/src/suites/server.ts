import { atMost, numberArgument, type Row } from "../measure.ts";
import { type Load, prepareFanOut, type Round } from "../server/fan-out.ts";
import { startStage } from "../server/stage.ts";

const CONTENDERS = ["relay", "synced", "disk", "memory"] as const;
const ROUND_SECONDS = 3;

function percentile(rounds: Round[], share: number): number {
  const all = Float64Array.from(rounds.flatMap(({ latencies }) => latencies)).sort();
  return all[Math.floor(all.length * share)] ?? Number.NaN;
}

function sum(rounds: Round[], of: (round: Round) => number): number {
  return rounds.reduce((total, round) => total + of(round), 0);
}

function deliveries(rounds: Round[]): number {
  return sum(rounds, ({ latencies }) => latencies.length);
}

/** Each contender's rounds. They take turns, so that noise hits all alike. */
async function run(load: Load, count: number): Promise<Round[][]> {
  const stages = await Promise.all(CONTENDERS.map((name) => startStage(name, load.sessions)));
  try {
    const contenders: { stream: (seconds: number) => Promise<Round>; rounds: Round[] }[] = [];
    for (const stage of stages) contenders.push({ stream: await prepareFanOut(stage, load), rounds: [] });
    for (let round = 0; round < count; round++) {
      for (const { stream, rounds } of contenders) rounds.push(await stream(ROUND_SECONDS));
    }
    return contenders.map(({ rounds }) => rounds);
  } finally {
    await Promise.all(stages.map((stage) => stage.close()));
  }
}

/** The first round is a warm-up. All the others count, not only the best. */
function compare(store: string, [, ...ours]: Round[], floor: string, [, ...relay]: Round[], p99Limit?: number): Row[] {
  const row = (what: string, of: (rounds: Round[]) => number, unit: string, limit?: number): Row => ({
    ...atMost(`server, SQLite ${store}: ${what}, against ${floor}`, of(ours), of(relay), limit ?? Infinity, unit),
    ...(limit === undefined && { target: "none" }),
  });
  return [
    row("frame to client, p50", (rounds) => percentile(rounds, 0.5), "ms"),
    row("frame to client, p99", (rounds) => percentile(rounds, 0.99), "ms", p99Limit),
    row("CPU time per delivery", (rounds) => (1000 * sum(rounds, ({ cpuMs }) => cpuMs)) / deliveries(rounds), "µs"),
  ];
}

/**
 * One server with 200 streaming sessions and 1,000 subscribers. An event is sent only once it is committed, so the
 * floor is a relay that waits for the disk too. `rate=N` sets a session's deltas a second, and `sessions=N` their number.
 */
export default async function server(args: string[]): Promise<Row[]> {
  const sessions = numberArgument(args, "sessions", 200);
  const load = { sessions, readersEach: 5, deltasPerSecond: numberArgument(args, "rate", 10) };
  const [relay = [], synced = [], disk = [], memory = []] = await run(load, args.includes("quick") ? 2 : 5);
  if (sum([...relay, ...synced], ({ faults }) => faults) > 0) throw new Error("A relay's readers missed events.");
  const ours = [...disk, ...memory];
  const faults = sum(ours, (round) => round.faults);
  return [
    {
      work: `server: ${sessions} sessions, each at ${load.deltasPerSecond} deltas a second, to ${load.readersEach} subscribers each`,
      result: `${faults} of ${deliveries(ours).toLocaleString("en")} deliveries missed, repeated or out of order`,
      target: "0",
      met: faults === 0,
    },
    ...compare("on disk", disk, "a relay that writes and syncs each batch", synced, 2),
    ...compare("on disk", disk, "a bare SSE relay", relay),
    ...compare("in memory", memory, "a bare SSE relay", relay),
  ];
}
