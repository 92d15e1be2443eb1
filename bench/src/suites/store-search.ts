/** The same searches in a store and in one with ten times the sessions. */
import type { Store } from "@turnwise/core/store";
import { atMost, type Row, race } from "../measure.ts";
import { conversation, TYPICAL } from "../stores/sessions.ts";
import { type Kind, onEachStore, record, sql, withStore } from "../stores/setup.ts";

const MARKED = 5;
const AT_ONCE = 20;
const SEARCHES: [what: string, search: string, found: number][] = [
  ["a word that five sessions have", "quokka", MARKED],
  ["two characters that five sessions have", "数据", MARKED],
  ["a word that none has", "wombat", 0],
  ["a word that all have", "the", 50],
];

async function filled(kind: Kind, sessions: number): Promise<Store> {
  const place = await kind.create();
  const add = (store: Store, seed: number): Promise<void> => {
    const shape = { ...TYPICAL, outputLength: 0, deltaLength: 1000, mark: seed < MARKED ? "quokkas 数据库" : "" };
    return record(store, `session-${seed}`, conversation(seed, shape));
  };
  await withStore(kind, place, async (store) => {
    for (let first = 0; first < sessions; first += AT_ONCE) {
      await Promise.all(Array.from({ length: AT_ONCE }, (_, index) => add(store, first + index)));
    }
  });
  // The server does this by itself within a minute.
  if (kind.name === "PostgreSQL") await sql(place, "VACUUM ANALYZE");
  return kind.open(place);
}

async function measure(kind: Kind, sessions: number): Promise<Row[]> {
  const stores = [await filled(kind, sessions * 10), await filled(kind, sessions)];
  const rows: Row[] = [];
  for (const [what, search, expected] of SEARCHES) {
    const searches = stores.map((store) => async () => {
      const { length } = (await store.list({ search })).sessions;
      if (length !== expected) throw new Error(`"${search}" found ${length} sessions.`);
    });
    const [large = 0, small = 0] = await race(searches, 15);
    rows.push(
      atMost(`search, ${kind.name}: ${what}, in ${sessions * 10} sessions against ${sessions}`, large, small, 2),
    );
  }
  await Promise.all(stores.map((store) => store.close()));
  return rows;
}

export default function storeSearch(args: string[]): Promise<Row[]> {
  return onEachStore(args, (kind) => measure(kind, args.includes("small") ? 60 : 500));
}
