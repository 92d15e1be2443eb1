import { type ReactNode, useEffect } from "react";
import { usePageTitle } from "../board/waiting.tsx";
import { isEmpty } from "../drafts/draft.ts";
import { useSaved } from "../drafts/saved.ts";
import { awaited, returnToForm, starts } from "../drafts/starts.ts";
import { DrawerButton } from "../shell/drawer-button.tsx";
import { currentRoute, redirect } from "../shell/route.ts";
import { useAgent } from "../shell/server.ts";
import { Images } from "../text/images.tsx";

/** Stands in for a session whose agent is starting. If that fails, it leads back to the form. */
export function Starting({ id }: { id: string }): ReactNode {
  const start = useSaved(starts, id);
  const agent = useAgent(start?.choices.agent);
  const over = start ? start.problem !== undefined : !awaited.has(id);
  usePageTitle("Starting");
  useEffect(() => {
    if (!over || currentRoute().starting !== id) return;
    returnToForm(id);
    redirect({});
  }, [over, id]);
  if (over || !start) return null;
  return (
    <div className="start">
      <DrawerButton />
      <div className="start-form">
        <h1>
          <span className="spinner" /> Starting {agent?.label ?? start.choices.agent}
        </h1>
        {!isEmpty(start) && (
          <div className="prompt">
            <p className="plain">{start.text}</p>
            <Images images={start.images} label="Attached to the prompt" />
          </div>
        )}
        <p className="hint">You can go elsewhere meanwhile. The session appears in the list.</p>
      </div>
    </div>
  );
}
