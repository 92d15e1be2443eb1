import assert from "node:assert/strict";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Exit, Host, HostProcess, ProcessSpec } from "@turnwise/core/adapter";

const PATIENCE_MS = 30_000;

/** One thing that a host must do. `run` rejects if it doesn't. */
export interface HostCheck {
  readonly name: string;
  /** `folder` is a writable folder on the host. The check works in a new one inside it, and removes that. */
  run(host: Host, folder: string): Promise<void>;
}

export type Checks = Record<string, (place: Place) => Promise<void>>;

/** Text that a careless host would split, expand or cut. */
export const AWKWARD = `-n a  'b' "c" $HOME \`id\` $(id) \\n \\ %s * ~ ; & | # é 世界 🙂 \t\x01\x10\x11\x7f\r\n~.\n\n`;

export async function eventually(what: string, holds: () => boolean | Promise<boolean>): Promise<void> {
  for (const deadline = Date.now() + PATIENCE_MS; !(await holds()); await sleep(20)) {
    assert.ok(Date.now() < deadline, `Waited ${PATIENCE_MS / 1000} s in vain for ${what}.`);
  }
}

/** Reads a stream in the background. */
export class Collected {
  readonly #chunks: Uint8Array[] = [];
  readonly ended: Promise<void>;

  constructor(stream: AsyncIterable<Uint8Array>) {
    this.ended = (async () => {
      for await (const chunk of stream) this.#chunks.push(chunk);
    })();
    this.ended.catch(() => {});
  }

  get text(): string {
    return Buffer.concat(this.#chunks).toString();
  }

  reaches(text: string): Promise<void> {
    return eventually(`the output ${JSON.stringify(text)}`, () => this.text === text);
  }
}

export async function outcomeOf(child: HostProcess): Promise<Exit & { stdout: Buffer; stderr: string }> {
  const [stdout, stderr, exit] = await Promise.all([buffer(child.stdout), buffer(child.stderr), child.exited]);
  return { ...exit, stdout, stderr: stderr.toString() };
}

/** A host and an empty folder on it. The checks see the host only through its own members. */
export class Place {
  readonly #started: HostProcess[] = [];

  constructor(
    readonly host: Host,
    readonly cwd: string,
  ) {}

  async spawn(spec: Partial<ProcessSpec> & { command: string }): Promise<HostProcess> {
    const child = await this.host.spawn({ args: [], cwd: this.cwd, env: { PATH: this.host.env.PATH }, ...spec });
    this.#started.push(child);
    return child;
  }

  shell(script: string, ...args: string[]): Promise<HostProcess> {
    return this.spawn({ command: "sh", args: ["-c", script, "sh", ...args] });
  }

  /** Runs a script that must succeed, and gives what it printed. */
  async output(script: string, ...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await outcomeOf(await this.shell(script, ...args));
    assert.equal(code, 0, stderr);
    return stdout.toString();
  }

  async close(): Promise<void> {
    await Promise.all(this.#started.map((child) => child.close()));
  }
}
