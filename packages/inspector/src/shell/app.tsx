import { createClient } from "@turnwise/client";
import { useSessionList } from "@turnwise/react";
import { type ReactNode, useEffect, useMemo, useState } from "react";
import { Board } from "../board/board.tsx";
import { useNotifications, WaitingContext, waitsForPerson } from "../board/waiting.tsx";
import { resumeStarts } from "../drafts/starts.ts";
import { SessionView } from "../session/session-view.tsx";
import { NewSession } from "../start/new-session.tsx";
import { Starting } from "../start/starting.tsx";
import { codeOf, messageOf } from "../ui/errors.ts";
import { Problem } from "../ui/use-action.tsx";
import { useRoute } from "./route.ts";
import { type PageSettings, type Server, ServerContext } from "./server.ts";
import { Sidebar } from "./sidebar.tsx";
import { enterToken, reportToken, useToken } from "./token.ts";

const RETRY_MS = 2000;
const LIVE = { status: "open", limit: 200 } as const;

type Connected = Omit<Server, "openDrawer">;

async function connect(token: string): Promise<Connected> {
  const config = await createClient({ url: location.origin, token }).config();
  const settings: PageSettings = await (await fetch("inspector.json")).json();
  return { client: createClient({ url: location.origin, token, servers: settings.peers }), config, ...settings };
}

function TokenForm({ problem }: { problem?: string }): ReactNode {
  return (
    <main className="gate">
      <form action={(form) => enterToken(String(form.get("token")))}>
        <h1 className="brand">
          <img src="icon.svg" alt="" /> turnwise
        </h1>
        <p>
          Paste the address that <code>turnwise serve</code> printed, or its token.
        </p>
        <div className="gate-entry">
          <input name="token" type="password" aria-label="Token" placeholder="Token" autoComplete="off" required />
          <button type="submit" className="primary">
            Connect
          </button>
        </div>
        <Problem message={problem} />
      </form>
    </main>
  );
}

function Workspace({ connected, onRefused }: { connected: Connected; onRefused(): void }): ReactNode {
  const route = useRoute();
  const [drawer, setDrawer] = useState(false);
  const server = useMemo(() => ({ ...connected, openDrawer: () => setDrawer(true) }), [connected]);
  const live = useSessionList(connected.client, LIVE);
  const waiting = live.sessions.filter(waitsForPerson);
  const refused = live.connection.error?.code === "unauthorized";
  useNotifications(live, route);
  useEffect(() => resumeStarts(connected.client), [connected]);
  useEffect(() => void (refused && onRefused()), [refused, onRefused]);

  // The same element, so that a change in the list doesn't draw the session again.
  const page = useMemo(() => {
    if (route.session) return <SessionView key={route.session} id={route.session} thread={route.thread} />;
    return route.starting ? <Starting id={route.starting} /> : <NewSession />;
  }, [route]);

  return (
    <ServerContext value={server}>
      <WaitingContext value={waiting.length}>
        <div className="app" data-drawer={drawer || undefined}>
          <button type="button" className="skip" onClick={() => document.getElementById("prompt")?.focus()}>
            Skip to the prompt
          </button>
          <Sidebar route={route} drawer={drawer} onLeave={() => setDrawer(false)} />
          <main className="main">
            {connected.demo && (
              <p className="banner" data-tone="child">
                <strong>Demo.</strong> The agent is real and its commands really run. The model is scripted: it knows
                only the prompt that a new session starts with.
              </p>
            )}
            {route.view === "board" ? <Board list={live} /> : page}
          </main>
        </div>
      </WaitingContext>
    </ServerContext>
  );
}

function Connect({ token }: { token: string }): ReactNode {
  const [connected, setConnected] = useState<Connected>();
  const [problem, setProblem] = useState<string>();
  useEffect(() => {
    if (connected) return;
    let timer: ReturnType<typeof setTimeout> | undefined;
    let wanted = true;
    const attempt = async (): Promise<void> => {
      try {
        const result = await connect(token);
        if (!wanted) return;
        setProblem(undefined);
        setConnected(result);
        reportToken(true);
      } catch (error) {
        if (!wanted) return;
        const malformed = codeOf(error) === "invalid_argument";
        setProblem(malformed ? "That is neither a token nor an address that holds one." : messageOf(error));
        if (malformed || codeOf(error) === "unauthorized") reportToken(false);
        else timer = setTimeout(attempt, RETRY_MS);
      }
    };
    void attempt();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [token, connected]);
  if (connected) return <Workspace connected={connected} onRefused={() => setConnected(undefined)} />;
  return problem && <TokenForm problem={problem} />;
}

export function App(): ReactNode {
  const token = useToken();
  return token ? <Connect key={token} token={token} /> : <TokenForm />;
}
