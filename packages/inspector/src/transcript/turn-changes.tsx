import type { Turn } from "@turnwise/core";
import { useDiff, useSession } from "@turnwise/react";
import { type ReactNode, useState } from "react";
import { useStanding, useViewedSession } from "../session/context.ts";
import { codeOf, messageOf } from "../ui/errors.ts";
import { baseName, plural } from "../ui/format.ts";
import { StatusMark } from "../ui/status.tsx";
import { Failed, Problem, useAction } from "../ui/use-action.tsx";
import { Fold } from "./parts.tsx";
import { Change } from "./work.tsx";

const FILES_AT_ONCE = 20;

/** The undo of each turn that this page made, by session and turn. Undoing it brings the changes back. */
const undos = new Map<string, string>();

interface Props {
  turnId: string;
  changes: NonNullable<Turn["changes"]>;
}

function Files({ turnId, changes: { skipped = [] } }: Props): ReactNode {
  const { value: files, error } = useDiff(useViewedSession(), turnId);
  const [shown, setShown] = useState(FILES_AT_ONCE);
  if (!files) return error ? <Problem message={messageOf(error)} /> : <p className="hint">Loading…</p>;
  return (
    <>
      {files.slice(0, shown).map((file) => (
        <Change key={file.path} change={file} status="completed">
          {file.binary && <span className="tag">binary</span>}
        </Change>
      ))}
      {files.length > shown && (
        <button type="button" className="reveal" onClick={() => setShown(shown + FILES_AT_ONCE)}>
          Show more of the {plural(files.length, "file")}
        </button>
      )}
      {skipped.length > 0 && <p className="hint">Too large to track: {skipped.map(baseName).join(", ")}</p>}
    </>
  );
}

/** What a turn changed on disk, by whatever means, and the way to take it back. */
export function TurnChanges({ turnId, changes }: Props): ReactNode {
  const session = useViewedSession();
  const { idle, status } = useSession(session);
  const standing = useStanding();
  const action = useAction();
  const [inConflict, setInConflict] = useState(false);
  if (changes.files === 0) return null;
  const key = `${session.id} ${turnId}`;
  const undoId = undos.get(key);
  // A closed session's turns are not marked until it is resumed.
  const undone = changes.undone || (status === "closed" && undoId !== undefined);
  const canChange = standing !== "recording" && standing !== "deleted" && (!undone || undoId !== undefined);

  const toggle = async (force: boolean): Promise<void> => {
    setInConflict(false);
    const { id } = await session.undo((undone && undoId) || turnId, { force }).catch((error: unknown) => {
      setInConflict(codeOf(error) === "conflict" && !force);
      throw error;
    });
    if (undone) undos.delete(key);
    else undos.set(key, id);
  };
  const ask = (): void => {
    const turns = session.state.thread()?.turns ?? [];
    const later = turns.slice(turns.findIndex(({ id }) => id === turnId) + 1);
    const count = later.filter((turn) => turn.changes?.files && !turn.changes.undone).length;
    if (undone || count === 0 || confirm(`This also undoes the changes of ${plural(count, "later turn")}. Go on?`)) {
      action.run(() => toggle(false));
    }
  };

  const head = (
    <>
      <span className="line-name">{plural(changes.files, "file")} changed</span>
      {changes.linesAdded > 0 && <span className="added">+{changes.linesAdded}</span>}
      {changes.linesRemoved > 0 && <span className="removed">−{changes.linesRemoved}</span>}
      {undone && <span className="tag">undone</span>}
    </>
  );
  return (
    <div className="turn-changes">
      {canChange && (
        <button type="button" className="quiet small" disabled={!idle || action.busy} onClick={ask}>
          {undone ? "Redo" : "Undo"}
        </button>
      )}
      <Fold id={`changes ${turnId}`} mark={<StatusMark status="completed" done="file" />} head={head}>
        <Files turnId={turnId} changes={changes} />
      </Fold>
      {undone && undoId && <p className="hint">The agent still believes that its edits are there, so tell it.</p>}
      <Failed action={action} />
      {inConflict && action.error && (
        <button type="button" className="small" onClick={() => action.run(() => toggle(true))}>
          Overwrite those files
        </button>
      )}
    </div>
  );
}
