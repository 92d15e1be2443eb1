import { type DecoderContext, fieldsOf, type Response, stringOf } from "@turnwise/core/adapter";
import { mcpToolResult, type RpcId, readMcpMessage } from "@turnwise/core/kit";
import type { Fields } from "../values.ts";
import { controlSuccess, type RequestId } from "./lines.ts";

export const APP_SERVER = "app";

/** What `initialize` says of the server. A slow call would otherwise be moved to the background. */
export const APP_REGISTRATION = {
  sdkMcpServers: [APP_SERVER],
  sdkMcpServerConfigs: { [APP_SERVER]: { disableAutoBackground: true } },
};

interface RunningCall {
  wireId: RequestId;
  rpcId: RpcId;
  item: string | undefined;
}

/** The app's tools, as an MCP server whose messages travel in control requests. */
export class AppTools {
  readonly #context: DecoderContext;
  /** By the id of the `tool.call` fact. */
  readonly #running = new Map<string, RunningCall>();

  constructor(context: DecoderContext) {
    this.#context = context;
  }

  /** An `mcp_message` request. Claude Code waits for an answer even to a notification. */
  message(wireId: RequestId, { message }: Fields): void {
    const action = readMcpMessage(message, this.#context.tools ?? []);
    if (action.type === "call") {
      const id = String(wireId);
      const item = stringOf(action.meta["claudecode/toolUseId"]);
      this.#running.set(id, { wireId, rpcId: action.id, item });
      this.#context.report({ type: "tool.call", id, name: action.name, input: action.input, item });
      return;
    }
    if (action.type === "cancel") this.withdraw(({ rpcId }) => rpcId === action.id);
    this.#send(wireId, action.type === "reply" ? alwaysLoaded(action.message) : { jsonrpc: "2.0", id: 0, result: {} });
  }

  respond(response: Extract<Response, { type: "tool.result" }>): void {
    const call = this.#running.get(response.id);
    this.#running.delete(response.id);
    if (call) this.#send(call.wireId, mcpToolResult(call.rpcId, response));
  }

  /** The agent waits no more for the calls that pass `test`. */
  withdraw(test: (call: RunningCall) => boolean): void {
    for (const [id, call] of this.#running) {
      if (!test(call)) continue;
      this.#running.delete(id);
      this.#context.report({ type: "withdrawn", id });
    }
  }

  #send(wireId: RequestId, message: Fields): void {
    this.#context.write(controlSuccess(wireId, { mcp_response: message }));
  }
}

/** Without this mark in the list of tools, the model sees only their names until it searches for them. */
function alwaysLoaded(reply: Fields): Fields {
  const { tools } = fieldsOf(reply.result);
  if (!Array.isArray(tools)) return reply;
  return { ...reply, result: { tools: tools.map((tool) => ({ ...tool, _meta: { "anthropic/alwaysLoad": true } })) } };
}
