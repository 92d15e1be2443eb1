import { useSession } from "@turnwise/react";
import type { ReactNode } from "react";
import { drafts, edits } from "../drafts/draft.ts";
import { currentRoute, navigate, type Route } from "../shell/route.ts";
import { useAgent, useServer } from "../shell/server.ts";
import { excerpt, formatTime, plural } from "../ui/format.ts";
import { Failed, useAction } from "../ui/use-action.tsx";
import { useCan, useStanding, useViewedSession } from "./context.ts";

/** Hands the session over to the chosen agent, which is given the conversation so far. */
export function ContinueWith({ onDone }: { onDone?(): void }): ReactNode {
  const session = useViewedSession();
  const { agents } = useServer().config;
  const { status, idle, info } = useSession(session);
  const action = useAction();
  // The same agent comes last, and only as the way on from a conversation that it can't resume.
  const offered = agents.filter(({ name }) => name !== info.agent);
  if (status === "closed") offered.push(...agents.filter(({ name }) => name === info.agent));
  if (offered.length === 0) return null;
  return (
    <>
      <form
        className="inline-form"
        onSubmit={(event) => {
          event.preventDefault();
          const agent = String(new FormData(event.currentTarget).get("agent"));
          action.run(() => session.handOver({ agent }).then(onDone));
        }}
      >
        Continue with
        <select name="agent" aria-label="Agent to continue with">
          {offered.map(({ name, label }) => (
            <option key={name} value={name}>
              {name === info.agent ? `${label}, afresh` : label}
            </option>
          ))}
        </select>
        <button type="submit" disabled={action.busy || !idle} title={idle ? undefined : "Once the agent has stopped"}>
          {action.busy && <span className="spinner" />} Switch
        </button>
      </form>
      <Failed action={action} />
    </>
  );
}

/** What can be done with the session as a whole. */
export function Actions({ title, onDone }: { title: string; onDone(): void }): ReactNode {
  const session = useViewedSession();
  const { client } = useServer();
  const { idle, info } = useSession(session);
  const standing = useStanding();
  const can = useCan();
  const offered = useAgent(info.agent) !== undefined;
  const action = useAction();
  if (standing === "deleted") return null;
  const stored = standing !== "recording";

  const button = (label: string, work: () => Promise<unknown>): ReactNode => (
    <button type="button" className="small" disabled={action.busy} onClick={() => action.run(work)}>
      {label}
    </button>
  );
  /** An agent is slow to start and to end, and the reader may have gone elsewhere. */
  const leadTo = (route: Route): void => void (currentRoute().session === session.id && navigate(route));
  const fork = async (): Promise<void> => {
    const { sessions } = await client.list();
    const number = sessions.filter(({ forkedFrom }) => forkedFrom === session.id).length + 1;
    const copy = await client.fork(session.id, { title: `Fork${number > 1 ? ` ${number}` : ""} of ${title}` });
    leadTo({ session: copy.id });
  };
  const remove = async (): Promise<void> => {
    const { forkedFrom, turns, createdAt } = await client.get(session.id);
    const what = `${forkedFrom === undefined ? "the session" : "the fork"} “${excerpt(title, 80)}”`;
    const rest = forkedFrom === undefined ? "" : " Its original stays.";
    if (
      stored &&
      !confirm(`Delete ${what}, begun ${formatTime(createdAt)}, and its ${plural(turns, "turn")}?${rest}`)
    ) {
      return;
    }
    await client.delete(session.id);
    for (const saved of [drafts, edits]) saved.set(session.id, undefined);
    leadTo({});
  };

  return (
    <>
      {stored && (
        <form
          className="inline-form"
          onSubmit={(event) => {
            event.preventDefault();
            const name = String(new FormData(event.currentTarget).get("title")).trim();
            if (name) action.run(() => session.rename(name).then(onDone));
          }}
        >
          <input name="title" aria-label="Title" defaultValue={title} maxLength={200} required />
          <button type="submit" disabled={action.busy}>
            Rename
          </button>
        </form>
      )}
      {stored && <ContinueWith onDone={onDone} />}
      <div className="actions">
        {standing === "ready" && idle && can("compact") && button("Compact", () => session.compact())}
        {stored && offered && info.resumeToken && can("fork") && button("Fork", fork)}
        {standing === "ready" && button("Close session", () => session.close())}
        {button(stored ? "Delete" : "Remove from the list", remove)}
      </div>
      <Failed action={action} />
    </>
  );
}
