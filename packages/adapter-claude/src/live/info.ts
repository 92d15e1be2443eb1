import type { ConfigOption, SessionInfo } from "@turnwise/core";
import { LOGIN_HELP } from "../conversation/failures.ts";
import type { Report } from "../values.ts";
import type { Handshake, Init, RateWindow, Result } from "../wire.ts";

const MODES = [
  { value: "default", label: "Ask before acting" },
  { value: "acceptEdits", label: "Accept edits" },
  { value: "plan", label: "Plan" },
  { value: "auto", label: "Let a classifier decide" },
  { value: "dontAsk", label: "Deny what would need approval" },
];
/** Claude Code takes this mode only if it was started in it, or with a flag that allows it. */
const BYPASS = { value: "bypassPermissions", label: "Bypass permissions" };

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
  #begun = false;
  #session: string | undefined;
  #model: string | undefined;

  constructor(report: Report, allowsBypass: boolean) {
    this.#report = report;
    if (allowsBypass) this.#change("mode", { choices: [...MODES, BYPASS] });
  }

  handshake({
    commands,
    models,
    account,
    current_permission_mode: mode,
    claude_code_version: version,
  }: Handshake): void {
    const choices = models?.map(({ value, displayName, description }) => ({
      value,
      label: displayName ?? value,
      ...(description && { description }),
    }));
    if (choices) this.#change("model", { choices });
    if (mode) this.#change("mode", { value: mode });
    if (mode === BYPASS.value) this.#change("mode", { choices: [...MODES, BYPASS] });
    const efforts = [...new Set(models?.flatMap((model) => model.supportedEffortLevels ?? []))];
    if (efforts.length > 0) {
      const levels = efforts.map((value) => ({ value, label: value }));
      this.#options.set("effort", { id: "effort", label: "Reasoning effort", choices: levels });
    }
    this.#report({
      type: "info",
      agentVersion: version ?? undefined,
      configOptions: [...this.#options.values()],
      auth: account ? authOf(account) : undefined,
    });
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
    this.#begun = true;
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

  /** A turn starts before its `init` line, and a kill between the two must leave a token. */
  turnStarting(session: string | null | undefined): void {
    if (!this.#begun) this.session(session);
  }

  /** The id changes with a fork and with `/clear`. */
  session(id: string | null | undefined): void {
    if (!id || id === this.#session) return;
    this.#session = id;
    this.#report({ type: "info", agentSessionId: id, resumeToken: id });
  }

  has(id: string): boolean {
    return this.#options.get(id)?.value !== undefined;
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

  /** `used` is how many tokens the context holds. */
  result({ total_cost_usd: cost, modelUsage }: Result, used: number | undefined): void {
    const size = modelUsage?.[this.#model ?? ""]?.contextWindow;
    const context = used === undefined ? undefined : { used, ...(size && { size }) };
    this.#report({ type: "info", costUsd: cost || undefined, context });
  }

  /** Takes in the limit that binds, and the use of each window. A share that is not repeated lasts until the reset. */
  rateLimits(
    binding: RateWindow & { rateLimitType?: string | null },
    windows: Record<string, RateWindow | null | undefined>,
  ): void {
    const { rateLimitType: bindingName } = binding;
    const names = new Set([...(bindingName ? [bindingName] : []), ...Object.keys(windows)]);
    for (const name of names) {
      const own = name === bindingName ? binding : undefined;
      const window = windows[name];
      const old = this.#limits.get(name);
      const used = own?.utilization ?? window?.utilization;
      const seconds = own?.resetsAt ?? window?.resetsAt;
      const resetsAt = seconds ? seconds * 1000 : undefined;
      const kept = old?.resetsAt === resetsAt ? old?.usedPercent : undefined;
      const usedPercent = typeof used === "number" ? used * 100 : kept;
      this.#limits.set(name, {
        name,
        ...(usedPercent !== undefined && { usedPercent }),
        ...(resetsAt && { resetsAt }),
        ...((own?.status === "rejected" || window?.status === "rejected") && { reached: true }),
      });
    }
    // The status is that of all limits together, so no limit is reached while it allows calls.
    if (binding.status?.startsWith("allowed")) {
      for (const [name, { reached: _, ...limit }] of this.#limits) if (!names.has(name)) this.#limits.set(name, limit);
    }
    if (this.#limits.size > 0) this.#report({ type: "info", rateLimits: [...this.#limits.values()] });
  }

  #change(id: string, fields: Partial<ConfigOption>): void {
    const option = this.#options.get(id);
    if (option) this.#options.set(id, { ...option, ...fields });
  }
}

/** A cloud's credentials are its own, and Claude Code finds out only at the first request whether they work. */
function authOf(account: NonNullable<Handshake["account"]>): SessionInfo["auth"] {
  const { apiProvider: provider, apiKeySource, tokenSource, subscriptionType } = account;
  const sources = [provider === "firstParty" ? undefined : provider, apiKeySource, subscriptionType, tokenSource];
  const method = sources.find((source) => source && source !== "none");
  if (method) return { loggedIn: true, method };
  if (tokenSource === "none") return { loggedIn: false, hint: LOGIN_HELP };
  return account.email ? { loggedIn: true } : undefined;
}
