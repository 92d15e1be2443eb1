/** Tells, without reading them, that the files of an import are as they were. */
import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import type { ImportContext, Importer } from "../contract/importer.ts";
import type { Source } from "../storage/head.ts";
import { listRowFiles } from "./files.ts";

function markOfFile(path: string): string {
  try {
    const { size, mtimeMs, ctimeMs } = statSync(path);
    return `${size} ${mtimeMs} ${ctimeMs}`;
  } catch {
    return "";
  }
}

function markOfList(files: string[]): string {
  return createHash("sha256").update(files.join("\0")).digest("base64url");
}

export async function areUnchanged(importer: Importer, sources: Source[]): Promise<boolean> {
  for (const [kind, path, mark] of sources) {
    const now =
      kind === "file" ? markOfFile(path) : markOfList(await listRowFiles(importer, path, { deep: kind === "tree" }));
    if (now !== mark) return false;
  }
  return true;
}

/** The same importer, trackSources what it reads. A file is marked before its first read, so what is added meanwhile counts as new. */
export function trackSources(importer: Importer, sources: Source[]): Importer {
  const seen = new Set<string>();
  const isNew = (kind: Source[0], path: string): boolean => seen.size < seen.add(`${kind} ${path}`).size;
  const wrap = (context: ImportContext): ImportContext => ({
    path: context.path,
    report: context.report,
    rows(path) {
      if (isNew("file", path)) sources.push(["file", path, markOfFile(path)]);
      return context.rows(path);
    },
    async list(folder, options) {
      const files = await context.list(folder, options);
      const kind = options?.deep ? "tree" : "folder";
      if (isNew(kind, folder)) sources.push([kind, folder, markOfList(files)]);
      return files;
    },
  });
  const { contract, name, capabilities, decompress } = importer;
  return {
    contract,
    name,
    capabilities,
    decompress,
    identify: importer.identify,
    read: (context) => importer.read(wrap(context)),
  };
}
