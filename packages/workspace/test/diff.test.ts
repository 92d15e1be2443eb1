import { join } from "node:path";
import { openSqliteStore } from "@turnwise/store-sqlite";
import { fakeAgent } from "@turnwise/testkit";
import { openChanges } from "@turnwise/workspace";
import { expect, onTestFinished, test } from "vitest";
import { COMMITTED, filesIn, project } from "./project.ts";

test("a turn's diff has every kind of change, and its summary is on the turn", async () => {
  const { open, cwd, files } = project(
    `echo one >edit; echo bye >gone; seq 20 >old; echo x >tool; echo y >swap; ${COMMITTED}`,
  );
  const { session, changes } = await open();
  const before = files();
  const turn = await session.prompt(
    "echo two >>edit; rm gone swap; mv old new; chmod +x tool; ln -s edit link; ln -s tool swap; printf '\\0\\1' >bin",
  );
  const at = (name) => join(cwd, name);
  expect(await changes.diff(turn.id)).toMatchObject([
    { path: at("bin"), operation: "add", binary: true },
    {
      path: at("edit"),
      operation: "update",
      diff: `--- ${at("edit")}\n+++ ${at("edit")}\n@@ -1 +1,2 @@\n one\n+two\n`,
    },
    { path: at("gone"), operation: "delete", diff: expect.stringContaining("-bye") },
    { path: at("link"), operation: "add", mode: { to: "120000" }, diff: expect.stringContaining("+edit") },
    { path: at("old"), operation: "move", movedTo: at("new") },
    {
      path: at("swap"),
      operation: "update",
      mode: { from: "100644", to: "120000" },
      diff: expect.stringMatching(/-y\n.*\+tool/s),
    },
    { path: at("tool"), operation: "update", mode: { from: "100644", to: "100755" } },
  ]);
  expect(turn.changes).toEqual({ files: 7, linesAdded: 3, linesRemoved: 2 });
  await changes.undo(turn.id);
  expect(files()).toEqual(before);
});

test("the user's edits between turns belong to no turn", async () => {
  const { open, sh } = project();
  const { session, listed } = await open();
  await session.prompt("echo 1 >a; echo 1 >temporary");
  sh("echo mine >mine");
  const second = await session.prompt("echo 2 >b; rm temporary");
  expect([await listed(second.id), await listed()]).toEqual([
    ["add b", "delete temporary"],
    ["add a", "add b"],
  ]);
});

test("background work belongs to the turn before it, and a running turn has its diff so far", async () => {
  const { open, sh } = project();
  const gates = [0, 1].map(() => {
    const gate = {};
    gate.passed = new Promise((resolve) => Object.assign(gate, { open: resolve }));
    return gate;
  });
  const agent = fakeAgent(async (turn) => {
    sh("echo 1 >early");
    await turn.command("build", { background: true, until: gates[1].passed });
    await turn.wait(gates[0].passed);
  });
  const { session, listed, changes } = await open({ agent, onApproval: () => "allow" });
  const turn = session.prompt("go");
  await expect.poll(() => session.state.thread().turns[0]?.items.length, { timeout: 30_000 }).toBe(2);
  const { id } = session.state.thread().turns[0];
  expect(await listed(id)).toEqual(["add early"]);
  gates[0].open();
  await turn;
  await expect(changes.undo(id)).rejects.toMatchObject({ code: "conflict" });
  sh("echo 2 >late");
  gates[1].open();
  await session.idle();
  expect(await listed(id)).toEqual(["add early", "add late"]);
  sh("echo 3 >mine");
  expect([await listed(id), session.state.turn(id).changes.files]).toEqual([["add early", "add late"], 2]);
});

test.each([
  ["no repository", "echo 0 >a", "."],
  ["a repository with no commit", "git init -q; echo 0 >a; git add a", "."],
  ["a subfolder", `mkdir sub; echo 0 >sub/a; echo '*.log' >.gitignore; ${COMMITTED}`, "sub"],
  ["a folder that the repository ignores", `mkdir sub; echo 0 >sub/a; echo sub >.gitignore; ${COMMITTED}`, "sub"],
  ["a linked worktree", `echo 0 >a; ${COMMITTED}; git worktree add -q sub`, "sub"],
  [
    "mid-merge",
    `echo 0 >a; ${COMMITTED}; git checkout -qb x; echo 1 >a; git commit -qam x; git checkout -q -; echo 2 >a; git commit -qam y; git merge x || :`,
    ".",
  ],
])("it works in %s, and leaves git's own files as they were", async (_, setup, folder) => {
  const { open, cwd, sh, files } = project(
    `${setup}; mkdir -p .git; echo '*.log' >~/ignored; git config --global core.excludesFile ~/ignored`,
  );
  const gitFiles = () => [filesIn(join(cwd, ".git")), sh("find .git -type f -printf '%p %T@\\n' | sort")];
  const [own, before] = [gitFiles(), files()];
  const { session, changes, listed } = await open({ cwd: join(cwd, folder) });
  const turn = await session.prompt("echo more >>a; echo x >b.log");
  expect(await listed(turn.id)).toEqual([`update ${join(folder, "a")}`]);
  await changes.undo(turn.id);
  expect([gitFiles(), files()]).toEqual([own, { ...before, [join(folder, "b.log")]: "file x\n" }]);
});

test("an edit of the same size and time is seen", async () => {
  const { open } = project("echo aaa >a; touch -d 2020-01-01 a");
  const { session, listed } = await open();
  for (const text of ["bbb", "ccc"]) {
    const turn = await session.prompt(`echo ${text} >a; touch -d 2020-01-01 a`);
    expect(await listed(turn.id)).toEqual(["update a"]);
  }
});

test("files that did not change are not read again", async () => {
  const { open, sh, home } = project("for i in $(seq 300); do echo $i >f$i; done; touch -d 2020-01-01 f*");
  // Only a file whose last change is two seconds old is trusted by its times.
  await expect.poll(() => sh("find . -type f -newerct '-4 seconds'"), { timeout: 30_000 }).toBe("");
  const { session, listed } = await open();
  const unknown = () =>
    sh(
      `GIT_DIR=$(echo ${home}/.local/share/turnwise/checkpoints/*/*) git ls-files --debug | grep -c 'ctime: 0:0' || :`,
    );
  const turn = await session.prompt("echo x >f1");
  expect([await listed(turn.id), unknown()]).toEqual([["update f1"], "0\n"]);
});

test("a huge file is skipped and listed, and undo leaves it", async () => {
  const { open, cwd, files } = project("echo small >grows");
  const { session, changes, listed } = await open({ track: { maxFileBytes: 100 } });
  const turn = await session.prompt("seq 100 >huge; seq 100 >grows; echo 1 >small");
  const skipped = [join(cwd, "grows"), join(cwd, "huge")];
  expect([await listed(turn.id), turn.changes.skipped]).toEqual([["add small"], skipped]);
  expect([(await changes.undo(turn.id)).skipped, Object.keys(files())]).toEqual([skipped, ["grows", "huge"]]);
});

test("files in nested repositories and submodules are tracked like any other", async () => {
  const library = `mkdir ../library; (cd ../library; echo 0 >a; ${COMMITTED})`;
  const { open, files } = project(
    `${library}; ${COMMITTED}; git -c protocol.file.allow=always submodule -q add ../library sub; git init -q empty`,
  );
  const before = files();
  const { session, changes, listed } = await open();
  const turn = await session.prompt("echo 1 >sub/a; echo 1 >empty/b; git init -q new/deep; echo 2 >new/deep/c");
  expect(await listed(turn.id)).toEqual(["add empty/b", "add new/deep/c", "update sub/a"]);
  await changes.undo(turn.id);
  expect(files()).toEqual(before);
});

test("a file that the repository tracks though it is ignored is tracked", async () => {
  const { open } = project(`echo '*.gen' >.gitignore; echo 0 >a.gen; git init -q; git add -f a.gen`);
  const { session, listed } = await open();
  expect(await listed((await session.prompt("echo 1 >a.gen; echo 1 >b.gen")).id)).toEqual(["update a.gen"]);
});

test("a checkpoint that fails gives a notice, and the turn goes on", async () => {
  const { open, host, files } = project();
  let broken = false;
  const spawn = (spec) => (broken ? Promise.reject(new Error("No link")) : host.spawn(spec));
  const { session, changes, listed } = await open({ track: { host: { ...host, spawn } } });
  broken = true;
  const turn = await session.prompt("echo 1 >a");
  expect([turn.status, files()]).toEqual(["completed", { a: "file 1\n" }]);
  expect(turn.items.filter(({ kind }) => kind === "notice")).toMatchObject([
    { code: "checkpoint_failed", text: expect.stringContaining("No link") },
  ]);
  broken = false;
  await expect(changes.diff(turn.id)).rejects.toMatchObject({ code: "not_found" });
  expect(await listed((await session.prompt("echo 2 >b")).id)).toEqual(["add b"]);
});

test("diffs and undo outlast the session, a fork has its own, and deleting the session frees them", async () => {
  const { open, host, sh, files } = project();
  const store = await openSqliteStore({ path: ":memory:" });
  onTestFinished(() => store.close());
  const first = await open({ store, id: "a" });
  const turn = await first.session.prompt("echo 1 >a");
  await first.session.close();
  const stored = openChanges(store, "a", { host });
  expect(await stored.diff(turn.id)).toMatchObject([{ operation: "add" }]);
  await stored.undo(turn.id);
  expect(files()).toEqual({});

  const again = await open({ store, reopen: "a" });
  expect(again.session.state.turn(turn.id).changes).toMatchObject({ files: 1, undone: true });
  await expect(stored.undo(turn.id)).rejects.toMatchObject({ code: "conflict" });
  const fork = await open({ store, reopen: "a", fork: true, id: "b" });
  await again.session.close();
  await store.delete("a");
  expect(await fork.listed(turn.id)).toEqual(["add a"]);
  await fork.session.close();
  await store.delete("b");
  expect(sh("ls ~/.local/share/turnwise/checkpoints")).toBe("");
});

test("with no store, the checkpoints go at the close", async () => {
  const { open, sh } = project("echo 0 >a");
  await (await open()).session.close();
  expect(sh("ls ~/.local/share/turnwise/checkpoints")).toBe("");
});
