import { type ConfigOption, type SlashCommand, TurnwiseError } from "@turnwise/core";
import { type FactOf, fieldsOf, numberOf, stringOf } from "@turnwise/core/adapter";
import { CAPABILITIES, MODES } from "../capabilities.ts";
import type { Conversation } from "../conversation/conversation.ts";
import { CHANNEL } from "../extension/protocol.ts";
import { type Dialect, type Fields, recordsOf, wordsOf } from "../wire.ts";

type Info = Omit<FactOf<"info">, "type">;

interface Setting {
  label: string;
  /** The command that changes it, and that command's field. */
  command: string;
  field: string;
  /** Where `get_state` has it. */
  state: string;
  choices?: string[];
}

/** The settings besides the model. One that an agent's state lacks is not offered. */
const SETTINGS = new Map<string, Setting>([
  ["thinking", { label: "Thinking level", command: "set_thinking_level", field: "level", state: "thinkingLevel" }],
  [
    "steering",
    {
      label: "Steers taken at once",
      command: "set_steering_mode",
      field: "mode",
      state: "steeringMode",
      choices: ["one-at-a-time", "all"],
    },
  ],
  [
    "interrupt",
    {
      label: "When a steer is taken",
      command: "set_interrupt_mode",
      field: "mode",
      state: "interruptMode",
      choices: ["immediate", "wait"],
    },
  ],
  [
    "autoCompaction",
    {
      label: "Compact automatically",
      command: "set_auto_compaction",
      field: "enabled",
      state: "autoCompactionEnabled",
    },
  ],
  ["fast", { label: "Fast mode", command: "set_fast_mode", field: "enabled", state: "fastModeEnabled" }],
]);

/** The session's info: its settings, commands, identity, cost and context. */
export class Settings {
  /** OMP's approval mode, where the app chose it or the extension has told. */
  mode: string | undefined;
  readonly #conversation: Conversation;
  readonly #values = new Map<string, string | boolean>();
  #model: Fields = {};
  #models: NonNullable<ConfigOption["choices"]> = [];
  #levels: string[] = [];
  /** The providers that the agent has credentials for, once it has listed their models. */
  #providers: Set<unknown> | undefined;
  #modeIsFixed = false;

  constructor(conversation: Conversation) {
    this.#conversation = conversation;
  }

  /** The reply to `get_state`, or an event with some of its fields. */
  state(state: Fields): void {
    if (state.model !== undefined) this.#model = fieldsOf(state.model);
    for (const [id, setting] of SETTINGS) {
      const value = state[setting.state];
      if (typeof value === "string" || typeof value === "boolean") this.#values.set(id, value);
    }
    this.#report({
      agentSessionId: stringOf(state.sessionId),
      resumeToken: stringOf(state.sessionFile),
      title: stringOf(state.sessionName),
      auth: this.#auth(),
      context: contextOf(state),
      configOptions: this.#options(),
    });
  }

  /** The reply to `get_session_stats`. Its cost counts an earlier process's calls, but not always the children's. */
  stats(stats: Fields): void {
    this.#conversation.costUsd = Math.max(this.#conversation.costUsd, numberOf(stats.cost) ?? 0);
    this.#report({ costUsd: this.#conversation.costUsd || undefined, context: contextOf(stats) });
  }

  models(models: unknown): void {
    if (Array.isArray(models)) this.#providers = new Set(recordsOf(models).map(({ provider }) => provider));
    this.#models = recordsOf(models).flatMap((model) => {
      const value = nameOf(model);
      return value === undefined ? [] : [{ value, label: stringOf(model.name) ?? value }];
    });
  }

  /** pi lists a model's thinking levels on request. OMP's models carry theirs. */
  levels(levels: unknown): void {
    this.#levels = wordsOf(levels);
  }

  commands(commands: unknown): void {
    const slashCommands = recordsOf(commands).flatMap(({ name, description, input }): SlashCommand[] =>
      typeof name === "string" && name !== CHANNEL
        ? [{ name, description: stringOf(description), argumentHint: stringOf(fieldsOf(input).hint) }]
        : [],
    );
    this.#report({ slashCommands });
  }

  title(title: unknown): void {
    this.#report({ title: stringOf(title) });
  }

  /** OMP runs without turnwise's extension. */
  withoutExtension(): void {
    this.#modeIsFixed = true;
    this.#report({ capabilities: CAPABILITIES.omp.filter((each) => each !== "stop" && each !== "denyMessage") });
  }

  /** The commands that give a new session of the agent's this one's model and thinking level. */
  current(): Fields[] {
    const level = this.#values.get("thinking");
    const { provider, id: modelId } = this.#model;
    if (!this.#providers?.has(provider)) return [];
    return [{ type: "set_model", provider, modelId }, ...(level ? [{ type: "set_thinking_level", level }] : [])];
  }

  /** Reports the cost so far, which a budget is checked against. */
  cost(): void {
    this.#report({ costUsd: this.#conversation.costUsd || undefined });
  }

  /** Reports the context as a turn leaves it. */
  context(): void {
    const used = this.#conversation.root.contextTokens;
    if (used !== undefined) this.#report({ context: { used, size: numberOf(this.#model.contextWindow) } });
  }

  /** The command that changes a setting. The agents take any value without a word, so it is checked here. */
  change(id: string, value: string | boolean): Fields {
    const setting = id === "mode" ? { command: "set_mode", field: "mode" } : SETTINGS.get(id);
    const slash = String(value).indexOf("/");
    if (id === "model" && typeof value === "string" && slash > 0) {
      return { type: "set_model", provider: value.slice(0, slash), modelId: value.slice(slash + 1) };
    }
    if (id === "model") throw new TurnwiseError("invalid_argument", `a model is named provider/id, not "${value}"`);
    if (id === "mode" && (this.#modeIsFixed || this.#conversation.dialect === "pi")) {
      throw new TurnwiseError("unsupported", "the agent's mode is fixed when it starts");
    }
    if (!setting) throw new TurnwiseError("invalid_argument", `the agent has no setting "${id}"`);
    const choices: (string | boolean)[] = this.#choices(id) ?? [true, false];
    if (!choices.includes(value)) {
      throw new TurnwiseError("invalid_argument", `"${id}" is one of ${choices.join(", ")}, not "${value}"`);
    }
    return { type: setting.command, [setting.field]: value };
  }

  #choices(id: string): string[] | undefined {
    if (id === "mode") return [...MODES.keys()];
    return id === "thinking"
      ? levelsOf(this.#conversation.dialect, this.#model, this.#levels)
      : SETTINGS.get(id)?.choices;
  }

  #options(): ConfigOption[] {
    const options: ConfigOption[] = [
      { id: "model", label: "Model", value: nameOf(this.#model), choices: this.#models },
    ];
    if (this.#conversation.dialect === "omp") {
      const choices = [...MODES].map(([value, description]) => ({ value, label: value, description }));
      options.push({ id: "mode", label: "Approval mode", value: this.mode, choices });
    }
    for (const [id, { label }] of SETTINGS) {
      const value = this.#values.get(id);
      const choices = this.#choices(id)?.map((each) => ({ value: each, label: each }));
      if (value !== undefined) options.push({ id, label, value, choices });
    }
    return options;
  }

  #auth(): Info["auth"] {
    if (!this.#providers) return undefined;
    if (this.#providers.has(this.#model.provider)) return { loggedIn: true };
    return { loggedIn: false, hint: `Run ${this.#conversation.dialect} and type /login, or set a provider's API key.` };
  }

  #report(info: Info): void {
    this.#conversation.report({ type: "info", ...info });
  }
}

function levelsOf(dialect: Dialect, model: Fields, listed: string[]): string[] {
  return dialect === "pi" ? listed : ["off", ...wordsOf(fieldsOf(model.thinking).efforts)];
}

function nameOf({ provider, id }: Fields): string | undefined {
  return typeof provider === "string" && typeof id === "string" ? `${provider}/${id}` : undefined;
}

function contextOf({ contextUsage }: Fields): Info["context"] {
  const { tokens, contextWindow } = fieldsOf(contextUsage);
  return typeof tokens === "number" ? { used: tokens, size: numberOf(contextWindow) } : undefined;
}
