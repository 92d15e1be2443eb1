import { atMost, type Row, race } from "../measure.ts";
import { floor, frameCount, streamsOf, TURN, toState, trafficOf } from "../traffic.ts";

/** Frames to state against the floor, on a million frames and on a tenth of that. */
export default async function decode(args: string[]): Promise<Row[]> {
  const rows: Row[] = [];
  for (const stream of await streamsOf(args)) {
    const wanted = args.includes("quick") ? 10_000 : 100_000;
    const turns = Math.ceil((wanted * 20) / frameCount(trafficOf(stream, { ...TURN, turns: 20 })));
    const small = trafficOf(stream, { ...TURN, turns });
    const large = trafficOf(stream, { ...TURN, turns: turns * 10 });
    const [ours = 0, least = 0, tenth = 0] = await race([
      () => toState(stream, large),
      () => floor(large),
      () => toState(stream, small),
    ]);
    const { name } = stream.adapter;
    const count = frameCount(large).toLocaleString("en");
    rows.push(atMost(`${name}: ${count} frames to state, against the floor`, ours, least, 2));
    rows.push(atMost(`${name}: the same, against a tenth of the turns`, ours, tenth, 12));
    // A scripted model's replies are this short. Nearly every frame then starts or ends something.
    const terse = trafficOf(stream, { ...TURN, deltas: 3, turns: turns * 5 });
    const [oursTerse = 0, leastTerse = 0] = await race([() => toState(stream, terse), () => floor(terse)]);
    rows.push(
      atMost(`${name}: with 3 deltas a message instead of ${TURN.deltas}, against the floor`, oursTerse, leastTerse, 3),
    );
  }
  return rows;
}
