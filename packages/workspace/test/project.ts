import { execFileSync } from "node:child_process";
import {
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { localHost, openSession } from "@turnwise/core/node";
import { fakeAgent } from "@turnwise/testkit";
import { trackChanges } from "@turnwise/workspace";
import { onTestFinished } from "vitest";

export const COMMITTED = "git init -q; git add -A; git commit -qm first --allow-empty";

/** A folder with a home of its own, in which each prompt is run as a shell script. */
export function project(setup = "") {
  const top = realpathSync(mkdtempSync(join(tmpdir(), "turnwise-workspace-")));
  const [cwd, home] = [join(top, "project"), join(top, "home")];
  const env = { PATH: process.env.PATH, HOME: home };
  const host = { ...localHost, env };
  const sh = (script, folder = cwd) =>
    execFileSync("sh", ["-ec", script], { cwd: folder, env, encoding: "utf8", stdio: "pipe" });
  const sessions = [];
  onTestFinished(async () => {
    await Promise.all(sessions.map((session) => session.close()));
    rmSync(top, { recursive: true, force: true });
  });
  for (const folder of [cwd, home]) mkdirSync(folder);
  sh(`printf '[user]\\nname = Test\\nemail = test@example.com\\n' >~/.gitconfig; ${setup || ":"}`);
  const adapter = fakeAgent((turn) => void sh(turn.prompt, turn.cwd));

  async function open({ track, agent = adapter, ...options } = {}) {
    const session = await openSession(agent, { cwd, host, ...options });
    sessions.push(session);
    const changes = await trackChanges(session, track);
    const listed = async (id) =>
      (await changes.diff(id)).map(({ operation, path, movedTo }) =>
        [operation, ...[path, movedTo].flatMap((each) => (each ? relative(cwd, each) : []))].join(" "),
      );
    return { session, changes, listed };
  }
  return { top, cwd, home, host, sh, open, files: () => filesIn(cwd) };
}

/** Every file and link with its bytes and whether it is executable, outside `.git`. */
export function filesIn(folder, prefix = "", found = {}) {
  for (const name of readdirSync(folder)) {
    const path = join(folder, name);
    const stats = lstatSync(path);
    if (name === ".git") continue;
    if (stats.isDirectory()) filesIn(path, `${prefix}${name}/`, found);
    else if (stats.isSymbolicLink()) found[prefix + name] = `link ${readlinkSync(path)}`;
    else found[prefix + name] = `${stats.mode & 0o100 ? "run" : "file"} ${readFileSync(path, "latin1")}`;
  }
  return found;
}
