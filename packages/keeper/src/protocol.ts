/**
 * What an app and a keeper say to each other, beside the server's HTTP API. A newer app attaches to an older keeper, so
 * the calls and their fields are only ever added to. A job goes to a keeper of the app's own release.
 */
import type { RemoteSession } from "@turnwise/client";
import { type Failure, type JsonSchema, type SessionEvent, TurnwiseError } from "@turnwise/core";
import type { ProbeOptions, SessionOptions } from "@turnwise/core/node";

/** The server asks for a token. It is no secret: only the socket's owner can connect. */
export const TOKEN = "keeper";

/** A keeper that runs. */
export interface KeeperInfo {
  /** The session's id. */
  id: string;
  agent: string;
  /** The keeper's own process id. */
  pid: number;
  /** The agent's process id on its host, if it is a process. */
  agentPid?: number;
  startedAt: number;
  status: "starting" | "working" | "idle" | "closing";
  /** How many apps are attached. */
  attached: number;
}

/** What a kept session's turns did to the files in its folder. */
export type KeptChanges = Pick<RemoteSession, "diff" | "undo">;

/** What the agent is told of one of the app's tools. */
export interface ToolDescription {
  description: string;
  input: JsonSchema | undefined;
}

export interface OpenJob {
  type: "open";
  id: string;
  agent: string;
  options: SessionOptions;
  tools: Record<string, ToolDescription>;
  idleMs: number;
  /** The path of the keeper's socket and log, without their endings. */
  base: string;
}

/** What a new process is to do. `read` gives the last events of a session whose keeper has died. */
export type Job =
  OpenJob | { type: "probe"; agent: string; options: ProbeOptions } | { type: "read"; id: string; after: number };

/** The one message to a new process. It comes through a pipe, since it may hold secrets. */
export interface Order {
  job: Job;
  setup: string | undefined;
  data: unknown;
}

export type Outcome<Value = unknown> = { value: Value } | { error: Failure };

/** What an app asks of a keeper. */
export type KeeperCalls = {
  info(): KeeperInfo;
  /** Waits for the session to open. The app counts as attached until it leaves or its link closes. */
  attach(): KeeperInfo & { tools: string[] };
  /** The tools that this app runs. */
  offer(names: string[]): void;
  /** The events from this keeper's first up to `last`. */
  firstEvents(last: number): SessionEvent[];
  /** Waits for the hooks that run after the prompt's turn, and gives the session's `seq`. */
  afterTurn(promptId: string): number;
  trackChanges(options: { dir?: string; maxFileBytes?: number }): void;
  /** The app has seen the session's end, so the keeper need not wait for it. */
  leave(): void;
  stop(): void;
};

/** What a keeper asks of an app. */
export type AppCalls = {
  ping(): void;
  runTool(call: { name: string; input: unknown; itemId: string }): unknown;
  /** What the prompt's own schema finds wrong with an answer, if this app sent the prompt. */
  checkAnswer(answer: { promptId: string; value: unknown }): string | undefined;
  /** The store failed, so the session's end will not come as an event. */
  storeFailed(error: Failure): void;
};

export async function outcomeOf<Value>(work: () => Value | Promise<Value>): Promise<Outcome<Value>> {
  try {
    return { value: await work() };
  } catch (error) {
    return { error: { code: error instanceof TurnwiseError ? error.code : "internal", message: messageOf(error) } };
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function errorOf({ code, message }: Failure): TurnwiseError {
  return new TurnwiseError(code, message);
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes((error as { code?: string } | undefined)?.code ?? "");
}
