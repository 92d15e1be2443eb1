import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { item } from "../harness.ts";
import { failure } from "../node/puppet.ts";
import { controlled } from "./controlled.ts";

const tools = { which: { description: "Gives its item", run: (_, { itemId }) => itemId } };

/** An agent whose adapter knows nothing of tools, and that starts the MCP server it is given. */
async function agentWithServer() {
  const run = await controlled({ tools }, { native: undefined });
  const { command, args } = run.agent.context.options.mcpServers.app;
  const server = spawn(command, args);
  const lines = createInterface({ input: server.stdout });
  onTestFinished(() => void server.stdin.end());
  async function call(input) {
    const params = { name: "which", arguments: input };
    server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params })}\n`);
    return JSON.parse((await once(lines, "line"))[0]).result.content[0].text;
  }
  void run.begin();
  return { ...run, call };
}

test("a call over MCP finds its item, by its input where several run, and gives it the plain name", async () => {
  const { session, say, call } = await agentWithServer();
  say([1, 2].map((n) => item("tool", `t${n}`, { name: "other", title: "which (app server)", input: { n } })));
  expect(await call({ n: 2 })).toBe("t2");
  expect(session.state.item("t2")).toMatchObject({ name: "which", server: "app" });
});

test("a call that the agent never shows gets an item", async () => {
  const { session, call } = await agentWithServer();
  const id = await call({ n: 1 });
  expect(session.state.item(id)).toMatchObject({ name: "which", input: { n: 1 }, output: id, status: "completed" });
});

test("an agent that takes no MCP servers refuses tools", async () => {
  await expect(controlled({ tools }, { capabilities: [] })).rejects.toMatchObject(failure("unsupported", '"tools"'));
});
