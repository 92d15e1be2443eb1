import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { publint } from "publint";
import { expect, onTestFinished, test } from "vitest";
import { ENTRIES, reportOf } from "../api.ts";
import { PUBLISHED, ROOT } from "../workspace.ts";

function run(command, args, cwd = ROOT) {
  const { status, stdout, stderr } = spawnSync(command, args, {
    cwd,
    encoding: "utf8",
    shell: process.platform === "win32",
  });
  expect(status, stdout + stderr).toBe(0);
}

test.each(PUBLISHED)("$name packs clean under publint and Are the Types Wrong, with a README", async ({ folder }) => {
  const out = mkdtempSync(join(tmpdir(), "turnwise-pack-"));
  onTestFinished(() => rmSync(out, { recursive: true }));
  const tarball = join(out, "package.tgz");
  run("pnpm", ["pack", "--out", tarball], folder);
  const { messages } = await publint({
    pack: { tarball: new Uint8Array(readFileSync(tarball)).buffer },
    level: "warning",
  });
  expect(messages).toEqual([]);
  run("attw", [tarball]);
  expect(existsSync(join(folder, "README.md"))).toBe(true);
});

// vitest itself can't be required.
const LOADABLE = ENTRIES.map(({ types }) => relative(ROOT, types).replace(".d.ts", "")).filter(
  (path) => !/testkit.dist.(vitest|stores)/.test(path),
);

test.each(LOADABLE)("%s loads as ESM and as CommonJS, with the same exports", (path) => {
  const script = `const [esm, cjs] = process.argv.slice(1);
    import(esm).then((module) => assert.deepEqual(Object.keys(require(cjs)).sort(), Object.keys(module)))`;
  execFileSync(process.execPath, ["-e", script, `./${path}.js`, `./${path}.cjs`], { cwd: ROOT, stdio: "pipe" });
});

test.each(ENTRIES.map((entry) => [relative(ROOT, entry.path), entry]))(
  "%s is current, and each export has a doc comment",
  (_, entry) => {
    const report = reportOf(entry);
    expect(report, "Run `pnpm api`, and review the change.").toBe(readFileSync(entry.path, "utf8"));
    expect(report.match(/(?<=\(undocumented\)\n)export .*/g)).toBeNull();
  },
);

test("knip finds nothing unused", () => {
  run("knip", []);
});
