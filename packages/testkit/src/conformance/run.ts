import { createContext, Script } from "node:vm";
import { type Adapter, createPlayer, type RecordingHeader, type SessionEvent, type Snapshot } from "@turnwise/core";
import type { Fact } from "@turnwise/core/adapter";
import { observed } from "../observe.ts";
import { Checker } from "./events.ts";
import type { Numbered } from "./variants.ts";

/** Something wrong, and the frame at which it showed. */
export interface Finding {
  at: Numbered | undefined;
  rule: string;
  message: string;
}

/** What came of one replay. */
export interface Run {
  snapshot: Snapshot;
  events: SessionEvent[];
  /** For each event, the frame that caused it. */
  causes: (Numbered | undefined)[];
  /** Broken rules, and throws, hangs and invalid facts of the adapter. */
  faults: Finding[];
  /** The other diagnostics. */
  diagnostics: Finding[];
  /** By id, the frame that last changed each turn and item. */
  changedAt: Map<string, Numbered | undefined>;
  /** By path, the number of the frame that first had a file watched. */
  watchedAt: Map<string, number>;
  /** How many facts the decoder reported of the exit. */
  factsAtExit: number;
}

export interface RunOptions {
  timeoutMs: number;
  /** Drops what the decoder makes of the exit, which leaves the close to the machine alone. */
  hideExit?: boolean;
  /** The events of this many frames have passed the schema in an earlier run. */
  trustedFrames?: number;
}

const ADAPTER_FAULTS = ["adapter_error", "invalid_fact"];

let watchdog: { script: Script; context: { work?: () => void } } | undefined;

/** No timer can stop a decoder that loops for ever, but a script's timeout can. */
function finishes(work: () => void, timeout: number): boolean {
  watchdog ??= { script: new Script("work()"), context: createContext({}) };
  watchdog.context.work = work;
  try {
    watchdog.script.runInContext(watchdog.context, { timeout });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return false;
    throw error;
  }
}

/** Replays frames under the independent checker. */
export function run(adapter: Adapter, header: RecordingHeader, frames: Numbered[], options: RunOptions): Run {
  const result: Omit<Run, "snapshot"> = {
    events: [],
    causes: [],
    faults: [],
    diagnostics: [],
    changedAt: new Map(),
    watchedAt: new Map(),
    factsAtExit: 0,
  };
  let at: Numbered | undefined;

  function notice(fact: Fact): boolean {
    if (at?.frame.ch === "exit") result.factsAtExit++;
    if (fact?.type === "watch" && !result.watchedAt.has(fact.path)) result.watchedAt.set(fact.path, at?.number ?? 1);
    return !(options.hideExit && at?.frame.ch === "exit");
  }

  const checker = new Checker();
  const player = createPlayer(observed(adapter, notice), header, { onEvent: (event) => result.events.push(event) });
  let checked = 0;

  function check(): void {
    for (; checked < result.events.length; checked++) {
      const event = result.events[checked] as SessionEvent;
      checker.push(event);
      result.causes.push(at);
      if ("turnId" in event && event.turnId) result.changedAt.set(event.turnId, at);
      if ("itemId" in event) result.changedAt.set(event.itemId, at);
      if (event.type !== "diagnostic") continue;
      const { code, message } = event.diagnostic;
      // The machine counts the frames that it was given, which are not the recording's once any are added or moved.
      const finding = { at, rule: code, message: message.replace(/^At frame \d+, /, "") };
      (ADAPTER_FAULTS.includes(code) ? result.faults : result.diagnostics).push(finding);
    }
    checker.settle();
    for (const { rule, message } of checker.violations.splice(0)) result.faults.push({ at, rule, message });
  }

  try {
    const done = finishes(() => {
      for (const [index, each] of frames.entries()) {
        at = each;
        checker.trustedUpTo = index < (options.trustedFrames ?? 0) ? Number.POSITIVE_INFINITY : 0;
        player.push(each.frame);
        check();
      }
    }, options.timeoutMs);
    if (!done) result.faults.push({ at, rule: "hang", message: `the replay still ran after ${options.timeoutMs} ms` });
  } catch (error) {
    result.faults.push({ at, rule: "throw", message: `the replay threw ${(error as Error).stack ?? error}` });
  }
  return { ...result, snapshot: player.state.snapshot() };
}
