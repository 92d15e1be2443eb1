// Installs turnwise as its users do, outside the checkout, for installs.test.ts. This part needs the registry.
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { FROM_GIT, FROM_TARBALLS, INSTALLS, ROOT } from "./places.ts";

function run(cwd: string, command: string, ...args: string[]): void {
  execFileSync(command, args, { cwd, stdio: ["ignore", "ignore", "inherit"], shell: process.platform === "win32" });
}

function install(folder: string, ...what: string[]): void {
  console.log(`Installing ${what.join(" and ")} into ${folder}`);
  mkdirSync(folder);
  writeFileSync(join(folder, "package.json"), "{}");
  run(folder, "npm", "install", "--no-audit", "--no-fund", "--loglevel=error", ...what);
}

rmSync(INSTALLS, { recursive: true, force: true });
mkdirSync(INSTALLS, { mode: 0o700 });
const tarballs = ["core", "adapter-claude"].map((name) => {
  const tarball = join(INSTALLS, `${name}.tgz`);
  run(join(ROOT, "packages", name), "pnpm", "pack", "--out", tarball);
  return tarball;
});
install(FROM_TARBALLS, ...tarballs);
install(FROM_GIT, `git+${pathToFileURL(ROOT)}`);
