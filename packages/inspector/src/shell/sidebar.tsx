import type { SessionSummary } from "@turnwise/client";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { baseName, formatAge, messageOf } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { StatusMark, WaitsTag } from "../ui/status.tsx";
import { Problem, useAction } from "../ui/use-action.tsx";
import { hrefOf, navigate } from "./route.ts";
import { useServer } from "./server.ts";
import { ThemeButton } from "./theme.tsx";

const POLL_MS = 3000;
const TYPING_MS = 120;

interface Listing {
  sessions: SessionSummary[];
  more: boolean;
  problem?: string;
}

/** The first `pages` pages of sessions, read again every few seconds and whenever `version` changes. */
function useListing(search: string, pages: number, version: number): Listing | undefined {
  const { client } = useServer();
  const [listing, setListing] = useState<Listing>();
  useEffect(() => {
    let active = true;
    const poll = async (): Promise<void> => {
      try {
        const sessions = new Map<string, SessionSummary>();
        let cursor: string | undefined;
        for (let page = 0; page < pages && (page === 0 || cursor); page++) {
          const found = await client.list({ search: search.trim() || undefined, cursor });
          for (const session of found.sessions) sessions.set(session.id, session);
          cursor = found.next;
        }
        if (active) setListing({ sessions: [...sessions.values()], more: cursor !== undefined });
      } catch (error) {
        if (active) setListing((last) => ({ sessions: [], more: false, ...last, problem: messageOf(error) }));
      }
      if (active) timer = setTimeout(poll, POLL_MS);
    };
    let timer = setTimeout(poll, search || version ? TYPING_MS : 0);
    return () => {
      active = false;
      clearTimeout(timer);
    };
  }, [client, search, pages, version]);
  return listing;
}

function Entry({ session }: { session: SessionSummary }): ReactNode {
  const live = session.status === "open" && !session.readOnly;
  let standing = (
    <span className="entry-age">{session.readOnly ? "recording" : formatAge(session.updatedAt, Date.now())}</span>
  );
  if (live && session.pendingRequests > 0) standing = <WaitsTag />;
  else if (live && !session.idle) standing = <StatusMark status="running" />;
  return (
    <>
      <span className="entry-title">{session.title || session.preview || "Untitled session"}</span>
      {standing}
      <span className="entry-place">
        {live && <span className="dot" role="img" aria-label="open" />}
        {session.agent} · {baseName(session.cwd)}
      </span>
    </>
  );
}

function OpenRecording({ onOpened }: { onOpened(): void }): ReactNode {
  const { client, config, refresh } = useServer();
  const { busy, error, run } = useAction();
  const input = useRef<HTMLInputElement>(null);
  const open = async (file: File): Promise<void> => {
    if (file.size > config.limits.bodyBytes) {
      const limit = Math.floor(config.limits.bodyBytes / 2 ** 20);
      throw new Error(`${file.name} is larger than ${limit} MiB. Give its path to turnwise serve instead.`);
    }
    const { id } = await client.addRecording(await file.text(), { title: file.name });
    navigate({ session: id });
    refresh();
    onOpened();
  };
  return (
    <>
      <Problem message={error} />
      <button type="button" className="quiet" disabled={busy} onClick={() => input.current?.click()}>
        <Icon name="upload" /> Open a recording
      </button>
      <input
        ref={input}
        type="file"
        hidden
        onChange={({ target }) => {
          const file = target.files?.[0];
          if (file) run(() => open(file).finally(() => target.form?.reset()));
        }}
      />
    </>
  );
}

interface Props {
  current: string | undefined;
  version: number;
  /** On a narrow screen the list covers the page while this is true, until `onLeave`. */
  drawer: boolean;
  onLeave(): void;
}

export function Sidebar({ current, version, drawer, onLeave }: Props): ReactNode {
  const { config, openDrawer } = useServer();
  const [search, setSearch] = useState("");
  const [pages, setPages] = useState(1);
  const listing = useListing(search, pages, version);
  const field = useRef<HTMLInputElement>(null);
  const close = useRef<HTMLButtonElement>(null);

  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.key !== "k" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      if (field.current?.checkVisibility()) field.current.focus();
      else openDrawer();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, [openDrawer]);

  useEffect(() => {
    if (drawer) close.current?.focus();
  }, [drawer]);

  return (
    <nav className="sidebar" aria-label="Sessions" onKeyDown={({ key }) => key === "Escape" && onLeave()}>
      <div className="sidebar-head">
        <span className="brand">
          <img src="icon.svg" alt="" /> turnwise
        </span>
        <a className="button small" href={hrefOf({})} aria-label="New session" onClick={onLeave}>
          <Icon name="plus" /> New
        </a>
        <button
          ref={close}
          type="button"
          className="quiet square narrow-only"
          aria-label="Close list"
          onClick={onLeave}
        >
          <Icon name="close" />
        </button>
      </div>
      <label className="search">
        <Icon name="search" />
        <input
          ref={field}
          type="search"
          placeholder="Search sessions"
          aria-label="Search sessions"
          value={search}
          onChange={({ target }) => {
            setSearch(target.value);
            setPages(1);
          }}
        />
      </label>
      <ul className="entries">
        {listing?.sessions.map((session) => (
          <li key={session.id}>
            <a
              className="entry"
              href={hrefOf({ session: session.id })}
              aria-current={session.id === current ? "page" : undefined}
              onClick={onLeave}
            >
              <Entry session={session} />
            </a>
          </li>
        ))}
        {listing?.sessions.length === 0 && !listing.problem && (
          <li className="entries-empty">{search ? "No session matches." : "No sessions yet."}</li>
        )}
        {listing?.more && (
          <li>
            <button type="button" className="reveal" onClick={() => setPages(pages + 1)}>
              Show older sessions
            </button>
          </li>
        )}
      </ul>
      <form className="sidebar-foot">
        <Problem message={listing?.problem} />
        {config.recordings && <OpenRecording onOpened={onLeave} />}
        <ThemeButton />
      </form>
    </nav>
  );
}

/** Opens the session list on a screen too narrow to keep it in view. */
export function DrawerButton(): ReactNode {
  const { openDrawer } = useServer();
  return (
    <button type="button" className="quiet square narrow-only" aria-label="Show sessions" onClick={openDrawer}>
      <Icon name="menu" />
    </button>
  );
}
