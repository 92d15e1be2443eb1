import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";

/** `$1` is the agent's group and `$2` its marker. Stdin ends with no line written only when this process has died. */
const SCRIPT = `read _ && exit
signal() {
  kill -$1 -$group
  found=$?
  for file in $(grep -ls "$marker=" /proc/[0-9]*/environ); do
    file=\${file#/proc/}
    kill -$1 \${file%/*} && found=0
  done
  return $found
}
group=$1 marker=$2
signal TERM
for tenth in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20; do signal 0 || exit; sleep 0.1; done
signal KILL`;

/**
 * Ends the agent and what it started if this process is killed outright. Left alone, an agent finishes its turn with
 * nobody watching. The guard holds the agent's stdin open, since an agent may take the end of it as leave to go on.
 */
export async function guard(child: ChildProcessWithoutNullStreams, marker: string): Promise<void> {
  if (process.platform === "win32") return;
  const shell = spawn("/bin/sh", ["-c", SCRIPT, "turnwise-guard", String(child.pid), marker], {
    cwd: "/",
    detached: true,
    env: { PATH: `/usr/bin:/bin:${process.env.PATH ?? "/sbin"}` },
    stdio: ["pipe", "ignore", "ignore", child.stdin],
  });
  shell.stdin?.on("error", () => {});
  child.once("exit", () => shell.stdin?.end("\n"));
  await once(shell, "exit");
}
