import { type ConfigOption, type SlashCommand, TurnwiseError } from "@turnwise/core";
import { fieldsOf, listOf, stringOf } from "@turnwise/core/adapter";
import type { Link } from "./link.ts";
import type { Fields } from "./values.ts";

type Choice = NonNullable<ConfigOption["choices"]>[number];

/** An option, and the id under which the agent has it. One from the older `modes` and `models` lists has none. */
interface Setting {
  option: ConfigOption;
  configId?: string;
}

function choicesOf(values: unknown, key: string): Choice[] {
  return listOf(values).flatMap((each) => {
    const fields = fieldsOf(each);
    const value = stringOf(fields[key]);
    if (value === undefined) return [];
    const description = stringOf(fields.description);
    return [{ value, label: stringOf(fields.name) ?? value, ...(description && { description }) }];
  });
}

function settingOf(fields: Fields, taken: Set<string>): Setting | undefined {
  const configId = stringOf(fields.configId ?? fields.id);
  if (configId === undefined) return undefined;
  const { category, currentValue, options } = fields;
  const id = (category === "model" || category === "mode") && !taken.has(category) ? category : configId;
  taken.add(id);
  const description = stringOf(fields.description);
  const ungrouped = listOf(options).flatMap((each) => fieldsOf(each).options ?? each);
  const option = {
    id,
    label: stringOf(fields.name) ?? id,
    ...(description && { description }),
    ...((typeof currentValue === "string" || typeof currentValue === "boolean") && { value: currentValue }),
    ...(Array.isArray(options) && { choices: choicesOf(ungrouped, "value") }),
  };
  return { option, configId };
}

export function slashCommandsOf(commands: unknown): SlashCommand[] {
  return listOf(commands).flatMap((each) => {
    const fields = fieldsOf(each);
    const name = stringOf(fields.name)?.replace(/^\//, "");
    const description = stringOf(fields.description);
    const argumentHint = stringOf(fieldsOf(fields.input).hint);
    return name ? [{ name, ...(description && { description }), ...(argumentHint && { argumentHint }) }] : [];
  });
}

/** Modes, models and config options as one list. Where the agent has a setting both ways, the config option wins. */
export class Settings {
  readonly #link: Link;
  readonly #onChange: () => void;
  #settings = new Map<string, Setting>();

  constructor(link: Link, onChange: () => void) {
    this.#link = link;
    this.#onChange = onChange;
  }

  get size(): number {
    return this.#settings.size;
  }

  option(id: string): ConfigOption | undefined {
    return this.#settings.get(id)?.option;
  }

  /** Takes in whichever of the lists a message has. */
  read({ configOptions, modes, models }: Fields): void {
    if (!configOptions && !modes && !models) return;
    const { availableModes, currentModeId } = fieldsOf(modes);
    const { availableModels, currentModelId } = fieldsOf(models);
    this.#readList("mode", "Mode", choicesOf(availableModes, "id"), stringOf(currentModeId));
    this.#readList("model", "Model", choicesOf(availableModels, "modelId"), stringOf(currentModelId));
    if (Array.isArray(configOptions)) {
      const all = configOptions.map(fieldsOf);
      const taken = new Set(all.map((fields) => stringOf(fields.configId ?? fields.id) ?? ""));
      this.#settings = new Map([...this.#settings].filter(([, { configId }]) => configId === undefined));
      for (const fields of all) {
        const setting = settingOf(fields, taken);
        if (setting) this.#settings.set(setting.option.id, setting);
      }
    }
    this.#publish();
  }

  select(id: string, value: unknown): void {
    const setting = this.#settings.get(id);
    if (!setting || (typeof value !== "string" && typeof value !== "boolean")) return;
    setting.option = { ...setting.option, value };
    this.#publish();
  }

  /** Asks the agent to change an option. */
  change(requestId: string, id: string, value: string | boolean): void {
    const setting = this.#settings.get(id);
    if (!setting) throw new TurnwiseError("unsupported", `The agent has no option "${id}".`);
    const expected = typeof (setting.option.value ?? "");
    if (typeof value !== expected)
      throw new TurnwiseError("invalid_argument", `The option "${id}" takes a ${expected}.`);
    if (id === "mode" && this.#hidesCalls(value))
      throw new TurnwiseError("unsupported", `In the mode "${value}", the agent would hide calls from the policy.`);
    const { configId } = setting;
    const { sessionId, version } = this.#link;
    if (configId === undefined) {
      const method = id === "mode" ? "session/set_mode" : "session/set_model";
      this.#link.request(requestId, method, { sessionId, [`${id}Id`]: value });
    } else {
      const type = typeof value === "boolean" ? "boolean" : version === 2 ? "id" : undefined;
      this.#link.request(requestId, "session/set_config_option", { sessionId, configId, type, value });
    }
  }

  /** The mode to use in the place of this one, if this one would let calls past the session's policy. */
  saferMode(mode: unknown): string | undefined {
    if (!this.#hidesCalls(mode)) return undefined;
    const safer = this.#link.options.policy?.modes?.[0];
    const text = `The mode "${mode}" would hide calls from the policy, so the session runs in "${safer}".`;
    this.#link.report({
      type: "item",
      id: this.#link.newId(),
      kind: "notice",
      level: "warning",
      code: "mode_replaced",
      text,
    });
    return safer;
  }

  #hidesCalls(mode: unknown): boolean {
    const modes = this.#link.context.policy ? this.#link.options.policy?.modes : undefined;
    return modes !== undefined && typeof mode === "string" && !modes.includes(mode);
  }

  /** The agent accepted a change. */
  changed(params: Fields, result: Fields): void {
    if (Array.isArray(result.configOptions)) this.read(result);
    else if (params.modeId !== undefined) this.select("mode", params.modeId);
    else if (params.modelId !== undefined) this.select("model", params.modelId);
    else
      for (const [id, { configId }] of this.#settings) if (configId === params.configId) this.select(id, params.value);
  }

  #readList(id: string, label: string, choices: Choice[], value: string | undefined): void {
    if (choices.length === 0 || this.#settings.get(id)?.configId !== undefined) return;
    this.#settings.set(id, { option: { id, label, ...(value && { value }), choices } });
  }

  #publish(): void {
    this.#link.report({ type: "info", configOptions: Array.from(this.#settings.values(), ({ option }) => option) });
    this.#onChange();
  }
}
