import assert from "node:assert/strict";
import { openRelay } from "@turnwise/core/kit";
import { AWKWARD, type Checks, Collected, eventually, outcomeOf, type Place } from "./harness.ts";

/**
 * Starts descendants that each hold a named pipe open, and a reader of that pipe. The reader exits when all of them
 * have ended, which shows it without a process id.
 */
async function descendants(place: Place, rest: string): Promise<{ close(graceMs: number): Promise<void> }> {
  await place.output("mkfifo held");
  const reader = await place.shell("cat held");
  const heard = new Collected(reader.stdout);
  const root = await place.shell(`exec 7>held
sh -c 'trap "" TERM; echo x >&7; exec sleep 300' &
(sh -c 'echo x >&7; exec sleep 300' &)
env -i $(command -v setsid) /bin/sh -c 'echo x >&7; exec sleep 300' &
($(command -v setsid) sh -c 'echo x >&7; exec sleep 300' &)
${rest}`);
  await heard.reaches("x\n".repeat(4));
  let ended = false;
  void reader.exited.then(() => {
    ended = true;
  });
  return {
    async close(graceMs) {
      await Promise.all([root.close(graceMs), root.close(graceMs)]);
      await root.exited;
      await eventually("every descendant to end", () => ended);
    },
  };
}

export const processChecks: Checks = {
  async "arguments, the folder and the environment arrive exactly"(place) {
    const cwd = `${place.cwd}/${AWKWARD}`;
    await place.output('mkdir "$1"', cwd);
    const script = `printf '%s|' "$@" "$VALUE" "\${EMPTY-unset}" "\${REMOVED-unset}" "\${HOME-unset}"; pwd -P`;
    const env = { PATH: place.host.env.PATH, VALUE: AWKWARD, EMPTY: "", REMOVED: undefined };
    const child = await place.spawn({ command: "sh", args: ["-c", script, "sh", AWKWARD, "", "last"], cwd, env });
    const { stdout } = await outcomeOf(child);
    assert.equal(stdout.toString(), `${AWKWARD}||last|${AWKWARD}||unset|unset|${cwd}\n`);
  },

  async "stdout, stderr and the exit are kept apart"(place) {
    const outcome = await outcomeOf(
      await place.shell(String.raw`printf 'a\000\377'; printf 'no newline' >&2; exit 255`),
    );
    assert.deepEqual(outcome, { code: 255, signal: null, stdout: Buffer.from([97, 0, 255]), stderr: "no newline" });
    const killed = await outcomeOf(await place.shell("kill -s KILL $$"));
    assert.deepEqual(killed, { code: null, signal: "SIGKILL", stdout: Buffer.alloc(0), stderr: "" });
  },

  async "input arrives at once, whole and in order"(place) {
    const child = await place.spawn({ command: "cat" });
    const echo = new Collected(child.stdout);
    child.write("no newline");
    await echo.reaches("no newline");
    const pieces = [AWKWARD, "\0", `x${"🙂".repeat(400_000)}`, ...Array.from({ length: 200 }, (_, i) => `${i}\n`)];
    for (const piece of pieces) child.write(piece);
    await eventually("all of the input", () => echo.text.endsWith("199\n"));
    assert.ok(echo.text === `no newline${pieces.join("")}`, "The input was changed.");
  },

  async "endInput closes stdin and lets the process run on"(place) {
    const child = await place.shell("cat; echo after; exit 3");
    if (!child.endInput) return;
    child.write("before\n");
    child.endInput();
    child.write("too late\n");
    const { code, stdout } = await outcomeOf(child);
    assert.deepEqual([code, stdout.toString()], [3, "before\nafter\n"]);
  },

  async "long output is whole, even if it is read late"(place) {
    const child = await place.shell("dd if=/dev/zero bs=65536 count=128 2>/dev/null");
    await place.output(":");
    assert.equal((await outcomeOf(child)).stdout.length, 65_536 * 128);
  },

  async "a missing program is agent_not_found, and a missing folder is refused"(place) {
    for (const command of ["no-such-program", `${place.cwd}/missing`]) {
      await assert.rejects(place.spawn({ command }), { code: "agent_not_found", message: new RegExp(command) });
    }
    await assert.rejects(place.spawn({ command: "sh", cwd: `${place.cwd}/missing` }));
  },

  async "the streams end with the process, though a descendant holds them"(place) {
    const child = await place.shell("sleep 300 & echo done");
    assert.equal((await outcomeOf(child)).stdout.toString(), "done\n");
    child.write("to nobody\n");
  },

  async "a close with grace lets the process finish"(place) {
    const child = await place.shell("cat; echo saved");
    const outcome = outcomeOf(child);
    child.write("last words\n");
    await child.close(30_000);
    const { code, stdout } = await outcome;
    assert.deepEqual([code, stdout.toString()], [0, "last words\nsaved\n"]);
  },

  async "a close with no grace signals before stdin ends"(place) {
    const child = await place.shell("echo ready; read -r _; echo went on");
    const output = new Collected(child.stdout);
    await output.reaches("ready\n");
    await child.close();
    await output.ended;
    assert.equal(output.text, "ready\n");
  },

  async "a close ends a process that reads no input"(place) {
    const child = await place.shell("exec sleep 300");
    child.write("x".repeat(1_000_000));
    await child.close(50);
    assert.equal((await child.exited).signal, "SIGTERM");
  },

  "a close ends every descendant": async (place) => (await descendants(place, "wait")).close(0),

  "a close ends the descendants of a process that exits by itself": async (place) =>
    (await descendants(place, "cat")).close(30_000),

  async "a relay joins a process on the host to this one"(place) {
    const relay = await openRelay(place.host, { cwd: place.cwd, env: place.host.env }, async ({ lines, write }) => {
      for await (const line of lines) write(line.toUpperCase());
    });
    try {
      assert.equal(await place.output(`echo hello | ${relay.commandLine}`), "HELLO\n");
    } finally {
      await relay.close();
    }
  },
};
