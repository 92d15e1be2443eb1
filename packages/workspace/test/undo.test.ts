import { chmodSync, mkdirSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fakeAgent } from "@turnwise/testkit";
import fc from "fast-check";
import { expect, test } from "vitest";
import { COMMITTED, project } from "./project.ts";

const conflict = (name) => ({ code: "conflict", message: expect.stringContaining(`/${name}"`) });

test("takes back the later turns too, leaves the user's other files, and can itself be undone", async () => {
  const { open, sh, files } = project("echo 0 >a");
  const { session, changes } = await open();
  const first = await session.prompt("echo 1 >a");
  sh("echo mine >mine");
  await session.prompt("echo 2 >a; mkdir -p deep/er; echo 2 >deep/er/b");
  const after = files();
  const undone = () => session.state.thread().turns.map((turn) => turn.changes.undone === true);
  const undo = await changes.undo(first.id);
  expect([sh("ls; cat a"), undone(), await changes.diff()]).toEqual(["a\nmine\n0\n", [true, true], []]);
  await changes.undo(undo.id);
  expect([files(), undone()]).toEqual([after, [false, false]]);
});

test.each([
  ["after the turn", "echo mine >>a", ":"],
  ["between two turns", "echo mine >>a", "echo 2 >>a"],
  ["by deleting it", "rm a", ":"],
])("a file that someone changed %s is a conflict, unless forced", async (_, edit, next) => {
  const { open, sh, files } = project("echo 0 >a");
  const { session, changes } = await open();
  const turn = await session.prompt("echo 1 >a; echo 1 >b");
  sh(edit);
  await session.prompt(next);
  const edited = files();
  await expect(changes.undo(turn.id)).rejects.toMatchObject(conflict("a"));
  expect(files()).toEqual(edited);
  const forced = await changes.undo(turn.id, { force: true });
  expect(files()).toEqual({ a: "file 0\n" });
  await changes.undo(forced.id);
  expect(files()).toEqual(edited);
});

test("ignored files are left alone, even when the turn changed what is ignored", async () => {
  const { open, files } = project(
    `printf '.env\\nbuild\\n' >.gitignore; echo secret >.env; mkdir build; echo o >build/o; ${COMMITTED}; echo 0 >notes`,
  );
  const before = files();
  const { session, changes, listed } = await open();
  const turn = await session.prompt("echo notes >.gitignore");
  expect(await listed(turn.id)).toEqual(["update .gitignore"]);
  await changes.undo(turn.id);
  expect(files()).toEqual(before);
});

test("an ignored file that is in the way is a conflict, even by force", async () => {
  const { open, files } = project("echo '*.log' >.gitignore; echo 0 >a");
  const { session, changes } = await open();
  const turn = await session.prompt("rm a; mkdir a; echo 1 >a/b.log");
  await expect(changes.undo(turn.id, { force: true })).rejects.toMatchObject(conflict("b.log"));
  expect(files()["a/b.log"]).toBe("file 1\n");
});

test("line endings, filters and private permissions come back as they were", async () => {
  const attributes = "printf '* text=auto eol=lf\\n*.up filter=up ident\\n' >.gitattributes";
  const filter = "git config --global filter.up.clean 'tr a-z A-Z'; git config --global core.autocrlf true";
  const { open, files, cwd } = project(
    `${attributes}; ${filter}; printf 'a\\r\\nb\\n' >mixed; echo '$Id$ low' >a.up; chmod 600 a.up; git init -q`,
  );
  const before = files();
  const { session, changes } = await open();
  await changes.undo((await session.prompt("echo x >mixed; echo x >a.up")).id);
  expect([files(), statSync(join(cwd, "a.up")).mode & 0o777]).toEqual([before, 0o600]);
});

test("with rewind the agent forgets the turn too, and if it can't, the files stay", async () => {
  const { open, sh, files } = project();
  const agent = fakeAgent((turn) => void sh(turn.prompt));
  let refuses = true;
  const createDecoder = (context) => {
    const decoder = agent.createDecoder(context);
    const encode = (command) =>
      command.type === "rewind" && refuses
        ? context.report({ type: "reply", id: command.id, error: { code: "agent_error", message: "No." } })
        : decoder.encode(command);
    return { encode, decode: (frame) => decoder.decode(frame) };
  };
  const { session, changes } = await open({ agent: { ...agent, createDecoder } });
  const turn = await session.prompt("echo 1 >a");
  await expect(changes.undo(turn.id, { rewind: true })).rejects.toMatchObject({ code: "agent_error" });
  expect([files(), session.state.turn(turn.id).changes.undone]).toEqual([{ a: "file 1\n" }, undefined]);
  refuses = false;
  await changes.undo(turn.id, { rewind: true });
  expect([files(), session.state.thread().turns]).toEqual([{}, []]);
});

test("after any file operations the diff names exactly what changed, and undo gives back the same bytes", async () => {
  const name = fc.constantFrom("a", "-rf", "with space", "new\nline", 'quo"te\\', "*", ":(top)é", "'$(x)'");
  const path = fc.array(name, { minLength: 1, maxLength: 2 }).map((names) => names.join("/"));
  const content = fc.constantFrom("", "one\n", "two\n", "a\r\nb", "\0\xff", "diff --git a/x b/x\n@@ -1 +1 @@\n");
  const operation = fc.tuple(fc.constantFrom("write", "write", "run", "link", "remove"), path, content);
  const turns = fc.sample(fc.array(operation, { minLength: 1, maxLength: 6 }), { seed: 1, numRuns: 30 });
  const { open, cwd, files } = project();
  const agent = fakeAgent((turn) => {
    for (const [kind, path, text] of turns[Number(turn.prompt)]) {
      const file = join(cwd, path);
      if (path.includes("/") && files()[dirname(path)]) rmSync(dirname(file));
      rmSync(file, { recursive: true, force: true });
      if (kind === "remove") continue;
      mkdirSync(dirname(file), { recursive: true });
      if (kind === "link") symlinkSync("a", file);
      else writeFileSync(file, text, "latin1");
      if (kind === "run") chmodSync(file, 0o755);
    }
  });
  const { session, changes } = await open({ agent });
  const history = [];
  for (const index of turns.keys()) {
    const before = files();
    const { id } = await session.prompt(String(index));
    const after = files();
    const named = (await changes.diff(id)).flatMap(({ path, movedTo }) =>
      [path, movedTo ?? path].map((each) => relative(cwd, each)),
    );
    expect(new Set(named)).toEqual(
      new Set(Object.keys({ ...before, ...after }).filter((key) => before[key] !== after[key])),
    );
    history.push({ id, before });
    if (index % 5 !== 4) continue;
    const earlier = history[Math.floor(index / 2) + 1];
    await changes.undo(earlier.id);
    expect(files()).toEqual(earlier.before);
  }
}, 180_000);

test("an edit made before a compaction is not that turn's, so an undo keeps it", async () => {
  const { open, sh, files } = project();
  const agent = fakeAgent((turn) => void sh(turn.prompt));
  const createDecoder = (context) => {
    const decoder = agent.createDecoder(context);
    function encode(command) {
      if (command.type !== "compact") return decoder.encode(command);
      context.report({ type: "turn.start", origin: "agent" });
      context.report({ type: "turn.end", status: "completed" });
      context.report({ type: "reply", id: command.id });
    }
    return { encode, decode: (frame) => decoder.decode(frame) };
  };
  const { session, changes } = await open({ agent: { ...agent, createDecoder } });
  const turn = await session.prompt("echo 1 >a");
  sh("echo mine >mine");
  await session.compact();
  await changes.undo(turn.id);
  expect([session.state.thread().turns.length, files()]).toEqual([2, { mine: "file mine\n" }]);
});

test("someone's edit is a conflict although the file was too large for a while", async () => {
  const { open, sh, files } = project("echo 0 >a");
  const { session, changes } = await open({ track: { maxFileBytes: 100 } });
  const turn = await session.prompt("echo 1 >a");
  sh("seq 100 >a");
  await session.prompt(":");
  sh("echo mine >a");
  await expect(changes.undo(turn.id)).rejects.toMatchObject(conflict("a"));
  expect(files()).toEqual({ a: "file mine\n" });
});

test("an undo that is under way at the close says that it was done", async () => {
  const { open, host, files } = project();
  let onSpawn = () => {};
  function spawn(spec) {
    onSpawn();
    return host.spawn(spec);
  }
  const { session, changes } = await open({ track: { host: { ...host, spawn } } });
  const turn = await session.prompt("echo 1 >a");
  onSpawn = () => void session.close();
  expect([(await changes.undo(turn.id)).paths.length, files()]).toEqual([1, {}]);
});
