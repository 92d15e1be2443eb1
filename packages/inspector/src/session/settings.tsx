import type { ConfigOption } from "@turnwise/core";
import { useSession } from "@turnwise/react";
import type { ReactNode } from "react";
import type { Action } from "../ui/use-action.tsx";
import { useViewedSession } from "./context.ts";

function Setting({ option, action }: { option: ConfigOption; action: Action }): ReactNode {
  const session = useViewedSession();
  const { id, label, description, value, choices = [] } = option;
  const fixed = !session.state.info.capabilities.includes("setOption");
  const set = (next: string | boolean): void => action.run(() => session.setOption(id, next));
  if (typeof value === "boolean") {
    return (
      <label className="setting" title={description}>
        <input type="checkbox" checked={value} disabled={fixed} onChange={({ target }) => set(target.checked)} />
        {label}
      </label>
    );
  }
  if (fixed || choices.length === 0)
    return (
      value && (
        <span className="setting" title={label}>
          {value}
        </span>
      )
    );
  return (
    <select
      className="setting"
      aria-label={label}
      title={label}
      value={value ?? ""}
      onChange={({ target }) => set(target.value)}
    >
      {!choices.some((choice) => choice.value === value) && <option value={value ?? ""}>{value ?? label}</option>}
      {choices.map((choice) => (
        <option key={choice.value} value={choice.value}>
          {choice.label}
        </option>
      ))}
    </select>
  );
}

/** The model, the mode and whatever else the agent lets an app change. */
export function Settings({ action }: { action: Action }): ReactNode {
  const { configOptions } = useSession(useViewedSession()).info;
  return (
    <div className="settings">
      {configOptions.map((option) => (
        <Setting key={option.id} option={option} action={action} />
      ))}
    </div>
  );
}
