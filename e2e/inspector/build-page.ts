import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "tsup";
import { inspector } from "../../packages/inspector/tsup.config.ts";

/** Builds the page from source into a new temporary folder, which the caller removes. */
export async function buildPage(): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "turnwise-page-"));
  await build({ ...inspector(folder), config: false, silent: true });
  return folder;
}
