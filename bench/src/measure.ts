/** One line of the report. Every figure is a ratio, or stands beside one from the same run. */
export interface Row {
  work: string;
  /** What was measured, for a person: `1.6× (410 ms against 256 ms)`. */
  result: string;
  target: string;
  met: boolean;
}

/** The number in an argument such as `sessions=20`. */
export function numberArgument(args: string[], name: string, otherwise: number): number {
  const given = args.find((arg) => arg.startsWith(`${name}=`));
  return given === undefined ? otherwise : Number(given.slice(name.length + 1));
}

export function collectGarbage(): void {
  if (!globalThis.gc) throw new Error("The benchmarks need node --expose-gc.");
  globalThis.gc();
}

export function heapBytes(): number {
  collectGarbage();
  collectGarbage();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

async function elapsedMs(work: () => unknown): Promise<number> {
  collectGarbage();
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The least time of each contender over `rounds` rounds. They take turns, so that noise hits all alike. */
export async function race(contenders: (() => unknown)[], rounds = 3): Promise<number[]> {
  const best = contenders.map(() => Number.POSITIVE_INFINITY);
  for (let round = 0; round < rounds; round++) {
    for (const [i, work] of contenders.entries()) best[i] = Math.min(best[i] ?? 0, await elapsedMs(work));
  }
  return best;
}

function figure(value: number): string {
  return value.toLocaleString("en", { maximumSignificantDigits: 3 });
}

function describe(ours: number, theirs: number, unit: string): string {
  return `${(ours / theirs).toFixed(2)}× (${figure(ours)} against ${figure(theirs)} ${unit})`;
}

export function atMost(work: string, ours: number, theirs: number, limit: number, unit = "ms"): Row {
  return { work, result: describe(ours, theirs, unit), target: `≤ ${limit}×`, met: ours <= theirs * limit };
}

export function atLeast(work: string, ours: number, theirs: number, limit: number, unit = "per s"): Row {
  return { work, result: describe(ours, theirs, unit), target: `≥ ${limit}×`, met: ours >= theirs * limit };
}
