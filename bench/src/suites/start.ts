import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { atMost, type Row } from "../measure.ts";

const ADAPTERS = ["claude", "acp", "omp", "codex"];

const here = (path: string): string => fileURLToPath(new URL(`../../../${path}`, import.meta.url));
const MAIN = here("packages/cli/dist/main.js");

function node(...args: string[]): string {
  return execFileSync(process.execPath, args, { cwd: here("bench"), encoding: "utf8" });
}

function wallTime(...args: string[]): number {
  const start = performance.now();
  node(...args);
  return performance.now() - start;
}

function importTime(...modules: string[]): number {
  const imports = modules.map((name) => `await import("${name}");`).join("");
  return Number(
    node(
      "--input-type=module",
      "-e",
      `const start = performance.now(); ${imports} console.log(String(performance.now() - start))`,
    ),
  );
}

/** The median of each, measured in turns. */
function medians(count: number, contenders: (() => number)[]): number[] {
  const rounds = Array.from({ length: count }, () => contenders.map((measure) => measure()));
  return contenders.map((_, i) => rounds.map((round) => round[i] ?? 0).sort((a, b) => a - b)[count >> 1] ?? 0);
}

export default async function start(args: string[]): Promise<Row[]> {
  const rounds = args.includes("quick") ? 7 : 25;
  const [bare = 0, version = 0, replay = 0] = medians(rounds, [
    () => wallTime("-e", "0"),
    () => wallTime(MAIN, "--version"),
    () => wallTime(MAIN, "replay", here("test-fixtures/recordings/claude/subagent-background.jsonl")),
  ]);
  const [zod = 0, ...imports] = medians(rounds, [
    () => importTime("zod"),
    ...ADAPTERS.map((name) => () => importTime("@turnwise/core/node", `@turnwise/adapter-${name}`)),
  ]);
  const slowest = Math.max(...imports);
  return [
    atMost("`turnwise --version`, against `node -e 0`", version, bare, 2),
    atMost("a small `turnwise replay`, against `node -e 0`", replay, bare, 4),
    atMost(
      `importing core and an adapter, against zod (worst: ${ADAPTERS[imports.indexOf(slowest)]})`,
      slowest,
      zod,
      2,
    ),
  ];
}
