/** HTTP requests, responses and server-sent events as lines, so that a decoder and a recording can hold them. */
import * as z from "zod";
import type { DecoderContext } from "../contract/adapter.ts";
import type { Frame } from "../contract/frame.ts";
import { parseLine, wire } from "../contract/wire.ts";

/** A request to an agent's server. */
export interface HttpRequest {
  /** Comes back with the response. */
  id: string;
  method: string;
  /** Begins with `/`. Pass each value in it through `encodeURIComponent`. */
  path: string;
  /** Sent as JSON. */
  body?: unknown;
}

/** What a frame of an HTTP connection holds. A `body` or `data` is parsed if it is JSON, and else is text. */
export type HttpMessage =
  | ({ type: "request" } & HttpRequest)
  /** `status` is 0 if no response came, and `body` then says why. */
  | { type: "response"; id: string; status: number; body?: unknown }
  | { type: "event"; name?: string; data?: unknown };

const id = z.string();
const body = z.unknown().optional();

export const readRequest = wire(
  z.object({ type: z.literal("request"), id, method: z.string(), path: z.string().startsWith("/"), body }),
);
const readIncoming = wire(
  z.discriminatedUnion("type", [
    z.object({ type: z.literal("response"), id, status: z.number(), body }),
    z.object({ type: z.literal("event"), name: z.string().optional(), data: body }),
  ]),
);

/** The line to give `context.write` in order to make a request. */
export function httpLine(request: HttpRequest): string {
  return JSON.stringify({ type: "request", ...request });
}

/** The request of an `in` frame, or the response or event of an `out` frame. Any other gives `undefined`. */
export function readHttpFrame(frame: Frame, context: DecoderContext): HttpMessage | undefined {
  const message = frame.ch === "in" || frame.ch === "out" ? parseLine(frame, context) : undefined;
  return message && (frame.ch === "in" ? readRequest(message) : readIncoming(message));
}
