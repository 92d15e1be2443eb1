import { readFileSync } from "node:fs";
import { join } from "node:path";
import { LIMITS } from "@turnwise/core";
import { openSession } from "@turnwise/core/node";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { LineSplitter, TOO_LONG } from "../../src/kit/lines.ts";
import { failure, isAlive, liveAdapter, open, script, temporaryFolder, until } from "./puppet.ts";

const READY = 'say({ type: "ready" });';
const TAKE = 'say({ type: "prompt.taken", id });';

describe("an agent that can't start", () => {
  test("a missing binary is named, with how to get it", async () => {
    const adapter = liveAdapter(({ spawn }) => spawn({ command: "no-such-agent", args: [], install: "npm i -g it" }));
    await expect(openSession(adapter)).rejects.toMatchObject(
      failure("agent_not_found", /"no-such-agent".*npm i -g it/),
    );
  });

  test.each([0, 7])("an exit with code %i before the handshake comes with the end of stderr", async (code) => {
    const adapter = script(`console.error("bad flag"); process.exit(${code})`);
    await expect(openSession(adapter)).rejects.toMatchObject(
      failure("agent_exited", new RegExp(`code ${code}.*bad flag`, "s")),
    );
  });

  test("a hung handshake times out", async () => {
    await expect(openSession(script(""), { handshakeTimeoutMs: 200 })).rejects.toMatchObject(
      failure("timeout", "handshake within 0.2 s"),
    );
  });

  test("giving up on one leaves no process", async () => {
    const controller = new AbortController();
    let pid = 0;
    const onEvent = ({ patch }) => {
      if (!patch) return;
      pid = Number(patch.title);
      controller.abort();
    };
    const adapter = script('say({ type: "info", title: String(process.pid) }); setInterval(() => {}, 1000)');
    await expect(openSession(adapter, { signal: controller.signal, onEvent })).rejects.toMatchObject(
      failure("aborted"),
    );
    expect([pid > 0, isAlive(pid)]).toEqual([true, false]);
  });

  test("an adapter's own failure to connect is typed too", async () => {
    const adapter = liveAdapter(() => Promise.reject(new Error("ECONNREFUSED")));
    await expect(openSession(adapter)).rejects.toMatchObject(
      failure("agent_error", "Can't connect to facts: ECONNREFUSED"),
    );
  });
});

describe("an agent that misbehaves", () => {
  test("a crash keeps all that came before, even a last line with no break", async () => {
    const { session } = await open(
      script(`${READY} on("prompt", ({ id }) => { ${TAKE} console.error("segfault");
        process.stdout.write(JSON.stringify({ facts: [{ type: "text", kind: "assistant", id: "m", delta: "so far" }] }), () => process.exit(139)) })`),
    );
    const [turn, queued] = await Promise.allSettled([session.prompt("one"), session.prompt("two")]);
    const crash = failure("agent_exited", /code 139.*segfault/s);
    expect(turn.value).toMatchObject({ status: "interrupted", error: crash, items: [{}, { text: "so far" }] });
    expect(queued.reason).toMatchObject(crash);
    await expect(session.prompt("three")).rejects.toMatchObject(failure("session_closed", "segfault"));
  });

  test("a banner, and a line far over 64 MiB, are diagnostics, and the session goes on", async () => {
    const { session, diagnostics } = await open(
      script(`console.log("Welcome!"); ${READY} on("prompt", ({ id }) => { ${TAKE}
        console.log("x".repeat(${LIMITS.lineBytes * 2})); say({ type: "turn.end", status: "completed" }) })`),
    );
    expect((await session.prompt("go")).status).toBe("completed");
    expect(diagnostics()).toMatchObject([
      { code: "invalid_json", line: "Welcome!" },
      failure("limit_exceeded", "64 MiB"),
    ]);
  });
});

describe.skipIf(process.platform === "win32")("nothing survives", () => {
  const STUBBORN = 'process.on("SIGTERM", () => {}); setInterval(() => {}, 1000);';
  const withChildren = (rest) =>
    script(`${rest} const start = (detached) => require("node:child_process").spawn(process.execPath, ["-e", ${JSON.stringify(STUBBORN)}], { detached, stdio: "inherit" }).pid;
      say({ type: "info", title: JSON.stringify([process.pid, start(false), start(true)]) }); ${READY}`);

  test("a close: not an agent that ignores SIGTERM, nor a child in a session of its own", async () => {
    const { session } = await open(withChildren(STUBBORN));
    const pids = JSON.parse(session.state.info.title);
    expect([session.pid, pids.filter(isAlive)]).toEqual([pids[0], pids]);
    await session.close();
    expect(pids.filter(isAlive)).toEqual([]);
  });

  test.runIf(process.platform === "linux")("a wrapper that dies and leaves its children", async () => {
    const { session } = await open(withChildren(""));
    const pids = JSON.parse(session.state.info.title);
    // The tree is sampled on a timer, and timers fire in order.
    await new Promise((resolve) => setTimeout(resolve, 250));
    process.kill(session.pid, "SIGKILL");
    await until(() => session.state.status === "closed");
    expect([session.state.error, pids.filter(isAlive)]).toEqual([failure("agent_exited", "SIGKILL"), []]);
  });

  test("but an idle agent gets to save its state first", async () => {
    const cwd = temporaryFolder();
    const { session } = await open(
      script(`${READY} lines.on("close", () => require("node:fs").writeFileSync("saved", "yes"))`),
      { cwd },
    );
    await session.close();
    expect(readFileSync(join(cwd, "saved"), "utf8")).toBe("yes");
  });
});

describe("lines", () => {
  const split = (chunks) => {
    const splitter = new LineSplitter();
    return [...chunks.flatMap((chunk) => splitter.push(chunk)), ...splitter.end()];
  };

  test("any chunking of the same bytes gives the same lines, split on LF alone", () => {
    const line = fc.string({ unit: fc.constantFrom("a", "\r", "\u2028", "\u2029", "é", "😀") });
    const property = fc.property(fc.array(line), fc.array(fc.nat(60)), (lines, cuts) => {
      const bytes = Buffer.from(lines.map((each) => `${each}\n`).join(""));
      const ends = [0, ...cuts.toSorted((a, b) => a - b), bytes.length + 60];
      expect(split(ends.slice(1).map((to, i) => bytes.subarray(ends[i], to)))).toEqual(lines);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test("a line at the limit is kept, and one byte more is not", () => {
    const full = Buffer.alloc(LIMITS.lineBytes, "x");
    const lines = split([full, Buffer.from("\ny"), full, Buffer.from("\nz")]);
    expect([lines[0].length, ...lines.slice(1)]).toEqual([LIMITS.lineBytes, TOO_LONG, "z"]);
    expect(split([Buffer.concat([Buffer.from("a\ny"), full, Buffer.from("\nz")])])).toEqual(["a", TOO_LONG, "z"]);
  });
});
