/** Writes each package's API report from its built declarations: pnpm api */
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { CompilerState, Extractor, ExtractorConfig } from "@microsoft/api-extractor";
import ts from "typescript";
import { entriesOf, PUBLISHED } from "./workspace.ts";

export interface Entry {
  folder: string;
  types: string;
  /** Where its report is checked in. */
  path: string;
}

export const ENTRIES: Entry[] = PUBLISHED.flatMap(({ folder, ...manifest }) =>
  entriesOf(manifest).map((name) => ({
    folder,
    types: join(folder, "dist", `${name}.d.ts`),
    path: join(folder, "api", `${name}.api.md`),
  })),
);

/** `tsc` writes the members of an inferred type in the order in which it first met them, which any edit may change. */
function sortInferredTypes(code: string): string {
  const file = ts.createSourceFile("report.d.ts", code, ts.ScriptTarget.Latest, true);
  function print(node: ts.Node): string {
    const children: ts.Node[] = [];
    node.forEachChild((child) => void children.push(child));
    const texts = children.map(print);
    const isSet = ts.isUnionTypeNode(node) || ts.isIntersectionTypeNode(node) || ts.isTypeLiteralNode(node);
    if (isSet && ts.findAncestor(node, ts.isVariableStatement)) texts.sort();
    let at = node === file ? 0 : node.getStart();
    let text = "";
    for (const [index, child] of children.entries()) {
      text += code.slice(at, child.getStart()) + texts[index];
      at = child.end;
    }
    return text + code.slice(at, node.end);
  }
  return print(file);
}

/** One program serves every report. */
let compilerState: CompilerState | undefined;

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
    compilerState ??= CompilerState.create(config, { additionalEntryPoints: ENTRIES.map((entry) => entry.types) });
    Extractor.invoke(config, {
      compilerState,
      localBuild: true,
      messageCallback: (message) => Object.assign(message, { handled: true }),
    });
    // The declarations are indented with tabs, to which the extractor adds spaces of its own.
    return readFileSync(join(out, "report.api.md"), "utf8")
      .replace(/^ *(\t+)/gm, (_, tabs) => "    ".repeat(tabs.length))
      .replace(/(?<=^```ts\n).*(?=^```)/ms, sortInferredTypes);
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
