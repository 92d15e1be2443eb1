/** The prompts that no turn has taken: queued, on their way to the server, or unsent. */
import { useConnection, useSession, useUnsent } from "@turnwise/react";
import { type ReactNode, useEffect } from "react";
import { LostImages } from "../drafts/attached.tsx";
import { changeDraft, type Draft, draftOf, drafts, EMPTY, joined } from "../drafts/draft.ts";
import { hasPrompt, isSending, type Outgoing, outbox, send } from "../drafts/outbox.ts";
import { focusPrompt } from "../drafts/prompt-field.tsx";
import { useAllSaved } from "../drafts/saved.ts";
import { storeImage } from "../drafts/stored-images.ts";
import { Images } from "../text/images.tsx";
import { codeOf, readable } from "../ui/errors.ts";
import { excerpt } from "../ui/format.ts";
import { Failed, useAction } from "../ui/use-action.tsx";
import { ensureRunning, useStanding, useViewedSession } from "./context.ts";

/** Takes a prompt back from the server. It is in the field and stored first, so that a reload meanwhile loses nothing. */
function useWithdraw(): (id: string, draft: Draft) => Promise<void> {
  const session = useViewedSession();
  return async (id, draft) => {
    const before = drafts.get(session.id) ?? EMPTY;
    const after = joined(draft, before);
    changeDraft(session.id, () => after);
    focusPrompt();
    await Promise.all(draft.images.map(storeImage));
    await session.withdraw(id).catch((error: unknown) => {
      changeDraft(session.id, (held) => (held === after ? before : held));
      const late = ["conflict", "not_found"].includes(codeOf(error));
      throw late ? new Error("It is too late to withdraw that prompt: the agent has it.") : error;
    });
  };
}

export function Queue(): ReactNode {
  const { queue } = useSession(useViewedSession());
  const ready = useStanding() === "ready";
  const withdraw = useWithdraw();
  const action = useAction();
  return (
    <>
      {queue.length > 0 && (
        <ol className="queue" aria-label="Queued prompts">
          {queue.map(({ id, parts, held }) => (
            <li key={id}>
              <span className="tag">{held ? "with the agent" : "queued"}</span>
              <span className="line-text">
                {excerpt(parts.map((part) => (part.type === "text" ? part.text : "[image]")).join(" "))}
              </span>
              {ready && !held && (
                <button
                  type="button"
                  className="quiet small"
                  disabled={action.busy}
                  onClick={() => action.run(() => withdraw(id, draftOf(parts)))}
                >
                  Withdraw
                </button>
              )}
            </li>
          ))}
        </ol>
      )}
      <Failed action={action} />
    </>
  );
}

interface KeptProps {
  draft: Draft;
  tag: string;
  reason?: string;
  children?: ReactNode;
}

/** Something that was typed and not sent, whole, so that it can be copied. */
export function Kept({ draft, tag, reason, children }: KeptProps): ReactNode {
  return (
    <li className="kept">
      <div className="kept-head">
        <span className="tag" data-tone={tag === "unsent" ? "wait" : undefined}>
          {tag}
        </span>
        <span className="hint">{reason && readable(reason)}</span>
      </div>
      <div className="kept-body">
        <p className="plain">{draft.text}</p>
        <Images images={draft.images} label="Attached to the prompt" />
        <LostImages draft={draft} />
      </div>
      {children}
    </li>
  );
}

interface UnsentProps {
  draft: Draft;
  reason: string;
  resend(): unknown;
  /** Puts it into the field. */
  edit(): unknown;
  discard(): unknown;
}

function UnsentRow({ draft, reason, resend, edit, discard }: UnsentProps): ReactNode {
  const session = useViewedSession();
  const standing = useStanding();
  const action = useAction();
  const button = (label: string, work: () => unknown): ReactNode => (
    <button type="button" className="quiet small" disabled={action.busy} onClick={() => action.run(async () => work())}>
      {label}
    </button>
  );
  return (
    <Kept draft={draft} tag="unsent" reason={action.error ?? reason}>
      <span className="buttons">
        {(standing === "ready" || standing === "stopped") &&
          button("Send again", () => ensureRunning(session).then(resend))}
        {standing === "ready" && button("Edit", edit)}
        {standing !== "recording" && button("Discard", discard)}
      </span>
    </Kept>
  );
}

function OutgoingRow({ id, outgoing, onSent }: { id: string; outgoing: Outgoing; onSent(): void }): ReactNode {
  const session = useViewedSession();
  const { status, info } = useSession(session);
  const offline = useConnection(session).status === "reconnecting";
  const discard = (): void => outbox.set(id, undefined);
  if (isSending(id)) {
    if (offline) return <Kept draft={outgoing} tag="unsent" reason="The server can't be reached. Trying again…" />;
    return (
      <Kept draft={outgoing} tag="sending" reason={status === "closed" && info.asleep ? "Waking the agent…" : ""} />
    );
  }
  return (
    <UnsentRow
      draft={outgoing}
      reason={outgoing.problem ?? "The page was closed before the server had it."}
      resend={() => {
        send(session, "prompt", outgoing, id);
        onSent();
      }}
      edit={() => {
        changeDraft(session.id, (held) => joined(outgoing, held));
        discard();
        focusPrompt();
      }}
      discard={discard}
    />
  );
}

export function Unsent({ onSent }: { onSent(): void }): ReactNode {
  const session = useViewedSession();
  const unsent = useUnsent(session);
  const withdraw = useWithdraw();
  // The queue's changes draw this again, which is when the server's log may turn out to hold one of these.
  useSession(session);
  const own = useAllSaved(outbox).filter(([, { sessionId }]) => sessionId === session.id);
  const outgoing = own.filter(([id]) => !hasPrompt(session.state, id));
  useEffect(() => {
    for (const [id] of own) if (hasPrompt(session.state, id)) outbox.set(id, undefined);
  });
  if (unsent.length + outgoing.length === 0) return null;
  return (
    <ol className="unsent" aria-label="Unsent prompts">
      {unsent.map(({ id, parts, error }) => (
        <UnsentRow
          key={id}
          draft={draftOf(parts)}
          reason={error.message}
          resend={() => {
            onSent();
            return session.prompt(parts, { id });
          }}
          edit={() => withdraw(id, draftOf(parts))}
          discard={() => session.withdraw(id)}
        />
      ))}
      {outgoing.map(([id, each]) => (
        <OutgoingRow key={id} id={id} outgoing={each} onSent={onSent} />
      ))}
    </ol>
  );
}
