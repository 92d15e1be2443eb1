import { appendFileSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { localHost } from "@turnwise/core/node";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Tails } from "../../src/host/tails.ts";
import { findOnWindowsPath } from "../../src/host/windows-program.ts";
import { failure, isAlive, liveAdapter, open, script, temporaryFolder, until } from "./puppet.ts";

const never = () => new Promise(() => {});

describe("following files", () => {
  function following(host) {
    const folder = temporaryFolder();
    const signals = [];
    const tails = new Tails({ ...localHost, ...host }, [folder], (signal) => signals.push(signal));
    const seen = () => signals.map((signal) => signal.line ?? signal.code ?? signal.ch);
    return { tails, seen, path: join(folder, "a") };
  }

  test("a failed read is tried again, and the file is not quiet before one succeeds", async () => {
    let reads = 0;
    const read = (...args) => (reads++ < 4 ? Promise.reject(new Error("EMFILE")) : localHost.read(...args));
    const { tails, seen, path } = following({ read });
    writeFileSync(path, "one\n");
    tails.watch(path);
    tails.drain(path);
    await until(() => seen().includes("quiet"));
    expect(seen()).toEqual(["one", "quiet"]);
  });

  test("a read that hangs holds up neither another file, nor the item's end, nor the close", async () => {
    vi.useFakeTimers();
    onTestFinished(() => vi.useRealTimers());
    const read = async (path, offset) => (path.endsWith("a") ? never() : Buffer.from("other\n").subarray(offset));
    const { tails, seen, path } = following({ read, realpath: async (path) => path });
    tails.watch(path);
    tails.watch(`${path}b`);
    await vi.advanceTimersByTimeAsync(100);
    expect(seen()).toEqual(["other"]);
    tails.drain(path);
    await vi.advanceTimersByTimeAsync(6000);
    expect(seen()).toEqual(["other", "file_unreadable", "quiet"]);
    await Promise.all([tails.finish(), vi.advanceTimersByTimeAsync(6000)]);
    expect(vi.getTimerCount()).toBe(0);
  });

  function streaming() {
    const streams = [];
    const follow = (_path, offset, signal) => {
      streams.push(Object.assign(new PassThrough(), { offset, signal }));
      return streams.at(-1);
    };
    const read = vi.fn(localHost.read);
    return { ...following({ follow, read }), streams, read };
  }

  test("a host that can stream is not polled, and no line is lost or repeated when its stream breaks or lags", async () => {
    const { tails, seen, path, streams, read } = streaming();
    tails.watch(path);
    await until(() => streams[0]);
    writeFileSync(path, "one\ntwo\n");
    streams[0].write("one\ntw");
    await until(() => seen().length > 0);
    expect(read).not.toHaveBeenCalled();
    streams[0].destroy(new Error("link lost"));
    await until(() => streams[1]);
    appendFileSync(path, "three\n");
    tails.drain(path);
    await until(() => seen().includes("quiet"));
    expect([seen(), streams[1].offset, streams[1].signal.aborted]).toEqual([["one", "two", "three", "quiet"], 8, true]);
  });

  test("a streamed file that turns out to be a link to elsewhere is refused", async () => {
    const { tails, seen, path, streams } = streaming();
    tails.watch(path);
    await until(() => streams[0]);
    const secret = join(temporaryFolder(), "secret");
    writeFileSync(secret, "secret\n");
    symlinkSync(secret, path);
    streams[0].write("secret\n");
    await until(() => seen().length > 0);
    await tails.finish();
    expect(seen()).toEqual(["file_refused"]);
  });
});

test.each(["stdout", "exited"])("a link that breaks in %s closes the session with its cause", async (where) => {
  const stdout = new PassThrough();
  let reject = (_) => {};
  const exited = new Promise((_, fail) => {
    reject = fail;
  });
  stdout.write('{"facts":[{"type":"ready"}]}\n');
  const spawn = async () => ({ stdout, stderr: new PassThrough().end(), exited, write() {}, close: async () => {} });
  const adapter = liveAdapter((context) => context.spawn({ command: "agent", args: [] }));
  const { session } = await open(adapter, { host: { ...localHost, spawn } });
  if (where === "stdout") stdout.destroy(new Error("link lost"));
  else reject(new Error("link lost"));
  await until(() => session.state.status === "closed");
  expect(session.state.error).toMatchObject(failure("agent_exited", "broke: link lost"));
});

describe.runIf(process.platform === "linux")("a local process", () => {
  async function shell(source) {
    const cwd = temporaryFolder();
    const child = await localHost.spawn({ command: "/bin/sh", args: ["-c", source], cwd, env: {} });
    onTestFinished(() => child.close());
    const output = child.stdout[Symbol.asyncIterator]();
    return { child, cwd, output, said: String((await output.next()).value) };
  }

  test("with no grace never sees its stdin end, even if it ignores the first signal", async () => {
    const { child, cwd } = await shell("trap '' TERM; : >worked; echo ready; read _; echo on >worked");
    await child.close();
    expect([(await child.exited).signal, readFileSync(join(cwd, "worked"), "utf8")]).toEqual(["SIGKILL", ""]);
  });

  test("leaves no descendant that detached faster than any sample", async () => {
    const { child, said } = await shell("(setsid sh -c 'echo $$; exec sleep 600' &); read _");
    expect(isAlive(Number(said))).toBe(true);
    await child.close();
    expect(isAlive(Number(said))).toBe(false);
  });

  test("leaves no descendant that dropped its environment", async () => {
    const { child, said } = await shell("env -i setsid sh -c 'echo $$; exec sleep 600' & read _");
    await child.close(1000);
    expect(isAlive(Number(said))).toBe(false);
  });

  test("whose reader has stopped leaves no timer to keep the app running", async () => {
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "setTimeout", "clearTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    const { child } = await shell("sleep 600 & echo ready; read _");
    child.endInput();
    await child.exited;
    await vi.advanceTimersByTimeAsync(10_000);
    expect(vi.getTimerCount()).toBe(0);
    vi.useRealTimers();
  });

  test("whose pipe something else holds open ends its output soon after the exit", async () => {
    const { child, output } = await shell("sleep 600 & echo ready; read _");
    child.endInput();
    expect(await output.next()).toEqual({ done: true, value: undefined });
  });

  test("with its own `receive` can take its input whole and exit, and the session goes on", async () => {
    const signals = [];
    const agent = script('say({ type: "ready" })');
    const connect = async (context) => {
      await context.spawn({ command: "cat", args: [], input: "a\nb", receive: (signal) => signals.push(signal) });
      return agent.connect(context);
    };
    const { session } = await open({ ...agent, connect });
    await until(() => signals.length === 3);
    expect(signals).toMatchObject([{ line: "a" }, { line: "b" }, { ch: "exit", code: 0 }]);
    expect(session.state.status).toBe("open");
  });
});

test("on Windows a program is looked for on PATH, and never in the working folder", () => {
  const env = { Path: '.;;tools;"C:\\Program Files\\npm";C:\\later', PATHEXT: ".EXE;.CMD" };
  const exists = (path) => !path.startsWith("C:\\Program") || /claude(\.CMD)?$/.test(path);
  expect(findOnWindowsPath("claude", env, exists)).toBe("C:\\Program Files\\npm\\claude.CMD");
  expect(findOnWindowsPath("claude", { PATH: "." }, exists)).toBeUndefined();
  expect(findOnWindowsPath(".\\claude.cmd", env, exists)).toBe(".\\claude.cmd");
});
