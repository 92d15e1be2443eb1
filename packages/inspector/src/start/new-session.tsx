import { useProbe } from "@turnwise/react";
import { type ReactNode, useEffect } from "react";
import { usePageTitle } from "../board/waiting.tsx";
import { EMPTY } from "../drafts/draft.ts";
import { focusPrompt, PromptField } from "../drafts/prompt-field.tsx";
import { useSaved } from "../drafts/saved.ts";
import { begin, type Choices, changeForm, FORM, type Form, forms } from "../drafts/starts.ts";
import { DrawerButton } from "../shell/drawer-button.tsx";
import { currentRoute, navigate } from "../shell/route.ts";
import { useAgent, useServer } from "../shell/server.ts";
import { Icon } from "../ui/icon.tsx";
import { Problem } from "../ui/use-action.tsx";
import { BudgetFields, ModeField, ModelField, Obstacle } from "./agent-fields.tsx";

export function NewSession(): ReactNode {
  const { client, config, demo } = useServer();
  const blank: Form = { ...EMPTY, text: demo?.prompt ?? "" };
  const form = useSaved(forms, FORM) ?? blank;
  const change = (next: (held: Form) => Partial<Form>): void => changeForm(next, blank);
  const chosen = useAgent(form.choices?.agent);
  const agent = chosen ?? config.agents[0];
  const probe = useProbe(client, agent?.name);
  usePageTitle("New session");
  useEffect(focusPrompt, []);

  if (!agent) {
    return (
      <div className="start">
        <DrawerButton />
        <div className="start-form">
          <h1>New session</h1>
          <p>This server has no agent to start. It can still show stored sessions and recordings.</p>
        </div>
      </div>
    );
  }

  const choices: Choices = { ...(chosen && form.choices), agent: agent.name };
  const cwd = choices.cwd ?? config.directories[0] ?? "";
  const choose = (changes: Partial<Choices>): void => change(() => ({ choices: { ...choices, ...changes } }));
  const fields = { agent, probe, choices, choose };
  return (
    <div className="start">
      <DrawerButton />
      <form
        className="start-form"
        onSubmit={(event) => {
          event.preventDefault();
          // The form is drawn until the change of address is announced, and a second submit would start an empty session.
          if (currentRoute().starting) return;
          navigate({ starting: begin(client, form, { ...choices, cwd: cwd.trim() }) });
        }}
      >
        <h1>New session</h1>
        <div className="fields">
          <label>
            Agent
            <select
              value={agent.name}
              onChange={({ target }) => change(() => ({ choices: { agent: target.value, cwd: choices.cwd } }))}
            >
              {config.agents.map((each) => (
                <option key={each.name} value={each.name}>
                  {each.label}
                </option>
              ))}
            </select>
          </label>
          {!demo && agent.capabilities.includes("model") && <ModelField key={agent.name} {...fields} />}
          <ModeField {...fields} />
          <label className="whole">
            Folder
            <input
              list="folders"
              value={cwd}
              spellCheck={false}
              required
              onChange={({ target }) => choose({ cwd: target.value })}
            />
            <datalist id="folders">
              {config.directories.map((path) => (
                <option key={path} value={path} />
              ))}
            </datalist>
          </label>
        </div>
        <Obstacle {...fields} />
        <PromptField
          draft={form}
          change={change}
          canAttach={agent.capabilities.includes("images")}
          placeholder="What should the agent do?"
          onSend={({ currentTarget }) => currentTarget.form?.requestSubmit()}
        >
          <button type="submit" className="primary push">
            <Icon name="up" /> Start
          </button>
        </PromptField>
        <Problem message={form.problem} onDismiss={() => change(() => ({ problem: undefined }))} />
        <BudgetFields key={agent.name} {...fields} />
      </form>
    </div>
  );
}
