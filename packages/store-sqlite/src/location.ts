import { mkdirSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { TurnwiseError } from "@turnwise/core";

export const IN_MEMORY = ":memory:";

function dataFolder(): string {
  const { LOCALAPPDATA, XDG_DATA_HOME } = process.env;
  if (process.platform === "win32") return LOCALAPPDATA || join(homedir(), "AppData", "Local");
  if (process.platform === "darwin") return join(homedir(), "Library", "Application Support");
  return XDG_DATA_HOME && isAbsolute(XDG_DATA_HOME) ? XDG_DATA_HOME : join(homedir(), ".local", "share");
}

/** `turnwise/sessions.db` in the platform's folder for a user's data. */
export function defaultStorePath(): string {
  return join(dataFolder(), "turnwise", "sessions.db");
}

/** Creates the file for its owner alone, a mode that SQLite copies to its other files, and gives its real path. */
export function prepareFile(path: string): string {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  try {
    // An existing file must not even be opened: closing it would drop every lock that this process has on it.
    writeFileSync(path, "", { flag: "wx", mode: 0o600 });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
  if (!statSync(path).isFile())
    throw new TurnwiseError("invalid_argument", `${path} is not a file, as a store must be.`);
  return realpathSync(path);
}
