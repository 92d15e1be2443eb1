/** Imports inside a package point one way. Imports of types count. */
import { isBuiltin } from "node:module";
import { dirname, join, relative, resolve, sep } from "node:path";
import { expect, test } from "vitest";
import { PACKAGES, ROOT, sourcesOf } from "../workspace.ts";
import { importsOf } from "./imports.ts";

/** What each of core's folders builds on. It may import these, and all that they build on. */
const BUILDS_ON = {
  model: [],
  contract: ["model"],
  state: ["contract"],
  machine: ["state"],
  kit: ["contract"],
  recording: ["machine", "kit"],
  session: ["recording"],
  host: ["kit"],
  storage: ["state"],
  import: ["storage", "host", "recording"],
  node: ["session", "import"],
};

const below = (folder) => [folder, ...(BUILDS_ON[folder] ?? []).flatMap(below)];

const CORE = join(ROOT, "packages/core/src");
const folderOf = (file) => relative(CORE, file).split(sep)[0];
/** All but the entries, which may import any folder. */
const CORE_FILES = sourcesOf(PACKAGES.find(({ id }) => id === "core")).filter((file) => dirname(file) !== CORE);

const filesImportedBy = (file) =>
  importsOf(file)
    .filter((name) => name.startsWith("."))
    .map((name) => resolve(dirname(file), name));

test("core has the folders that the design names", () => {
  expect(new Set(CORE_FILES.map(folderOf))).toEqual(new Set(Object.keys(BUILDS_ON)));
});

test("each of core's folders imports only those below it", () => {
  const upward = CORE_FILES.flatMap((file) =>
    filesImportedBy(file)
      .filter((imported) => !below(folderOf(file)).includes(folderOf(imported)))
      .map((imported) => `${relative(CORE, file)} imports ${relative(CORE, imported)}`),
  );
  expect(upward).toEqual([]);
});

test("the engine and all below it import nothing of Node's", () => {
  const portable = CORE_FILES.filter((file) => below("session").includes(folderOf(file)));
  const found = portable.flatMap((file) =>
    importsOf(file)
      .filter(isBuiltin)
      .map((name) => `${relative(CORE, file)} imports ${name}`),
  );
  expect(found).toEqual([]);
});

/** A circle for each import that leads back to a file on the way to it. */
function circlesIn(files, importedBy) {
  const circles = [];
  const seen = new Set();
  function visit(file, path) {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file]);
    if (seen.has(file)) return;
    seen.add(file);
    for (const next of importedBy(file)) visit(next, [...path, file]);
  }
  for (const file of files) visit(file, []);
  return circles;
}

test("a circle is found, and two ways to one file are none", () => {
  const imports = { a: ["b", "c"], b: ["d"], c: ["d", "e"], d: [], e: ["c"] };
  expect(circlesIn(["a"], (file) => imports[file])).toEqual([["c", "e", "c"]]);
});

test.each(PACKAGES)("$name has no import circle", (each) => {
  const circles = circlesIn(sourcesOf(each), filesImportedBy);
  expect(circles.map((files) => files.map((file) => relative(each.folder, file)).join(" > "))).toEqual([]);
});
