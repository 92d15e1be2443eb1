/** A host's file operations, as shell commands. They have the rights of any other program there. */
import { posix } from "node:path";
import { TurnwiseError } from "@turnwise/core";
import type { Host } from "@turnwise/core/adapter";
import { checkWhole } from "./arguments.ts";
import type { FileShell } from "./file-shell.ts";
import { pathWord, print, SYSTEM_PATH } from "./scripts.ts";

const MISSING = 44;
const NOT_REGULAR = 45;

function failure(verb: string, path: string, code: number | null, complaint: string): Error {
  if (code === MISSING) return new TurnwiseError("not_found", `There is no file ${path}.`);
  if (code === NOT_REGULAR) return new TurnwiseError("invalid_argument", `${path} is not a regular file.`);
  return new Error(`Can't ${verb} ${path}: ${complaint.trim() || `the command ended with code ${code}`}`);
}

export function fileOperations(shell: FileShell): Pick<Host, "realpath" | "read" | "write"> {
  return {
    async realpath(path) {
      const file = pathWord(path);
      const { code, output, complaint } = await shell.run(`[ -e ${file} ] || exit ${MISSING}; readlink -f ${file}`);
      if (code === MISSING) return undefined;
      if (code !== 0) throw failure("resolve", path, code, complaint);
      return output.toString().slice(0, -1);
    },

    async read(path, offset, length) {
      checkWhole("offset", offset, 0);
      const most = Math.min(length, Number.MAX_SAFE_INTEGER);
      checkWhole("length", most, 0);
      const file = pathWord(path);
      const { code, output, complaint } = await shell.run(`[ -e ${file} ] || exit ${MISSING}
[ -f ${file} ] || exit ${NOT_REGULAR}
exec <${file}
${most === 0 ? ":" : `tail -c +${offset + 1} | head -c ${most}`}`);
      if (code !== 0) throw failure("read", path, code, complaint);
      return output;
    },

    async write(path, text) {
      const file = pathWord(path);
      const { code, complaint } = await shell.run(`mkdir -p ${pathWord(posix.dirname(path))} || exit
if [ -L ${file} ] || { [ -e ${file} ] && [ ! -f ${file} ]; }; then exit ${NOT_REGULAR}; fi
${print(text)} >${file}`);
      if (code !== 0) throw failure("write", path, code, complaint);
    },
  };
}

/** `Host.follow`, by a `tail -f` on the host. */
export async function* followFile(
  spawn: Host["spawn"],
  path: string,
  offset: number,
  signal: AbortSignal,
): AsyncGenerator<Uint8Array> {
  checkWhole("offset", offset, 0);
  if (signal.aborted) return;
  const file = pathWord(path);
  // Where tail has to poll, it does so once a second unless it has the option -s.
  const script = `${SYSTEM_PATH}
until [ -e ${file} ]; do sleep 0.1; done
[ -f ${file} ] || exit ${NOT_REGULAR}
tail -s 0.1 /dev/null 2>/dev/null && set -- -s 0.1
exec tail "$@" -c +${offset + 1} -f ${file}`;
  const tail = await spawn({ command: "sh", args: ["-c", script], cwd: ".", env: {} });
  const stop = (): void => void tail.close();
  signal.addEventListener("abort", stop);
  try {
    if (signal.aborted) return;
    for await (const bytes of tail.stdout) {
      if (signal.aborted) return;
      yield bytes;
    }
    if (signal.aborted) return;
    const { code } = await tail.exited;
    let complaint = "";
    for await (const bytes of tail.stderr) complaint += Buffer.from(bytes).toString();
    throw failure("follow", path, code, complaint);
  } finally {
    signal.removeEventListener("abort", stop);
    await tail.close();
  }
}
