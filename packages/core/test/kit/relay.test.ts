import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { TurnwiseError } from "@turnwise/core";
import { openRelay, serveTools } from "@turnwise/core/kit";
import { localHost } from "@turnwise/core/node";
import { describe, expect, onTestFinished, test } from "vitest";
import { failure, temporaryFolder, until } from "../node/puppet.ts";

function place() {
  const TMPDIR = join(temporaryFolder(), "it's here");
  mkdirSync(TMPDIR);
  return { cwd: TMPDIR, env: { TMPDIR } };
}

async function relayOf(serve, host = localHost) {
  const at = place();
  const relay = await openRelay(host, at, serve);
  onTestFinished(() => relay.close());
  return { relay, ...at, start: () => spawn(relay.command, relay.args, { env: at.env }) };
}

async function result(child, input) {
  child.stdin.on("error", () => {});
  if (input !== undefined) child.stdin.end(input);
  const [[code], stdout] = await Promise.all([once(child, "exit"), text(child.stdout)]);
  return { code, stdout };
}

/** The processes that were started with this test's own temporary folder in their environment. */
const processesOf = ({ TMPDIR }) =>
  readdirSync("/proc").filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, "latin1").includes(TMPDIR);
    } catch {
      return false;
    }
  });

async function shout({ lines, write }) {
  const all = [];
  for await (const line of lines) all.push(line.toUpperCase());
  for (const line of all) write(line);
}

describe.runIf(process.platform === "linux")("a relay", () => {
  test("serves many clients at once, in a private folder, and leaves nothing", async () => {
    const { relay, start, cwd, env } = await relayOf(shout);
    expect(statSync(join(cwd, readdirSync(cwd)[0])).mode & 0o777).toBe(0o700);
    const inputs = Array.from({ length: 8 }, (_, i) => ` é\\n${i}\n${"x".repeat(300_000)}`);
    const clients = [spawn(relay.commandLine, { shell: true, env }), ...inputs.slice(1).map(start)];
    const results = await Promise.all(clients.map((client, i) => result(client, inputs[i])));
    expect(results).toEqual(inputs.map((input) => ({ code: 0, stdout: `${input.toUpperCase()}\n` })));
    await relay.close();
    expect(readdirSync(cwd)).toEqual([]);
    await until(() => processesOf(env).length === 0);
    expect(await result(start())).toEqual({ code: 2, stdout: "" });
  });

  test("works where the shell is bash", async () => {
    const host = { ...localHost, spawn: (spec) => localHost.spawn({ ...spec, command: "/bin/bash" }) };
    const { relay } = await relayOf(shout, host);
    expect(await result(spawn("/bin/bash", ["--posix", ...relay.args]), "a\nb")).toEqual({ code: 0, stdout: "A\nB\n" });
  });

  test("tells of a client's death, and survives one at any point", async () => {
    const signals = [];
    const { relay, start, cwd, env } = await relayOf(async (client) => {
      for await (const line of client.lines) {
        if (line === "ping") return client.write("pong");
        signals.push(client.signal);
      }
      await once(client.signal, "abort");
    });
    for (const [i, signal] of ["SIGKILL", "SIGTERM"].entries()) {
      const client = start();
      client.stdin.end("wait\n");
      await until(() => signals[i]);
      expect(signals[i].aborted).toBe(false);
      client.kill(signal);
      await until(() => signals[i].aborted);
    }
    for (let delay = 0; delay < 12; delay++) {
      const client = start();
      setTimeout(() => client.kill("SIGKILL"), delay);
      await once(client, "exit");
    }
    expect(await result(start(), "ping\n")).toEqual({ code: 0, stdout: "pong\n" });
    await relay.close();
    await until(() => processesOf(env).length === 0);
    expect(readdirSync(cwd)).toEqual([]);
  });

  test.each([
    ["its handler throws", () => Promise.reject(new Error("bug")), localHost.spawn],
    [
      "its bridge can't start",
      shout,
      (spec) => (spec.cwd === "/" ? Promise.reject(new Error()) : localHost.spawn(spec)),
    ],
  ])("fails a client if %s", async (_, serve, spawn) => {
    const { start } = await relayOf(serve, { ...localHost, spawn });
    expect(await result(start())).toEqual({ code: 2, stdout: "" });
  });

  test("fails a waiting client when the listener is killed", async () => {
    let listener = 0;
    const spawn = async (spec) => {
      if (listener) throw process.kill(listener, "SIGKILL");
      const child = await localHost.spawn(spec);
      listener = child.pid;
      return child;
    };
    const { start } = await relayOf(shout, { ...localHost, spawn });
    expect(await result(start())).toEqual({ code: 2, stdout: "" });
    expect(await result(start())).toEqual({ code: 2, stdout: "" });
  });

  test("is unsupported on a host with no shell, or with nowhere to put its pipes", async () => {
    const host = { ...localHost, spawn: () => Promise.reject(new TurnwiseError("agent_not_found", "none")) };
    await expect(openRelay(host, place(), shout)).rejects.toMatchObject(failure("unsupported", "POSIX shell"));
    const { cwd } = place();
    await expect(openRelay(localHost, { cwd, env: { TMPDIR: join(cwd, "none") } }, shout)).rejects.toMatchObject(
      failure("unsupported", "mktemp"),
    );
  });

  test("carries the app's tools as an MCP server", async () => {
    const tools = ["draw", "fail", "wait"].map((name) => ({
      name,
      description: name,
      inputSchema: { type: "object" },
    }));
    const waiting = [];
    const { server, close } = await serveTools(localHost, place(), tools, async (name, input, { signal, meta }) => {
      if (name === "fail") throw new Error("it broke");
      if (name === "wait") await once(waiting[waiting.push(signal) - 1], "abort");
      const image = { type: "image", mediaType: "image/png", data: "AA==" };
      return { content: [{ type: "text", text: JSON.stringify([input, meta]) }, image], isError: false };
    });
    onTestFinished(close);
    const child = spawn(server.command, server.args);
    const replies = createInterface(child.stdout)[Symbol.asyncIterator]();
    const send = (id, method, params) =>
      child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
    const ask = async (...call) => send(...call) && JSON.parse((await replies.next()).value);

    expect((await ask(0, "initialize", { protocolVersion: "2025-03-26" })).result.protocolVersion).toBe("2025-03-26");
    send(undefined, "notifications/initialized");
    expect(await ask(1, "tools/list")).toEqual({ jsonrpc: "2.0", id: 1, result: { tools } });
    send(2, "tools/call", { name: "wait" });
    expect((await ask(3, "tools/call", { name: "draw", arguments: { a: 1 }, _meta: { b: 2 } })).result.content).toEqual(
      [
        { type: "text", text: '[{"a":1},{"b":2}]' },
        { type: "image", mimeType: "image/png", data: "AA==" },
      ],
    );
    send(undefined, "notifications/cancelled", { requestId: 2 });
    expect((await ask(4, "tools/call", { name: "fail" })).result).toEqual({
      content: [{ type: "text", text: "it broke" }],
      isError: true,
    });
    expect((await ask(5, "tools/call", { name: "none" })).error.code).toBe(-32602);
    expect((await ask(6, "resources/list")).error.code).toBe(-32601);
    send(7, "tools/call", { name: "wait" });
    expect((await ask(8, "ping")).result).toEqual({});
    expect(waiting.map(({ aborted }) => aborted)).toEqual([true, false]);
    await Promise.all([close(), once(child, "exit")]);
    expect(waiting[1].aborted).toBe(true);
  });
});
