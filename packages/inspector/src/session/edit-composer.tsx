import { useSession, useThread } from "@turnwise/react";
import { type ReactNode, useEffect, useState } from "react";
import { type Draft, edits, isEmpty } from "../drafts/draft.ts";
import { send } from "../drafts/outbox.ts";
import { focusPrompt, PromptField } from "../drafts/prompt-field.tsx";
import { plural } from "../ui/format.ts";
import { Failed, useAction } from "../ui/use-action.tsx";
import { ensureRunning, useCan, useViewedSession } from "./context.ts";

/** Takes the composer's place while an earlier prompt is rewritten. Sending rewinds to that prompt's turn. */
export function EditComposer({ edit, onSent }: { edit: Draft & { turnId: string }; onSent(): void }): ReactNode {
  const session = useViewedSession();
  const { idle } = useSession(session);
  const can = useCan();
  const action = useAction();
  const [undo, setUndo] = useState(true);
  const turns = useThread(session)?.turns ?? [];
  const index = turns.findIndex(({ id }) => id === edit.turnId);
  const dropped = index < 0 ? [] : turns.slice(index);
  const firstChange = dropped.find(({ changes }) => changes?.files && !changes.undone);
  // The turn may be on a page that is not loaded. If it is gone, a rewind came just before a reload.
  const mustRewind = index >= 0 || session.hasEarlier;
  const blocked = !idle || action.busy || isEmpty(edit);
  useEffect(focusPrompt, []);

  const submit = (): void => {
    if (blocked) return;
    action.run(async () => {
      await ensureRunning(session);
      if (firstChange && undo) await session.undo(edit.turnId, { rewind: true });
      else if (mustRewind) await session.rewind(edit.turnId);
      send(session, "prompt", edit);
      edits.set(session.id, undefined);
      onSent();
    });
  };

  const later = dropped.length > 1 ? ` and ${plural(dropped.length - 1, "later turn")}` : "";
  const note = (
    <p className="editing">
      <strong>Editing an earlier prompt.</strong>{" "}
      {idle ? `When you send, the agent forgets that turn${later}.` : "It can be sent once the agent has stopped."}
    </p>
  );
  return (
    <>
      <Failed action={action} />
      <PromptField
        draft={edit}
        change={(change) => edits.set(session.id, { ...edit, ...change(edits.get(session.id) ?? edit) })}
        canAttach={can("images")}
        above={note}
        readOnly={action.busy}
        onSend={submit}
      >
        {firstChange && (
          <label className="setting">
            <input type="checkbox" checked={undo} onChange={({ target }) => setUndo(target.checked)} />
            Undo the changes to files
          </label>
        )}
        <span className="buttons">
          <button type="button" disabled={action.busy} onClick={() => edits.set(session.id, undefined)}>
            Cancel
          </button>
          <button type="button" className="primary" disabled={blocked} onClick={submit}>
            {action.busy && <span className="spinner" />} Send
          </button>
        </span>
      </PromptField>
    </>
  );
}
