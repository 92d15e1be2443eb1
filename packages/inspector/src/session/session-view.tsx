import { ROOT_THREAD } from "@turnwise/core";
import { useConnection, useThread } from "@turnwise/react";
import { type ReactNode, useCallback, useState } from "react";
import { DrawerButton } from "../shell/drawer-button.tsx";
import { navigate } from "../shell/route.ts";
import { Timeline } from "../timeline/timeline.tsx";
import { Transcript } from "../transcript/transcript.tsx";
import { codeOf, messageOf } from "../ui/errors.ts";
import { Problem } from "../ui/use-action.tsx";
import { useViewedSession, useViewing, ViewedContext } from "./context.ts";
import { Dock } from "./dock.tsx";
import { Header } from "./header.tsx";
import { ThreadBar } from "./thread-bar.tsx";

const PAGE_SIZE = 250;
const NO_TURNS: never[] = [];

function ConnectionBanner(): ReactNode {
  const { status, error } = useConnection(useViewedSession());
  if (status !== "reconnecting" && (!error || error.code === "not_found")) return null;
  return (
    <p className="banner" data-tone={status === "reconnecting" ? "wait" : "bad"} role="status">
      {status === "reconnecting"
        ? "The connection was lost. Reconnecting…"
        : `No longer connected, so reload the page. ${error?.message}`}
    </p>
  );
}

function Conversation({ threadId }: { threadId: string }): ReactNode {
  const session = useViewedSession();
  const thread = useThread(session, threadId);
  const [reading, setReading] = useState<string>();
  const [target, setTarget] = useState<{ turnId?: string }>();
  const pick = useCallback(
    (picked: string, turnId?: string) => {
      navigate({ session: session.id, thread: picked === ROOT_THREAD ? undefined : picked });
      setTarget({ turnId });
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
      <Dock inChild={threadId !== ROOT_THREAD} onSent={() => pick(ROOT_THREAD)} />
    </>
  );
}

export function SessionView({ id, thread = ROOT_THREAD }: { id: string; thread?: string }): ReactNode {
  const { viewed, error } = useViewing(id, PAGE_SIZE);
  if (!viewed) {
    const gone = codeOf(error) === "not_found" ? " It may have been deleted." : "";
    return (
      <div className="start">
        <DrawerButton />
        <div className="start-form">
          {error ? <Problem message={messageOf(error) + gone} /> : <p className="hint">Opening…</p>}
        </div>
      </div>
    );
  }
  return (
    <ViewedContext value={viewed}>
      <Header />
      <ConnectionBanner />
      <Conversation threadId={thread} />
    </ViewedContext>
  );
}
