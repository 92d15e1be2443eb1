import type { Item } from "../model/item.ts";

/** A call that is about to run. */
export interface PolicyCall {
  /** A `command`, `fileChange`, `subagent` or `tool` item. A tool that reads or fetches has `reads` or `fetches`. */
  item: Item;
  cwd: string;
  sessionId?: string;
  /** Aborts when the verdict is no longer needed. */
  signal?: AbortSignal;
  /** Like `Host.realpath`, on the machine where the agent runs. Absent where that is this machine. */
  realpath?(path: string): Promise<string | undefined>;
}

/** `ask` opens an approval. `deny` holds the reason, for the model and the item. */
export type Verdict = "allow" | "ask" | { deny: string };

/** Decides each call before it runs. One that throws or hangs denies. */
export type Policy = (call: PolicyCall) => Verdict | Promise<Verdict>;
