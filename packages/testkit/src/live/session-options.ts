/** The capabilities that are options of a session. */
import type { Session } from "@turnwise/core";
import { expect } from "vitest";
import type { ModelRequest, Reply } from "../model/script.ts";
import { itemsOf, mentions, needed, type Stage, until } from "./stage.ts";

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

export function optionOf(session: Session, id: string): string | boolean | undefined {
  return session.state.info.configOptions.find((option) => option.id === id)?.value;
}

export async function model(stage: Stage): Promise<void> {
  const chosen = needed(stage.options.model, "model");
  const { request } = await stage.chat(await stage.open({ model: chosen }), "Which model are you?");
  expect(request.model).toBe(stage.options.modelOnWire ?? chosen);
}

export async function mode(stage: Stage): Promise<void> {
  const chosen = needed(stage.options.mode, "mode");
  const session = await stage.open({ mode: chosen });
  await stage.chat(session, "Which mode is this?");
  expect(optionOf(session, "mode")).toBe(chosen);
}

export async function instructions(stage: Stage): Promise<void> {
  const session = await stage.open({ instructions: "Always answer in the manner of a lighthouse keeper." });
  const { request } = await stage.chat(session, "Who are you?");
  expect(mentions(request, "lighthouse keeper"), "the instructions reach the model").toBe(true);
}

export async function mcpServers(stage: Stage): Promise<void> {
  const input = { words: "quiet words" };
  const server = await stage.rig.sandbox.write("~/loud-server.cjs", MCP_SERVER);
  const session = await stage.open({ mcpServers: { loud: { command: process.execPath, args: [server] } } });
  let called = false;
  const call = ({ tools }: ModelRequest): Reply => {
    const offered = tools.find(({ name }) => name.endsWith("shout"));
    const chosen = stage.tools.mcp?.("loud", "shout", input) ?? (offered && { ...offered, input });
    called = chosen !== undefined;
    return chosen ? { calls: [chosen] } : { text: "Not yet.", before: 500 };
  };
  // Some agents take a prompt before their servers are up.
  for (let attempt = 1; attempt <= 20 && !called; attempt++) {
    stage.model.script(`Use the server, attempt ${attempt}.`, call, "Used it.");
    await session.prompt(`Use the server, attempt ${attempt}.`);
  }

  expect(called, "the agent offers the server's tool").toBe(true);
  expect(itemsOf(session.state.thread(), "tool")).toMatchObject([
    { status: "completed", output: expect.stringContaining("QUIET WORDS") },
  ]);
}

/** Has one exchange in a session of its own, and gives the token that resumes it. */
async function earlierSession(stage: Stage): Promise<string> {
  const session = await stage.open();
  await stage.chat(session, "The password is marzipan", "I will keep that in mind.");
  const token = await until("a resume token", () => session.state.info.resumeToken);
  await session.close();
  return token;
}

export async function resume(stage: Stage): Promise<void> {
  const session = await stage.open({ resume: await earlierSession(stage) });
  const { request } = await stage.chat(session, "What was the password?");
  expect(mentions(request, "marzipan"), "the model gets the earlier prompt").toBe(true);
  expect(mentions(request, "keep that in mind"), "the model gets the earlier reply").toBe(true);
}

export async function fork(stage: Stage): Promise<void> {
  const token = await earlierSession(stage);
  const copy = await stage.open({ resume: token, fork: true });
  const inCopy = await stage.chat(copy, "This is said in the copy");
  expect(mentions(inCopy.request, "marzipan"), "the copy has the earlier conversation").toBe(true);
  expect(copy.state.info.resumeToken).toEqual(expect.any(String));
  expect(copy.state.info.resumeToken).not.toBe(token);
  await copy.close();

  const inOriginal = await stage.chat(await stage.open({ resume: token }), "Back in the original");
  expect(mentions(inOriginal.request, "marzipan"), "the original keeps its conversation").toBe(true);
  expect(mentions(inOriginal.request, "said in the copy"), "the original has the copy's turn").toBe(false);
}
