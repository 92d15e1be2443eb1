import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { atMost, type Row } from "../measure.ts";
import { type Streaming, startStage } from "../server/stage.ts";
import { split } from "../server/wire.ts";

const READERS = 100;
const MEGABYTE = 1_000_000;
const DATA = `${"x".repeat(99)}\n`.repeat(100);

/** Reads a stream, and counts its output. It fails on a gap or a repeat. */
class Tally {
  bytes = 0;
  lastId = "";
  #seq = 0;

  read(stream: IncomingMessage): IncomingMessage {
    split(stream, "\n\n", (frames) => {
      for (const frame of frames.filter((each) => !each.startsWith(":"))) {
        const [id = "", data = ""] = frame.split("\n");
        const event = JSON.parse(data.slice("data: ".length));
        if (event.seq !== ++this.#seq) throw new Error(`Event ${event.seq} came in place of ${this.#seq}.`);
        if (event.type === "item.delta") this.bytes += event.text.length;
        this.lastId = id.slice("id: ".length);
      }
    });
    return stream;
  }

  async reach(bytes: number, stream: IncomingMessage): Promise<void> {
    while (this.bytes < bytes) await once(stream, "data");
  }
}

async function print(session: Streaming, bytes: number, tally: Tally, stream: IncomingMessage): Promise<void> {
  const update = { sessionUpdate: "tool_call_update", toolCallId: "c", _meta: { terminal_output: { data: DATA } } };
  for (const end = tally.bytes + bytes; tally.bytes < end; await tally.reach(tally.bytes + 10 * DATA.length, stream)) {
    for (let piece = 0; piece < 10; piece++) session.send(update);
  }
}

/** The server's heap while a command prints on and on to readers that have stopped, and to one that has not. */
export default async function slowReaders(args: string[]): Promise<Row[]> {
  const megabytes = args.includes("quick") ? 20 : 200;
  const stage = await startStage("disk", 1);
  try {
    const session = await stage.startSession();
    const tally = new Tally();
    const stream = tally.read(await session.open());
    session.send({ sessionUpdate: "tool_call", toolCallId: "c", kind: "execute", title: "yes" });
    await print(session, MEGABYTE / 2, tally, stream);
    const stalled = await Promise.all(Array.from({ length: READERS }, () => session.open(tally.lastId)));
    const before = await stage.usage("heapBytes");

    let peak = 0;
    for (let step = 0; step < 20; step++) {
      await print(session, (megabytes * MEGABYTE) / 20, tally, stream);
      peak = Math.max(peak, await stage.usage("heapBytes"));
    }
    for (const each of [stream, ...stalled]) each.destroy();
    const work = `server: peak heap as ${megabytes} MB pass ${READERS} readers that have stopped, against before`;
    return [atMost(work, peak / MEGABYTE, before / MEGABYTE, 1.25, "MB")];
  } finally {
    await stage.close();
  }
}
