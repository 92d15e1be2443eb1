import { type Decoder, type DecoderContext, type Fact, fieldsOf, parseLine, stringOf } from "@turnwise/core/adapter";
import { Calls } from "./calls.ts";
import { Handshake } from "./handshake.ts";
import { LiveItems } from "./live-items.ts";
import { MessageStream } from "./message-stream.ts";
import { Notices } from "./notices.ts";
import { notify } from "./notifications.ts";
import type { CodexOptions } from "./options.ts";
import type { Parts } from "./parts.ts";
import { Prompts } from "./prompts.ts";
import { jsonOf } from "./report.ts";
import { Requests } from "./requests.ts";
import { type Params, Rpc, type RpcId } from "./rpc.ts";
import { Settings } from "./settings.ts";
import { Threads } from "./threads.ts";
import { Turns } from "./turns.ts";

const isId = (id: unknown): id is RpcId => typeof id === "string" || typeof id === "number";

/** Sorts the lines of both directions into requests, responses and notifications. */
export function createDecoder(context: DecoderContext, own: CodexOptions): Decoder {
  const report = (fact: Fact): void => context.report(fact);
  const rpc = new Rpc(context);
  const threads = new Threads(report, (method, params) => notify(parts, method, params));
  const prompts = new Prompts(report, rpc);
  const requests = new Requests(report, rpc);
  const settings = new Settings(report);
  const base = { report, rpc, threads, prompts, requests, settings, notices: new Notices(report) };
  const items = new LiveItems(base);
  const turns = new Turns({ ...base, items });
  const messages = new MessageStream(report);
  const parts: Parts = { ...base, items, messages, turns, handshake: new Handshake(context, own, base) };
  const calls = new Calls(parts);

  function responded(id: unknown, { result, error }: Params): void {
    const call = isId(id) ? calls.take(id) : undefined;
    if (error) {
      const message = stringOf(fieldsOf(error).message) ?? jsonOf(error) ?? "";
      if (call) calls.failed(call, message);
      else report({ type: "diagnostic", code: "protocol_error", message: `an error for no request: ${message}` });
    } else if (!call) report({ type: "diagnostic", code: "unknown_message", message: "not a known JSON-RPC message" });
    else {
      try {
        calls.succeeded(call, fieldsOf(result));
      } catch (cause) {
        // Whoever waits for this result would otherwise wait for ever.
        const message = `the result of ${call.method} is not understood`;
        report({ type: "reply", id: String(call.id), error: { code: "protocol_error", message } });
        throw cause;
      }
    }
  }

  return {
    decode(frame) {
      if (frame.ch !== "out" && frame.ch !== "in") return;
      if (frame.ch === "out" && messages.continues(frame.line)) return;
      const message = parseLine(frame, context);
      if (!message) return;
      const { id, method } = message;
      const params = fieldsOf(message.params);
      // Each side numbers its own requests, so the direction says whose id this is.
      if (frame.ch === "in") {
        if (!isId(id)) return;
        if (typeof method === "string") calls.written({ id, method, params });
        else requests.ended(id, message.result);
      } else if (typeof method !== "string") responded(id, message);
      else if (isId(id)) requests.asked(id, method, params, threads.get(params.threadId));
      else notify(parts, method, params);
    },
    encode: (command) => calls.encode(command),
  };
}
