import type { Capability, ConfigOption, SessionInfo, Usage } from "@turnwise/core";
import type { Report } from "../values.ts";
import type { Handshake, Init, Result } from "../wire.ts";

/** Claude Code has no request that lists its conversations. */
export const SUPPORTED: readonly Capability[] = [
  "model",
  "mode",
  "instructions",
  "mcpServers",
  "resume",
  "fork",
  "images",
  "steer",
  "interrupt",
  "updatedInput",
  "denyMessage",
  "setOption",
  "stop",
  "compact",
  "rewind",
  "approvals",
  "questions",
  "subagents",
  "usage",
  "cost",
];

const MODES = [
  { value: "default", label: "Ask before acting" },
  { value: "acceptEdits", label: "Accept edits" },
  { value: "plan", label: "Plan" },
  { value: "auto", label: "Let a classifier decide" },
  { value: "dontAsk", label: "Deny what would need approval" },
  { value: "bypassPermissions", label: "Bypass permissions" },
];

type RateLimit = NonNullable<SessionInfo["rateLimits"]>[number];

/** What is known of the session apart from its threads. Claude Code repeats most of it every turn. */
export class Info {
  readonly #report: Report;
  readonly #options = new Map<string, ConfigOption>([
    ["model", { id: "model", label: "Model" }],
    ["mode", { id: "mode", label: "Permission mode", choices: MODES }],
  ]);
  readonly #limits = new Map<string, RateLimit>();
  #hasCommands = false;
  #session: string | undefined;
  #model: string | undefined;

  constructor(report: Report) {
    this.#report = report;
  }

  handshake({ commands, models, current_permission_mode: mode, claude_code_version: version }: Handshake): void {
    const choices = models?.map(({ value, displayName, description }) => ({
      value,
      label: displayName ?? value,
      ...(description && { description }),
    }));
    if (choices) this.#change("model", { choices });
    if (mode) this.#change("mode", { value: mode });
    const efforts = [...new Set(models?.flatMap((model) => model.supportedEffortLevels ?? []))];
    if (efforts.length > 0) {
      const levels = efforts.map((value) => ({ value, label: value }));
      this.#options.set("effort", { id: "effort", label: "Reasoning effort", choices: levels });
    }
    this.#report({ type: "info", agentVersion: version ?? undefined, configOptions: [...this.#options.values()] });
    this.commands({ commands });
  }

  commands({ commands }: Handshake): void {
    if (!commands) return;
    this.#hasCommands = true;
    const slashCommands = commands.map(({ name, description, argumentHint }) => ({
      name,
      ...(description && { description }),
      ...(argumentHint && { argumentHint }),
    }));
    this.#report({ type: "info", slashCommands });
  }

  init(init: Init): void {
    this.session(init.session_id);
    this.#model = init.model ?? this.#model;
    this.set("model", init.model);
    this.set("mode", init.permissionMode);
    this.#report({
      type: "info",
      agentVersion: init.claude_code_version ?? undefined,
      mcpServers: init.mcp_servers?.map(({ name, status }) => ({ name, status })),
      slashCommands: this.#hasCommands ? undefined : init.slash_commands?.map((name) => ({ name })),
    });
  }

  /** The id changes with a fork and with `/clear`. */
  session(id: string | null | undefined): void {
    if (!id || id === this.#session) return;
    this.#session = id;
    this.#report({ type: "info", agentSessionId: id, resumeToken: id });
  }

  offers(id: string, value: string): boolean {
    return this.#options.get(id)?.choices?.some((choice) => choice.value === value) === true;
  }

  set(id: string, value: string | null | undefined): void {
    const option = this.#options.get(id);
    if (!value || !option || option.value === value) return;
    this.#change(id, { value });
    this.#report({ type: "info", configOptions: [...this.#options.values()] });
  }

  /** `last` is the turn's last model call, whose tokens are all in the context. */
  result({ total_cost_usd: cost, modelUsage }: Result, last: Usage | undefined): void {
    const size = modelUsage?.[this.#model ?? ""]?.contextWindow;
    const context = last && { used: last.inputTokens + last.outputTokens, ...(size && { size }) };
    this.#report({ type: "info", costUsd: cost || undefined, context });
  }

  /** `used` is a fraction, and `resetsAt` is in seconds. */
  rateLimit(name: string, used: number | null | undefined, resetsAt: number | null | undefined): void {
    const share = typeof used === "number" && { usedPercent: used * 100 };
    this.#limits.set(name, { name, ...share, ...(resetsAt && { resetsAt: resetsAt * 1000 }) });
    this.#report({ type: "info", rateLimits: [...this.#limits.values()] });
  }

  #change(id: string, fields: Partial<ConfigOption>): void {
    const option = this.#options.get(id);
    if (option) this.#options.set(id, { ...option, ...fields });
  }
}
