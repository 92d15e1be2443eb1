/** The keepers' folder. Each has a socket and a log there, under a name that no other keeper ever has. */
import { createHash, randomBytes } from "node:crypto";
import { rmSync, statSync } from "node:fs";
import { mkdir, readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { TurnwiseError } from "@turnwise/core";
import { hasCode, messageOf } from "./protocol.ts";

const SOCKET = /^([\da-f]{12}-[\da-f]{6})\.sock$/;
/** macOS allows no more, and a longer path is cut short without an error. */
const SOCKET_PATH_BYTES = process.platform === "linux" ? 107 : 103;

function prefixOf(id: string): string {
  return createHash("sha256").update(id).digest("hex").slice(0, 12);
}

/** Whoever else could write to the folder could put a socket there, and be sent the app's prompts. */
async function checkOwner(dir: string): Promise<void> {
  const { uid, mode } = await stat(dir);
  if (uid === process.getuid?.() && (mode & 0o022) === 0) return;
  throw new TurnwiseError(
    "invalid_argument",
    `The keepers' folder ${dir} must be this user's, and no other's to write.`,
  );
}

/** Makes the folder, and gives the path of a new keeper's files without their endings. */
export async function newBase(dir: string, id: string): Promise<string> {
  const base = join(dir, `${prefixOf(id)}-${randomBytes(3).toString("hex")}`);
  const excess = Buffer.byteLength(`${base}.sock`) - SOCKET_PATH_BYTES;
  if (excess > 0) {
    throw new TurnwiseError("invalid_argument", `The path ${dir} is ${excess} bytes too long to hold a Unix socket.`);
  }
  await mkdir(dir, { recursive: true, mode: 0o700 }).catch((cause) => {
    throw new TurnwiseError("invalid_argument", `Can't make the keepers' folder: ${messageOf(cause)}`, { cause });
  });
  await checkOwner(dir);
  return base;
}

/** The same paths for the keepers that have a socket, alive or not: all of them, or those of one session. */
export async function basesIn(dir: string, id?: string): Promise<string[]> {
  const names = await readdir(dir).catch((cause) => {
    if (hasCode(cause, "ENOENT")) return [];
    throw new TurnwiseError("invalid_argument", `Can't read the keepers' folder: ${messageOf(cause)}`, { cause });
  });
  if (names.length > 0) await checkOwner(dir);
  const prefix = id === undefined ? "" : prefixOf(id);
  const bases = names.flatMap((name) => SOCKET.exec(name)?.[1] ?? []);
  return bases.filter((name) => name.startsWith(prefix)).map((name) => join(dir, name));
}

/** A log that holds anything stays, for whoever looks into what went wrong. */
export function removeFiles(base: string): void {
  rmSync(`${base}.sock`, { force: true });
  if (statSync(`${base}.log`, { throwIfNoEntry: false })?.size === 0) rmSync(`${base}.log`, { force: true });
}
