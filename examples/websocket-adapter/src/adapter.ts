import { once } from "node:events";
import { TurnwiseError } from "@turnwise/core";
import type { Adapter, Command, ConnectContext, Connection, Decoder, DecoderContext } from "@turnwise/core/adapter";
import { parseLine, promptContent, wire } from "@turnwise/core/adapter";
import { WebSocket } from "ws";
import * as z from "zod";

const id = z.string();
const text = z.string();

const fromWren = z.discriminatedUnion("type", [
  z.object({ type: z.literal("hello"), version: text }),
  z.object({ type: z.literal("heard"), id }),
  z.object({ type: z.literal("words"), id, text, last: z.boolean() }),
  z.object({ type: z.literal("ask"), id, command: text }),
  z.object({ type: z.literal("print"), id, text }),
  z.object({ type: z.literal("exit"), id, code: z.number().int() }),
  z.object({ type: z.literal("done"), id, read: z.number(), wrote: z.number(), error: text.optional() }),
]);
const toWren = z.discriminatedUnion("type", [
  z.object({ type: z.literal("say"), id, text }),
  z.object({ type: z.literal("verdict"), id, allow: z.boolean() }),
  z.object({ type: z.literal("stop") }),
]);
const readFromWren = wire(fromWren);
const readToWren = wire(toWren);
const KNOWN = new Set<unknown>(fromWren.options.map(({ shape }) => shape.type.value));

async function connect(url: string, { receive }: ConnectContext): Promise<Connection> {
  const socket = new WebSocket(url);
  socket.on("message", (data) => receive({ ch: "out", line: String(data) }));
  socket.on("error", (error) => receive({ ch: "err", line: error.message }));
  socket.on("close", (code) => receive({ ch: "exit", code: code === 1000 ? 0 : null, signal: null }));
  await once(socket, "open").catch((cause: unknown) => {
    throw new TurnwiseError("agent_not_found", `Wren does not answer at ${url}.`, { cause });
  });
  return { write: (line) => socket.send(line), close: async () => socket.terminate() };
}

/** What a line from Wren means. */
function heard({ report }: DecoderContext, message: z.infer<typeof fromWren>): void {
  switch (message.type) {
    case "hello":
      report({ type: "info", agentVersion: message.version });
      report({ type: "ready" });
      break;
    case "heard":
      report({ type: "turn.start", id: message.id, origin: "user" });
      report({ type: "prompt.taken", id: message.id });
      break;
    case "words":
      report({ type: "text", id: message.id, kind: "assistant", delta: message.text });
      if (message.last) report({ type: "item.end", id: message.id, status: "completed" });
      break;
    case "ask": {
      const { id, command } = message;
      const allow = { id: "yes", kind: "allow", label: "Run it" } as const;
      const deny = { id: "no", kind: "deny", label: "Skip it" } as const;
      report({ type: "item", id, kind: "command", command });
      report({ type: "request", id, item: id, kind: "approval", title: command, options: [allow, deny] });
      break;
    }
    case "print":
      report({ type: "output", id: message.id, mode: "append", text: message.text });
      break;
    case "exit":
      report({ type: "exit", id: message.id, code: message.code, source: "field" });
      report({ type: "item.end", id: message.id, status: "completed" });
      break;
    case "done": {
      const usage = { inputTokens: message.read, outputTokens: message.wrote };
      const error = message.error === undefined ? undefined : { code: "agent_error", message: message.error };
      report({ type: "turn.end", id: message.id, status: error ? "failed" : "completed", usage, error });
    }
  }
}

/** What a line to Wren means. A replay sees these lines too, and never the commands that made them. */
function sent({ report }: DecoderContext, message: z.infer<typeof toWren>): void {
  if (message.type === "say") report({ type: "prompt.sent", id: message.id, text: message.text });
  else if (message.type === "stop") report({ type: "cancel" });
  else report({ type: "request.end", id: message.id, outcome: message.allow ? "allowed" : "denied" });
}

/** Wren speaks first, so `start` needs no line. No other command comes unless its capability is declared. */
function lineFor(command: Command): z.infer<typeof toWren> | undefined {
  if (command.type === "prompt") return { type: "say", id: command.id, text: promptContent(command.parts).text };
  if (command.type === "answer") return { type: "verdict", id: command.request, allow: command.option.id === "yes" };
  return command.type === "interrupt" ? { type: "stop" } : undefined;
}

function createDecoder(context: DecoderContext): Decoder {
  return {
    decode(frame) {
      const message = frame.ch === "in" || frame.ch === "out" ? parseLine(frame, context) : undefined;
      if (!message) return;
      if (frame.ch === "in") sent(context, readToWren(message));
      else if (KNOWN.has(message.type)) heard(context, readFromWren(message));
      else context.report({ type: "diagnostic", code: "unknown_message", message: "not a message of Wren's" });
    },
    encode(command) {
      const message = lineFor(command);
      if (message) context.write(JSON.stringify(message));
    },
  };
}

/** Drives Wren at `url`, or else at the session's `WREN_URL`. */
export default function wren({ url }: { url?: string } = {}): Adapter {
  return {
    contract: 1,
    name: "wren",
    protocol: "wren",
    capabilities: ["approvals", "interrupt", "usage"],
    connect: (context) => connect(url ?? context.env.WREN_URL ?? "ws://127.0.0.1:7450", context),
    createDecoder,
  };
}
