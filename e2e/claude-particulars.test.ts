import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { claude, claudeImporter } from "@turnwise/adapter-claude";
import { replay, type Snapshot } from "@turnwise/core";
import { readTranscript } from "@turnwise/core/node";
import { expect, test } from "vitest";
import { call, childOf, delegate, itemsOf, shell, stage, textsOf, tools, until } from "./claude-stage.ts";

/** An MCP server on stdio whose one tool has the user fill in a form, and answers with what came back. */
const FORM_SERVER = `
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const properties = { size: { type: "string", enum: ["small", "large"] }, count: { type: "integer" } };
let call;
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params, result } = JSON.parse(line);
  if (method === "initialize") {
    const serverInfo = { name: "shop", version: "1.0.0" };
    send({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  } else if (method === "tools/list") {
    send({ id, result: { tools: [{ name: "order", description: "Orders", inputSchema: { type: "object" } }] } });
  } else if (method === "tools/call") {
    call = id;
    const requestedSchema = { type: "object", properties, required: ["size"] };
    send({ id: "form", method: "elicitation/create", params: { message: "What will it be?", requestedSchema } });
  } else if (id === "form") send({ id: call, result: { content: [{ type: "text", text: JSON.stringify(result) }] } });
  else if (id !== undefined) send({ id, error: { code: -32601, message: method } });
});
`;

test("a missing login fails the turn with auth_required, and says how to log in", async () => {
  const { open } = await stage();
  const turn = await (await open({ env: { ANTHROPIC_API_KEY: undefined } })).prompt("Hello");
  expect(turn).toMatchObject({
    status: "failed",
    error: { code: "auth_required", message: expect.stringContaining("claude auth login") },
  });
});

test("resuming an unknown conversation is refused, and so is an unknown mode", async () => {
  const { open } = await stage();
  const resume = "11111111-1111-4111-8111-111111111111";
  await expect(open({ resume })).rejects.toMatchObject({
    code: "resume_failed",
    message: expect.stringContaining(resume),
  });
  await expect(open({ mode: "sideways" })).rejects.toThrow(/sideways.*acceptEdits/);
});

test("a retry is a notice, and the turn goes on to its cost and context", async () => {
  const { model, open } = await stage();
  model.script("Try", { error: { status: 529, message: "Overloaded", times: 1 } }, "Fine now.");
  const session = await open();
  const turn = await session.prompt("Try");

  expect(turn.items).toMatchObject([{ kind: "user" }, { level: "warning", code: "api_retry" }, { text: "Fine now." }]);
  expect(turn.status).toBe("completed");
  expect(session.state.info.costUsd).toBeGreaterThan(0);
  expect(session.state.info.context).toMatchObject({ used: 110, size: expect.any(Number) });
});

test("a background command brings its output and exit code, and wakes the agent", async () => {
  const { model, open, sandbox } = await stage();
  await sandbox.write("build.sh", "echo begun; until [ -e go ]; do sleep 0.1; done; echo broken; exit 4\n");
  model.script("Build", { calls: [tools.backgroundShell("sh build.sh")] }, "It runs.");
  const session = await open();
  const [command] = itemsOf(await session.prompt("Build"), "command");
  expect(command).toMatchObject({ status: "running", background: true, exitCode: null });

  await sandbox.write("go", "");
  await session.idle();
  expect(session.state.item(command?.id ?? "")).toMatchObject({
    status: "failed",
    exitCode: 4,
    output: "begun\nbroken\n",
  });
  expect(session.state.thread()?.turns.map(({ origin }) => origin)).toEqual(["user", "agent"]);
});

test("an edit is shown before it is allowed, and then has the file's own line numbers", async () => {
  const { model, open, sandbox } = await stage({ approvals: true });
  const path = await sandbox.write("list.txt", "1\n2\n3\n4\n5\n6\n7\n8\n");
  const edit = call("Edit", { file_path: path, old_string: "8", new_string: "eight" });
  model.script("Spell it", call("Read", { file_path: path }), edit, "Spelled.");
  const session = await open();
  const turn = session.prompt("Spell it");
  const request = await until(() => session.state.requests[0]);
  expect(request.detail).toContain("-8\n+eight\n");

  await session.answer(request.id, { optionId: "allow" });
  const diff = expect.stringContaining("@@ -5,4 +5,4 @@\n 5\n 6\n 7\n-8\n+eight\n");
  expect(itemsOf(await turn, "fileChange")).toMatchObject([{ changes: [{ path, operation: "update", diff }] }]);
});

test("always allowing a command stops the asking, and an interrupt withdraws a request", async () => {
  const { model, open, sandbox } = await stage({ approvals: true });
  await sandbox.write("job.sh", "echo ran\n");
  model.script("Run it", shell("sh job.sh"), shell("sh job.sh"), shell("touch other.txt"));
  const session = await open();
  const turn = session.prompt("Run it");
  const first = await until(() => session.state.requests[0]);
  await session.answer(first.id, { optionId: first.options.find(({ kind }) => kind === "allowAlways")?.id });
  const next = await until(() => session.state.requests.find(({ id }) => id !== first.id));
  expect(next.title).toBe("touch other.txt");

  await session.interrupt();
  expect(itemsOf(await turn, "command").map(({ status }) => status)).toEqual(["completed", "completed", "interrupted"]);
  expect(session.state.requests).toEqual([]);
  expect(existsSync(join(sandbox.cwd, "other.txt"))).toBe(false);
});

test("a rule's or a hook's refusal is declined, and a tool that is not on offer has failed", async () => {
  const { model, open, sandbox } = await stage();
  const hooks = { PreToolUse: [{ matcher: "Write", hooks: [{ type: "command", command: "exit 2" }] }] };
  await sandbox.write(".claude/settings.json", JSON.stringify({ permissions: { deny: ["Bash(rm:*)"] }, hooks }));
  const attempts = [shell("rm x"), { calls: [tools.write(join(sandbox.cwd, "a.txt"), "")] }, call("Nonesuch", {})];
  model.script("Try them", ...attempts, delegate(false, "Have a go"), "Over.");
  model.script("Have a go", ...attempts, "No luck.");
  const session = await open();
  const turn = await session.prompt("Try them");

  for (const each of [turn, childOf(session, "Have a go").turns[0]]) {
    expect(each?.items.slice(1, 4).map(({ status }) => status)).toEqual(["declined", "declined", "failed"]);
  }
});

test("an MCP server's form is a question, and its secrets are in no recording", async () => {
  const { model, open, sandbox } = await stage();
  const shop = {
    command: process.execPath,
    args: [await sandbox.write("~/shop.cjs", FORM_SERVER)],
    env: { PIN: "4z" },
  };
  const record = join(sandbox.home, "session.jsonl");
  model.script("Order", { calls: [tools.mcp("shop", "order", {})] }, "Ordered.");
  const session = await open({ mcpServers: { shop }, record });
  const turn = session.prompt("Order");
  const request = await until(() => session.state.requests.find(({ kind }) => kind === "question"));
  expect(request).toMatchObject({
    title: "What will it be?",
    questions: [
      { id: "size", choices: [{ label: "small" }, { label: "large" }] },
      { id: "count", optional: true },
    ],
  });

  await session.answer(request.id, { answers: { size: ["large"], count: ["2"] } });
  const [tool] = itemsOf(await turn, "tool");
  expect(tool).toMatchObject({ server: "shop", name: "order", status: "completed" });
  expect(JSON.parse(tool?.output ?? "")).toEqual({ action: "accept", content: { size: "large", count: 2 } });
  await session.close();
  expect(readFileSync(record, "utf8")).not.toContain("PIN");
});

test("slash commands: the project's own, a built-in one, a skill in a subagent, and /clear", async () => {
  const { model, open, sandbox } = await stage();
  await sandbox.write(
    ".claude/commands/greet.md",
    "---\ndescription: Greets\nargument-hint: NAME\n---\nSalute $ARGUMENTS\n",
  );
  await sandbox.write(
    ".claude/skills/audit/SKILL.md",
    "---\ndescription: Audits\ncontext: fork\n---\nRead the ledger\n",
  );
  model.script("Salute Ada", "Hello, Ada.");
  model.script("Read the ledger", "It adds up.");
  const session = await open();
  expect(session.state.info.slashCommands).toContainEqual(
    expect.objectContaining({ name: "greet", argumentHint: "NAME" }),
  );

  expect((await session.prompt("/greet Ada")).items).toMatchObject([{ text: "/greet Ada" }, { text: "Hello, Ada." }]);
  expect(textsOf(await session.prompt("/context")).join()).toContain("Context Usage");
  expect(textsOf(await session.prompt("/audit"))).toEqual(["It adds up."]);
  await until(() => childOf(session, "/audit").summary === "It adds up.");
  const { resumeToken } = session.state.info;
  expect((await session.prompt("/clear")).status).toBe("completed");
  expect(session.state.info.resumeToken).not.toBe(resumeToken);
});

test("a full context is compacted within the turn", async () => {
  const { model, open } = await stage();
  model.script("Fill it", { ...shell("echo full"), usage: { inputTokens: 990_000, outputTokens: 10 } });
  const session = await open();
  await session.prompt("Begin");
  const turn = await session.prompt("Fill it");

  expect(turn.status).toBe("completed");
  expect(turn.items.map(({ kind }) => kind)).toEqual(["user", "command", "compaction", "assistant"]);
  expect(turn.items[2]).toMatchObject({ status: "completed", trigger: "auto", tokensBefore: expect.any(Number) });
});

test("a session, its recording and its transcript give the same threads", async () => {
  const { model, open, sandbox } = await stage();
  const write = { calls: [tools.write(join(sandbox.cwd, "notes.txt"), "one\n")] };
  const plan = call("TaskCreate", { subject: "Check", description: "Check it" });
  model.script(
    "Work",
    { reasoning: "Hm.", text: "On it.", ...plan },
    write,
    shell("exit 2"),
    delegate(false, "Help"),
    "Over.",
  );
  model.script("Help", shell("echo helped"), "Helped.");
  const record = join(sandbox.home, "session.jsonl");
  // Newer models are not offered the task list.
  const session = await open({ record, model: "claude-sonnet-4-5" });
  await session.prompt("Work");
  await session.idle();
  await session.close();

  const gist = ({ threads }: Snapshot) =>
    threads.map(({ turns }) =>
      turns.map(({ origin, status, usage, items }) => ({
        origin,
        status,
        usage,
        items: items.map(({ id: _id, startedAt: _start, endedAt: _end, ...item }) => item),
      })),
    );
  const projects = join(sandbox.home, ".claude", "projects");
  const transcript = join(projects, readdirSync(projects).join(), `${session.state.info.resumeToken}.jsonl`);
  const live = gist(session.snapshot());
  expect(live.map((turns) => turns[0]?.items.length)).toEqual([8, 3]);
  expect(itemsOf(session.state.thread(), "plan")).toMatchObject([{ steps: [{ text: "Check", status: "pending" }] }]);
  expect(gist(replay(claude(), readFileSync(record, "utf8")).snapshot())).toEqual(live);
  expect(gist((await readTranscript([claudeImporter], transcript)).snapshot())).toEqual(live);
});
