/** A checkpoint of a large tree with a few changes, against `git status` there. */
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openSession } from "@turnwise/core/node";
import { fakeAgent } from "@turnwise/testkit";
import { trackChanges } from "@turnwise/workspace";
import { atMost, type Row } from "../measure.ts";

const CHANGED = 10;
const ROUNDS = 9;

function median(times: number[]): number {
  return times.sort((a, b) => a - b)[times.length >> 1] ?? 0;
}

export default async function checkpoint([count = "50000"]: string[]): Promise<Row[]> {
  const top = realpathSync(mkdtempSync(join(tmpdir(), "turnwise-bench-")));
  const cwd = join(top, "project");
  const git = (...args: string[]): unknown =>
    execFileSync("git", ["-c", "user.name=bench", "-c", "user.email=bench@localhost", "-c", "gc.auto=0", ...args], {
      cwd,
    });
  const file = (i: number): string => join(cwd, `${i % 50}`, `${i % 1000}`, `${i}.txt`);
  try {
    for (let i = 0; i < Number(count); i++) {
      if (i < 1000) mkdirSync(join(file(i), ".."), { recursive: true });
      writeFileSync(file(i), `file ${i}\n`);
    }
    // Neither side trusts the times of a file that was written just now.
    await sleep(3000);
    for (const args of [
      ["init", "-q"],
      ["add", "-A"],
      ["commit", "-qm", "first"],
    ])
      git(...args);

    let began = 0;
    await using session = await openSession(
      fakeAgent(() => void ours.push(performance.now() - began)),
      { cwd },
    );
    const [ours, theirs]: [number[], number[]] = [[], []];
    await trackChanges(session, { dir: join(top, "data") });
    for (let round = 0; round < ROUNDS; round++) {
      for (let i = 0; i < CHANGED; i++) writeFileSync(file(i * 97), `round ${round} of ${i}\n`);
      await sleep(200);
      began = performance.now();
      git("status", "--porcelain");
      theirs.push(performance.now() - began);
      began = performance.now();
      await session.prompt("go");
    }
    const work = `A checkpoint of ${Number(count).toLocaleString("en")} files with ${CHANGED} changed, against \`git status\``;
    return [atMost(work, median(ours), median(theirs), 2)];
  } finally {
    rmSync(top, { recursive: true, force: true });
  }
}
