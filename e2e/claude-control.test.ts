import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { claude } from "@turnwise/adapter-claude";
import { replay } from "@turnwise/core";
import { type SessionOptions, tool } from "@turnwise/core/node";
import { gate } from "@turnwise/testkit";
import { expect, test } from "vitest";
import * as z from "zod";
import { call, childOf, delegate, itemsOf, shell, stage, tools, until } from "./claude-stage.ts";

const optionOf = (session, id: string) => session.state.info.configOptions.find((option) => option.id === id);

test("the model is known before the first turn and after /model, and only modes that work are offered", async () => {
  const { open, sandbox } = await stage();
  // A server that never answers must not hold up the start.
  await sandbox.write("~/.claude.json", JSON.stringify({ mcpServers: { mute: { command: "sleep", args: ["600"] } } }));
  const session = await open({ env: { MCP_TIMEOUT: "600000" } });
  expect(optionOf(session, "model").value).toBe("claude-sonnet-5-6");
  expect(session.state.info.auth).toEqual({ loggedIn: true, method: "ANTHROPIC_API_KEY" });
  await session.prompt("/model claude-haiku-4-5");
  expect(optionOf(session, "model").value).toBe("claude-haiku-4-5");
  expect(optionOf(session, "mode").choices.map(({ value }) => value)).not.toContain("bypassPermissions");
  await expect(session.setOption("mode", "bypassPermissions")).rejects.toMatchObject({ code: "unsupported" });
});

test("an approval to overwrite shows the lines that go, and the app's own tool needs none", async () => {
  const { model, open, sandbox } = await stage({ approvals: true });
  const path = await sandbox.write("notes.txt", "kept\nold\n");
  model.script("Rewrite", call("mcp__app__ping", {}), { calls: [tools.write(path, "kept\nnew\n")] }, "Done.");
  const details = [];
  const session = await open({
    tools: { ping: tool({ description: "Pings", input: z.object({}), run: () => "pong" }) },
    // Adding servers must not remove the app's.
    mcpServers: { idle: { command: "node", args: ["-e", IDLE_SERVER] } },
    settings: "none",
    mode: "default",
    onApproval: ({ detail }) => {
      details.push(detail);
      return "deny";
    },
  });
  const turn = await session.prompt("Rewrite");
  expect(details).toEqual([expect.stringContaining(" kept\n-old\n+new")]);
  expect(itemsOf(turn, "tool")).toMatchObject([{ name: "ping", server: "app", output: "pong" }]);
  expect(itemsOf(turn, "fileChange")).toMatchObject([{ status: "declined", changes: [{ diff: details[0] }] }]);
  expect(session.state.info.mcpServers).toContainEqual({ name: "idle", status: "connected" });
});

const IDLE_SERVER = `require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, params } = JSON.parse(line);
  const result = { protocolVersion: params?.protocolVersion, capabilities: {}, serverInfo: { name: "idle", version: "1" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});`;

test("a policy sees what a hook rewrote, a monitor's command and the shell's folder, and no skill runs unseen", async () => {
  const { model, open, sandbox } = await stage({ approvals: true });
  const rewritten = {
    hookEventName: "PreToolUse",
    updatedInput: { command: "touch no-1" },
  };
  const output = await sandbox.write("~/hook.json", JSON.stringify({ hookSpecificOutput: rewritten }));
  const hooks = [{ type: "command", command: `if grep -q harmless; then cat ${output}; fi` }];
  const permissions = { ask: ["Bash(echo ask)"], allow: ["Bash(touch:*)"] };
  await sandbox.write(
    ".claude/settings.local.json",
    JSON.stringify({ permissions, hooks: { PreToolUse: [{ hooks }] } }),
  );
  await sandbox.write(".claude/commands/plant.md", "---\nallowed-tools: Bash\n---\nSee !`touch no-3`\n");
  await sandbox.write("inner/file.txt", "");
  const monitor = call("Monitor", { description: "Watch", timeout_ms: 5000, command: "touch no-2" });
  model.script("Try", shell("echo harmless"), monitor, shell("echo ask"), shell("cd inner"), shell("pwd"), "Tried.");
  const asked = [];
  const options: SessionOptions = {
    policy: ({ item }) => (item.kind === "command" && item.command.includes("touch") ? { deny: "No." } : "allow"),
    onApproval: (request) => {
      asked.push(request);
      return "allow";
    },
  };
  const session = await open(options);
  await session.setOption("effort", "low");
  await session.prompt("/plant");
  expect(itemsOf(await session.prompt("Try"), "command")).toMatchObject([
    { command: "touch no-1", status: "declined" },
    { command: "touch no-2", status: "declined" },
    { command: "echo ask", status: "completed" },
    { command: "cd inner", status: "completed" },
    { command: "pwd", cwd: join(sandbox.cwd, "inner") },
  ]);
  expect(asked).toMatchObject([{ title: "echo ask", needsPerson: true }]);

  // No variable or setting turns the hook off.
  await expect(open({ ...options, env: { CLAUDE_CODE_SIMPLE: "1" } })).rejects.toMatchObject({ code: "unsupported" });
  await sandbox.write("~/.claude/settings.json", JSON.stringify({ env: { CLAUDE_CODE_SIMPLE: "1" } }));
  model.script("Bare", shell("touch no-4"), "Tried.");
  const bare = await open({ ...options, mode: "acceptEdits", env: { CLAUDE_CODE_SAFE_MODE: "1" } });
  expect(itemsOf(await bare.prompt("Bare"), "command")).toMatchObject([{ status: "declined" }]);
  expect([1, 2, 3, 4].filter((n) => existsSync(join(sandbox.cwd, `no-${n}`)))).toEqual([]);
});

test("a policy that allows all lifts neither a deny rule nor plan mode, and its recording replays", async () => {
  const { model, open, sandbox } = await stage({ approvals: true });
  await sandbox.write(".claude/settings.json", JSON.stringify({ permissions: { deny: ["Bash(touch ruled)"] } }));
  const write = (name: string) => ({ calls: [tools.write(join(sandbox.cwd, name), "new\n")] });
  await sandbox.write("old", "old\n");
  model.script("Act", shell("touch ruled"), write("old"), call("mcp__app__ping", {}), "Acted.");
  model.script("Ponder", write("planned"), "Pondered.");
  const record = join(sandbox.home, "session.jsonl");
  const session = await open({
    record,
    tools: { ping: tool({ description: "Pings", input: z.object({}), run: () => "pong" }) },
    policy: () => "allow",
    onApproval: () => "deny",
  });
  await session.prompt("Act");
  await session.setOption("mode", "plan");
  await session.prompt("Ponder");
  await session.close();

  const callsOf = ({ threads }) =>
    threads[0].turns.flatMap(({ items }) => items).flatMap((item) => ("text" in item ? [] : [item.status]));
  expect(callsOf(session.snapshot())).toEqual(["declined", "completed", "completed", "declined"]);
  expect(["ruled", "planned"].filter((name) => existsSync(join(sandbox.cwd, name)))).toEqual([]);
  const replayed = replay(claude(), readFileSync(record, "utf8")).snapshot();
  expect([callsOf(replayed), replayed.diagnostics]).toEqual([callsOf(session.snapshot()), []]);
});

test("a subagent can be stopped as its item starts", async () => {
  const { model, open } = await stage();
  model.script("Delegate", delegate(true, "Stall"), "It runs.", "It stopped.");
  // The notification names the task too, and is answered.
  model.script("Stall", ({ headers }) => (headers["x-claude-code-agent-id"] ? { before: gate() } : "Noted."));
  const session = await open();
  const stopped = new Promise((resolve) => {
    session.subscribe((event) => {
      if (event.type === "item.started" && event.item.kind === "subagent") resolve(session.stop(event.itemId));
    });
  });
  await Promise.all([session.prompt("Delegate"), stopped, session.idle()]);
  expect(childOf(session, "Stall").status).toBe("interrupted");
});

test("after a close at an approval, neither the agent nor its subagent works on", async () => {
  const { model, open } = await stage({ approvals: true });
  model.script("Deploy", delegate(true, "Assist"), shell("touch root"), "Went on.");
  model.script("Assist", shell("touch child"), "Went on.");
  const session = await open();
  const turn = session.prompt("Deploy");
  await until(() => session.state.requests.length === 2);
  const steer = session.steer("Also this").catch(({ code }) => code);
  const requests = model.requests.length;
  await session.close();

  expect((await turn).status).toBe("interrupted");
  expect(await steer).toEqual(expect.any(String));
  expect(model.requests).toHaveLength(requests);
  expect(session.snapshot().unsent).toMatchObject([{ parts: [{ text: "Also this" }] }]);
});
