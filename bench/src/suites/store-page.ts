/** The last page of a long session against that of a short one, each in a database of its own that has just been opened. */
import { atMost, type Row } from "../measure.ts";
import { elapsedMs, eventsOf, type Kind, onEachStore, record } from "../stores/setup.ts";
import { TURN } from "../traffic.ts";

/** Messages are short, so that a thousand events fill a page, and a million make many items to search among. */
const SHAPE = { ...TURN, deltas: 5 };
const SHORT = 1000;
const ITEMS = 100;
const ROUNDS = 30;

async function lastPageMs({ open }: Kind, place: string): Promise<number> {
  const store = await open(place);
  const ms = await elapsedMs(async () => {
    const { positions } = await store.page("session", { limit: ITEMS });
    if (positions.items.length < ITEMS) throw new Error(`The page has only ${positions.items.length} items.`);
  });
  await store.close();
  return ms;
}

async function measure(kind: Kind, long: number): Promise<Row[]> {
  const sized = async (events: number): Promise<string> => {
    const place = await kind.create();
    const store = await kind.open(place);
    await record(store, "session", eventsOf(SHAPE, events));
    await store.close();
    return place;
  };
  const [large, small] = [await sized(long), await sized(SHORT)];
  let [ours, theirs] = [Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY];
  for (let round = 0; round < ROUNDS; round++) {
    ours = Math.min(ours, await lastPageMs(kind, large));
    theirs = Math.min(theirs, await lastPageMs(kind, small));
  }
  const work = `the last page of ${long.toLocaleString("en")} events, ${kind.name}, against that of 1,000`;
  return [atMost(work, ours, theirs, 2)];
}

export default function storePage(args: string[]): Promise<Row[]> {
  return onEachStore(args, (kind) => measure(kind, args.includes("small") ? 100_000 : 1_000_000));
}
