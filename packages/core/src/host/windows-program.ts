/** Windows looks for a program in the working folder first, where a repository could put one. These never do. */
import { statSync } from "node:fs";
import { win32 } from "node:path";
import type { Environment } from "../contract/host.ts";

function variable(env: Environment, name: string): string | undefined {
  return Object.entries(env).findLast(([key, value]) => key.toUpperCase() === name && value !== undefined)?.[1];
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The full path of one of the system's own programs. */
export function systemProgram(name: string): string {
  return win32.join(process.env.SystemRoot ?? "C:\\Windows", "System32", name);
}

/** The full path of a command in the absolute folders of `PATH`. A command with a folder in it is given back as it is. */
export function findOnWindowsPath(command: string, env: Environment, exists = isFile): string | undefined {
  if (/[/\\]/.test(command)) return command;
  const extensions = (variable(env, "PATHEXT") ?? ".COM;.EXE;.BAT;.CMD").split(";").filter(Boolean);
  const names = [...(command.includes(".") ? [command] : []), ...extensions.map((extension) => command + extension)];
  return (variable(env, "PATH") ?? process.env.PATH ?? "")
    .split(";")
    .map((folder) => folder.replaceAll('"', ""))
    .filter((folder) => win32.isAbsolute(folder))
    .flatMap((folder) => names.map((name) => win32.join(folder, name)))
    .find((path) => exists(path));
}
