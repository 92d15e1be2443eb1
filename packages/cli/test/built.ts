import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Terminal } from "@xterm/headless";
import { onTestFinished, vi } from "vitest";

export const MAIN = join(import.meta.dirname, "../dist/main.js");
export const PARROT = join(import.meta.dirname, "parrot.mjs");
export const RECORDINGS = join(import.meta.dirname, "../../../test-fixtures/recordings");

const COLUMNS = 80;
const AS_TERMINAL = `data:text/javascript,
  for (const stream of [process.stdin, process.stdout, process.stderr]) {
    Object.assign(stream, { isTTY: true, columns: ${COLUMNS}, rows: 40, hasColors: () => true });
  }`;

export function temporaryFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "turnwise-test-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Starts the built command in an empty folder, which is also its HOME and its whole PATH. */
export function start(args, { cwd = temporaryFolder(), node = [], env = {} } = {}) {
  const child = spawn(process.execPath, [...node, MAIN, ...args], {
    cwd,
    env: { HOME: cwd, PATH: cwd, TERM: "xterm", ...env },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const run = { child, stdout: "", stderr: "", code: undefined };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (run[name] += text));
  const done = once(child, "close").then(([code]) => Object.assign(run, { code }));
  return Object.assign(run, { done });
}

export function turnwise(args, { input = "", ...options } = {}) {
  const { child, done } = start(args, options);
  child.stdin.on("error", () => {}).end(input);
  return done;
}

export function until(condition) {
  return vi.waitUntil(condition, { timeout: 30_000, interval: 10 });
}

/** Starts the command as if at a terminal, and gives what a person would see there. */
export function atTerminal(args) {
  const run = start(args, { node: ["--import", AS_TERMINAL] });
  const terminal = new Terminal({ cols: COLUMNS, rows: 40, convertEol: true, allowProposedApi: true });
  for (const stream of [run.child.stdout, run.child.stderr]) stream.on("data", (text) => terminal.write(text));
  const screen = () => {
    const { active } = terminal.buffer;
    const lines = Array.from({ length: active.length }, (_, i) => active.getLine(i).translateToString(true));
    return lines
      .join("\n")
      .trimEnd()
      .replace(/[\u2800-\u28ff]/g, "*");
  };
  return Object.assign(run, {
    /** Waits for the screen to hold this text, where `*` stands for a spinner. */
    sees: (text) =>
      vi.waitFor(
        () => (screen().includes(text) ? screen() : Promise.reject(new Error(`No ${text} in:\n${screen()}`))),
        { timeout: 30_000 },
      ),
    type: (keys) => void run.child.stdin.write(keys),
  });
}
