import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import { type Answer, type Job, type Result, runJobs, type WorkerData } from "./worker.ts";

/** Text that most parts share, without which a short one would not compress. It is part of the format: never edit it. */
const DICTIONARY = [
  '{"kind":"turn","threadId":"root","turn":{"id":"","origin":"user","usage":{"inputTokens":,"outputTokens":',
  ',"cacheReadTokens":,"cacheWriteTokens":,"reasoningTokens":,"costUsd":},"stopReason":"end_turn","model":"',
  '","checkpoint":"","previous":"","kind":"fileChange","changes":[{"path":"","operation":"update","diff":"--- a/+++ b/@@ ',
  '"kind":"subagent","description":"","summary":"","kind":"tool","name":"","title":"","input":{"kind":"reasoning"',
  '"kind":"user","kind":"command","command":"","output":"","exitCode":0,"truncated":false,"background":false,"cwd":"',
  '{"kind":"item","threadId":"root","turnId":"","item":{"id":"","kind":"assistant","status":"completed","startedAt":',
  ',"text":"","endedAt":},"seq":',
].join("");

const EXIT_WAIT_MS = 10_000;
/** The `flags` of the threads that run. */
const running = new Set<Int32Array>();

/** libsql aborts the process if its thread is ended in the middle of a call, as `process.exit()` would do. */
function awaitJobsAtExit(): void {
  for (const flags of running) Atomics.store(flags, 1, 1);
  for (const flags of running) Atomics.wait(flags, 0, 1, EXIT_WAIT_MS);
}

/** A worker thread that runs jobs in order. It starts with the first, and keeps the process alive only while it has one. */
export class Thread {
  readonly #waiting: { resolve(results: Result[]): void; reject(error: unknown): void }[] = [];
  #worker: Worker | undefined;
  #exited: Promise<void> | undefined;
  #failure: Error | undefined;

  run(job: Job): Promise<Result[]> {
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      this.#worker ??= this.#start();
      this.#worker.postMessage(job);
      if (this.#waiting.push({ resolve, reject }) === 1) this.#worker.ref();
    });
  }

  /** libsql lets go of a file only when the statements on it are collected, which the end of the thread sees to. */
  async close(): Promise<void> {
    this.#failure ??= new Error("it is closed");
    this.#worker?.ref();
    this.#worker?.postMessage(null);
    await this.#exited;
  }

  #start(): Worker {
    // An app's CommonJS bundle of this package's ESM build has no `import.meta.url`.
    const libsql = createRequire(import.meta.url ?? __filename).resolve("libsql");
    const flags = new Int32Array(new SharedArrayBuffer(8));
    const worker = new Worker(`(${runJobs})(require)`, {
      eval: true,
      workerData: { libsql, dictionary: DICTIONARY, flags } satisfies WorkerData,
      // The app's loaders and preloaded modules are of no use there.
      execArgv: [],
      env: {},
      resourceLimits: { maxYoungGenerationSizeMb: 2 },
    });
    if (running.add(flags).size === 1) process.on("exit", awaitJobsAtExit);
    worker.on("message", (answer: Answer) => {
      const caller = this.#waiting.shift();
      if (this.#waiting.length === 0 && !this.#failure) worker.unref();
      if ("results" in answer) caller?.resolve(answer.results);
      else caller?.reject(Object.assign(new Error(answer.error.message), { code: answer.error.code }));
    });
    worker.on("error", (error) => {
      this.#failure = error;
    });
    this.#exited = new Promise((resolve) => {
      worker.once("exit", () => {
        if (running.delete(flags) && running.size === 0) process.off("exit", awaitJobsAtExit);
        this.#failure ??= new Error("its thread has ended");
        for (const { reject } of this.#waiting.splice(0)) reject(this.#failure);
        resolve();
      });
    });
    return worker;
  }
}
