import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";
import { PACKAGES, ROOT } from "../workspace.ts";

const PAGES = execFileSync("git", ["ls-files", "*.md", ":!*.api.md", ":!test-fixtures"], {
  cwd: ROOT,
  encoding: "utf8",
})
  .trim()
  .split("\n");
const textOf = (page) => readFileSync(join(ROOT, page), "utf8");

test("the code in the docs type-checks", () => {
  const blocks = new Map(
    PAGES.flatMap((page) =>
      [...textOf(page).matchAll(/^```(tsx?)\n(.*?)^```/gms)].map(([, kind, code], i) => [
        join(ROOT, `${page}.${i + 1}.${kind}`),
        `${code}\nexport {};`,
      ]),
    ),
  );
  const { config } = ts.readConfigFile(join(ROOT, "tsconfig.json"), ts.sys.readFile);
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, ROOT);
  // A block may import any outside package that the workspace has.
  const folders = [
    ...PACKAGES.map(({ folder }) => folder),
    ...ts.sys.getDirectories(join(ROOT, "examples")).map((name) => join(ROOT, "examples", name)),
  ];
  const host = ts.createCompilerHost(options);
  host.readFile = (path) => blocks.get(path) ?? ts.sys.readFile(path);
  host.resolveModuleNameLiterals = (names, file) =>
    names.map(({ text }) => {
      const origins = blocks.has(file) ? [file, ...folders.map((folder) => join(folder, "index.ts"))] : [file];
      const found = origins.map((origin) => ts.resolveModuleName(text, origin, options, ts.sys));
      return found.find(({ resolvedModule }) => resolvedModule?.extension.includes("ts")) ?? found[0];
    });
  const program = ts.createProgram([...blocks.keys()], options, host);
  const faults = [...blocks.keys()].flatMap((path) => ts.getPreEmitDiagnostics(program, program.getSourceFile(path)));
  expect(blocks.size).toBeGreaterThan(0);
  expect(ts.formatDiagnostics(faults, host)).toBe("");
});

test("the docs' links lead somewhere", () => {
  const broken = PAGES.flatMap((page) =>
    [...textOf(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)]
      .filter(([, path]) => !existsSync(join(ROOT, dirname(page), path)))
      .map(([, path]) => `${page}: ${path}`),
  );
  expect(broken).toEqual([]);
});
