import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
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

test("a call that comes before its item leaves a parallel call's item alone", async () => {
  const { say, call } = await agentWithServer();
  const shown = (n) => item("tool", `t${n}`, { name: "which", server: "app", input: { n } });
  say([shown(0)]);
  expect(await call({ n: 0 })).toBe("t0");
  say([shown(1)]);
  const early = call({ n: 2 });
  await sleep(200);
  say([shown(2)]);
  expect(await early).toBe("t2");
  expect(await call({ n: 1 })).toBe("t1");
});

test.each([{ arguments: { n: 1 } }, { n: 1, why: "to see" }, { n: "1" }])(
  "a call finds the one item that shows it as %j",
  async (input) => {
    const { say, call } = await agentWithServer();
    say([item("tool", "t", { name: "which", server: "app", input })]);
    expect(await call({ n: 1 })).toBe("t");
  },
);

test("a call that the agent never shows gets an item", async () => {
  const { session, call } = await agentWithServer();
  const id = await call({ n: 1 });
  expect(session.state.item(id)).toMatchObject({ name: "which", input: { n: 1 }, output: id, status: "completed" });
});

test("an agent that takes no MCP servers refuses tools", async () => {
  await expect(controlled({ tools }, { capabilities: [] })).rejects.toMatchObject(failure("unsupported", '"tools"'));
});
