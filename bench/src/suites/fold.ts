import { setImmediate as breathe } from "node:timers/promises";
import { AbstractAgent, type BaseEvent } from "@ag-ui/client";
import { toAgUiEvents } from "@turnwise/bridge-ag-ui";
import { toUIMessageStream } from "@turnwise/bridge-ai-sdk";
import { type SessionEvent, SessionState } from "@turnwise/core";
import { readUIMessageStream, type UIMessageChunk } from "ai";
import { from, type Observable } from "rxjs";
import { atLeast, type Row, race } from "../measure.ts";
import acp from "../streams/acp.ts";
import { toState, trafficOf } from "../traffic.ts";

const ITEMS = 1000;
const DELTAS = 20;
/** Our fold is over before the compiler has finished with it, and the compiler's time counts. */
const WARM_ROUNDS = 10;

/** One conversation in each ecosystem's own terms, delta for delta. */
interface Conversation {
  events: SessionEvent[];
  /** The chunks of each reply. */
  replies: UIMessageChunk[][];
  agUi: BaseEvent[];
}

async function collect<Value>(stream: ReadableStream<Value>): Promise<Value[]> {
  const values: Value[] = [];
  for await (const value of stream) values.push(value);
  return values;
}

async function conversationOf(turns: number): Promise<Conversation> {
  const events: SessionEvent[] = [];
  toState(acp, trafficOf(acp, { turns, items: ITEMS / 2 / turns, deltas: DELTAS, subagents: 0 }), (event) =>
    events.push(event),
  );
  const state = new SessionState();
  const replies: Promise<UIMessageChunk[]>[] = [];
  const runs: Promise<BaseEvent[]>[] = [];
  for (const event of events) {
    state.apply(event);
    if (event.type === "item.started" && event.item.kind === "user") {
      replies.push(collect(toUIMessageStream({ state }, { promptId: event.itemId })));
      runs.push(collect(toAgUiEvents({ state }, { threadId: "thread", runId: event.turnId })));
    }
    await breathe();
  }
  // The client is not given the snapshot with which each of our runs begins.
  const agUi = (await Promise.all(runs)).flat().filter(({ type }) => type !== "MESSAGES_SNAPSHOT");
  return { events, replies: await Promise.all(replies), agUi };
}

/** Reads after every event what a view would, since both peers hand out their state that often. */
function foldOurs({ events }: Conversation, read: (state: SessionState, event: SessionEvent) => unknown): void {
  const state = new SessionState();
  state.subscribe((event) => read(state, event));
  for (const event of events) state.apply(event);
}

async function foldAiSdk({ replies }: Conversation): Promise<void> {
  for (const chunks of replies) {
    const rest = chunks.values();
    const stream = new ReadableStream<UIMessageChunk>({
      pull(controller) {
        const { done, value } = rest.next();
        if (done) controller.close();
        else controller.enqueue(value);
      },
    });
    for await (const _ of readUIMessageStream({ stream, terminateOnError: true }));
  }
}

async function foldAgUi({ agUi }: Conversation): Promise<void> {
  const agent = new (class extends AbstractAgent {
    run(): Observable<BaseEvent> {
      return from(agUi);
    }
  })();
  await agent.runAgent();
  if (agent.messages.length < ITEMS) throw new Error(`The AG-UI client made only ${agent.messages.length} messages.`);
}

/** Folding 1,000 items into what a UI draws, as one long turn and as many short ones. */
export default async function fold(args: string[]): Promise<Row[]> {
  const rows: Row[] = [];
  for (const turns of args.includes("quick") ? [50] : [1, 50]) {
    const conversation = await conversationOf(turns);
    const [byItem = 0, whole = 0] = await race(
      [
        () => foldOurs(conversation, (state, event) => "itemId" in event && state.item(event.itemId)),
        () => foldOurs(conversation, (state) => state.snapshot()),
      ],
      WARM_ROUNDS,
    );
    // On one long turn the peers take seconds, so one round tells enough.
    const [aiSdk = 0, agUi = 0] = await race(
      [() => foldAiSdk(conversation), () => foldAgUi(conversation)],
      turns === 1 ? 1 : 2,
    );
    const rate = (ms: number): number => (ITEMS * 1000) / ms;
    for (const [peer, theirs] of [
      ["readUIMessageStream", aiSdk],
      ["@ag-ui/client", agUi],
    ] as const) {
      const work = `folding 1,000 items in ${turns === 1 ? "one turn" : `${turns} turns`}, against ${peer}`;
      rows.push(atLeast(`${work}: reading the item after each event`, rate(byItem), rate(theirs), 10, "items per s"));
      rows.push(atLeast(`${work}: taking a snapshot after each event`, rate(whole), rate(theirs), 10, "items per s"));
    }
  }
  return rows;
}
