import { rmSync } from "node:fs";
import { mkdir, mkdtemp, realpath } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { TurnwiseError } from "@turnwise/core";
import type { Environment } from "@turnwise/core/adapter";
import { localHost } from "@turnwise/core/node";
import { checkStrings } from "../arguments.ts";
import { type Route, runScript } from "../link.ts";
import { newTag } from "../messages.ts";
import { type ClosableHost, shellHost } from "../shell-host.ts";
import { Mounts, realPathOf } from "./mounts.ts";
import { PROXY_ENV, SOCKET_NAME, shellWithProxy } from "./network.ts";
import { ruleOf, startProxy } from "./proxy.ts";

const ISOLATION = ["--unshare-pid", "--unshare-ipc", "--new-session", "--die-with-parent", "--cap-drop", "ALL"];
/** Root needs this to start a sandbox inside ours, as Codex does. It gives no more than root's own setuid files would. */
const FOR_ROOT = ["--cap-add", "CAP_SETFCAP"];
const START_MS = 20_000;

/** Options of {@link sandboxHost}. A path may begin with `~/`, and of two that overlap the longer one decides. */
export interface SandboxHostOptions {
  /** The files and folders that may be written. They must exist. */
  writable: readonly string[];
  /** The files and folders that can't be read or written. */
  hidden?: readonly string[];
  /**
   * The only hosts that may be reached, such as `api.anthropic.com`, `*.npmjs.org` or `localhost:5432`. An empty list
   * allows none. Without it, the network is this machine's.
   */
  network?: readonly string[];
}

/** The folders of the sandboxes that have not been closed. */
const folders = new Set<string>();

function removeFolder(folder: string): void {
  folders.delete(folder);
  if (folders.size === 0) process.off("exit", removeFolders);
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch {
    // The agent left something that can't be removed, such as a read-only folder.
  }
}

function removeFolders(): void {
  for (const folder of folders) removeFolder(folder);
}

/** A program's path. One that the agent could replace would let it out of the sandbox. */
function findProgram(name: string, packageName: string, mounts: Mounts): string {
  const candidates = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  const found = candidates.flatMap((folder) => realPathOf(join(folder, name)) ?? []);
  const path = found.find((each) => !mounts.isWritable(each));
  if (path !== undefined) return path;
  const message = `The sandbox needs ${name} on PATH, outside its writable folders. Install the package ${packageName}.`;
  throw new TurnwiseError("unsupported", message);
}

/**
 * This machine, with every process and file operation confined by bubblewrap. Rejects with `unsupported` where that
 * is missing or can't work, so nothing ever runs unconfined.
 */
export async function sandboxHost(options: SandboxHostOptions): Promise<ClosableHost> {
  checkStrings("writable", options?.writable);
  const { writable, hidden = [], network, ...unknown } = options;
  checkStrings("hidden", hidden);
  checkStrings("network", network === undefined ? [] : network);
  // A misspelt limit must not go unapplied in silence, nor an empty path stand for the working directory.
  for (const name of Object.keys(unknown)) throw new TurnwiseError("invalid_argument", `There is no option "${name}".`);
  if ([...writable, ...hidden].includes("")) throw new TurnwiseError("invalid_argument", "A path must not be empty.");
  const rules = network?.map(ruleOf);
  if (process.platform !== "linux") {
    throw new TurnwiseError("unsupported", "The sandbox needs Linux and bubblewrap. Use a container on this system.");
  }

  const folder = await realpath(await mkdtemp(join(tmpdir(), "turnwise-sandbox-")));
  if (folders.size === 0) process.on("exit", removeFolders);
  folders.add(folder);
  let closeProxy: (() => void) | undefined;
  async function release(): Promise<void> {
    closeProxy?.();
    removeFolder(folder);
  }

  try {
    const temporary = join(folder, "tmp");
    await mkdir(temporary);
    const mounts = new Mounts([...writable, temporary], hidden, folder);
    const bwrap = [findProgram("bwrap", "bubblewrap", mounts), ...ISOLATION];
    if (process.getuid?.() === 0) bwrap.push(...FOR_ROOT);
    if (rules) bwrap.push("--unshare-net");
    const proxied = rules !== undefined && rules.length > 0;
    const shell = proxied ? shellWithProxy(findProgram("socat", "socat", mounts), folder, rules) : ["sh"];
    if (proxied) closeProxy = await startProxy(join(folder, SOCKET_NAME), rules);
    const route: Route = {
      name: "the sandbox",
      shell: () => [...bwrap, ...mounts.args(), "--", ...shell],
      // A program can read the environment of the shells around it.
      env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
      connectTimeoutMs: START_MS,
    };
    await runScript(route, newTag(), ":").catch((cause: Error) => {
      throw new TurnwiseError("unsupported", `Bubblewrap does not work here. ${cause.message}`, { cause });
    });
    const environmentOf = (env: Environment): Environment => ({
      ...env,
      TMPDIR: env.TMPDIR && mounts.isWritable(env.TMPDIR) ? env.TMPDIR : temporary,
      ...(proxied && PROXY_ENV),
    });
    // A shell can't set the others.
    const settable = Object.entries(process.env).filter(([name]) => /^[A-Za-z_]\w*$/.test(name));
    const env = environmentOf({ ...Object.fromEntries(settable), SSH_AUTH_SOCK: undefined });
    return shellHost(route, { env, environmentOf, release, forward: rules ? undefined : localHost.forward });
  } catch (error) {
    await release();
    throw error;
  }
}
