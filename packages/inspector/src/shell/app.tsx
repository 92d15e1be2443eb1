import { createClient } from "@turnwise/client";
import { TurnwiseError } from "@turnwise/core";
import { type ReactNode, useEffect, useMemo, useState } from "react";
import { SessionView } from "../session/session-view.tsx";
import { messageOf } from "../ui/format.ts";
import { Problem } from "../ui/use-action.tsx";
import { NewSession } from "./new-session.tsx";
import { setToken, useRoute, useToken } from "./route.ts";
import { type PageSettings, type Server, ServerContext } from "./server.ts";
import { Sidebar } from "./sidebar.tsx";

const RETRY_MS = 2000;

type Connected = Omit<Server, "refresh" | "openDrawer">;

async function connect(token: string): Promise<Connected> {
  const client = createClient({ url: location.origin, token });
  const [config, settings] = await Promise.all([client.config(), fetch("inspector.json")]);
  return { client, config, ...((await settings.json()) as PageSettings) };
}

function TokenForm({ problem }: { problem?: string }): ReactNode {
  return (
    <main className="gate">
      <form action={(form) => setToken(String(form.get("token")).trim())}>
        <h1 className="brand">
          <img src="icon.svg" alt="" /> turnwise
        </h1>
        <p>
          Open the address that <code>turnwise serve</code> printed, or paste its token here.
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

function Workspace({ connected }: { connected: Connected }): ReactNode {
  const route = useRoute();
  const [version, setVersion] = useState(0);
  const [drawer, setDrawer] = useState(false);
  const server = useMemo(
    () => ({ ...connected, refresh: () => setVersion((count) => count + 1), openDrawer: () => setDrawer(true) }),
    [connected],
  );
  return (
    <ServerContext value={server}>
      <div className="app" data-drawer={drawer || undefined}>
        <button type="button" className="skip" onClick={() => document.getElementById("prompt")?.focus()}>
          Skip to the prompt
        </button>
        <Sidebar current={route.session} version={version} drawer={drawer} onLeave={() => setDrawer(false)} />
        <main className="main">
          {connected.demo && (
            <p className="banner" data-tone="child">
              <strong>Demo.</strong> The agent is real and its commands really run. The model is scripted: it knows only
              the prompt that a new session starts with.
            </p>
          )}
          {route.session ? (
            <SessionView key={route.session} id={route.session} thread={route.thread} />
          ) : (
            <NewSession />
          )}
        </main>
      </div>
    </ServerContext>
  );
}

function Connect({ token }: { token: string }): ReactNode {
  const [connected, setConnected] = useState<Connected>();
  const [problem, setProblem] = useState<string>();
  useEffect(() => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const attempt = (): void => {
      connect(token).then(setConnected, (error: unknown) => {
        setProblem(messageOf(error));
        if (error instanceof TurnwiseError && error.code === "unreachable") timer = setTimeout(attempt, RETRY_MS);
      });
    };
    attempt();
    return () => clearTimeout(timer);
  }, [token]);
  if (connected) return <Workspace connected={connected} />;
  return problem && <TokenForm problem={problem} />;
}

export function App(): ReactNode {
  const token = useToken();
  return token ? <Connect key={token} token={token} /> : <TokenForm />;
}
