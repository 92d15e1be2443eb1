import { ROOT_THREAD } from "@turnwise/core";
import { useRequests, useSession, useThread } from "@turnwise/react";
import { type ReactNode, useCallback, useEffect, useState } from "react";
import { navigate } from "../shell/route.ts";
import { useServer } from "../shell/server.ts";
import { DrawerButton } from "../shell/sidebar.tsx";
import { Timeline } from "../timeline/timeline.tsx";
import { Transcript } from "../transcript/transcript.tsx";
import { messageOf } from "../ui/format.ts";
import { Problem, useAction } from "../ui/use-action.tsx";
import { Composer } from "./composer.tsx";
import { Folds, useRemote, useViewedSession, type Viewed, ViewedContext } from "./context.ts";
import { Header } from "./header.tsx";
import { Requests } from "./requests.tsx";
import { ThreadBar } from "./thread-bar.tsx";

const PAGE_SIZE = 250;
const NO_TURNS: never[] = [];

function ConnectionBanner(): ReactNode {
  const { status, error } = useRemote((remote) => remote.connection);
  if (status !== "reconnecting" && !error) return null;
  return (
    <p className="banner" data-tone={status === "reconnecting" ? "wait" : "bad"} role="status">
      {status === "reconnecting" ? "The connection was lost. Reconnecting…" : `No longer connected. ${error?.message}`}
    </p>
  );
}

function Closed(): ReactNode {
  const session = useViewedSession();
  const { error: cause, info } = useSession(session);
  const { busy, error, run } = useAction();
  const resumable = !session.readOnly && info.resumeToken !== undefined && info.capabilities.includes("resume");
  return (
    <>
      <Problem message={error} />
      <div className="closed" role="status">
        <span className="plain">
          {session.readOnly ? "This is a recording." : "This session is closed."} {cause?.message}
        </span>
        {resumable && (
          <button type="button" className="primary" disabled={busy} onClick={() => run(() => session.resume())}>
            {busy && <span className="spinner" />} Resume
          </button>
        )}
      </div>
    </>
  );
}

function Dock({ inChild }: { inChild: boolean }): ReactNode {
  const session = useViewedSession();
  const { refresh } = useServer();
  const { status, idle, info } = useSession(session);
  const waiting = useRequests(session).length > 0;
  // These are what the session list shows of this session.
  useEffect(refresh, [status, idle, waiting, info.title]);
  return (
    <div className="dock">
      <Requests />
      {status === "open" && !session.readOnly ? <Composer inChild={inChild} /> : <Closed />}
    </div>
  );
}

function Threads({ threadId }: { threadId: string }): ReactNode {
  const session = useViewedSession();
  const thread = useThread(session, threadId);
  const [reading, setReading] = useState<string>();
  const [target, setTarget] = useState<{ turnId: string }>();
  const pick = useCallback(
    (picked: string, turnId?: string) => {
      navigate({ session: session.id, thread: picked === ROOT_THREAD ? undefined : picked });
      setTarget(turnId === undefined ? undefined : { turnId });
    },
    [session],
  );
  return (
    <>
      <Timeline threadId={threadId} reading={reading} onPick={pick} />
      {threadId !== ROOT_THREAD && <ThreadBar threadId={threadId} onPick={pick} />}
      <Transcript
        key={threadId}
        threadId={threadId}
        turns={thread?.turns ?? NO_TURNS}
        target={target}
        onReading={setReading}
      />
    </>
  );
}

/** Follows one session for as long as it is on screen. Leaving doesn't stop its agent. */
export function SessionView({ id, thread = ROOT_THREAD }: { id: string; thread?: string }): ReactNode {
  const { client } = useServer();
  const [viewed, setViewed] = useState<Viewed>();
  const [problem, setProblem] = useState<string>();

  useEffect(() => {
    const opening = client.open(id, { pageSize: PAGE_SIZE });
    opening.then(
      (session) => setViewed({ session, folds: new Folds() }),
      (error: unknown) => setProblem(messageOf(error)),
    );
    return () => {
      opening.then((session) => session.detach()).catch(() => {});
    };
  }, [client, id]);

  if (!viewed) {
    return (
      <div className="start">
        <DrawerButton />
        <div className="start-form">
          <Problem message={problem} />
        </div>
      </div>
    );
  }
  return (
    <ViewedContext value={viewed}>
      <Header />
      <ConnectionBanner />
      <Threads threadId={thread} />
      <Dock inChild={thread !== ROOT_THREAD} />
    </ViewedContext>
  );
}
