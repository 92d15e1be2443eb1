import { type FormEvent, type ReactNode, useEffect, useState } from "react";
import { AttachButton, AttachedImages, useAttachments } from "../session/attachments.tsx";
import { focusPrompt, isSendKey, leaveDraft } from "../session/draft.ts";
import { Icon } from "../ui/icon.tsx";
import { Problem, useAction } from "../ui/use-action.tsx";
import { navigate } from "./route.ts";
import { useServer } from "./server.ts";
import { DrawerButton } from "./sidebar.tsx";

export function NewSession(): ReactNode {
  const { client, config, demo, refresh } = useServer();
  const [name, setName] = useState(config.agents[0]?.name);
  const agent = config.agents.find((each) => each.name === name);
  const { busy, error, run } = useAction();
  const attachments = useAttachments();
  const canAttach = agent?.capabilities.includes("images");
  useEffect(focusPrompt, []);

  const start = (event: FormEvent<HTMLFormElement>): void => {
    event.preventDefault();
    if (busy || !agent) return;
    const form = new FormData(event.currentTarget);
    const field = (key: string): string | undefined => String(form.get(key) ?? "").trim() || undefined;
    run(async () => {
      const session = await client.create({
        agent: agent.name,
        cwd: field("cwd"),
        model: field("model"),
        mode: field("mode"),
      });
      session.detach();
      leaveDraft(session.id, { text: field("prompt") ?? "", images: attachments.images });
      navigate({ session: session.id });
      refresh();
    });
  };

  return (
    <div className="start">
      <DrawerButton />
      <form className="start-form" onSubmit={start}>
        <h1>New session</h1>
        {agent ? (
          <>
            <div className="fields">
              <label>
                Agent
                <select value={name} onChange={({ target }) => setName(target.value)}>
                  {config.agents.map((each) => (
                    <option key={each.name} value={each.name}>
                      {each.label}
                    </option>
                  ))}
                </select>
              </label>
              <label className="grow">
                Folder
                <input name="cwd" list="folders" defaultValue={config.directories[0]} spellCheck={false} required />
                <datalist id="folders">
                  {config.directories.map((path) => (
                    <option key={path} value={path} />
                  ))}
                </datalist>
              </label>
              {!demo && agent.capabilities.includes("model") && (
                <label>
                  Model
                  <input key={name} name="model" placeholder="Default" size={12} spellCheck={false} />
                </label>
              )}
              {agent.modes && (
                <label>
                  Mode
                  <select key={name} name="mode">
                    <option value="">Default</option>
                    {agent.modes.map((mode) => (
                      <option key={mode}>{mode}</option>
                    ))}
                  </select>
                </label>
              )}
            </div>
            <div className="composer">
              <AttachedImages of={attachments} />
              <textarea
                id="prompt"
                name="prompt"
                aria-label="Prompt"
                placeholder="What should the agent do?"
                defaultValue={demo?.prompt}
                onPaste={canAttach ? attachments.onPaste : undefined}
                onKeyDown={(event) => {
                  if (!isSendKey(event)) return;
                  event.preventDefault();
                  event.currentTarget.form?.requestSubmit();
                }}
              />
              <div className="composer-bar">
                {canAttach && <AttachButton to={attachments} />}
                <button type="submit" className="primary push" disabled={busy}>
                  {busy ? <span className="spinner" /> : <Icon name="up" />} Start
                </button>
              </div>
            </div>
          </>
        ) : (
          <p>This server has no agent to start. It can still show stored sessions and recordings.</p>
        )}
        <Problem message={error} />
      </form>
    </div>
  );
}
