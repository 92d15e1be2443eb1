import { type Failure, type SessionEvent, type SessionState, TurnwiseError } from "@turnwise/core";
import { path, pause, type Transport } from "../transport.ts";
import type { Connection } from "../types.ts";
import { isFinal, readStream, SILENCE_MS } from "./read.ts";
import { type Carrier, reconnecting, staySubscribed } from "./subscription.ts";

export interface FollowOptions {
  transport: Transport;
  /** Absent if the server has no shared stream. */
  carrier: Carrier | undefined;
  id: string;
  logId: string;
  state: SessionState;
  signal: AbortSignal;
  onConnection(connection: Connection): void;
}

/** Folds a session's events into `state`, across any number of connections. Gives the reason if it has to give up. */
export async function follow(options: FollowOptions): Promise<Failure | undefined> {
  const { carrier, id, logId, state, signal, onConnection } = options;
  if (carrier) {
    const topic = () => ({ session: id, after: `${logId}:${state.seq}` });
    const error = await staySubscribed(carrier, { topic, signal, onConnection, onData: (data) => fold(state, data) });
    // Behind one address, the server that gave the page may be newer than the one that streams.
    if (error?.code !== "unsupported") return error;
  }
  return followAlone(options);
}

async function followAlone({
  transport,
  id,
  logId,
  state,
  signal,
  onConnection,
}: FollowOptions): Promise<Failure | undefined> {
  for (let attempt = 0; !signal.aborted; attempt++) {
    const before = { seq: state.seq, time: Date.now() };
    const error = await readStream({
      open: (each) =>
        transport.stream(path`/sessions/${id}/events`, { lastEventId: `${logId}:${state.seq}`, signal: each }),
      signal,
      onOpen: () => onConnection({ status: "live" }),
      onEvent: ({ data }) => fold(state, data),
    });
    if (signal.aborted) break;
    if (isFinal(error)) return error;
    onConnection(reconnecting(error));
    if (state.seq > before.seq || Date.now() - before.time > SILENCE_MS) attempt = 0;
    await pause(attempt, signal);
  }
  return undefined;
}

function fold(state: SessionState, data: string): void {
  const event: SessionEvent = JSON.parse(data);
  if (event.seq > state.seq + 1) throw new TurnwiseError("unreachable", `Event ${state.seq + 1} went missing.`);
  state.apply(event);
}
