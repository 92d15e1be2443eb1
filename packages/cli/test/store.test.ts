import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { openSession } from "@turnwise/core/node";
import { defaultStorePath, openSqliteStore } from "@turnwise/store-sqlite";
import { postgresMissing, startPostgres } from "@turnwise/testkit/stores";
import MarkdownIt from "markdown-it";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { main } from "../src/program.ts";
import diary from "./store-agent.mjs";

const AGENT = ["--adapter", fileURLToPath(new URL("store-agent.mjs", import.meta.url))];
const TRANSCRIPTS = fileURLToPath(new URL("../../../test-fixtures/transcripts", import.meta.url));
const CLAUDE = join(TRANSCRIPTS, "claude/subagent-foreground");
const CLAUDE_ID = "claude-c3eeef00-081a-4d4f-b6eb-944dbd3b2c0f";
const CODEX = join(TRANSCRIPTS, "codex/rollout-2026-12-25T11-05-46-01a2ace0-d861-7c30-99aa-cfa03ba28d76.jsonl");

let home: string;
beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), "turnwise-"));
  for (const name of ["HOME", "XDG_DATA_HOME", "LOCALAPPDATA"]) vi.stubEnv(name, home);
  vi.stubEnv("TURNWISE_STORE", undefined);
  return () => rmSync(home, { recursive: true });
});
afterEach(() => vi.unstubAllEnvs());

/** Runs the command in this process. `printed` fills as it goes. */
function turnwise(...argv) {
  const printed = { stdout: "", stderr: "" };
  const spies = Object.keys(printed).map((name) =>
    vi.spyOn(process[name], "write").mockImplementation((text) => {
      printed[name] += text;
      return true;
    }),
  );
  const done = main(argv, "0.0.0").finally(() => spies.map((spy) => spy.mockRestore()));
  return Object.assign(
    done.then((code) => ({ code, ...printed })),
    { printed },
  );
}

async function json(...argv) {
  const { code, stdout, stderr } = await turnwise(...argv, "--json");
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

const jsonLines = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const replies = ({ threads }) => threads[0].turns.map(({ items }) => items.at(-1).text);

async function start(prompt) {
  await json("run", ...AGENT, prompt);
  return (await json("sessions"))[0].id;
}

/** A session that another process would be running. */
async function running(id) {
  const store = await openSqliteStore({ owner: "elsewhere" });
  const session = await openSession(diary, { store, id });
  onTestFinished(() => session.close().then(() => store.close()));
  return session;
}

describe("run and resume", () => {
  test("a run is stored in the data folder, unless it is told not to be", async () => {
    await json("run", ...AGENT, "--no-store", "secret");
    expect(readdirSync(home)).toEqual([]);
    const snapshot = await json("run", ...AGENT, "one");
    expect(existsSync(defaultStorePath())).toBe(true);
    const sessions = await json("sessions");
    expect(sessions).toMatchObject([{ agent: "diary", preview: "one", status: "closed", turns: 1 }]);
    expect(await json("show", sessions[0].id)).toEqual(snapshot);
  });

  test("a session goes on where it was, in a fork, or from an earlier turn", async () => {
    const id = await start("one");
    expect(replies(await json("resume", id.slice(0, 8), "two", ...AGENT))).toEqual(["one", "one + two"]);
    const fork = await json("resume", id, "other", "--fork", "--rewind", "2", ...AGENT);
    expect(replies(fork)).toEqual(["one", "one + other"]);
    expect(await json("sessions")).toMatchObject([{ forkedFrom: id }, { id }]);
    expect(replies(await json("show", id))).toEqual(["one", "one + two"]);

    const refused = await turnwise("resume", id, "three", "--rewind", "3", ...AGENT);
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("no turn 3") });
    expect(replies(await json("resume", id, "anew", "--rewind", "1", ...AGENT))).toEqual(["anew"]);
  });

  test("a session that runs elsewhere can be followed, and neither resumed nor deleted", async () => {
    const [done, session] = [await start("done"), await running("busy")];
    await session.prompt("one");
    for (const argv of [
      ["resume", "busy", "two", ...AGENT],
      ["rm", done, "busy"],
    ]) {
      expect(await turnwise(...argv)).toMatchObject({
        code: 3,
        stderr: expect.stringContaining("running in elsewhere"),
      });
    }
    expect(await json("sessions")).toHaveLength(2);

    const following = turnwise("show", "busy", "--follow");
    await vi.waitUntil(() => following.printed.stdout.includes("one"), { timeout: 30_000 });
    await session.prompt("two");
    await session.close();
    expect(await following).toMatchObject({ code: 0, stdout: expect.stringContaining("one + two") });
  });
});

describe("--store", () => {
  test("names a file, and outranks TURNWISE_STORE", async () => {
    vi.stubEnv("TURNWISE_STORE", join(home, "a.db"));
    await json("run", ...AGENT, "in a");
    await json("run", ...AGENT, "in b", "--store", join(home, "deep", "b.db"));
    expect(await json("sessions")).toMatchObject([{ preview: "in a" }]);
    expect(await json("sessions", "--store", join(home, "deep", "b.db"))).toMatchObject([{ preview: "in b" }]);
  });

  test("that is mistyped is pointed out, and nothing is made or harmed there", async () => {
    const [missing, notes] = [join(home, "missing.db"), join(home, "notes.txt")];
    writeFileSync(notes, "Not a database.\n".repeat(100));
    for (const [store, code, message] of [
      [missing, 0, `no store at ${missing}`],
      [notes, 3, "not a database"],
      [home, 2, "is not a file"],
      ["mysql://host/db", 2, "not a mysql:// one"],
    ]) {
      expect(await turnwise("sessions", "--store", store)).toEqual({
        code,
        stdout: "",
        stderr: expect.stringContaining(message),
      });
    }
    expect([readdirSync(home), readFileSync(notes, "utf8").length]).toEqual([["notes.txt"], 1600]);
  });

  test.skipIf(postgresMissing())("names a PostgreSQL database, whose password is never printed", async () => {
    const postgres = await startPostgres();
    onTestFinished(() => postgres.stop());
    vi.stubEnv("TURNWISE_STORE", postgres.url);
    const id = await start("one");
    const { stderr } = await turnwise("resume", id, "two", "--fork", "--store", postgres.url, ...AGENT);
    expect((await json("sessions", "two")).map(({ forkedFrom }) => forkedFrom)).toEqual([id]);
    const failed = await turnwise("sessions", "--store", `${postgres.url}_missing`);
    expect(failed).toMatchObject({ code: 3, stderr: expect.stringContaining('"postgres_missing" does not exist') });
    expect(stderr + failed.stderr).not.toContain(new URL(postgres.url).password);
  });
});

describe("sessions, show, export and rm", () => {
  test("sessions are listed, searched, filtered and limited", async () => {
    expect(await turnwise("sessions")).toMatchObject({
      code: 0,
      stdout: "",
      stderr: expect.stringContaining("No sessions"),
    });
    await turnwise("import", CLAUDE);
    const id = await start("Count \x1b[2Jsheep");
    expect((await turnwise("sessions", "SHEEP")).stdout).toMatch(
      new RegExp(`^ID .*\n${id} +diary .* 1 +closed +Count sheep\n$`),
    );
    expect(await json("sessions", "count")).toHaveLength(2);
    expect(await json("sessions", "count", "--agent", "claude")).toMatchObject([{ id: CLAUDE_ID }]);
    expect((await turnwise("sessions", "--limit", "1")).stderr).toContain("There are more");
  });

  test("a session is named by its id, the agent's, or a start that only it has", async () => {
    await turnwise("import", join(TRANSCRIPTS, "claude"));
    const shown = await turnwise("show", CLAUDE_ID);
    expect(shown.stdout).toContain("│ ✓ $ echo one two three | wc -w");
    for (const name of ["claude-c3e", "c3eeef00"]) expect(await turnwise("show", name)).toEqual(shown);
    expect(await turnwise("show", "claude-")).toMatchObject({ code: 2, stderr: expect.stringContaining("could mean") });
    for (const name of ["", "nothing"]) {
      expect(await turnwise("rm", name)).toMatchObject({
        code: 2,
        stderr: expect.stringContaining("There is no session"),
      });
    }
    const events = jsonLines((await turnwise("show", CLAUDE_ID, "--events")).stdout);
    expect(events.map(({ seq }) => seq)).toEqual(
      Array.from({ length: (await json("show", CLAUDE_ID)).seq }, (_, i) => i + 1),
    );
  });

  test("rm deletes all that it is given, or nothing", async () => {
    const [first, second] = [await start("one"), await start("two")];
    expect((await turnwise("rm", first, "nothing")).code).toBe(2);
    expect(await turnwise("rm", first, second, first)).toMatchObject({
      code: 0,
      stdout: `Deleted ${first}\nDeleted ${second}\n`,
    });
    expect(await json("sessions")).toEqual([]);
  });

  test("export writes JSON, or Markdown by the file's name", async () => {
    await turnwise("import", CLAUDE);
    expect(JSON.parse((await turnwise("export", CLAUDE_ID)).stdout)).toEqual(await json("show", CLAUDE_ID));
    await turnwise("export", CLAUDE_ID, "-o", join(home, "out.md"));
    const markdown = readFileSync(join(home, "out.md"), "utf8");
    expect(markdown).toContain("## Turn 1\n\n**User**\n\n> Count the words with a subagent.");
    expect(markdown).toContain("> ```sh\n> echo one two three | wc -w\n> ```\n>\n> ```\n> 3\n> ```");
    expect((await turnwise("export", CLAUDE_ID, "--format", "md")).stdout).toBe(markdown);
    expect(await turnwise("export", CLAUDE_ID, "-o", home)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("Can't write"),
    });
  });

  test.each([
    ["**Bold** and `Array<string>`", "<strong>Bold</strong> and <code>Array&lt;string&gt;</code>"],
    ["```\nleft open", "<code>left open\n</code>"],
    ["<script>alert(1)</script>\n```", "&lt;script&gt;alert(1)&lt;/script&gt;\n```"],
    ["- a <img src=x>", "- a &lt;img src=x&gt;"],
    ["![](http://example.com/seen)", "![](http://example.com/seen)"],
    ["[name]: http://example.com/seen", "[name]: http://example.com/seen"],
  ])("in Markdown, the message %j can't reach beyond itself", async (prompt, shown) => {
    const { stdout } = await turnwise("export", await start(` ${prompt}`), "--format", "markdown");
    const html = new MarkdownIt({ html: true }).render(stdout);
    expect(html).toContain(shown);
    expect(html).not.toMatch(/<(script|img)/);
    expect(html).toContain("<p><strong>Assistant</strong></p>");
  });
});

describe("import", () => {
  test("stores what --dry-run shows, and then only what is new", async () => {
    const [path, lines] = [join(home, "rollout.jsonl"), readFileSync(CODEX, "utf8").split(/(?<=\n)/)];
    writeFileSync(path, lines.slice(0, 21).join(""));
    const shown = await json("import", path, "--dry-run");
    expect(readdirSync(home)).toEqual(["rollout.jsonl"]);
    expect(await json("import", path)).toEqual(shown);
    expect((await turnwise("import", path)).stdout).toMatch(/^unchanged codex-01a2ace0/);
    appendFileSync(path, lines.slice(21).join(""));
    expect((await turnwise("import", path)).stdout).toMatch(/^updated +codex-01a2ace0/);
    expect(replies(await json("show", "codex"))).toEqual(["First is done.", "Second is done."]);
  });

  test("names the lines that it skips, and keeps the rest", async () => {
    const [path, lines] = [join(home, "rollout.jsonl"), readFileSync(CODEX, "utf8").trim().split("\n")];
    writeFileSync(path, `\ufeff${lines.toSpliced(10, 0, "\0\0\0", "").join("\r\n")}\r\n{"timest`);
    const { code, stdout, stderr } = await turnwise("import", path, "--json");
    expect([code, stderr.match(/Line \d+/g)]).toEqual([0, ["Line 11", `Line ${lines.length + 3}`]]);
    expect(JSON.parse(stdout).threads).toEqual((await json("import", CODEX, "--dry-run")).threads);
  });

  test("takes each conversation of a folder once, however many files hold it", async () => {
    const folder = join(home, "history");
    cpSync(CLAUDE, folder, { recursive: true });
    cpSync(CODEX, join(folder, "a.jsonl"));
    writeFileSync(join(folder, "b.jsonl"), readFileSync(CODEX, "utf8").split("\n").slice(0, 21).join("\n"));
    const trial = await turnwise("import", folder, "--dry-run");
    expect(trial.stderr).toMatch(/^4 files: 3 found, 1 ignored .*Nothing was stored/);
    expect(readdirSync(home)).toEqual(["history"]);

    const { stdout, stderr } = await turnwise("import", folder, "--json");
    expect(stderr).toMatch(/^4 files: 2 created, 1 unchanged, 1 ignored/);
    expect(jsonLines(stdout).map(replies)).toEqual([
      ["The subagent counted three words."],
      ["First is done.", "Second is done."],
    ]);
  });

  test("refuses by name what is no transcript", async () => {
    const path = join(home, "orders.jsonl");
    writeFileSync(path, '{"order":1}\n');
    const child = join(
      CLAUDE,
      readdirSync(CLAUDE, { recursive: true }).find((name) => /agent-\w+\.jsonl$/.test(name)),
    );
    for (const [given, why] of [
      [path, `${path} is not a transcript`],
      [home, `${home} holds no transcript`],
      [`${path}.gz`, `There is no file ${path}.gz`],
      [child, `${child} is a subagent's transcript`],
    ]) {
      expect(await turnwise("import", given)).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(why) });
    }
  });
});

test("prune deletes the sessions older than an age, but none that runs, and a dry run only lists them", async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() - 40 * 86_400_000 });
  onTestFinished(() => void vi.useRealTimers());
  const old = await start("long ago");
  await running("busy");
  vi.useRealTimers();
  const recent = await start("today");
  const ids = async (...argv) => (await json(...argv)).map(({ id }) => id).sort();

  expect(await turnwise("prune", "--older-than", "30d", "--dry-run")).toMatchObject({
    code: 0,
    stdout: `Would delete ${old}  long ago\n`,
    stderr: expect.stringContaining("Kept 1 running session"),
  });
  expect(await ids("prune", "--older-than", "6w")).toEqual([]);
  expect(await ids("prune", "--older-than", "30d", "--agent", "other")).toEqual([]);
  expect(await ids("prune", "--older-than", "30d")).toEqual([old]);
  expect(await ids("sessions")).toEqual(["busy", recent].sort());
  for (const age of [[], ["--older-than", "30"], ["--older-than", "-1d"]]) {
    expect((await turnwise("prune", ...age)).code).toBe(2);
  }
});

test("import uses a third party's importer, with its capabilities and its compressed files", async () => {
  const adapter = ["--adapter", fileURLToPath(new URL("store-importer.mjs", import.meta.url))];
  const packed = gzipSync('{"diary":"monday"}\n{"said":"It rained."}\n');
  writeFileSync(join(home, "monday.jsonl.gz"), packed);
  const snapshot = await json("import", home, ...adapter);
  expect([snapshot.info.capabilities, replies(snapshot)]).toEqual([["resume", "fork"], ["It rained."]]);
  expect((await turnwise("sessions", "RAIN")).stdout).toMatch(/\ndiary-monday .*\n {2}It rained\.\n$/);

  writeFileSync(join(home, "torn.jsonl.gz"), packed.subarray(0, 20));
  expect((await turnwise("import", join(home, "torn.jsonl.gz"), ...adapter)).stderr).toMatch(/Can't read .*torn/);
  expect((await turnwise("import", home, ...AGENT)).stderr).toContain("exports no importer");
});

test("a store of the first format is upgraded, with its progress shown once", async () => {
  const path = join(home, "old.db");
  cpSync(new URL("../../../test-fixtures/stores/v1/sessions.db", import.meta.url), path);
  expect((await turnwise("sessions", "--store", path)).stderr).toMatch(
    /^turnwise: upgrading the store: 0%\n.*100%\n$/s,
  );
  expect((await turnwise("sessions", "--store", path)).stderr).toBe("");
});
