/** Writes each package's API report from its built declarations: pnpm api */
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { Extractor, ExtractorConfig } from "@microsoft/api-extractor";
import { PUBLISHED } from "./workspace.ts";

export interface Entry {
  folder: string;
  types: string;
  /** Where its report is checked in. */
  path: string;
}

export const ENTRIES: Entry[] = PUBLISHED.flatMap(({ folder, exports = {} }) =>
  Object.values(exports).flatMap((target) => {
    if (typeof target === "string") return [];
    const types = join(folder, target.import.types);
    return { folder, types, path: join(folder, "api", `${basename(types, ".d.ts")}.api.md`) };
  }),
);

export function reportOf({ folder, types }: Entry): string {
  const out = mkdtempSync(join(tmpdir(), "turnwise-api-"));
  const compilerOptions = { module: "ESNext", moduleResolution: "Bundler", lib: ["ESNext", "DOM"], skipLibCheck: true };
  // These entries would only repeat the model's schemas, which core's main report has.
  const includeForgottenExports = !/core.dist.(node|store)/.test(types);
  const config = ExtractorConfig.prepare({
    configObject: {
      projectFolder: folder,
      mainEntryPointFilePath: types,
      compiler: { overrideTsconfig: { compilerOptions, files: [types] } },
      apiReport: {
        enabled: true,
        reportFileName: "report",
        reportFolder: out,
        reportTempFolder: out,
        includeForgottenExports,
      },
      newlineKind: "lf",
    },
    configObjectFullPath: undefined,
    packageJsonFullPath: join(folder, "package.json"),
  });
  try {
    Extractor.invoke(config, {
      localBuild: true,
      messageCallback: (message) => Object.assign(message, { handled: true }),
    });
    return readFileSync(join(out, "report.api.md"), "utf8");
  } finally {
    rmSync(out, { recursive: true });
  }
}

if (process.argv[1] === import.meta.filename) {
  for (const entry of ENTRIES) {
    mkdirSync(dirname(entry.path), { recursive: true });
    writeFileSync(entry.path, reportOf(entry));
  }
}
