// Runs the ledgers and the live scenarios on each agent's newest release: pnpm drift [AGENT...]
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { agentsFolder, installAgent, PINNED_AGENTS, type PinnedAgentName } from "@turnwise/testkit";
import { installNode } from "../install-node.ts";
import { DECLARATIONS, installDeclarations } from "../ledger/published.ts";
import { type Releases, useReleases } from "./releases.ts";
import { type Finding, failuresOf, reportOf } from "./report.ts";

const ROOT = join(import.meta.dirname, "../..");
/** The pinned installs stay as they are. */
const dir = join(agentsFolder(), "newest");
/** Gives the agents loopback as their only network, where it is at hand. */
const SEALED = join(ROOT, "../shared/bin/sealed");

function newestOf(packages: Releases): Releases {
  const ask = (name: string): string =>
    execFileSync("npm", ["view", name, "version"], {
      encoding: "utf8",
      stdio: "pipe",
      shell: process.platform === "win32",
    });
  return Object.fromEntries(Object.keys(packages).map((name) => [name, ask(name).trim()]));
}

/** An agent's ledger and its live scenarios. An agent with no adapter of its own has the ACP ledger. */
function testsOf(agent: string): string[] {
  const own = existsSync(join(ROOT, "e2e", `${agent}.test.ts`));
  const names = own ? [`ledger-${agent}`, agent] : ["ledger-acp", `acp-${agent.replace(/-acp$/, "")}`];
  return names.map((name) => join(ROOT, "e2e", `${name}.test.ts`));
}

function runTests(files: string[], releases: Releases): Finding["results"] {
  const missing = files.find((file) => !existsSync(file));
  if (missing) return `There is no ${missing}.`;
  const output = join(dir, "results.json");
  rmSync(output, { force: true });
  const variables = [
    `TURNWISE_AGENTS_DIR=${dir}`,
    `TURNWISE_RELEASES=${JSON.stringify(releases)}`,
    "TURNWISE_LIVE=all",
  ];
  const vitest = ["node_modules/vitest/vitest.mjs", "run", "--config", "e2e/drift/vitest.config.ts", ...files];
  const args = [...variables, process.execPath, ...vitest, "--reporter=json", `--outputFile=${output}`];
  const { stderr, error } = spawnSync(existsSync(SEALED) ? SEALED : "env", args, {
    cwd: ROOT,
    encoding: "utf8",
    stdio: ["ignore", "ignore", "pipe"],
  });
  return existsSync(output) ? JSON.parse(readFileSync(output, "utf8")) : `The tests did not run.\n${error ?? stderr}`;
}

async function check(agent: PinnedAgentName): Promise<Finding> {
  const { packages, node } = PINNED_AGENTS[agent];
  const [pinned = ""] = Object.values(packages);
  let newest: string | undefined;
  try {
    const releases = newestOf(packages);
    [newest] = Object.values(releases);
    useReleases(releases);
    await installAgent(agent, { dir, onProgress: console.error });
    if (node) installNode(node, dir);
    declarations ??= newestOf(DECLARATIONS);
    installDeclarations(declarations, dir);
    console.error(`Testing ${agent} ${newest}`);
    return { agent, pinned, newest, results: runTests(testsOf(agent), releases) };
  } catch (error) {
    return { agent, pinned, newest, results: error instanceof Error ? error.message : String(error) };
  }
}

const known = Object.keys(PINNED_AGENTS);
const agents = process.argv.length > 2 ? process.argv.slice(2) : known;
if (agents.some((agent) => !known.includes(agent))) {
  console.error(`Usage: pnpm drift [${known.join("|")}]...`);
  process.exit(2);
}

let declarations: Releases | undefined;
const findings: Finding[] = [];
for (const agent of agents) findings.push(await check(agent as PinnedAgentName));
console.log(reportOf(findings));
const nothingChecked = findings.every(({ results }) => typeof results === "string");
if (nothingChecked || findings.flatMap(failuresOf).length > 0) process.exitCode = 1;
