import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type Host, localHost, openSession, type SessionOptions } from "@turnwise/core/node";
import { expect, onTestFinished, test } from "vitest";
import { claude } from "../src/index.ts";
import { assistant, result, temporaryFolder, textsOf, until } from "./helpers.ts";

/** A real process in Claude Code's place. `onPrompt` and `onHandshake` are its source code. */
function fake({ onPrompt = "", onHandshake = "shakeHands()" }) {
  const source = `
    const { writeSync } = require("node:fs");
    const say = (line) => console.log(JSON.stringify(line));
    require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
      const { type, uuid, request_id } = JSON.parse(line);
      const shakeHands = () => say({ type: "control_response", response: { subtype: "success", request_id } });
      if (type !== "user") { ${onHandshake}; return; }
      say({ type: "command_lifecycle", command_uuid: uuid, state: "started" });
      ${onPrompt};
    });`;
  const pids: number[] = [];
  const host: Host = {
    ...localHost,
    async spawn(spec) {
      const child = await localHost.spawn({ ...spec, command: process.execPath, args: ["-e", source] });
      pids.push(child.pid);
      return child;
    },
  };
  async function open(options: SessionOptions = {}) {
    const session = await openSession(claude(), {
      host,
      cwd: temporaryFolder(),
      env: {},
      replaceEnv: true,
      ...options,
    });
    onTestFinished(() => session.close());
    return session;
  }
  return { open, pids };
}

const says = (...lines: object[]): string => lines.map((line) => `say(${JSON.stringify(line)});`).join("");

function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z ");
  } catch {
    return false;
  }
}

test("a missing binary is named, with the way to install it", async () => {
  const command = join(temporaryFolder(), "no-claude");
  const opening = openSession(claude({ command }), { env: {}, replaceEnv: true });
  await expect(opening).rejects.toMatchObject({ code: "agent_not_found" });
  await expect(opening).rejects.toThrow(/no-claude.*npm install -g @anthropic-ai\/claude-code/);
});

test("a missing login fails the turn as auth_required, and is not the assistant's text", async () => {
  const words = "Not logged in · Please run /login";
  const refusal = assistant(words, { error: "authentication_failed", is_api_error_message: true });
  const session = await fake({ onPrompt: says(refusal, result({ is_error: true, result: words })) }).open();
  const turn = await session.prompt("Hello");

  expect(turn).toMatchObject({ status: "failed", error: { code: "auth_required" } });
  expect(turn.error.message).toMatch(/Not logged in.*claude auth login/);
  expect(textsOf(turn)).toEqual([]);
});

test("a crash in mid-turn keeps what came, names the exit and stderr, and leaves no process", async () => {
  const agent = fake({
    onPrompt: `
      const child = require("node:child_process").spawn(process.execPath, ["-e", "setInterval(() => {}, 1000)"]);
      say({ type: "assistant", message: { content: String(child.pid) } });
      console.error("out of cheese");
      process.stdout.write("", () => process.stderr.write("", () => process.exit(7)))`,
  });
  const session = await agent.open();
  const prompted = session.prompt("Hello");
  const queued = session.prompt("And then").catch((error) => error);
  const turn = await prompted;

  expect(turn.status).toBe("interrupted");
  expect(session.state.error).toMatchObject({
    code: "agent_exited",
    message: expect.stringMatching(/7.*out of cheese/s),
  });
  expect((await queued).code).toBe("agent_exited");
  await session.close();
  const [orphan] = textsOf(turn).map(Number);
  expect(orphan).toBeGreaterThan(0);
  expect([...agent.pids, orphan].filter(isAlive)).toEqual([]);
});

test("a crash before the handshake rejects with the end of stderr", async () => {
  const opening = fake({ onHandshake: `writeSync(2, "unknown option"); process.exit(2)` }).open();
  await expect(opening).rejects.toMatchObject({
    code: "agent_exited",
    message: expect.stringMatching(/2.*unknown option/s),
  });
});

test("a hung handshake times out, and the process ends although it ignores SIGTERM", async () => {
  const agent = fake({ onHandshake: `process.on("SIGTERM", () => {}); setInterval(() => {}, 1000)` });
  const opening = agent.open({ handshakeTimeoutMs: 1000 });
  await expect(opening).rejects.toMatchObject({ code: "timeout", message: expect.stringContaining("handshake") });
  await until(() => agent.pids.length === 1 && !isAlive(agent.pids[0]));
});

test("a refused handshake gives the agent's reason", async () => {
  const onHandshake = `say({ type: "control_response", response: { subtype: "error", request_id, error: "too old" } })`;
  await expect(fake({ onHandshake }).open()).rejects.toMatchObject({ code: "agent_error", message: "too old" });
});

test("a non-JSON line is a diagnostic that keeps it, and the turn goes on", async () => {
  const onPrompt = `${says(assistant("Before."))} console.log("Warning: noise"); ${says(assistant("After."), result())}`;
  const session = await fake({ onPrompt }).open();

  expect(textsOf(await session.prompt("Hello"))).toEqual(["Before.", "After."]);
  expect(session.snapshot().diagnostics).toMatchObject([{ code: "invalid_json", line: "Warning: noise" }]);
});

test("a line over 64 MiB is skipped with a diagnostic, and the turn goes on", async () => {
  const huge = `console.log("x".repeat(64 * 1024 * 1024 + 1));`;
  const session = await fake({
    onPrompt: says(assistant("Before.")) + huge + says(assistant("After."), result()),
  }).open();

  expect(textsOf(await session.prompt("Hello"))).toEqual(["Before.", "After."]);
  expect(session.snapshot().diagnostics).toMatchObject([
    { code: "limit_exceeded", message: expect.stringContaining("64 MiB") },
  ]);
});

test("a raw U+2028, CRLF and a read that ends inside a character change nothing", async () => {
  const text = "a\u2028b\u2029c 🙂";
  const lines = JSON.stringify(`${JSON.stringify(assistant(text))}\r\n\r\n${JSON.stringify(result())}\r\n`);
  const onPrompt = `
    const bytes = Buffer.from(${lines});
    const cut = bytes.indexOf("🙂") + 2;
    process.stdout.write(bytes.subarray(0, cut));
    setTimeout(() => process.stdout.write(bytes.subarray(cut)), 50)`;
  const session = await fake({ onPrompt }).open();

  expect(textsOf(await session.prompt("Hello"))).toEqual([text]);
  expect(session.snapshot().diagnostics).toEqual([]);
});
