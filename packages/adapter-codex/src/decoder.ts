import { type Decoder, type DecoderContext, type Fact, fieldsOf, parseLine } from "@turnwise/core/adapter";
import { isRpcId } from "@turnwise/core/kit";
import { Calls } from "./calls.ts";
import { Handshake } from "./handshake.ts";
import { LiveItems } from "./live-items.ts";
import { MessageStream } from "./message-stream.ts";
import { Notices } from "./notices.ts";
import { notify } from "./notifications.ts";
import type { CodexOptions } from "./options.ts";
import type { Parts } from "./parts.ts";
import { Prompts } from "./prompts.ts";
import { Requests } from "./requests.ts";
import { Rpc } from "./rpc.ts";
import { Settings } from "./settings.ts";
import { Threads } from "./threads.ts";
import { Turns } from "./turns.ts";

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
        if (!isRpcId(id)) return;
        if (typeof method === "string") calls.written({ id, method, params });
        else requests.ended(id, message.result);
      } else if (typeof method !== "string") calls.responded(message);
      else if (isRpcId(id)) requests.asked(id, method, params, threads.get(params.threadId));
      else {
        notify(parts, method, params);
        if (method === "item/agentMessage/delta") messages.learn(frame.line);
      }
    },
    encode: (command) => calls.encode(command),
  };
}
