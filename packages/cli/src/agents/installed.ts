import { text } from "node:stream/consumers";
import { localHost } from "@turnwise/core/node";
import which from "which";
import { oneLine } from "../view/text.ts";

const VERSION_MS = 15_000;

/** Where a program is on the PATH, if anywhere. */
export async function pathOf(command: string): Promise<string | undefined> {
  return (await which(command, { nothrow: true })) ?? undefined;
}

/** What a program says to `--version`, if it says anything in time. */
export async function versionOf(command: string): Promise<string | undefined> {
  const spec = { command, args: ["--version"], cwd: process.cwd(), env: process.env };
  const child = await localHost.spawn(spec).catch(() => undefined);
  if (!child) return undefined;
  const [said, complained] = await Promise.all([text(child.stdout), text(child.stderr), child.close(VERSION_MS)]);
  return /\d+\.\d+[\w.+-]*/.exec(oneLine(said || complained))?.[0];
}
