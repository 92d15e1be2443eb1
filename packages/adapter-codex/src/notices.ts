import type { SessionInfo } from "@turnwise/core";
import type { FactOf } from "@turnwise/core/adapter";
import { failureOf } from "./failures.ts";
import { isPolicyHook } from "./hook.ts";
import type { Report } from "./report.ts";
import type { Params } from "./rpc.ts";
import type { Thread } from "./thread.ts";
import * as read from "./wire.ts";

type Level = "info" | "warning" | "error";
type RateLimit = NonNullable<SessionInfo["rateLimits"]>[number];

/** Codex repeats its warnings at every start. These many wait for the first turn. */
const MAX_HELD = 100;

/** What Codex says beside the conversation: warnings, rate limits, the state of MCP servers. */
export class Notices {
  readonly #report: Report;
  readonly #limits = new Map<string, RateLimit>();
  readonly #servers = new Map<string, string>();
  /** Notices that came before this process's first turn. They belong to that turn, not to a resumed one. */
  #held: FactOf<"item">[] | undefined = [];
  #notices = 0;

  constructor(report: Report) {
    this.#report = report;
  }

  turnStarted(turnId: string): void {
    const held = this.#held ?? [];
    this.#held = undefined;
    for (const fact of held) this.#report({ ...fact, id: `${turnId}/${fact.id}` });
  }

  notice(thread: Thread | undefined, level: Level, code: string, text: string): void {
    const id = `notice-${++this.#notices}`;
    const fact = { type: "item", kind: "notice", id, thread: thread?.item, level, code, text } as const;
    if (!this.#held) this.#report(thread?.turn ? { ...fact, id: `${thread.turn}/${id}` } : fact);
    else if (this.#held.length < MAX_HELD) this.#held.push(fact);
  }

  configWarning(level: Level, code: string, params: Params): void {
    const { summary, details } = read.readConfigWarning(params);
    this.notice(undefined, level, code, details ? `${summary}\n${details}` : summary);
  }

  /** An error that ends the turn comes again with that turn's end. */
  error(thread: Thread, params: Params): void {
    const { error, willRetry, turnId } = read.readError(params);
    const { code, message } = failureOf(error);
    if (willRetry) this.notice(thread, "warning", "retry", message);
    else if (turnId !== thread.turn) this.notice(thread, "error", code, message);
  }

  rerouted(thread: Thread, params: Params): void {
    const { turnId, fromModel, toModel } = read.readReroute(params);
    thread.rerouted = toModel;
    this.#report({ type: "turn", ...thread.place(turnId), model: toModel });
    this.notice(thread, "info", "model_rerouted", `${toModel} answers instead of ${fromModel}`);
  }

  /** What a hook adds to the model's context is not for a person. */
  hook(thread: Thread, params: Params): void {
    const { run } = read.readHook(params);
    const { eventName, status, entries } = run;
    // A policy's verdict is on the call's item.
    if (isPolicyHook(run) && !entries.some(({ kind }) => kind === "error")) return;
    const texts = entries.filter(({ kind }) => kind !== "context").map(({ text }) => text);
    if (status === "completed" && texts.length === 0) return;
    const text = [`The ${eventName} hook: ${status}`, ...texts].join("\n");
    this.notice(thread, status === "completed" ? "info" : "warning", "hook", text);
  }

  mcpStatus(params: Params): void {
    const { name, status, error } = read.readMcpStatus(params);
    this.#servers.set(name, status);
    this.#report({ type: "info", mcpServers: [...this.#servers].map(([name, status]) => ({ name, status })) });
    if (error) this.notice(undefined, "warning", "mcp_server", error);
  }

  /** An update names only some windows, and the others stay. */
  rateLimits(params: Params): void {
    const { rateLimits } = read.readRateLimits(params);
    if (!rateLimits.primary && !rateLimits.secondary) return;
    for (const window of ["primary", "secondary"] as const) {
      const limit = rateLimits[window];
      if (!limit) continue;
      const name = `${rateLimits.limitId ?? "codex"}/${window}`;
      const resetsAt = limit.resetsAt ? limit.resetsAt * 1000 : undefined;
      const reached = limit.usedPercent >= 100 || undefined;
      this.#limits.set(name, { name, usedPercent: limit.usedPercent, resetsAt, reached });
    }
    this.#report({ type: "info", rateLimits: [...this.#limits.values()] });
  }
}
