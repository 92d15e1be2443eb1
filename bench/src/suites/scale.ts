import { atMost, type Row, race } from "../measure.ts";
import type { Shape } from "../shape.ts";
import { streamsOf, toState, trafficOf } from "../traffic.ts";

const LEAST: Shape = { turns: 1, items: 1, deltas: 2, subagents: 0 };
/** Large enough that the time is not that of starting. */
const BASE: Shape = { turns: 1000, items: 2000, deltas: 30_000, subagents: 1000 };

/** Ten times as much on one axis, with the others at their least. A row shows the adapter that scales worst. */
export default async function scale(args: string[]): Promise<Row[]> {
  const streams = await streamsOf(args);
  const rows: Row[] = [];
  for (const [axis, size] of Object.entries(BASE)) {
    let worst = { name: "", large: 0, small: 1 };
    for (const stream of streams) {
      if (axis === "deltas" && stream.cumulative) continue;
      const once = trafficOf(stream, { ...LEAST, [axis]: size });
      const tenTimes = trafficOf(stream, { ...LEAST, [axis]: size * 10 });
      // The small one runs ten times over, so that both allocate as much and meet the collector as often.
      const tenSmall = (): unknown => Array.from({ length: 10 }, () => toState(stream, once));
      const [large = 0, small = 0] = await race([() => toState(stream, tenTimes), tenSmall]);
      if (large / (small / 10) > worst.large / worst.small)
        worst = { name: stream.adapter.name, large, small: small / 10 };
    }
    const work = `${(size * 10).toLocaleString("en")} ${axis} against a tenth (worst: ${worst.name})`;
    rows.push(atMost(work, worst.large, worst.small, 12));
  }
  return rows;
}
