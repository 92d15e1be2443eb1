import { appendFileSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LIMITS } from "@turnwise/core";
import { localHost, resolveInside } from "@turnwise/core/node";
import { expect, test } from "vitest";
import { delta, end, subagent, watch } from "../harness.ts";
import { failure, puppet, temporaryFolder, until } from "./puppet.ts";

const row = (text) => `${JSON.stringify({ facts: [delta("m", text, { thread: "s" })] })}\n`;

async function watching() {
  const outside = temporaryFolder();
  const folder = join(outside, "agent");
  mkdirSync(folder);
  const run = await puppet({}, { folders: [folder] });
  void run.begin();
  run.say(subagent("s", { background: true }));
  const text = () => run.session.state.item("m")?.text;
  const ended = () => until(() => run.session.state.item("s").status !== "running");
  return { ...run, outside, folder, path: join(folder, "later", "child.jsonl"), text, ended };
}

function create(path, text) {
  mkdirSync(join(path, ".."), { recursive: true });
  writeFileSync(path, text);
}

test("a file that is not there yet is followed, through half-written lines and characters", async () => {
  const { say, path, text, ended, diagnostics } = await watching();
  say(watch("s", path));
  const second = Buffer.from(row("😀"));
  const cut = second.indexOf("😀") + 2;
  create(path, Buffer.concat([Buffer.from(row("a")), second.subarray(0, cut)]));
  await until(() => text() === "a");
  say(end("s"));
  appendFileSync(path, second.subarray(cut));
  await ended();
  expect([text(), diagnostics()]).toEqual(["a😀", []]);
});

test("a file that never comes can't hang the end", async () => {
  const { say, path, ended, session } = await watching();
  say(watch("s", path), end("s"));
  await ended();
  expect(session.state.item("s").status).toBe("completed");
});

test("a file is read once: told again, under another name, or in a new run", async () => {
  const { say, path, folder, text, ended } = await watching();
  create(path, row("a"));
  symlinkSync(path, join(folder, "link"));
  say(watch("s", path));
  await until(text);
  say(watch("s", path), watch("s", join(folder, "link")), end("s"));
  await ended();
  appendFileSync(path, row("b"));
  say({ type: "rerun", id: "s", run: "2" });
  await until(() => text() !== "a");
  expect(text()).toBe("ab");
});

test("every file is read to its end before the exit", async () => {
  const { say, path, text, session } = await watching();
  say(watch("s", path));
  create(path, row("last").trimEnd());
  await session.close();
  expect(text()).toBe("last");
});

test.each([
  ["by its path", ({ outside }) => join(outside, "secret")],
  ["by dots", ({ folder }) => `${folder}/../secret`],
  ["by a link", ({ folder }) => join(folder, "link")],
  ["in a folder whose name only starts the same", ({ folder }) => `${folder}-other/secret`],
])("a file outside the agent's folders is never read: %s", async (_, pathOf) => {
  const run = await watching();
  for (const path of [join(run.outside, "secret"), `${run.folder}-other/secret`]) create(path, row("secret"));
  symlinkSync(join(run.outside, "secret"), join(run.folder, "link"));
  run.say(watch("s", pathOf(run)), end("s"));
  await run.ended();
  await run.session.close();
  expect([run.text(), run.diagnostics()]).toMatchObject([
    undefined,
    [failure("file_refused", "outside the allowed folders")],
  ]);
});

test("a file past the limit of watched files is read at its end", async () => {
  const { say, path, folder, text, ended, diagnostics } = await watching();
  create(path, row("a"));
  say(Array.from({ length: LIMITS.watchedFiles }, (_, i) => watch("s", join(folder, `${i}`))));
  expect(diagnostics()).toEqual([]);
  say(watch("s", path), end("s"));
  await ended();
  await until(text);
  expect([text(), diagnostics()]).toMatchObject(["a", [failure("limit_exceeded", "256 files")]]);
});

test("a path is resolved inside its folders before it exists, and must be absolute", async () => {
  const folder = temporaryFolder();
  expect(await resolveInside(localHost, `${folder}/a/../..b/c`, [folder])).toBe(join(folder, "..b", "c"));
  for (const path of ["a", `${folder}/\0`]) {
    await expect(resolveInside(localHost, path, [folder])).rejects.toMatchObject(
      failure("invalid_argument", "not an absolute path"),
    );
  }
});

test("a Windows host's paths follow Windows' rules", async () => {
  const host = { ...localHost, realpath: async (path) => path };
  expect(await resolveInside(host, "c:\\Agent\\a/b", ["C:\\agent"])).toBe("c:\\Agent\\a\\b");
  for (const path of ["D:\\agent\\a", "C:\\agent\\..\\a"]) {
    await expect(resolveInside(host, path, ["C:\\agent"])).rejects.toMatchObject(
      failure("invalid_argument", "outside"),
    );
  }
});
