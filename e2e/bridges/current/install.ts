// Installs the majors that need a newer Node than the workspace's: tsx e2e/bridges/current/install.ts
import { spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { CURRENT_MAJORS } from "./folder.ts";

mkdirSync(CURRENT_MAJORS, { recursive: true });
copyFileSync(new URL("package.json", import.meta.url), join(CURRENT_MAJORS, "package.json"));
const args = ["install", "--ignore-scripts", "--no-audit", "--no-fund", "--engine-strict=false", "--loglevel=error"];
const { status } = spawnSync("npm", args, {
  cwd: CURRENT_MAJORS,
  stdio: "inherit",
  shell: process.platform === "win32",
});
process.exitCode = status ?? 1;
