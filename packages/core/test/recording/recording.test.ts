import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseRecording, replay } from "@turnwise/core";
import { replayFile } from "@turnwise/core/node";
import { describe, expect, test } from "vitest";
import { ask, command, endTurn, factsAdapter, prompt, said, subagent } from "../harness.ts";
import { failure, puppet, temporaryFolder } from "../node/puppet.ts";

const HEADER = JSON.stringify({ recording: 1, protocol: "facts" });
const frame = (...facts) => JSON.stringify({ t: 1, ch: "out", line: JSON.stringify({ facts: facts.flat() }) });
const LINES = [HEADER, frame(prompt("p", "é")), frame(subagent("s"), endTurn())];
const CLEAN = `${LINES.join("\n")}\n`;

function fromFile(content) {
  const path = join(temporaryFolder(), "recording.jsonl");
  writeFileSync(path, content);
  return replayFile(path, () => factsAdapter);
}

describe.each([
  ["text", async (content) => replay(factsAdapter, content)],
  ["a file", fromFile],
])("a recording as %s", (_, read) => {
  test("with no exit frame is a session still open", async () => {
    const state = await read(CLEAN);
    expect([state.status, state.item("s").status, state.item("p").text]).toEqual(["open", "running", "é"]);
  });

  test.each([
    ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
    ["a BOM", `\ufeff${CLEAN}`],
    ["blank lines", `\n${LINES.join("\n \n")}\n\n`],
    ["no last newline", CLEAN.trimEnd()],
  ])("with %s gives the same as a clean one", async (_, content) => {
    expect((await read(content)).snapshot()).toEqual(replay(factsAdapter, CLEAN).snapshot());
  });

  test("with a corrupt line and a torn end gives the rest, and says what it skipped", async () => {
    const state = await read([HEADER, LINES[1], '{"t":"x"}', LINES[2], '{"t":2,"ch'].join("\n"));
    expect(state.item("s").status).toBe("running");
    expect(state.snapshot().diagnostics).toMatchObject([
      failure("invalid_recording", "Line 3 "),
      failure("invalid_recording", "Line 5 "),
    ]);
  });

  test.each([
    ["", "it is empty"],
    ["# Notes", "not JSON"],
    ['{"type":"user"}', 'lacks "recording": 1'],
    ['{"recording":2}', "needs a newer turnwise"],
    ['{"recording":1}', "protocol"],
    [CLEAN + CLEAN, "line 4 begins a second recording"],
  ])("that is %j is refused", async (content, why) => {
    await expect(read(content)).rejects.toMatchObject(failure("invalid_recording", why));
  });
});

test("a missing file and a folder are refused by name", async () => {
  const folder = temporaryFolder();
  await expect(replayFile(join(folder, "a"), () => factsAdapter)).rejects.toMatchObject(failure("not_found", folder));
  await expect(replayFile(folder, () => factsAdapter)).rejects.toMatchObject(failure("invalid_argument", folder));
});

describe("the recorder", () => {
  async function recorded(options, ...facts) {
    const record = join(temporaryFolder(), "session.jsonl");
    const run = await puppet({ record, ...options });
    const turn = run.begin();
    run.say(...facts);
    await Promise.all(run.session.state.requests.map(({ id }) => run.session.answer(id, { optionId: "deny" })));
    await run.session.close();
    await turn;
    return { ...run, record, text: readFileSync(record, "utf8") };
  }

  test("saves what replays to the same threads, for its owner alone", async () => {
    const { session, adapter, text, record } = await recorded(
      {},
      said("m"),
      command("c"),
      ask("r", { item: "c" }),
      subagent("s"),
    );
    const withoutTimes = (threads) => JSON.stringify(threads, (key, value) => (key.endsWith("At") ? undefined : value));
    expect(withoutTimes(replay(adapter, text).snapshot().threads)).toBe(withoutTimes(session.snapshot().threads));
    expect(parseRecording(text).frames.at(-1)).toMatchObject({ ch: "exit", requested: true });
    if (process.platform !== "win32") expect(statSync(record).mode & 0o777).toBe(0o600);
  });

  const secret = "q".repeat(24);
  test.each([
    ["a value from the environment", 'it is pa"ss\\word-1!', "it is [redacted]!"],
    ["an MCP server's header", "header-value-9", "[redacted]"],
    ["a key by its shape", `a\nsk-ant-${secret} ghp_${secret}`, "a\n[redacted] [redacted]"],
    ["a bearer token", `Authorization: Bearer ${secret}`, "Authorization: Bearer [redacted]"],
    ["a password in a URL", "postgres://me:hunter2@db/app", "postgres://me:[redacted]@db/app"],
    ["an assignment", `API_KEY=${secret}`, "API_KEY=[redacted]"],
    ["a field", '{"access_token": "abc", "email":"a@b.c"}', '{"access_token": "[redacted]", "email":"[redacted]"}'],
    ["the home path", "/Users/someone/app /Users/someone-else", "/home/user/app /Users/someone-else"],
    ["the home path as a folder's name", "projects/-Users-someone-app", "projects/-home-user-app"],
    ["nothing else", "task-0123456789abcdefghij, a token, KEY=1", "task-0123456789abcdefghij, a token, KEY=1"],
  ])("redacts %s", async (_, text, expected) => {
    const env = { HOME: "/Users/someone", DB_PASSWORD: 'pa"ss\\word-1', UNUSED: "never-recorded" };
    const mcpServers = { a: { url: "http://localhost", headers: { "X-Auth": "header-value-9" } } };
    const run = await recorded({ env, mcpServers }, said("m", { text }));
    expect([run.session.state.item("m").text, replay(run.adapter, run.text).item("m").text]).toEqual([text, expected]);
    expect(run.text).not.toContain("never-recorded");
  });
});
