import type { Failure } from "@turnwise/core";
import { pause } from "../transport.ts";
import type { Connection, LiveListOptions } from "../types.ts";
import { failureOf, isFinal } from "./read.ts";

/** What to follow: a session after a cursor, or a list. */
export type Topic = { session: string; after: string } | { list: LiveListOptions };

/** What a subscriber hears. After `lost` the carrier reconnects by itself, and after `end` it sends no more. */
export type Message =
  { type: "open" } | { type: "data"; data: string; id?: string } | { type: "lost" | "end"; error?: Failure };

export interface Subscriber {
  /** Asked at each connection, since a cursor moves. */
  topic(): Topic;
  hear(message: Message): void;
}

/** Carries many subscriptions over few connections. */
export interface Carrier {
  /** Gives the way to stop. */
  subscribe(subscriber: Subscriber): () => void;
}

export interface SubscriptionOptions extends Pick<Subscriber, "topic"> {
  signal: AbortSignal;
  /** A throw has the subscription made again. */
  onData(data: string): void;
  onConnection(connection: Connection): void;
}

/** Subscribes again whenever a subscription ends. Gives the reason if it has to give up. */
export async function staySubscribed(carrier: Carrier, options: SubscriptionOptions): Promise<Failure | undefined> {
  const { topic, signal, onData, onConnection } = options;
  for (let attempt = 0; !signal.aborted; attempt++) {
    const error = await new Promise<Failure | undefined>((resolve) => {
      const end = (reason?: Failure): void => {
        unsubscribe();
        signal.removeEventListener("abort", abort);
        resolve(reason);
      };
      const abort = (): void => end();
      const hear = (message: Message): void => {
        if (message.type === "open") onConnection({ status: "live" });
        else if (message.type === "lost") onConnection(reconnecting(message.error));
        else if (message.type !== "data") end(message.error);
        else {
          try {
            onData(message.data);
            attempt = 0;
          } catch (thrown) {
            end(failureOf(thrown));
          }
        }
      };
      const unsubscribe = carrier.subscribe({ topic, hear });
      signal.addEventListener("abort", abort);
    });
    if (signal.aborted) break;
    if (isFinal(error)) return error;
    onConnection(reconnecting(error));
    await pause(attempt, signal);
  }
  return undefined;
}

export function reconnecting(error: Failure | undefined): Connection {
  return { status: "reconnecting", ...(error && { error }) };
}
