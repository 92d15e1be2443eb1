import { type Decoder, type DecoderContext, type Fact, fieldsOf, parseLine } from "@turnwise/core/adapter";
import { isRpcId } from "@turnwise/core/kit";
import { Calls } from "./calls.ts";
import { Checks } from "./checks.ts";
import { encode } from "./commands.ts";
import { FileChanges } from "./file-changes.ts";
import { Handshake } from "./handshake.ts";
import { LiveItems } from "./live-items.ts";
import { LOCAL } from "./local-messages.ts";
import { MessageStream } from "./message-stream.ts";
import { Notices } from "./notices.ts";
import { notify } from "./notifications.ts";
import type { CodexOptions } from "./options.ts";
import type { Parts } from "./parts.ts";
import { Processes } from "./processes.ts";
import { Prompts } from "./prompts.ts";
import { Questions } from "./questions.ts";
import { Requests } from "./requests.ts";
import { type Params, Rpc } from "./rpc.ts";
import { Settings } from "./settings.ts";
import { Threads } from "./threads.ts";
import { Turns } from "./turns.ts";

function partsOf(context: DecoderContext, own: CodexOptions): Parts {
  const report = (fact: Fact): void => context.report(fact);
  const rpc = new Rpc(context);
  const threads = new Threads(report, (method, params) => notify(parts, method, params));
  const settings = new Settings(report);
  const base = { report, rpc, threads, settings };
  const fileChanges = new FileChanges(base);
  const checks = new Checks({ ...base, fileChanges }, context.policy === true);
  const readers = {
    ...base,
    fileChanges,
    checks,
    requests: new Requests({ ...base, fileChanges, checks }),
    questions: new Questions(report, rpc),
    messages: new MessageStream(report),
    prompts: new Prompts(report, rpc),
    processes: new Processes(report, rpc),
  };
  const items = new LiveItems(readers);
  const parts: Parts = {
    ...readers,
    items,
    turns: new Turns({ ...readers, items }),
    notices: new Notices(report),
    handshake: new Handshake(context, own, base),
  };
  return parts;
}

/** Sorts the lines of both directions into requests, responses and notifications. */
export function createDecoder(context: DecoderContext, own: CodexOptions): Decoder {
  const parts = partsOf(context, own);
  const { threads, requests, checks, messages, turns } = parts;
  const calls = new Calls(parts);

  // Each side numbers its own requests, so the direction says whose id this is.
  function written({ id, method, params, result }: Params): void {
    if (method === LOCAL.verdict) checks.decided(fieldsOf(params));
    else if (!isRpcId(id)) return;
    else if (typeof method === "string") calls.written({ id, method, params: fieldsOf(params) });
    else requests.ended(id, result);
  }

  function received(message: Params, line: string): void {
    const { id, method } = message;
    const params = fieldsOf(message.params);
    if (typeof method !== "string") calls.responded(message);
    else if (isRpcId(id)) requests.asked(id, method, params, threads.get(params.threadId));
    else {
      notify(parts, method, params);
      if (method === "item/agentMessage/delta") messages.learn(line);
    }
  }

  function reportIfClosed(): void {
    if (turns.closed) context.report({ type: "closed" });
  }

  return {
    decode(frame) {
      if (frame.ch !== "out" && frame.ch !== "in") return;
      if (frame.ch === "out" && messages.continues(frame.line)) return;
      const message = parseLine(frame, context);
      if (!message) return;
      if (frame.ch === "in") written(message);
      else received(message, frame.line);
      reportIfClosed();
    },
    encode: (command) => encode(parts, command),
    respond: (response) => checks.respond(response),
    close() {
      turns.close();
      reportIfClosed();
    },
  };
}
