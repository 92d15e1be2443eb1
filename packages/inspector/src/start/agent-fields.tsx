import type { AgentProbe, ServerConfig } from "@turnwise/client";
import type { Budget } from "@turnwise/core";
import type { Loading } from "@turnwise/react";
import { type ReactNode, useState } from "react";
import type { Choices } from "../drafts/starts.ts";
import { messageOf, readable } from "../ui/errors.ts";

const OTHER = "\0other";

interface Props {
  agent: ServerConfig["agents"][number];
  probe: Loading<AgentProbe>;
  choices: Choices;
  choose(changes: Partial<Choices>): void;
}

function optionsOf(listed: AgentProbe["models"], usual: string | undefined): ReactNode {
  const name = listed.find(({ value }) => value === usual)?.label ?? usual;
  return (
    <>
      <option value="">{name && !/^default/i.test(name) ? `Default (${name})` : "Default"}</option>
      {listed.map(({ value, label, description }) => (
        <option key={value} value={value} title={description}>
          {label}
        </option>
      ))}
    </>
  );
}

/** The agent's own models. It may take others, so a name can be typed too. */
export function ModelField({ probe, choices: { model = "" }, choose }: Props): ReactNode {
  const { models = [], defaults } = probe.value ?? {};
  const [typing, setTyping] = useState(false);
  const set = (value: string): void => choose({ model: value.trim() || undefined });
  if (typing || (model !== "" && !models.some(({ value }) => value === model))) {
    return (
      <label>
        Model
        <input
          value={model}
          placeholder="Default"
          size={12}
          spellCheck={false}
          onFocus={() => setTyping(true)}
          onChange={({ target }) => set(target.value)}
        />
      </label>
    );
  }
  return (
    <label>
      Model
      <select
        value={model}
        aria-busy={probe.loading}
        onChange={({ target: { value } }) => {
          setTyping(value === OTHER);
          set(value === OTHER ? "" : value);
        }}
      >
        {optionsOf(models, defaults?.model)}
        <option value={OTHER}>Another…</option>
      </select>
    </label>
  );
}

export function ModeField({ agent, probe, choices: { mode = "" }, choose }: Props): ReactNode {
  const probed = probe.value?.modes ?? [];
  const names = agent.modes ?? [...new Set([...probed.map(({ value }) => value), mode])].filter(Boolean);
  const modes = names.map((value) => probed.find((each) => each.value === value) ?? { value, label: value });
  if (modes.length === 0 && !(probe.loading && agent.capabilities.includes("mode"))) return null;
  return (
    <label>
      Mode
      <select
        value={mode}
        aria-busy={probe.loading}
        onChange={({ target }) => choose({ mode: target.value || undefined })}
      >
        {optionsOf(modes, probe.value?.defaults.mode)}
      </select>
    </label>
  );
}

const LIMITS = [
  { name: "tokens", label: "Tokens", unit: 1, needs: "usage" },
  { name: "usd", label: "Dollars", unit: 1, needs: "cost" },
  { name: "ms", label: "Minutes of work", unit: 60_000, needs: "interrupt" },
  { name: "toolCalls", label: "Tool calls", unit: 1, needs: "interrupt" },
] as const;

/** The limits that can be held to, given what the agent reports. */
export function BudgetFields({ agent, probe, choices: { budget }, choose }: Props): ReactNode {
  const { capabilities } = probe.value ?? agent;
  const [openAtFirst] = useState(budget !== undefined);
  const set = (name: keyof Budget, limit: number): void => {
    const limits = Object.entries({ ...budget, [name]: limit }).filter(([, each]) => each > 0);
    choose({ budget: limits.length > 0 ? Object.fromEntries(limits) : undefined });
  };
  return (
    <details open={openAtFirst}>
      <summary>Budget</summary>
      <div className="fields">
        {LIMITS.filter(({ needs }) => capabilities.includes(needs)).map(({ name, label, unit }) => (
          <label key={name}>
            {label}
            <input
              type="number"
              min={0.001}
              step="any"
              placeholder="No limit"
              defaultValue={budget?.[name] && budget[name] / unit}
              onChange={({ target }) => set(name, target.valueAsNumber * unit)}
            />
          </label>
        ))}
      </div>
    </details>
  );
}

function obstacleOf(label: string, { value, error }: Loading<AgentProbe>): string | undefined {
  if (!value) return error && `${label} could not be asked for its models and modes. ${messageOf(error)}`;
  if (value.auth.loggedIn === false) {
    return `${label} is not logged in. ${value.auth.hint ?? "Start it in a terminal, and log in there."}`;
  }
  return value.error && `${label} ${value.installed ? "doesn't start" : "is not installed"}. ${value.error.message}`;
}

/** Says what stands in the agent's way, and what to do about it. */
export function Obstacle({ agent, probe }: Props): ReactNode {
  const obstacle = obstacleOf(agent.label, probe);
  if (!obstacle) return null;
  return (
    <div className="callout" data-tone="wait" role="status">
      <span className="plain">{readable(obstacle)}</span>
      <button type="button" className="small" disabled={probe.loading} onClick={probe.reload}>
        Check again
      </button>
    </div>
  );
}
