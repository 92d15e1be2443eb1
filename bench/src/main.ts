/** `pnpm bench` runs every suite, each in a process of its own. `pnpm bench SUITE [ARGS]` runs one. */
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import type { Row } from "./measure.ts";

const suites = readdirSync(new URL("suites", import.meta.url))
  .filter((name) => name.endsWith(".ts"))
  .map((name) => name.slice(0, -".ts".length));
const [name, ...args] = process.argv.slice(2);

if (name === undefined) {
  const memory = Math.round(totalmem() / 2 ** 30);
  console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}, ${memory} GiB\n`);
  console.log("| work | result | target | |\n| --- | --- | --- | --- |");
  for (const suite of suites) {
    const argv = [...process.execArgv, process.argv[1] ?? "", suite];
    if (spawnSync(process.execPath, argv, { stdio: "inherit" }).status !== 0) process.exitCode = 1;
  }
} else if (suites.includes(name)) {
  const suite: { default(args: string[]): Promise<Row[]> } = await import(`./suites/${name}.ts`);
  for (const { work, result, target, met } of await suite.default(args)) {
    console.log(`| ${work} | ${result} | ${target} | ${met ? "met" : "**missed**"} |`);
  }
} else {
  console.error(`There is no suite "${name}". The suites are: ${suites.join(", ")}.`);
  process.exitCode = 2;
}
