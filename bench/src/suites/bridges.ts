import { setImmediate as breathe } from "node:timers/promises";
import { BasicTracerProvider } from "@opentelemetry/sdk-trace-base";
import { toAgUiEvents } from "@turnwise/bridge-ag-ui";
import { toUIMessageStream } from "@turnwise/bridge-ai-sdk";
import { traceSession } from "@turnwise/bridge-otel";
import { type SessionEvent, SessionState } from "@turnwise/core";
import { atMost, type Row, race } from "../measure.ts";
import { streamsOf, TURN, toState, trafficOf } from "../traffic.ts";

/** Events between two chances for the reader, about as many as one read of a busy pipe brings. */
const BURST = 100;

/** Attaches to a state, and returns what waits until all its output has been taken. */
type Bridge = (state: SessionState) => () => unknown;

function drained(stream: ReadableStream): () => Promise<void> {
  const reader = stream.getReader();
  const done = (async (): Promise<void> => {
    while (!(await reader.read()).done);
  })();
  return () => done;
}

const tracer = new BasicTracerProvider().getTracer("bench");
const BRIDGES: Record<string, Bridge> = {
  "AI SDK": (state) => drained(toUIMessageStream({ state })),
  "AG-UI": (state) => drained(toAgUiEvents({ state }, { threadId: "thread", runId: "run" })),
  OpenTelemetry: (state) => traceSession({ state }, { tracer }),
};

/** Folds one turn's events, with the bridge attached from its prompt on. */
async function pass(events: SessionEvent[], bridge?: Bridge, burst = BURST): Promise<void> {
  const state = new SessionState();
  let finish: (() => unknown) | undefined;
  for (const event of events) {
    state.apply(event);
    if (!finish && event.type === "item.started" && event.item.kind === "user") finish = bridge?.(state);
    if (event.seq % burst === 0) await breathe();
  }
  await finish?.();
}

/**
 * What each bridge adds to a fold, reading included, against decoding the same frames into state. The session is one
 * long turn, where a cost that grows with the message would show most.
 */
export default async function bridges(args: string[]): Promise<Row[]> {
  const rows: Row[] = [];
  const items = args.includes("quick") ? 50 : 200;
  for (const [index, stream] of (await streamsOf(args)).entries()) {
    const sized = (times: number) => {
      const traffic = trafficOf(stream, { ...TURN, items: items * times, subagents: (items * times) / TURN.items });
      const events: SessionEvent[] = [];
      toState(stream, traffic, (event) => events.push(event));
      return { traffic, events };
    };
    const [small, large] = [sized(1), sized(10)];
    const count = `${large.events.length.toLocaleString("en")} ${stream.adapter.name} events`;
    const contenders = Object.entries(BRIDGES);
    const [decoding = 0, fold = 0, ...times] = await race([
      () => toState(stream, large.traffic),
      () => pass(large.events),
      ...contenders.flatMap(([, bridge]) => [() => pass(large.events, bridge), () => pass(small.events, bridge)]),
    ]);
    for (const [i, [name]] of contenders.entries()) {
      const [whole = 0, tenth = 0] = times.slice(2 * i);
      rows.push(atMost(`${name} bridge: ${count}, against decoding them`, whole - fold, decoding, 1));
      if (index === 0) rows.push(atMost(`${name} bridge: the same with their fold, against a tenth`, whole, tenth, 12));
    }
    if (index > 0) continue;
    // Here no two deltas are ever joined, so each is a chunk of a web stream.
    const [alone = 0, ...singly] = await race(
      [undefined, ...Object.values(BRIDGES)].map((bridge) => () => pass(large.events, bridge, 1)),
    );
    for (const [i, [name]] of contenders.entries()) {
      const work = `${name} bridge: ${count}, read one at a time, against decoding them`;
      rows.push(atMost(work, (singly[i] ?? 0) - alone, decoding, 1));
    }
  }
  return rows;
}
