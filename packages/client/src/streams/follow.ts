import { type Failure, type SessionEvent, type SessionState, TurnwiseError } from "@turnwise/core";
import { createParser } from "eventsource-parser";
import { pause, type Transport } from "./transport.ts";
import type { Connection } from "./types.ts";

/** The server writes at least every 15 seconds, so a stream that is silent for one of these is dead. */
const SILENCE_MS = 40_000;
/** Asking again would get the same answer. */
const FINAL = new Set([
  "unauthorized",
  "forbidden",
  "not_found",
  "foreign_cursor",
  "invalid_argument",
  "protocol_error",
]);

export interface FollowOptions {
  transport: Transport;
  path: string;
  logId: string;
  state: SessionState;
  signal: AbortSignal;
  onConnection(connection: Connection): void;
}

/** Folds a session's events into `state`, across any number of connections. Gives the reason if it has to give up. */
export async function follow(options: FollowOptions): Promise<Failure | undefined> {
  const { state, signal, onConnection } = options;
  for (let attempt = 0; !signal.aborted; attempt++) {
    const before = { seq: state.seq, time: Date.now() };
    const error = await read(options).catch(failureOf);
    if (signal.aborted) break;
    if (error && FINAL.has(error.code)) return error;
    onConnection({ status: "reconnecting", ...(error && { error }) });
    if (state.seq > before.seq || Date.now() - before.time > SILENCE_MS) attempt = 0;
    await pause(attempt, signal);
  }
  return undefined;
}

async function read({ transport, path, logId, state, signal, onConnection }: FollowOptions): Promise<undefined> {
  const connection = new AbortController();
  const hangUp = (): void => connection.abort();
  signal.addEventListener("abort", hangUp);
  let heard = false;
  const watchdog = setInterval(() => {
    if (!heard) hangUp();
    heard = false;
  }, SILENCE_MS);

  const parser = createParser({
    onEvent({ data }) {
      if (signal.aborted) return;
      const event: SessionEvent = JSON.parse(data);
      if (event.seq > state.seq + 1) throw new TurnwiseError("unreachable", `Event ${state.seq + 1} went missing.`);
      state.apply(event);
    },
  });
  try {
    const reader = (await transport.stream(path, `${logId}:${state.seq}`, connection.signal)).getReader();
    onConnection({ status: "live" });
    const decoder = new TextDecoder();
    for (let chunk = await reader.read(); !chunk.done && !signal.aborted; chunk = await reader.read()) {
      heard = true;
      parser.feed(decoder.decode(chunk.value, { stream: true }));
    }
    return undefined;
  } finally {
    clearInterval(watchdog);
    signal.removeEventListener("abort", hangUp);
    hangUp();
  }
}

function failureOf(error: unknown): Failure {
  if (error instanceof TurnwiseError && error.code !== "aborted") return { code: error.code, message: error.message };
  return { code: "unreachable", message: "The connection to the server was lost." };
}
