import { readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join, relative, resolve } from "node:path";
import ts from "typescript";
import { describe, expect, test } from "vitest";
import { manifestIn, PACKAGES, ROOT, sourcesOf } from "../workspace.ts";
import { importsOf } from "./imports.ts";

/** Beyond core, which every package may import. */
const MAY_IMPORT = { inspector: /^(client|react|markdown)$/, keeper: /^(server|client|workspace)$/, cli: /./ };
/** These are bundled, so their outside packages are development dependencies. */
const BUNDLED = ["core", "inspector", "cli"];

const runtimeImportsOf = (fileName) => {
  const compilerOptions = { module: ts.ModuleKind.ESNext, jsx: ts.JsxEmit.Preserve };
  const { outputText } = ts.transpileModule(readFileSync(fileName, "utf8"), { fileName, compilerOptions });
  return ts.preProcessFile(outputText).importedFiles.map((each) => each.fileName);
};
const packageOf = (specifier) => /^(@[^/]+\/)?[^/]+/.exec(specifier)[0];
const outsideOf = (each, read = runtimeImportsOf) => [
  ...new Set(
    sourcesOf(each)
      .flatMap((file) => read(file))
      .filter((name) => !name.startsWith(".") && !isBuiltin(name))
      .map(packageOf),
  ),
];

describe.each(PACKAGES)("$name", (each) => {
  test("imports toward core, through public entries alone", () => {
    const own = outsideOf(each, importsOf).filter((name) => name.startsWith("@turnwise/") && name !== "@turnwise/core");
    expect(own.filter((name) => !MAY_IMPORT[each.id]?.test(name.slice("@turnwise/".length)))).toEqual([]);
    const reaches = (file) =>
      importsOf(file)
        .filter((name) => name.startsWith("."))
        .map((name) => relative(each.folder, resolve(dirname(file), name)));
    expect(
      sourcesOf(each)
        .flatMap(reaches)
        .filter((path) => path.startsWith("..")),
    ).toEqual([]);
  });

  test("declares what it imports, and core as a peer", () => {
    const declared = {
      ...each.dependencies,
      ...each.peerDependencies,
      ...(BUNDLED.includes(each.id) && each.devDependencies),
    };
    expect(outsideOf(each).filter((name) => !(name in declared))).toEqual([]);
    expect(Object.keys(each.dependencies ?? {}).filter((name) => name.startsWith("@turnwise/"))).toEqual([]);
  });
});

test("core names no provider", () => {
  const naming = (file) =>
    /claude|codex|gemini|opencode|anthropic|openai|\b(omp|acp)\b/i.test(readFileSync(file, "utf8"));
  expect(sourcesOf(PACKAGES.find(({ id }) => id === "core")).filter(naming)).toEqual([]);
});

test.each(["core/src/index.ts", "core/src/adapter.ts", "client/src/index.ts", "react/src/index.ts"])(
  "%s reaches nothing of Node's",
  (entry) => {
    const files = new Set([join(ROOT, "packages", entry)]);
    for (const file of files) {
      for (const fileName of runtimeImportsOf(file)) {
        expect(isBuiltin(fileName), `${file} imports ${fileName}`).toBe(false);
        if (fileName.startsWith(".")) files.add(resolve(dirname(file), fileName));
      }
    }
  },
);

test("the root has the command's outside packages at the same ranges, since an install from git builds there", () => {
  const root = manifestIn(ROOT);
  const cli = PACKAGES.find(({ id }) => id === "cli");
  const bundled = PACKAGES.filter(({ name, id }) => name in cli.devDependencies || id === "cli" || id === "client");
  const wanted = bundled.flatMap((each) =>
    outsideOf(each)
      .filter((name) => !name.startsWith("@turnwise/"))
      .map((name) => [name, { ...each.dependencies, ...each.devDependencies }[name]]),
  );
  const ranges = { ...root.dependencies, ...root.devDependencies };
  expect(wanted.filter(([name, range]) => ranges[name] !== range)).toEqual([]);
  expect(root.dependencies).toEqual(cli.dependencies);
});
