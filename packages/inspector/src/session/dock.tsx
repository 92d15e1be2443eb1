import { useSession } from "@turnwise/react";
import type { ReactNode } from "react";
import { drafts, edits } from "../drafts/draft.ts";
import { useSaved } from "../drafts/saved.ts";
import { readable } from "../ui/errors.ts";
import { Failed, ignoreSecondClick, useAction } from "../ui/use-action.tsx";
import { ContinueWith } from "./actions.tsx";
import { Composer } from "./composer.tsx";
import { useStanding, useViewedSession } from "./context.ts";
import { EditComposer } from "./edit-composer.tsx";
import { Obstacles } from "./limits.tsx";
import { Kept, Queue, Unsent } from "./pending.tsx";
import { Requests } from "./requests.tsx";

function Closed(): ReactNode {
  const session = useViewedSession();
  const { error: cause } = useSession(session);
  const standing = useStanding();
  const draft = useSaved(drafts, session.id);
  const action = useAction();
  const closed = standing === "recording" ? "This is a recording." : "This session is closed.";
  return (
    <>
      {draft && (
        <ul className="unsent">
          <Kept draft={draft} tag="draft" />
        </ul>
      )}
      <Failed action={action} />
      <div className="closed" role="status">
        <span className="plain">
          {standing === "deleted" ? "This session was deleted." : `${closed} ${readable(cause?.message ?? "")}`}
        </span>
        {(standing === "ended" || (standing === "stopped" && action.error)) && <ContinueWith />}
        {standing === "stopped" && (
          <button
            type="button"
            className="primary"
            disabled={action.busy}
            onClick={() => action.run(() => session.resume())}
          >
            {action.busy && <span className="spinner" />} Resume
          </button>
        )}
      </div>
    </>
  );
}

/** What is below the transcript: all that waits for the reader, and the place to write. */
export function Dock({ inChild, onSent }: { inChild: boolean; onSent(): void }): ReactNode {
  const standing = useStanding();
  const edit = useSaved(edits, useViewedSession().id);
  let last = standing === "ready" ? <Composer inChild={inChild} onSent={onSent} /> : <Closed />;
  if (edit && (standing === "ready" || standing === "stopped")) {
    last = <EditComposer key={edit.turnId} edit={edit} onSent={onSent} />;
  }
  return (
    <div className="dock" onClickCapture={ignoreSecondClick}>
      <Requests />
      <Obstacles />
      <Queue />
      <Unsent onSent={onSent} />
      {last}
    </div>
  );
}
