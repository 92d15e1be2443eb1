import { TurnwiseError } from "../model/errors.ts";
import type { SessionEvent } from "../model/event.ts";
import type { PartQuery, SessionReader, StoreDriver } from "./driver.ts";
import { type Head, isSessionId, notFound, parseHead } from "./head.ts";
import { decodePart, END, type Placed, type Revision, revise } from "./parts.ts";

/** Few, since a driver may read on the thread that commits, which waits meanwhile. */
const SCAN_ROWS = 128;

/** One stored session at one moment. The parts that it gives include every event, also those the table lags behind. */
export class View {
  readonly head: Head;
  readonly revision: string;
  readonly #reader: SessionReader;
  #lag: Map<string, Revision[]> | undefined;

  constructor(reader: SessionReader, head: Head = parseHead(reader.session)) {
    this.#reader = reader;
    this.head = head;
    this.revision = reader.session.revision;
  }

  /** Events as they are stored. */
  async lines(after: number, through: number): Promise<string[]> {
    if (through <= after) return [];
    const lines = await this.#reader.events(after, through);
    if (lines.length === through - after) return lines;
    const session = `Session ${JSON.stringify(this.head.summary.id)} is damaged`;
    throw new TurnwiseError("store_error", `${session}: some of its events from ${after + 1} to ${through} are gone.`);
  }

  async events(after: number, through: number): Promise<SessionEvent[]> {
    return (await this.lines(after, through)).map((line) => JSON.parse(line));
  }

  /** The changes to items that their rows may lack, by item id. */
  async lag(): Promise<Map<string, Revision[]>> {
    if (this.#lag) return this.#lag;
    const lag = new Map<string, Revision[]>();
    for (const event of await this.events(this.head.settled, this.head.summary.seq)) {
      if (event.type !== "item.delta" && event.type !== "item.updated") continue;
      if (!lag.get(event.itemId)?.push(event)) lag.set(event.itemId, [event]);
    }
    this.#lag = lag;
    return lag;
  }

  /** Without `bodies`, an item that had to be brought up to date still comes whole. */
  async parts(query: PartQuery): Promise<Placed[]> {
    if ("keys" in query && query.keys.length === 0) return [];
    const lag = await this.lag();
    const all = (await this.#reader.parts(query)).map(decodePart);
    for (const [index, { key, part }] of all.entries()) {
      if (part.kind !== "item") continue;
      const missing = lag.get(part.item.id)?.filter((event) => event.seq > part.seq);
      if (!missing?.length) continue;
      if (part.bytes === undefined) {
        part.item = revise(part.item, missing);
        part.seq = this.head.summary.seq;
      } else all.splice(index, 1, ...(await this.parts({ keys: [key], bodies: true })));
    }
    return all;
  }

  /** Every part below `before`, from the last to the first, `rows` at a time. */
  async *backward({ before = END, rows = SCAN_ROWS, bodies = false } = {}): AsyncGenerator<Placed[]> {
    for (let below: string | undefined = before; below !== undefined; ) {
      const found: Placed[] = await this.parts({ before: below, limit: rows, bodies });
      below = found[rows - 1]?.position;
      yield found;
    }
  }
}

export async function readView<Result>(
  driver: StoreDriver,
  id: string,
  use: (view: View) => Promise<Result> | Result,
): Promise<Result> {
  const found = isSessionId(id) && (await driver.read(id, async (reader) => ({ value: await use(new View(reader)) })));
  if (!found) throw notFound(id);
  return found.value;
}
