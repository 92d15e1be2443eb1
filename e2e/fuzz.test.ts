import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";

const { TURNWISE_FUZZ = "4", TURNWISE_FUZZ_SEED: seed = "1", TURNWISE_FUZZ_ONLY: only = "" } = process.env;
/** A case takes milliseconds. */
const HANG_MS = 60_000;

test.for([
  ["decoders", 1],
  ["importers", 3],
  ["reader", 2],
])(
  "mutated input to the %s: nothing throws, hangs or breaks a rule",
  { timeout: 0 },
  async ([kind, weight], { skip }) => {
    const scratch = mkdtempSync(join(tmpdir(), "turnwise-fuzz-"));
    const order = { kind, rounds: Number(TURNWISE_FUZZ) * weight, seed, only, scratch };
    const worker = fork(join(import.meta.dirname, "fuzz/worker.ts"), [JSON.stringify(order)], {
      cwd: join(import.meta.dirname, ".."),
      execArgv: ["--import=tsx", "--max-old-space-size=512"],
    });
    const watchdog = setTimeout(() => worker.kill("SIGKILL"), HANG_MS);
    onTestFinished(() => {
      clearTimeout(watchdog);
      worker.kill("SIGKILL");
      rmSync(scratch, { recursive: true });
    });

    const found = [];
    let last = "the start";
    let cases = 0;
    worker.on("message", (news) => {
      watchdog.refresh();
      if (news.found) found.push(news.found);
      else [last, cases] = [news.trying, cases + 1];
    });
    const [code] = await once(worker, "close");
    if (code !== 0) found.push(`the fuzzer ${worker.killed ? "hung" : "crashed"}\n  in ${last}`);

    if (found.length > 0) expect.fail(`${found.length} faults in ${cases} cases:\n\n${found.join("\n\n")}`);
    skip(only !== "" && cases === 0, `no file has ${only} in its name`);
    expect(cases).toBeGreaterThan(0);
  },
);
