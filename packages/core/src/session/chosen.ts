/** The settings that a stored session remembers, and that a reopen or fork restores. */
import { messageOf } from "../model/errors.ts";
import { sameJson } from "../model/json.ts";
import type { Chosen, ConfigOption, SessionInfo } from "../model/session.ts";
import type { Engine } from "./engine.ts";

type Value = string | boolean;

/** What a stored session ran with. Format 1 has no record of that, only the mode and model that the agent last named. */
export function chosenIn({ chosen, configOptions, capabilities }: SessionInfo): Chosen {
  if (chosen) return chosen;
  const listed = (["model", "mode"] as const).flatMap((id) => {
    const { value, choices } = configOptions.find((option) => option.id === id) ?? {};
    return capabilities.includes(id) && choices?.some((choice) => choice.value === value) ? [[id, value]] : [];
  });
  return Object.fromEntries(listed);
}

/** Keeps `info.chosen` in step with what the app sets and what the agent changes by itself. */
export class ChosenSettings {
  #options: ConfigOption[] | undefined;

  constructor(private readonly engine: Engine) {
    engine.observe({
      event: (event) => {
        if (event.type !== "session.updated" || !event.patch.configOptions || !this.#options) return;
        const before = new Map(this.#options.map(({ id, value }) => [id, value]));
        this.#options = structuredClone(event.patch.configOptions);
        for (const { id, value } of this.#options) {
          const changed = value !== undefined && (before.get(id) ?? value) !== value;
          if (changed) engine.machine.atStepEnd(() => this.note(id, value));
        }
      },
    });
  }

  /** After the handshake: sets each option that no agent takes at its start, and then begins to follow changes. */
  async restore(chosen: Chosen, setOption: (id: string, value: Value) => Promise<void>): Promise<void> {
    const { engine } = this;
    const { machine, controls } = engine;
    const options = { ...chosen.options };
    for (const [id, value] of Object.entries(options)) {
      if (machine.info.configOptions.find((option) => option.id === id)?.value === value) continue;
      await setOption(id, value).catch((error) => {
        const text = `The setting ${id} could not be restored to ${value}: ${messageOf(error)}`;
        delete options[id];
        return engine.run(() => controls.addNotice({ level: "warning", code: "setting_lost", text }));
      });
    }
    engine.later(() => {
      this.#options = structuredClone(machine.info.configOptions);
      this.#set(chosen.options ? { ...chosen, options } : chosen);
    });
  }

  /** From inside a job. */
  note(id: string, value: Value): void {
    if (!this.#options) return;
    const { chosen, capabilities } = this.engine.machine.info;
    const atStart = (id === "model" || id === "mode") && typeof value === "string" && capabilities.includes(id);
    this.#set(atStart ? { ...chosen, [id]: value } : { ...chosen, options: { ...chosen?.options, [id]: value } });
  }

  #set(chosen: Chosen): void {
    if (!sameJson(chosen, this.engine.machine.info.chosen)) this.engine.controls.patchInfo({ chosen });
  }
}
