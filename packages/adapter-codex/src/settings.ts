import { type ConfigOption, TurnwiseError } from "@turnwise/core";
import { fieldsOf } from "@turnwise/core/adapter";
import type { Report } from "./report.ts";
import type { Params } from "./rpc.ts";
import { readModels, readSettingsUpdate } from "./wire.ts";

const MODES = [
  { value: "untrusted", label: "Untrusted", description: "Ask before anything that is not known to be safe" },
  { value: "on-request", label: "On request", description: "Ask when the model wants to leave the sandbox" },
  { value: "never", label: "Never ask", description: "What the sandbox forbids just fails" },
  { value: "plan", label: "Plan", description: "Explore, ask questions and propose a plan" },
];

/** Codex has three names for each sandbox: to start with it, to change to it, and to report it. */
const SANDBOXES = [
  { value: "read-only", label: "Read only", profile: ":read-only", policy: "readOnly" },
  { value: "workspace-write", label: "Write in the workspace", profile: ":workspace", policy: "workspaceWrite" },
  { value: "danger-full-access", label: "Full access", profile: ":danger-full-access", policy: "dangerFullAccess" },
];
const SANDBOX_CHOICES = SANDBOXES.map(({ value, label }) => ({ value, label }));

function choose<Choice extends { value: string }>(what: string, choices: Choice[], value: unknown): Choice {
  const choice = choices.find((each) => each.value === value);
  if (choice) return choice;
  const known = choices.map((each) => each.value).join(", ");
  throw new TurnwiseError("invalid_argument", `Codex has no ${what} ${JSON.stringify(value)}; use one of ${known}`);
}

/** Throws for a mode or a sandbox that Codex doesn't have. */
export function checkSettings(mode: string | undefined, sandbox: string | undefined): void {
  if (mode !== undefined) choose("mode", MODES, mode);
  if (sandbox !== undefined) choose("sandbox", SANDBOXES, sandbox);
}

/** The root thread's settings, as config options. */
export class Settings {
  model: string | undefined;
  #effort: string | undefined;
  #policy: string | undefined;
  #planning = false;
  #sandbox: string | undefined;
  #models: ReturnType<typeof readModels>["data"] = [];
  readonly #report: Report;

  constructor(report: Report) {
    this.#report = report;
  }

  get mode(): string | undefined {
    return this.#planning ? "plan" : this.#policy;
  }

  /** Whether Codex may ask for an approval. */
  get mayAsk(): boolean {
    return this.#policy !== "never";
  }

  /** Whether a command's approval may be about leaving the sandbox, and not only about running it. */
  get mayEscalate(): boolean {
    return this.#sandbox !== "danger-full-access" && this.#policy !== "untrusted";
  }

  /** Takes the settings that a new thread would have, from the result of `config/read`. */
  preview({ config }: Params): void {
    const { model, model_reasoning_effort: effort, approval_policy: approvalPolicy } = fieldsOf(config);
    this.update({ model: model ?? this.#models.find(({ isDefault }) => isDefault)?.model, effort, approvalPolicy });
  }

  listModels(result: unknown): void {
    this.#models = readModels(result).data;
    if (this.model !== undefined) this.#publish();
  }

  /** Takes the settings that a message names. With `whole`, an effort that it lacks is unset. */
  update(params: unknown, whole = false): void {
    const { model, effort, approvalPolicy, permissions, sandboxPolicy, collaborationMode } = readSettingsUpdate(params);
    const sandbox = SANDBOXES.find(({ profile, policy }) => profile === permissions || policy === sandboxPolicy?.type);
    this.model = model ?? this.model;
    this.#effort = effort ?? (whole ? undefined : this.#effort);
    this.#sandbox = sandbox?.value ?? sandboxPolicy?.type ?? this.#sandbox;
    if (approvalPolicy) this.#policy = typeof approvalPolicy === "string" ? approvalPolicy : "granular";
    if (collaborationMode) this.#planning = collaborationMode.mode === "plan";
    this.#publish();
  }

  /** The parameters of `thread/settings/update` that set one option. */
  change(option: string, value: string | boolean): Params {
    if (option === "sandbox") return { permissions: choose("sandbox", SANDBOXES, value).profile };
    if (option === "mode") {
      const mode = choose("mode", MODES, value).value;
      const settings = { model: this.model, reasoning_effort: this.#effort ?? null, developer_instructions: null };
      if (mode === "plan") return { collaborationMode: { mode, settings } };
      return { approvalPolicy: mode, collaborationMode: this.#planning ? { mode: "default", settings } : undefined };
    }
    if (option !== "model" && option !== "effort") {
      throw new TurnwiseError("invalid_argument", `Codex has no option ${JSON.stringify(option)}`);
    }
    if (typeof value !== "string" || value === "") {
      throw new TurnwiseError("invalid_argument", `the ${option} must be a name, not ${JSON.stringify(value)}`);
    }
    return { [option]: value };
  }

  #publish(): void {
    const models = this.#models.map(({ model, displayName, description }) => {
      return { value: model, label: displayName ?? model, description: description ?? undefined };
    });
    const efforts = this.#models
      .find(({ model }) => model === this.model)
      ?.supportedReasoningEfforts?.map(({ reasoningEffort: value, description }) => {
        return { value, label: value, description: description ?? undefined };
      });
    const configOptions: ConfigOption[] = [
      { id: "model", label: "Model", value: this.model, choices: models.length > 0 ? models : undefined },
      { id: "mode", label: "Mode", value: this.mode, choices: MODES },
      { id: "sandbox", label: "Sandbox", value: this.#sandbox, choices: SANDBOX_CHOICES },
      { id: "effort", label: "Reasoning effort", value: this.#effort, choices: efforts },
    ];
    this.#report({ type: "info", configOptions });
  }
}
