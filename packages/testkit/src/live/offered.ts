/** Tools that a scenario gives the agent, and how the model calls them. */
import type { McpServer, Session } from "@turnwise/core";
import { expect } from "vitest";
import type { ModelRequest, Reply, ToolCall } from "../model/script.ts";
import type { Stage } from "./stage.ts";

/** An MCP server on stdio with one tool, which answers in upper case. */
const MCP_SERVER = `
const answers = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "loud", version: "1.0.0" },
  }),
  ping: () => ({}),
  "tools/list": () => ({ tools: [{
    name: "shout", description: "Repeats words in upper case",
    inputSchema: { type: "object", properties: { words: { type: "string" } }, required: ["words"] },
  }] }),
  "tools/call": (call) => ({ content: [{ type: "text", text: call.arguments.words.toUpperCase() }] }),
};
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const answer = answers[method] ? { result: answers[method](params) } : { error: { code: -32601, message: method } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});
`;

/** The `mcpServers` option for a server with the tool `shout`. */
export async function loudServer(stage: Stage): Promise<Record<string, McpServer>> {
  const server = await stage.rig.sandbox.write("~/loud-server.cjs", MCP_SERVER);
  return { loud: { command: process.execPath, args: [server] } };
}

function offeredCall({ tools }: ModelRequest, tool: string, input: object): ToolCall | undefined {
  const offered = tools.find(({ name }) => name.endsWith(tool));
  return offered && { ...offered, input };
}

export function shoutCall({ tools }: Stage, request: ModelRequest, words: string): ToolCall | undefined {
  return tools.mcp?.("loud", "shout", { words }) ?? offeredCall(request, "shout", { words });
}

export function appCall(
  { tools }: Stage,
  request: ModelRequest,
  tool: string,
  input: Record<string, unknown>,
): ToolCall | undefined {
  return tools.app?.(tool, input) ?? offeredCall(request, tool, input) ?? tools.mcp?.("app", tool, input);
}

/** The reply that makes a call, or says that the agent doesn't offer its tool. */
export function calling(call: ToolCall | undefined): Reply {
  return call ? { calls: [call] } : { text: "The tool is not on offer.", before: 500 };
}

/** Prompts until the model has made this call once. Some agents take a prompt before their servers are up. */
export async function promptOnceOffered(
  stage: Stage,
  session: Session,
  find: (request: ModelRequest) => ToolCall | undefined,
): Promise<void> {
  let call: ToolCall | undefined;
  const step = (request: ModelRequest): Reply => {
    call = find(request);
    return calling(call);
  };
  for (let attempt = 1; attempt <= 20 && !call; attempt++) {
    const prompt = `Use the tool, attempt ${attempt} after ${stage.model.requests.length} requests.`;
    stage.model.script(prompt, step, "Used it.");
    await session.prompt(prompt);
  }
  expect(call, "the agent offers the tool").toBeDefined();
}
