import { TurnwiseError } from "@turnwise/core";
import type { Environment, Host, HostProcess } from "@turnwise/core/adapter";
import { shellQuote } from "@turnwise/core/kit";

/** What one script may print. */
const OUTPUT_BYTES = 64 * 1024 * 1024;

/** Where a shell runs. */
export interface ShellPlace {
  host: Host;
  cwd: string;
  env: Environment;
}

/** A script that prints these texts, each followed by a NUL. They are on no command line, so any number fits. */
export function printAll(texts: readonly string[]): string {
  return texts.length === 0 ? ":" : `printf '%s\\0' ${texts.map(shellQuote).join(" ")}`;
}

/** The fields of output that ends each with a NUL. */
export function fieldsIn(output: string): string[] {
  return output.split("\0").slice(0, -1);
}

/** A POSIX shell on a host, which runs one script after another. One process serves them all, as a link may be slow. */
export class Shell {
  readonly #child: HostProcess;
  readonly #stdout: AsyncIterator<Uint8Array>;

  constructor(child: HostProcess) {
    this.#child = child;
    this.#stdout = child.stdout[Symbol.asyncIterator]();
    child.exited.catch(() => {});
  }

  /** Gives what the script printed. It stops at the first command that fails, and this rejects with its stderr. */
  async run(script: string): Promise<string> {
    const marker = `\0${crypto.randomUUID()}`;
    const printed = `\\0%s`;
    const name = marker.slice(1);
    await this.#child.write(
      `{ e=$(set -e; exec 2>&1 >&3 </dev/null\n${script}\n); } 3>&1; printf '${printed}%s %s${printed}.' ${name} $? "$e" ${name}\n`,
    );
    const [output = "", ending = ""] = (await this.#readTo(`${marker}.`)).split(marker);
    if (ending.startsWith("0 ")) return output;
    const message = ending.slice(ending.indexOf(" ") + 1).trim();
    throw new TurnwiseError("workspace_error", message.slice(-2000) || `A command exited with code ${ending.trim()}.`);
  }

  async #readTo(end: string): Promise<string> {
    const chunks: Uint8Array[] = [];
    for (let size = 0, tail = ""; !tail.endsWith(end); ) {
      const { done, value } = await this.#stdout.next();
      if (done) throw new TurnwiseError("workspace_error", "The shell that runs git has ended.");
      size += value.length;
      if (size > OUTPUT_BYTES)
        throw new TurnwiseError("limit_exceeded", `git printed over ${OUTPUT_BYTES / 2 ** 20} MiB.`);
      chunks.push(value);
      tail = (tail + Buffer.from(value.subarray(-end.length)).toString("latin1")).slice(-end.length);
    }
    return Buffer.concat(chunks).toString();
  }
}

/** Runs a task with a shell, and then ends that. `signal` ends it early, which fails the task. */
export async function withShell<Value>(
  { host, cwd, env }: ShellPlace,
  task: (shell: Shell) => Promise<Value>,
  signal?: AbortSignal,
): Promise<Value> {
  signal?.throwIfAborted();
  // The caller may itself run inside a git hook, whose variables would point git at another repository.
  const own = Object.entries(env).filter(([name]) => !name.startsWith("GIT_") || name.startsWith("GIT_CONFIG_"));
  const child = await host.spawn({
    command: "/bin/sh",
    args: [],
    cwd,
    env: { ...Object.fromEntries(own), LC_ALL: "C" },
  });
  const close = (): Promise<void> => child.close(0);
  signal?.addEventListener("abort", close);
  try {
    signal?.throwIfAborted();
    const value = await task(new Shell(child));
    // The shell is idle, so nothing needs to wait for its end.
    void child.close(1000);
    return value;
  } catch (error) {
    await close();
    throw signal?.aborted ? signal.reason : error;
  } finally {
    signal?.removeEventListener("abort", close);
  }
}
