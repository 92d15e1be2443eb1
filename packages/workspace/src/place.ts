import { createHash } from "node:crypto";
import { homedir } from "node:os";
import { posix } from "node:path";
import { TurnwiseError } from "@turnwise/core";
import type { Environment, Host } from "@turnwise/core/adapter";
import { localHost } from "@turnwise/core/node";

/** Where git runs, and where this package keeps its files there. */
export interface PlaceOptions {
  /** The default is the session's host, or else this machine. */
  host?: Host;
  /** An absolute folder on that host. The default is `turnwise` in `XDG_DATA_HOME`, or in `~/.local/share`. */
  dir?: string;
}

export function dataFolder(dir: string | undefined, host: Host, sessionEnv: Environment = {}): string {
  const envs = [host.env, host === localHost ? { HOME: homedir() } : sessionEnv];
  const defaults = envs.flatMap(({ XDG_DATA_HOME: data, HOME: home }) => {
    if (data?.startsWith("/")) return `${data}/turnwise`;
    return home ? `${home}/.local/share/turnwise` : [];
  });
  const folder = dir ?? defaults[0];
  if (folder?.startsWith("/")) return posix.resolve(folder);
  const why = dir === undefined ? "The host names no home folder, so pass `dir`" : "`dir` must be an absolute path";
  throw new TurnwiseError("invalid_argument", `${why}.`);
}

/** A name for a folder, from any text. */
export function folderName(text: string): string {
  const readable = text
    .replace(/[^\w-]+/g, "-")
    .replace(/^-/, "")
    .slice(-40);
  return `${readable}-${createHash("sha256").update(text).digest("hex").slice(0, 10)}`;
}

/** All that is kept for one session's log. Each folder that the session worked in has a repository below it. */
export function checkpointFolder(data: string, logId: string): string {
  return `${data}/checkpoints/${folderName(logId)}`;
}
