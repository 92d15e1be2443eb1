import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer as createWebServer } from "node:http";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { openSession } from "@turnwise/core/node";
import { commandHost, containerHost, sshHost } from "@turnwise/hosts";
import { type Sshd, sshdMissing, startSshd } from "@turnwise/testkit/hosts";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { messageSplitter } from "../src/messages.ts";
import { closedAfter, isAlive, newFolder, PATIENT, sh } from "./helpers.ts";

afterEach(() => void vi.unstubAllEnvs());

const failure = (code, words) => ({ code, message: expect.stringMatching(words) });

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** A network that can be cut, or can drop all that it is sent, on old connections and new ones. */
async function faultyNetwork(port) {
  const sockets = [];
  let silent = false;
  const pass = (from, to) => {
    sockets.push(from);
    from.on("error", () => {}).on("data", (bytes) => silent || to.write(bytes));
    from.on("close", () => silent || to.destroy());
  };
  const server = createServer((near) => {
    const far = connect(port, "127.0.0.1");
    pass(near, far);
    pass(far, near);
  });
  const cut = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(cut);
  return { port: await listening(server), cut, silence: () => (silent = true) };
}

/** A session whose agent ignores the end of its input, and has a child in a session of its own. */
async function busySession(host) {
  const script = "setsid sleep 300 & echo $$ $!; exec sleep 300";
  const pids = [];
  const adapter = {
    contract: 1,
    name: "busy",
    protocol: "busy",
    capabilities: [],
    connect: (context) => context.spawn({ command: "sh", args: ["-c", script] }),
    createDecoder: (context) => ({
      encode() {},
      decode(frame) {
        if (frame.ch !== "out") return;
        pids.push(...frame.line.split(" "));
        context.report({ type: "ready" });
      },
    }),
  };
  const session = await openSession(adapter, { host });
  onTestFinished(() => session.close());
  expect(pids.map(isAlive)).toEqual([true, true]);
  async function closesWith(words) {
    await expect.poll(() => session.state.status, PATIENT).toBe("closed");
    expect(session.state.error).toMatchObject(failure("agent_exited", words));
    await expect.poll(() => pids.filter(isAlive), PATIENT).toEqual([]);
  }
  return { session, closesWith };
}

async function expectForwarding(host) {
  const forwarded = await host.forward(await listening(createWebServer((_, response) => response.end("hello"))));
  const url = `http://${forwarded.hostname}:${forwarded.port}`;
  expect(await (await fetch(url)).text()).toBe("hello");
  await forwarded.close();
  await expect(fetch(url)).rejects.toThrow();
}

describe.skipIf(sshdMissing() || process.platform !== "linux")("sshHost", () => {
  let sshd: Sshd;
  beforeAll(async () => {
    sshd = await startSshd();
  });
  afterAll(() => sshd.stop());
  const atPort = (port, options = {}) => sshHost({ ...sshd, args: sshd.args.with(-1, String(port)), ...options });

  test("the far side's environment and folder are the session's, and no secret is on a command line", async () => {
    vi.stubEnv("LOCAL_ONLY", "local");
    const host = await closedAfter(sshHost(sshd));
    expect([host.env.HOME, host.env.LOCAL_ONLY]).toEqual([sshd.home, undefined]);
    expect((await busySession(host)).session.state.info.cwd).toBe(sshd.home);

    const KEY = crypto.randomUUID();
    const child = await host.spawn({ command: "cat", args: [], cwd: "/", env: { KEY } });
    const holding = (file) =>
      readdirSync("/proc").filter((pid) => {
        try {
          return Number(pid) && readFileSync(`/proc/${pid}/${file}`, "utf8").includes(KEY);
        } catch {
          return false;
        }
      });
    child.write("started");
    await child.stdout[Symbol.asyncIterator]().next();
    expect(holding("cmdline")).toEqual([]);
    await expectForwarding(host);
    await expect(sh(host, "true", { env: { "a.b": "c" } })).rejects.toMatchObject(failure("invalid_argument", "a.b"));
  });

  test("an unreachable host, a silent one and a refused key are named", async () => {
    const network = await faultyNetwork(Number(sshd.args.at(-1)));
    network.silence();
    const silent = atPort(network.port, { connectTimeoutMs: 2000 });
    await expect(silent).rejects.toMatchObject(failure("host_unreachable", /timed out|no answer/));
    network.cut();
    await expect(atPort(network.port)).rejects.toMatchObject(failure("host_unreachable", "Connection refused"));
    const args = [...sshd.args, "-o", "PubkeyAuthentication=no", "-o", "BatchMode=no"];
    await expect(sshHost({ ...sshd, args })).rejects.toMatchObject(failure("host_unreachable", "Permission denied"));
  });

  test("a cut link closes the session and ends the tree", async () => {
    const network = await faultyNetwork(Number(sshd.args.at(-1)));
    const { closesWith } = await busySession(await closedAfter(atPort(network.port)));
    network.cut();
    await closesWith(/Lost contact with .*: ssh exited with code 255/);
  });

  test("a silent link closes the session, and the far side ends the tree by itself", async () => {
    const network = await faultyNetwork(Number(sshd.args.at(-1)));
    const { closesWith } = await busySession(await closedAfter(atPort(network.port, { silenceMs: 5000 })));
    network.silence();
    await closesWith(/Lost contact with .*: it was silent for 5 s/);
    network.cut();
  });
});

describe.skipIf(process.platform !== "linux")("commandHost and containerHost", () => {
  /** Like the real engines, it leaves what it started running, with its stdin open, when it is killed. */
  async function fakeEngine(name) {
    const folder = await newFolder();
    const script = `#!/bin/bash
echo "$@" >"$0.args"
while [ "$1" != task-7 ]; do shift || exit; done
shift
[ "$1" = sh ] || exec "$@"
mkfifo "$0.$$"
env -i PATH="$PATH" setsid "$@" 0<>"$0.$$" &
exec 3<&0
cat <&3 >"$0.$$" &
wait %1
`;
    writeFileSync(join(folder, name), script, { mode: 0o755 });
    return { engine: join(folder, name), lastArgs: () => readFileSync(join(folder, `${name}.args`), "utf8") };
  }

  test("a killed engine closes the session, and the tree ends though nothing told it", async () => {
    const { engine, lastArgs } = await fakeEngine("docker");
    const host = await closedAfter(containerHost({ container: "task-7", engine, silenceMs: 10_000 }));
    expect(lastArgs()).toBe("exec -i task-7 sh\n");
    await expectForwarding(host);
    const { session, closesWith } = await busySession(host);
    process.kill(session.pid, "SIGKILL");
    await closesWith(/Lost contact with the container task-7: .*docker was ended by SIGKILL/);
  });

  test("Podman's detach keys are turned off, and options come before the container", async () => {
    const { engine, lastArgs } = await fakeEngine("podman");
    await closedAfter(containerHost({ container: "task-7", engine, args: ["--user", "dev"] }));
    expect(lastArgs()).toBe("exec -i --detach-keys= --user dev task-7 sh\n");
  });

  test("a greeting is passed over, and a prefix does not bring the local environment along", async () => {
    vi.stubEnv("LOCAL_ONLY", "local");
    const prefix = ["sh", "-c", 'printf Welcome; printf Warning >&2; FAR="a\nB=c" exec "$@"', "sh"];
    const host = await closedAfter(commandHost({ prefix }));
    expect(host.env).toMatchObject({ FAR: "a\nB=c", PATH: process.env.PATH });
    const outcome = await sh(host, 'echo "$LOCAL_ONLY$B"', { env: host.env });
    expect(outcome).toEqual({ stdout: "\n", stderr: "", code: 0 });
  });

  test("a far side that hears nothing ends the program, and says why", async () => {
    const host = await closedAfter(commandHost({ prefix: ["env"], silenceMs: 1000 }));
    const file = join(await newFolder(), "pid");
    const child = await host.spawn({
      command: "sh",
      args: ["-c", 'echo $$ >"$0"; exec sleep 300', file],
      cwd: "/",
      env: {},
    });
    // This blocks the event loop until the program has ended.
    execFileSync("sh", [
      "-c",
      'until [ -s "$0" ]; do sleep 0.1; done; while kill -0 $(cat "$0") 2>&-; do sleep 0.1; done',
      file,
    ]);
    await expect(child.exited).rejects.toMatchObject(failure("host_unreachable", "no heartbeat"));
  });

  test("bad options and a missing command are refused", async () => {
    for (const opening of [
      () => commandHost({ prefix: [] }),
      () => commandHost({ prefix: ["env"], silenceMs: 0 }),
      () => sshHost({ destination: "-V" }),
      () => containerHost({ container: "" }),
    ]) {
      await expect(opening()).rejects.toMatchObject({ code: "invalid_argument" });
    }
    await expect(commandHost({ prefix: ["no-such-command"] })).rejects.toMatchObject(failure("unsupported", "ENOENT"));
  });
});

test("messages are parted from other bytes wherever a chunk ends", () => {
  const stream = Buffer.from("a\xff\xffta\xfftagexit 1 2\n\xfftagbeat\nb\xffx", "latin1");
  for (let cut = 0; cut <= stream.length; cut++) {
    let seen = "";
    const take = messageSplitter(
      "tag",
      (bytes) => (seen += bytes.toString("latin1")),
      (name, rest) => (seen += `[${name}:${rest}]`),
    );
    take(stream.subarray(0, cut));
    take(stream.subarray(cut));
    expect(seen).toBe("a\xff\xffta[exit:1 2][beat:]b\xffx");
  }
});
