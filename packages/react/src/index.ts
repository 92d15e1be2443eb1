"use client";

export { type SessionOverview, useItem, useRequests, useSelector, useSession, useThread, useUnsent } from "./hooks.ts";
export type { ThreadOutline, TurnOutline } from "./outline.ts";
export { useConnection, useDiff, useProbe, useRemoteSession, useSessionList } from "./remote.ts";
export type { Loading } from "./use-loading.ts";
