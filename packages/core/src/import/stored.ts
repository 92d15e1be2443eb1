import { isDeepStrictEqual } from "node:util";
import type { Snapshot } from "../model/session.ts";
import type { StoreDriver } from "../storage/driver.ts";
import type { Head } from "../storage/head.ts";
import { assemble } from "../storage/page.ts";
import { END, type Placed } from "../storage/parts.ts";
import { readView } from "../storage/view.ts";
import { outlineOf, type Spool } from "./spool.ts";

const ROWS_PER_READ = 200;

/** A stored session, as far as an import needs to know it. */
export interface Stored {
  head: Head;
  outline: Snapshot;
  /** The ids of the turns that an import added. The others are a live run's. */
  imported: Set<string>;
  /** By item id, the fields that the transcript now has another value for. */
  stale: Map<string, string[]>;
  /** The ids of the items with a field that the transcript no longer gives them, which no event can take away. */
  retracted: Set<string>;
}

/** The fields of `fresh` that differ in `known`, of those that an event can change. */
export function differing(known: object, fresh: object): string[] {
  const fixed = ["id", "kind", "origin", "startedAt", "items"];
  const values = new Map(Object.entries(known));
  return Object.entries(fresh).flatMap(([field, value]) =>
    value === undefined || fixed.includes(field) || isDeepStrictEqual(value, values.get(field)) ? [] : field,
  );
}

/** The caller owns the session, so it can be read in many short transactions. */
export async function readStored(driver: StoreDriver, head: Head, spool: Spool): Promise<Stored> {
  const parts: Placed[] = [];
  const imported = new Set<string>();
  const stale = new Map<string, string[]>();
  const retracted = new Set<string>();
  for (let below: string | undefined = END; below !== undefined; ) {
    const query: { before: string; limit: number; bodies: true } = {
      before: below,
      limit: ROWS_PER_READ,
      bodies: true,
    };
    const found = await readView(driver, head.summary.id, (view) => view.parts(query));
    for (const placed of found) {
      const { part } = placed;
      if (part.kind === "turn" && part.imported) imported.add(part.turn.id);
      if (part.kind === "item") {
        const fresh = spool.item(part.item.id) ?? part.item;
        const fields = differing(part.item, fresh);
        if (fields.length > 0) stale.set(fresh.id, fields);
        // A subagent has less to it once its file is deleted, and then keeps what it had.
        if (fresh.kind !== "subagent" && Object.keys(part.item).some((field) => !(field in fresh)))
          retracted.add(fresh.id);
        part.item = outlineOf(part.item);
      }
      parts.push(placed);
    }
    below = found[ROWS_PER_READ - 1]?.position;
    await new Promise((resolve) => setImmediate(resolve));
  }
  return { head, outline: assemble(head, parts.reverse()), imported, stale, retracted };
}
