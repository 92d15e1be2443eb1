import { type Failure, TurnwiseError } from "@turnwise/core";
import { createParser, type EventSourceMessage } from "eventsource-parser";

/** The server writes at least every 15 seconds, so a stream that is silent for one of these is dead. */
export const SILENCE_MS = 40_000;

const FINAL = new Set([
  "unauthorized",
  "forbidden",
  "not_found",
  "foreign_cursor",
  "invalid_argument",
  "protocol_error",
  "unsupported",
]);

/** Whether asking again would get the same answer. */
export function isFinal(error: Failure | undefined): boolean {
  return error !== undefined && FINAL.has(error.code);
}

export function failureOf(error: unknown): Failure {
  if (error instanceof TurnwiseError && error.code !== "aborted") return { code: error.code, message: error.message };
  return { code: "unreachable", message: "The connection to the server was lost." };
}

export interface StreamReading {
  open(signal: AbortSignal): Promise<ReadableStream<Uint8Array>>;
  signal: AbortSignal;
  onOpen(): void;
  onEvent(event: EventSourceMessage): void;
}

/** Reads one stream of server-sent events to its end, and gives the reason unless the server ended it. */
export async function readStream({ open, signal, onOpen, onEvent }: StreamReading): Promise<Failure | undefined> {
  const connection = new AbortController();
  const hangUp = (): void => connection.abort();
  signal.addEventListener("abort", hangUp);
  let heard = false;
  const watchdog = setInterval(() => {
    if (!heard) hangUp();
    heard = false;
  }, SILENCE_MS);

  const parser = createParser({ onEvent: (event) => signal.aborted || onEvent(event) });
  try {
    const reader = (await open(connection.signal)).getReader();
    // The app's own `fetch` may ignore the signal.
    const cancel = (): void => void reader.cancel().catch(() => {});
    if (connection.signal.aborted) cancel();
    else onOpen();
    connection.signal.addEventListener("abort", cancel);
    const decoder = new TextDecoder();
    for (let chunk = await reader.read(); !chunk.done && !signal.aborted; chunk = await reader.read()) {
      heard = true;
      parser.feed(decoder.decode(chunk.value, { stream: true }));
    }
    return undefined;
  } catch (error) {
    return failureOf(error);
  } finally {
    clearInterval(watchdog);
    signal.removeEventListener("abort", hangUp);
    hangUp();
  }
}
