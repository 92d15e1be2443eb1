/** Many sessions stream at a steady pace, each to several readers. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Stage, Streaming } from "./stage.ts";
import { split } from "./wire.ts";

const DELTAS_PER_MESSAGE = 40;
const PATIENCE_MS = 60_000;

export interface Load {
  sessions: number;
  readersEach: number;
  /** Of one session. */
  deltasPerSecond: number;
}

export interface Round {
  /** From the agent's write to a reader's parse, in milliseconds. */
  latencies: number[];
  /** Deliveries that never came, came twice or came out of order. */
  faults: number;
  /** The contender's. */
  cpuMs: number;
}

/** Gets the sessions and their readers ready, and gives the way to stream for some seconds. */
export async function prepareFanOut(stage: Stage, load: Load): Promise<(seconds: number) => Promise<Round>> {
  const sessions: { session: Streaming; sentAt: number[] }[] = [];
  let latencies: number[] = [];
  let faults = 0;

  async function addReader(session: Streaming, sentAt: number[]): Promise<void> {
    let [seq, deltas] = [0, 0];
    split(await session.open(), "\n\n", (frames) => {
      for (const frame of frames) {
        if (frame.startsWith(":")) continue;
        const end = frame.indexOf("\ndata: ");
        if (Number(frame.slice(frame.lastIndexOf(":", end) + 1, end)) !== ++seq) faults++;
        const data = JSON.parse(frame.slice(end + "\ndata: ".length));
        const text: string | undefined = data.text ?? data.item?.text ?? data.params?.update.content.text;
        if (!text?.startsWith("word ")) continue;
        if (text !== `word ${deltas} `) faults++;
        latencies.push(performance.now() - (sentAt[deltas++] ?? 0));
      }
    });
  }

  while (sessions.length < load.sessions) {
    const [session, sentAt] = [await stage.startSession(), []];
    await Promise.all(Array.from({ length: load.readersEach }, () => addReader(session, sentAt)));
    sessions.push({ session, sentAt });
  }

  function send(turn: number): void {
    const index = turn % sessions.length;
    const { session, sentAt } = sessions[index] as (typeof sessions)[number];
    const count = sentAt.push(performance.now()) - 1;
    // The sessions don't all begin a new message at the same moment.
    const messageId = `msg_${Math.floor((count + index) / DELTAS_PER_MESSAGE)}`;
    session.send({
      sessionUpdate: "agent_message_chunk",
      messageId,
      content: { type: "text", text: `word ${count} ` },
    });
  }

  return async (seconds) => {
    [latencies, faults] = [[], 0];
    const perSecond = load.sessions * load.deltasPerSecond;
    const total = perSecond * seconds;
    const cpuBefore = await stage.usage("cpuMs");
    const start = performance.now();
    for (let sent = 0; sent < total; await sleep(1)) {
      const due = Math.min(total, ((performance.now() - start) * perSecond) / 1000);
      while (sent < due) send(sent++);
    }
    const expected = total * load.readersEach;
    for (const end = Date.now() + PATIENCE_MS; latencies.length < expected && Date.now() < end; ) await sleep(10);
    return {
      latencies,
      faults: faults + Math.abs(expected - latencies.length),
      cpuMs: (await stage.usage("cpuMs")) - cpuBefore,
    };
  };
}
