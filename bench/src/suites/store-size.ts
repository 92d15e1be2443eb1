/** What a closed store grows by, against the text that its sessions hold. PostgreSQL is measured after `VACUUM FULL`. */
import { statSync } from "node:fs";
import type { Snapshot } from "@turnwise/core";
import { atMost, type Row } from "../measure.ts";
import { type Conversation, conversation, TYPICAL } from "../stores/sessions.ts";
import { fork, type Kind, onEachStore, record, sql, withStore } from "../stores/setup.ts";

const SHAPES: Record<string, Conversation> = {
  "replies in 4-character deltas, and commands": TYPICAL,
  "only replies of 2,000 characters, in 4-character deltas": { ...TYPICAL, replyLength: 2000, outputLength: 0 },
};

async function bytesOf({ name }: Kind, place: string): Promise<number> {
  if (name === "SQLite") return statSync(place).size;
  await sql(place, "VACUUM FULL");
  const tables = "pg_class WHERE relnamespace = 'turnwise'::regnamespace AND relkind = 'r'";
  return sql(place, `SELECT sum(pg_total_relation_size(oid))::float8 FROM ${tables}`);
}

function textBytes({ threads }: Snapshot): number {
  const items = threads.flatMap(({ turns }) => turns.flatMap((turn) => turn.items));
  const texts = items.map((item) =>
    item.kind === "command" ? item.command + item.output : "text" in item && item.text,
  );
  return Buffer.byteLength(texts.filter(Boolean).join(""));
}

async function measure(kind: Kind, sessions: number): Promise<Row[]> {
  const rows: Row[] = [];
  const ids = Array.from({ length: sessions }, (_, seed) => `session-${seed}`);
  for (const [name, shape] of Object.entries(SHAPES)) {
    const place = await kind.create();
    await withStore(kind, place, async () => {});
    const empty = await bytesOf(kind, place);
    let text = 0;
    await withStore(kind, place, async (store) => {
      for (const [seed, id] of ids.entries()) {
        await record(store, id, conversation(seed, shape));
        text += textBytes(await store.snapshot(id));
      }
    });
    const filled = await bytesOf(kind, place);
    await withStore(kind, place, async (store) => {
      for (const id of ids) await fork(store, id, `fork-of-${id}`);
    });
    const forks = (await bytesOf(kind, place)) - filled;
    rows.push(atMost(`size, ${kind.name}: ${name}, against their text`, (filled - empty) / 1000, text / 1000, 4, "kB"));
    rows.push(
      atMost(
        `size, ${kind.name}: forks of those, against the originals`,
        forks / 1000,
        (filled - empty) / 1000,
        1,
        "kB",
      ),
    );
  }
  return rows;
}

export default function storeSize(args: string[]): Promise<Row[]> {
  return onEachStore(args, (kind) => measure(kind, args.includes("small") ? 20 : 100));
}
