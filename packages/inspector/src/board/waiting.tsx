/** How the page tells that a session needs a person: in its title, and by the system's notifications. */
import type { ListView, SessionSummary } from "@turnwise/client";
import { createContext, type ReactNode, useContext, useEffect, useRef, useState } from "react";
import { navigate, type Route } from "../shell/route.ts";
import { excerpt, titleOf, unmasked } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";

/** How many sessions wait for a person. */
export const WaitingContext = createContext(0);

export function waitsForPerson({ status, readOnly, pendingRequests }: SessionSummary): boolean {
  return status === "open" && !readOnly && pendingRequests > 0;
}

export function usePageTitle(title: string): void {
  const waiting = useContext(WaitingContext);
  useEffect(() => {
    document.title = `${waiting > 0 ? `● ${waiting} · ` : ""}${title} · turnwise`;
  }, [title, waiting]);
}

const permission = (): NotificationPermission => globalThis.Notification?.permission ?? "denied";
const lockOf = (shown: string): string => `turnwise shows ${shown}`;

/** Holds a lock while this tab has the focus, by which the other tabs know what the reader is looking at. */
function useAnnounceShown(shown: string | undefined): void {
  useEffect(() => {
    if (shown === undefined) return;
    const left = new AbortController();
    let release = (): void => {};
    const update = (): void => {
      release();
      if (!document.hasFocus()) return;
      const held = new Promise<void>((resolve) => {
        release = resolve;
      });
      void navigator.locks?.request(lockOf(shown), { mode: "shared" }, () => held);
    };
    update();
    for (const type of ["focus", "blur"]) addEventListener(type, update, { signal: left.signal });
    return () => {
      left.abort();
      release();
    };
  }, [shown]);
}

async function notify(session: SessionSummary, tag: string, body: string): Promise<Notification | undefined> {
  const { held = [] } = (await navigator.locks?.query()) ?? {};
  if (held.some(({ name }) => name === lockOf(session.id) || name === lockOf("board"))) return undefined;
  // Every tab does this, and the system shows one for each tag.
  const notification = new Notification(`${excerpt(titleOf(session), 60)} needs you`, { tag, body });
  notification.onclick = () => {
    focus();
    navigate({ session: session.id });
  };
  return notification;
}

/** Notifies of each request that opens out of the reader's sight, and takes that back when it is settled. */
export function useNotifications({ sessions, loaded }: ListView, route: Route): void {
  const known = useRef<Map<string, Promise<Notification | undefined> | undefined>>(undefined);
  useAnnounceShown(route.view ?? route.session);
  useEffect(() => {
    if (!loaded) return;
    const before = known.current;
    known.current = new Map();
    for (const session of sessions.filter(waitsForPerson)) {
      for (const { id, title } of session.requests ?? []) {
        const tag = `${session.id} ${id}`;
        const isNew = before !== undefined && !before.has(tag) && permission() === "granted";
        // A phone's browser refuses a notification that comes from a page.
        const shown = isNew ? notify(session, tag, excerpt(unmasked(title))).catch(() => undefined) : before?.get(tag);
        known.current.set(tag, shown);
      }
    }
    for (const [tag, shown] of before ?? []) if (!known.current.has(tag)) void shown?.then((each) => each?.close());
  }, [sessions, loaded]);
}

/** Asks for the browser's permission, and is gone once that is decided. */
export function NotifyButton(): ReactNode {
  const [state, setState] = useState(permission);
  const label = "Notify me when a session needs me";
  if (state !== "default") return null;
  return (
    <button
      type="button"
      className="quiet square"
      aria-label={label}
      title={label}
      onClick={() => Notification.requestPermission().then(setState)}
    >
      <Icon name="bell" />
    </button>
  );
}
