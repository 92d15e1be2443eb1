/**
 * The shell code that runs a program on the far side. It all travels on the stdin of a bare `sh`, and `printf` and
 * `export` are built in, so no value is on a command line or in a file. Three shells take part:
 *
 *     controller | waiter
 *                    └ launcher, which becomes the program
 *
 * The controller goes on reading commands from the link, and its stdout is the program's stdin. It never writes in the
 * foreground, so it always sees the end of the link. Descriptors 3 and 4 are the link's stdout and stderr.
 */
import { TurnwiseError } from "@turnwise/core";
import type { ProcessSpec } from "@turnwise/core/adapter";
import { shellQuote as q } from "@turnwise/core/kit";
import { checkStrings } from "./arguments.ts";
import { defineSay } from "./messages.ts";

export const SYSTEM_PATH = "PATH=/usr/bin:/bin:$PATH";

/** A command that prints exactly this text. */
export function print(text: string): string {
  const octal = (character: string): string => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return `printf '${text.replace(/^-|['%\\]|[^\n -\uffff]/g, octal)}'`;
}

/** A path as one word that no command takes for an option. */
export function pathWord(path: string): string {
  if (path.includes("\0")) throw new TurnwiseError("invalid_argument", `${JSON.stringify(path)} is not a path.`);
  return q(path.startsWith("/") ? path : `./${path}`);
}

/** Every process of a tree inherits this variable, unless it drops its environment. */
function markerOf(tag: string): string {
  return `TURNWISE_TREE_${tag}`;
}

function exportOf(name: string, value: string): string {
  if (/^[A-Za-z_]\w*$/.test(name) && !value.includes("\0")) return `export ${name}=${q(value)}`;
  const reason = value.includes("\0") ? "its value holds a NUL character" : "a shell can't set one of that name";
  throw new TurnwiseError("invalid_argument", `Can't pass on the variable ${JSON.stringify(name)}: ${reason}.`);
}

/** Reports its id, and waits for one line, which the controller sends once it is able to end the program. */
function launcher(tag: string, { command, args, cwd, env }: ProcessSpec, agentSocket?: string): string {
  checkStrings("A command and its arguments", [command, ...args]);
  const exports = Object.entries({ ...env, [markerOf(tag)]: "1" }).flatMap(([name, value]) => {
    if (value === undefined) return [];
    // A forwarded SSH agent has another socket on each connection.
    return name === "SSH_AUTH_SOCK" && value === agentSocket ? `export ${name}="$1"` : exportOf(name, value);
  });
  return `{
${defineSay(tag)}
runnable() { [ -f "$1" ] && [ -x "$1" ]; }
found() (
  case $1 in */*) runnable "$1"; exit ;; esac
  set -f
  IFS=:
  for folder in $2; do runnable "\${folder:-.}/$1" && exit; done
  exit 1
)
cd -P ${pathWord(cwd)} || { say no-folder >&4; exit; }
found ${q(command)} ${env.PATH === undefined ? '"$PATH"' : q(env.PATH)} || { say no-program >&4; exit; }
say stdout >&3
say pid $$ >&4
read -r _ <&5 || exit
exec <&5 >&3 2>&4 3>&- 4>&- 5<&-
unset PWD OLDPWD SHLVL _
${exports.join("\n")}
exec ${[command, ...args].map(q).join(" ")}
}
`;
}

/** The first thing that a link's shell reads. Nothing may follow before the launcher reports, or it would be lost. */
export function startScript(tag: string, spec: ProcessSpec, agentSocket?: string): string {
  return `${SYSTEM_PATH}
exec 3>&1 4>&2 2>/dev/null
sh | {
  exec 5<&0
  ${print(launcher(tag, spec, agentSocket))} | $(command -v setsid) env -i "$(command -v sh)" -s "$SSH_AUTH_SOCK"
  code=$?
  exec </dev/null 5<&-
  say stdout-end >&3
  say exit $code $([ $code -gt 128 ] && [ $code -lt 160 ] && kill -l $code) >&4
}`;
}

/**
 * Defines `members`, which sets `alive` to the processes of the tree, and `stop`, which ends them. A member has the
 * marker, or has a member as its parent or as the leader of its group or session.
 */
export function treeFunctions(tag: string): string {
  return String.raw`${SYSTEM_PATH}
table() {
  if [ -r /proc/self/stat ]; then
    cat /proc/[0-9]*/stat | LC_ALL=C sed -n 's/^\([0-9]*\) .*) [^ZX] \([0-9]*\) \([0-9]*\) \([0-9]*\) .*/\1:\2:\3:\4/p'
  else
    ps -A -o pid= -o ppid= -o pgid= -o stat= | sed -n 's/^ *\([0-9]*\)  *\([0-9]*\)  *\([0-9]*\)  *[^Z ].*/\1:\2:\3/p'
  fi
}
is_known() { case " $known " in *" $1 "*) return 0 ;; esac; return 1; }
members() {
  for id in $(grep -ls ${markerOf(tag)}= /proc/[0-9]*/environ | cut -d/ -f3); do is_known $id || known="$known $id"; done
  rows=$(table) before=none
  [ -n "$rows" ] || { alive=; for id in $known; do kill -0 $id && alive="$alive $id"; done; return; }
  until [ "$known" = "$before" ]; do
    before=$known alive=
    for row in $rows; do
      IFS=:; set -- $row; unset IFS
      for id do
        is_known $id || continue
        alive="$alive $1"
        is_known $1 || known="$known $1"
        break
      done
    done
  done
}
stop() {
  members
  [ -n "$alive" ] || return 0
  kill -s TERM $alive
  for pause in 0.02 0.08 0.2 0.3 0.4 0.5 0.5 kill kill kill kill kill; do
    if [ $pause = kill ]; then kill -s KILL $alive; sleep 0.05; else sleep $pause; fi
    members
    [ -n "$alive" ] || return 0
  done
}`;
}

/**
 * What the controller reads first. `watch SECONDS` answers a heartbeat, and ends the tree unless it is called again in
 * that time. `linger` is for after the program's exit: it lets go of ids that could be given out again.
 */
export function controlScript(tag: string, pid: number): string {
  return `${defineSay(tag)}
${treeFunctions(tag)}
known=${pid} timer=
watch() {
  [ -z "$timer" ] || kill $timer
  jobs >/dev/null
  say beat >&4 &
  {
    trap 'kill $!; wait; exit' TERM
    sleep $1 &
    wait $!
    trap '' TERM
    say silent >&4 &
    # The cause should arrive before the exit, but a link that takes nothing must not delay the stop for long.
    for tenth in 1 2 3 4 5; do kill -0 $! && sleep 0.1; done
    stop
    kill -s KILL $$
  } >/dev/null 3>&- &
  timer=$!
}
linger() { members; known=$alive; [ -n "$alive" ] || exit; }
trap '' HUP PIPE
trap 'stop; [ -z "$timer" ] || { kill $timer; wait $timer; }; say stopped >&4' EXIT
echo`;
}

/** Has the controller pass text to the program, and report when it has been taken. */
export function inputCommand(text: string): string {
  return `jobs >/dev/null; { ${print(text)}; say taken >&4; } &`;
}

export const END_INPUT_COMMAND = "exec >/dev/null";
