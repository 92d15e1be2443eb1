import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { checkEvents } from "@turnwise/testkit";
import { describe, expect, test } from "vitest";
import { atTerminal, PARROT, start, temporaryFolder, turnwise, until } from "./built.ts";

const RUN = ["run", "--no-store", "--adapter", PARROT];
const itemsOf = ({ stdout }) => JSON.parse(stdout).threads[0].turns[0].items;
const CONTROL = /[^\P{Cc}\n]|\u202e/u;

describe("piped", () => {
  test("prints plain lines, with the prompt from an argument or standard input", async () => {
    for (const run of [await turnwise([...RUN, "hi"]), await turnwise(RUN, { input: "\ufeffhi\r\n" })]) {
      expect(run).toMatchObject({
        code: 0,
        stderr: "",
        stdout: expect.stringMatching(/^> hi\nYou said: hi\n-- turn completed.*\n$/),
      });
    }
  });

  test("--json prints only the snapshot, and --events only the events", async () => {
    expect(itemsOf(await turnwise([...RUN, "--json", "hi"]))).toMatchObject([{ text: "hi" }, { text: "You said: hi" }]);
    const events = (await turnwise([...RUN, "--events", "hi"])).stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect([checkEvents(events), events.at(-1).type]).toEqual([[], "session.closed"]);
  });

  test("denies approvals and says so, unless --approve allows them", async () => {
    const denied = await turnwise([...RUN, "--json", "approve"]);
    expect([itemsOf(denied)[1].status, denied.stderr]).toEqual([
      "declined",
      expect.stringContaining("--approve allow"),
    ]);
    expect(itemsOf(await turnwise([...RUN, "--json", "--approve", "allow", "approve"]))[1].status).toBe("completed");
  });

  test("names a child's lines, and with --no-wait leaves background work", async () => {
    const { code, stdout } = await turnwise([...RUN, "--no-wait", "delegate"]);
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(/\[Survey\] Found one\.\n-- turn completed.*interrupted/s),
    ]);
  });

  test("attaches an image, and records what replays to the same items", async () => {
    const cwd = temporaryFolder();
    writeFileSync(join(cwd, "a.png"), "png");
    const live = await turnwise([...RUN, "--json", "--image", "a.png", "--record", "a.jsonl", "hi"], { cwd });
    expect(itemsOf(live)[0].attachments).toEqual([{ type: "image", mediaType: "image/png", data: "cG5n" }]);
    const replayed = await turnwise(["replay", "a.jsonl", "--json", "--adapter", PARROT], { cwd });
    expect(itemsOf(replayed)[1]).toEqual(itemsOf(live)[1]);
    expect(readFileSync(join(cwd, "a.jsonl"), "utf8")).not.toContain(cwd);
  });

  test.each([[[]], [["--json"]], [["--events"]]])("with %j lets no escape sequence through", async (flags) => {
    for (const prompt of ["escapes", "fail"]) {
      const { stdout, stderr } = await turnwise([...RUN, ...flags, prompt]);
      expect(stdout + stderr).toContain("abcdefg");
      expect(stdout + stderr).not.toMatch(CONTROL);
    }
  });
});

describe("exit codes", () => {
  test.each([
    [1, [...RUN, "--json", "fail"], "Overloaded"],
    [2, [], "Usage"],
    [2, ["frobnicate"], "unknown command"],
    [2, [...RUN, "--json", "--events", "hi"], "cannot be used with"],
    [2, [...RUN], "prompt is empty"],
    [2, [...RUN, "--model", "big", "hi"], 'does not support "model"'],
    [2, [...RUN, "--cwd", "nowhere", "hi"], "nowhere"],
    [2, [...RUN, "--image", "a.txt", "hi"], "a.txt is not a PNG"],
    [2, ["run", "--agent", "nobody", "hi"], 'no agent "nobody"'],
    [2, ["run", "--agent", "acp", "hi"], "-- COMMAND"],
    [2, ["run", "--adapter", "not-installed", "hi"], "Can't load the adapter not-installed"],
    [3, [...RUN, "crash"], "parrot exited with code 9"],
    [3, ["run", "--no-store", "--command", "no-such-program", "hi"], "npm install -g @anthropic-ai/claude-code"],
    [3, ["run", "--no-store", "--agent", "acp", "hi", "--", "no-such-program", "--flag"], '"no-such-program"'],
  ])("%i for %j", async (code, args, message) => {
    expect(await turnwise(args)).toMatchObject({ code, stderr: expect.stringContaining(message) });
  });

  test.skipIf(process.platform === "win32").each(["SIGINT", "SIGTERM"])(
    "130 for %s, after closing the session",
    async (signal) => {
      const run = start([...RUN, "--events", "hang"]);
      await until(() => run.stdout.includes("sleep 99"));
      run.child.kill(signal);
      expect(await run.done).toMatchObject({
        code: 130,
        stdout: expect.stringMatching(/"interrupted".*session\.closed/s),
      });
    },
  );
});

test("--adapter takes a package by name, or its folder", async () => {
  const cwd = temporaryFolder();
  const folder = join(cwd, "node_modules", "parrot-adapter");
  mkdirSync(folder, { recursive: true });
  writeFileSync(
    join(folder, "package.json"),
    JSON.stringify({ name: "parrot-adapter", exports: { import: "./a.mjs" } }),
  );
  writeFileSync(join(folder, "a.mjs"), `export { default as parrot } from ${JSON.stringify(pathToFileURL(PARROT))};`);
  for (const adapter of ["parrot-adapter", folder]) {
    expect((await turnwise(["run", "--no-store", "--adapter", adapter, "hi"], { cwd })).stdout).toContain(
      "You said: hi",
    );
  }
});

describe("at a terminal", () => {
  async function conversation() {
    const run = atTerminal(RUN);
    await run.sees("Type a prompt");
    return run;
  }

  test("the spinner is on exactly what runs: a subagent, after its parent's turn", async () => {
    const { type, sees, done, child } = await conversation();
    type("delegate\r");
    await sees("› delegate\n* subagent: Survey  (background)\n│ ● Found one.\n│ * $ make\n└ turn completed");
    type("finish\r");
    const screen = await sees("› finish\n└ turn completed");
    expect(screen).toMatch(/^› delegate\n✓ subagent: Survey/);
    expect(screen).not.toContain("*");
    child.stdin.end("\x04");
    expect((await done).code).toBe(0);
  });

  test("approvals and questions are asked there", async () => {
    const { type, sees } = await conversation();
    type("approve\r");
    await sees("? Allow: rm -r build");
    type("n\r");
    await sees("(declined)");
    type("ask\r");
    await sees("2. Blue");
    type("2\r");
    expect(await sees("You like Blue.")).not.toContain("? Allow");
  });

  test("a prompt typed during a turn is queued, and Ctrl-C interrupts the turn alone", async () => {
    const { type, sees } = await conversation();
    type("hang\rnext\r");
    await sees("* $ sleep 99\n* turn running\n\n  queued: next");
    type("\x03");
    expect(await sees("You said: next")).toContain("└ turn interrupted");
  });

  test("no escape sequence of the agent's reaches it", async () => {
    const { stdout, stderr, code } = await atTerminal([...RUN, "escapes"]).done;
    expect([code, stdout]).toEqual([0, expect.stringContaining("abcdefg")]);
    for (const sequence of ["\x1b[2J", "\x1b]", "\x07", "\x08", "\x9b", "\u202e"])
      expect(stdout + stderr).not.toContain(sequence);
  });
});
