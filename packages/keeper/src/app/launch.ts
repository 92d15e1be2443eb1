/** Starts the process of a keeper. It has a session of its own, so no signal to the app's group or terminal reaches it. */
import { type ChildProcess, spawn } from "node:child_process";
import { open, readFile, rm } from "node:fs/promises";
import { extname } from "node:path";
import { TurnwiseError } from "@turnwise/core";
import { removeFiles } from "../folder.ts";
import { errorOf, type Order, type Outcome } from "../protocol.ts";
import { aborted } from "./options.ts";

const SHOWN_LOG_LENGTH = 2000;
/** Node's options that decide how modules load. Others, such as `--inspect` and `--watch`, are the app's alone. */
const LOADER_WITH_VALUE = /^(-r|-C|--(import|require|conditions|(experimental-)?loader))(=|$)/;
const LOADER_SWITCH = /^--(experimental-(strip|transform)-types|preserve-symlinks|enable-source-maps)$/;

function loaderOptions(): string[] {
  const takesNext = (word = ""): boolean => LOADER_WITH_VALUE.test(word) && !word.includes("=");
  return process.execArgv.filter(
    (word, index, all) => LOADER_WITH_VALUE.test(word) || LOADER_SWITCH.test(word) || takesNext(all[index - 1]),
  );
}

/** Runs the `process` entry that lies beside this code: as ESM, as CommonJS, or as source. */
export function defaultCommand(execArgv = loaderOptions()): string[] {
  const ending = extname(new URL(import.meta.url).pathname);
  const entry = new URL(`${ending === ".ts" ? ".." : "."}/process${ending}`, import.meta.url);
  const script = "import(process.argv[1]).then((keeper) => (keeper.default ?? keeper).runKeeper())";
  // V8 otherwise lets the young generation of each keeper grow to tens of megabytes.
  return [process.execPath, "--max-semi-space-size=1", ...execArgv, "--eval", script, entry.href];
}

/** A process that has done its job, or whose session has opened. */
export interface Launched<Value> {
  value: Value;
  /** Lets it run on alone. */
  release(): void;
  /** Resolves when it has exited. */
  stop(): Promise<void>;
}

async function spawnWithLog([program = "", ...args]: string[], log: string): Promise<ChildProcess> {
  // A pipe would break with the app, and fail the keeper's next write.
  const file = await open(log, "ax", 0o600).catch((cause: Error) => {
    throw new TurnwiseError("invalid_argument", `Can't write in the keepers' folder: ${cause.message}`, { cause });
  });
  try {
    return spawn(program, args, {
      detached: true,
      stdio: ["ignore", file.fd, file.fd, "ipc"],
      serialization: "advanced",
    });
  } finally {
    void file.close();
  }
}

/** If the process fails, it has exited by the time that this rejects with the cause. */
export async function launch<Value>(
  command: string[],
  base: string,
  order: Order,
  signal?: AbortSignal,
): Promise<Launched<Value>> {
  const log = `${base}.log`;
  const child = await spawnWithLog(command, log);
  const exited = new Promise<string>((resolve) => {
    child.on("error", (error) => resolve(`could not be started: ${error.message}`));
    child.on("close", (code, name) => resolve(name ? `was ended by ${name}` : `exited with code ${code}`));
  });
  const answered = new Promise<Outcome<Value>>((resolve) => child.once("message", resolve));
  const kill = (): void => void child.kill();
  const stop = async (): Promise<void> => {
    kill();
    await exited;
    removeFiles(base);
  };
  const release = (): void => {
    if (child.connected) child.disconnect();
    child.unref();
  };

  if (child.connected) child.send(order, () => {});
  if (signal?.aborted) kill();
  signal?.addEventListener("abort", kill);
  const outcome = await Promise.race([answered, exited]);
  signal?.removeEventListener("abort", kill);
  if (typeof outcome === "object" && "value" in outcome && !signal?.aborted)
    return { value: outcome.value, release, stop };

  await stop();
  const output = (await readFile(log, "utf8").catch(() => "")).trim().slice(-SHOWN_LOG_LENGTH);
  await rm(log, { force: true });
  if (signal?.aborted) throw aborted();
  if (typeof outcome === "object" && "error" in outcome) throw errorOf(outcome.error);
  throw new TurnwiseError("agent_exited", `The keeper ${outcome} before it was ready.\n${output}`.trim());
}
