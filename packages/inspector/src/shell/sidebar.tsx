import { useSessionList } from "@turnwise/react";
import { type ReactNode, useContext, useEffect, useRef, useState } from "react";
import { NotifyButton, WaitingContext } from "../board/waiting.tsx";
import { useAllSaved } from "../drafts/saved.ts";
import { starts } from "../drafts/starts.ts";
import { excerpt } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { StatusMark } from "../ui/status.tsx";
import { useClock } from "../ui/use-clock.ts";
import { Entry } from "./entry.tsx";
import { OpenRecording } from "./open-recording.tsx";
import { hrefOf, type Route } from "./route.ts";
import { useServer } from "./server.ts";
import { ThemeButton } from "./theme.tsx";

const TYPING_MS = 120;

/** `text` as it was when the typing last paused. */
function useSettled(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), TYPING_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}

interface Props {
  route: Route;
  /** On a narrow screen the list covers the page while this is true, until `onLeave`. */
  drawer: boolean;
  onLeave(): void;
}

export function Sidebar({ route, drawer, onLeave }: Props): ReactNode {
  const { client, config, openDrawer } = useServer();
  const [search, setSearch] = useState("");
  const sought = useSettled(search.trim());
  const list = useSessionList(client, { search: sought || undefined });
  const starting = useAllSaved(starts);
  const waiting = useContext(WaitingContext);
  const now = useClock(true, 30_000);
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
      <a
        className="board-link"
        href={hrefOf({ view: "board" })}
        aria-current={route.view === "board" ? "page" : undefined}
        onClick={onLeave}
      >
        <Icon name="board" /> Board
        {waiting > 0 && (
          <span className="tag push" data-tone="wait">
            {waiting} waiting
          </span>
        )}
      </a>
      <label className="search">
        <Icon name="search" />
        <input
          ref={field}
          type="search"
          placeholder="Search sessions"
          aria-label="Search sessions"
          value={search}
          onChange={({ target }) => setSearch(target.value)}
        />
      </label>
      <ul className="entries">
        {starting.map(([key, { text, choices, problem }]) => (
          <li key={key}>
            <a
              className="entry"
              href={hrefOf({ starting: key })}
              aria-current={key === route.starting ? "page" : undefined}
              onClick={onLeave}
            >
              <span className="entry-title">{excerpt(text) || "New session"}</span>
              <StatusMark status={problem ? "failed" : "running"} />
              <span className="entry-place">
                {choices.agent} · {problem ? "did not start" : "starting"}
              </span>
            </a>
          </li>
        ))}
        {list.sessions.map((session) => (
          <li key={session.id}>
            <a
              className="entry"
              href={hrefOf({ session: session.id })}
              aria-current={session.id === route.session ? "page" : undefined}
              onClick={onLeave}
            >
              <Entry session={session} search={sought} now={now} />
            </a>
          </li>
        ))}
        {list.loaded && list.sessions.length + starting.length === 0 && (
          <li className="entries-empty">{sought ? "No session matches." : "No sessions yet."}</li>
        )}
        {list.hasMore && (
          <li>
            <button type="button" className="reveal" onClick={list.loadMore}>
              Show older sessions
            </button>
          </li>
        )}
      </ul>
      <form className="sidebar-foot">
        {list.connection.error && (
          <p className="problem" role="status">
            {list.connection.status === "detached" ? list.connection.error.message : "Waiting for the server…"}
          </p>
        )}
        {config.recordings && <OpenRecording onOpened={onLeave} />}
        <span className="push" />
        <NotifyButton />
        <ThemeButton />
      </form>
    </nav>
  );
}
