import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { MAX_READ_BYTES } from "../src/services/files.ts";
import { MAX_TERMINALS } from "../src/services/terminals.ts";
import { FakeAgent, folder, open, until } from "./fake-agent.ts";

/** A project, a second root, and beside them a folder that is no root, with a name that begins like the project's. */
async function workspace(adapter) {
  const base = await folder();
  const [cwd, extra, outside] = ["project", "extra", "project-private"].map((name) => join(base, name));
  for (const path of [cwd, extra, outside]) await mkdir(path);
  await writeFile(join(cwd, "a.txt"), "one\r\ntwo\nthree");
  await writeFile(join(outside, "private.txt"), "private");
  await symlink(outside, join(cwd, "folder-link"), "junction");
  await symlink(join(outside, "private.txt"), join(cwd, "file-link"));
  await symlink(join(outside, "new.txt"), join(cwd, "dangling-link"));
  await symlink(join(outside, "new"), join(cwd, "dangling-folder"));
  await symlink(join(cwd, "a.txt"), join(cwd, "inner-link"));
  const agent = new FakeAgent();
  const session = await open(agent, { cwd, adapter: { additionalDirectories: adapter ? [extra] : [], ...adapter } });
  return { agent, session, cwd, extra, outside };
}

test("nothing is offered or served unless the app asks", async () => {
  const { agent, cwd } = await workspace(undefined);
  expect(agent.got("initialize")[0].clientCapabilities).toMatchObject({
    fs: { readTextFile: false, writeTextFile: false },
    terminal: false,
  });
  for (const method of ["fs/read_text_file", "fs/write_text_file", "terminal/create"]) {
    const response = await agent.ask(method, { path: join(cwd, "b.txt"), content: "", command: "touch b.txt" });
    expect(response).toMatchObject({ error: { code: -32601 } });
  }
  expect(existsSync(join(cwd, "b.txt"))).toBe(false);
});

describe("fs", () => {
  test.each([
    [{}, "one\r\ntwo\nthree"],
    [{ line: 2 }, "two\nthree"],
    [{ line: 1, limit: 2 }, "one\r\ntwo\n"],
    [{ line: null, limit: 0 }, ""],
    [{ line: 9 }, ""],
  ])("reads %j", async (range, content) => {
    const { agent, cwd } = await workspace({ fs: true });
    expect((await agent.ask("fs/read_text_file", { path: join(cwd, "inner-link"), ...range })).result).toEqual({
      content,
    });
  });

  test("writes in each root, and makes the folders", async () => {
    const { agent, cwd, extra } = await workspace({ fs: true });
    for (const path of [join(cwd, "new", "b.txt"), join(extra, "..c.txt")]) {
      expect((await agent.ask("fs/write_text_file", { path, content: "é\n" })).result).toEqual({});
      expect(await readFile(path, "utf8")).toBe("é\n");
    }
  });

  test("`read-only` reads and does not write", async () => {
    const { agent, cwd } = await workspace({ fs: "read-only" });
    const path = join(cwd, "a.txt");
    expect(await agent.ask("fs/write_text_file", { path, content: "" })).toMatchObject({ error: { code: -32601 } });
    expect((await agent.ask("fs/read_text_file", { path, limit: 1 })).result).toEqual({ content: "one\r\n" });
  });

  test("no path reaches outside the roots, through links neither", async () => {
    const { agent, cwd, outside } = await workspace({ fs: true });
    const paths = [
      join(outside, "private.txt"),
      `${cwd}/../project-private/private.txt`,
      `${cwd}/missing/../../project-private/private.txt`,
      `${cwd}/file-link`,
      `${cwd}/folder-link/private.txt`,
      `${cwd}/folder-link/new/b.txt`,
      `${cwd}/dangling-link`,
      `${cwd}/dangling-folder/b.txt`,
      `${cwd}/a.txt\0`,
      "a.txt",
    ];
    for (const path of paths) {
      expect(await agent.ask("fs/read_text_file", { path }), path).toHaveProperty("error");
      expect(await agent.ask("fs/write_text_file", { path, content: "changed" }), path).toHaveProperty("error");
    }
    expect(await readdir(outside)).toEqual(["private.txt"]);
    expect(await readFile(join(outside, "private.txt"), "utf8")).toBe("private");
  });

  test("a missing file, a folder and bad parameters each get their error", async () => {
    const { agent, cwd } = await workspace({ fs: true });
    const code = async (params) => (await agent.ask("fs/read_text_file", params)).error.code;
    expect(await code({ path: join(cwd, "missing.txt") })).toBe(-32002);
    expect(await code({ path: cwd })).toBe(-32602);
    expect(await code({ path: join(cwd, "a.txt"), line: -1 })).toBe(-32602);
  });

  test("a file over the limit is refused whole, and can be read in ranges", async () => {
    const { agent, cwd } = await workspace({ fs: true });
    const path = join(cwd, "large.txt");
    await writeFile(path, `${"x".repeat(MAX_READ_BYTES)}\nlast\n`);
    expect((await agent.ask("fs/read_text_file", { path })).error.message).toContain("fewer lines");
    expect((await agent.ask("fs/read_text_file", { path, line: 2 })).result).toEqual({ content: "last\n" });
  });
});

describe.skipIf(process.platform === "win32")("terminal", () => {
  async function run(agent, params) {
    const { result: terminal } = await agent.ask("terminal/create", params);
    const { result: exit } = await agent.ask("terminal/wait_for_exit", terminal);
    const { result: output } = await agent.ask("terminal/output", terminal);
    expect(output.exitStatus).toEqual(exit);
    expect((await agent.ask("terminal/release", terminal)).result).toEqual({});
    expect(await agent.ask("terminal/output", terminal)).toMatchObject({ error: { code: -32002 } });
    return output;
  }

  test("runs a command line, with both streams in order and no input", async () => {
    const { agent, extra } = await workspace({ terminal: true });
    const command = "pwd; echo $WORD >&2; cat; echo end; exit 3";
    expect(await run(agent, { command, cwd: extra, env: [{ name: "WORD", value: "é" }] })).toEqual({
      output: `${extra}\né\nend\n`,
      truncated: false,
      exitStatus: { exitCode: 3, signal: null },
    });
  });

  test("arguments stay text", async () => {
    const { agent } = await workspace({ terminal: true });
    expect((await run(agent, { command: "printf", args: ["%s|", "$(echo a); b", "*"] })).output).toBe(
      "$(echo a); b|*|",
    );
  });

  test("output past the limit keeps its tail, from the start of a character", async () => {
    const { agent } = await workspace({ terminal: true });
    const params = { command: "printf", args: ["ab二三四"], outputByteLimit: 7 };
    expect(await run(agent, params)).toMatchObject({ output: "三四", truncated: true });
  });

  test("a command starts only inside the roots", async () => {
    const { agent, cwd, outside } = await workspace({ terminal: true });
    for (const start of [outside, join(cwd, "folder-link"), join(cwd, "dangling-folder"), "."])
      expect(await agent.ask("terminal/create", { command: "touch made", cwd: start }), start).toHaveProperty("error");
    expect(await readdir(outside)).toEqual(["private.txt"]);
  });

  test.each(["terminal/kill", "terminal/release", "close"])("%s ends the command", async (how) => {
    const { agent, session } = await workspace({ terminal: true });
    const { result: terminal } = await agent.ask("terminal/create", { command: "echo $$; exec sleep 600" });
    const pid = Number(await until(async () => (await agent.ask("terminal/output", terminal)).result.output));
    await (how === "close" ? session.close() : agent.ask(how, terminal));
    expect(() => process.kill(pid, 0)).toThrow();
  });

  test("one terminal too many is refused, until another is released", { timeout: 60_000 }, async () => {
    const { agent } = await workspace({ terminal: true });
    const create = () => agent.ask("terminal/create", { command: "true" });
    const responses = await Promise.all(Array.from({ length: MAX_TERMINALS + 1 }, create));
    expect(responses.filter(({ error }) => error)).toMatchObject([
      { error: { message: expect.stringContaining("Release") } },
    ]);
    await agent.ask("terminal/release", responses[0].result);
    expect(await create()).toHaveProperty("result");
  });
});
